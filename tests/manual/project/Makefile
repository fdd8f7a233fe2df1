# ROOT and BUILD come from the environment.
CFLAGS := -g -fno-omit-frame-pointer -pthread -I$(ROOT)
LDLIBS := -L$(BUILD)/lib -Wl,-rpath,$(BUILD)/lib -lperun-itt

all: app

clean:
	rm -f app
