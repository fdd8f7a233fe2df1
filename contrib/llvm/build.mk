# The reader is in libperun. The pass is built for each LLVM from 14 on whose headers are
# installed, and the runtime, which stands alone, with it.
LIBRARY_SOURCES += contrib/llvm/flow.c $(wildcard contrib/llvm/read/*.c)

LLVM_ROOTS ?= $(patsubst %/include/llvm-c/Core.h,%,$(wildcard /usr/lib/llvm-*/include/llvm-c/Core.h))
llvm_major = $(shell awk '$$2 == "LLVM_VERSION_MAJOR" && $$3 >= 14 { print $$3 }' \
	$1/include/llvm/Config/llvm-config.h 2>/dev/null)
LLVM_HAS_CXX := $(shell command -v $(lastword $(CXX)))
LLVM_CFLAGS := $(PERUN_CPPFLAGS) -O2 -g $(filter-out $(EXTRA_CFLAGS),$(PERUN_CFLAGS)) \
	$(filter -Werror,$(EXTRA_CFLAGS))
LLVM_PASS_SOURCES := $(wildcard contrib/llvm/pass/*.c) contrib/llvm/flow.c \
	$(addprefix store/base/,error.c id_table.c span.c vec.c)
LLVM_OUTPUT := $(BUILD)/lib/perun

# $1 is the root of an LLVM, and $2 its major version. Clang has LLVM's symbols when it loads this.
define llvm_pass
LLVM_PARTS += $(LLVM_OUTPUT)/llvm-$2.so
LLVM_CPPFLAGS := -isystem $1/include

$(BUILD)/objects/llvm-$2/%.o: %.c contrib/llvm/build.mk | $(BUILD)/.libraries
	$$(call say,CC)
	mkdir -p $$(@D)
	$$(CC) $(LLVM_CFLAGS) -isystem $1/include -MMD -MP -c -o $$@ $$<

$(BUILD)/objects/llvm-$2/shim.o: contrib/llvm/pass/shim.cc contrib/llvm/pass/shim.h
	$$(call say,CXX)
	mkdir -p $$(@D)
	$$(CXX) $$(PERUN_CPPFLAGS) -isystem $1/include -std=c++17 -O1 -DNDEBUG -fPIC -fno-rtti \
		-fno-exceptions -fvisibility=hidden -Wall -c -o $$@ $$<

$(LLVM_OUTPUT)/llvm-$2.so: $(LLVM_PASS_SOURCES:%.c=$(BUILD)/objects/llvm-$2/%.o) \
		$(BUILD)/objects/llvm-$2/shim.o
	$$(call say,LINK)
	mkdir -p $$(@D)
	$$(CXX) -shared -Wl,--exclude-libs,ALL $$(LDFLAGS) -o $$@ $$^ -liberty
endef
$(foreach root,$(and $(call has,llvm),$(LLVM_HAS_CXX),$(LLVM_ROOTS)),\
	$(foreach major,$(call llvm_major,$(root)),$(eval $(call llvm_pass,$(root),$(major)))))
MISSING += $(if $(LLVM_PARTS),,llvm)

ifdef LLVM_PARTS
LLVM_PARTS += $(LLVM_OUTPUT)/libperun-llvm.so $(LLVM_OUTPUT)/libperun-llvm.a
LLVM_RUNTIME_OBJECTS := $(patsubst %.c,$(BUILD)/objects/llvm-runtime/%.o,\
	$(wildcard contrib/llvm/runtime/*.c))

$(BUILD)/objects/llvm-runtime/%.o: %.c contrib/llvm/build.mk | $(BUILD)/.libraries
	$(call say,CC)
	mkdir -p $(@D)
	$(CC) $(LLVM_CFLAGS) -fno-plt -MMD -MP -c -o $@ $<

$(LLVM_OUTPUT)/libperun-llvm.so: $(LLVM_RUNTIME_OBJECTS)
	$(call say,LINK)
	mkdir -p $(@D)
	$(CC) -shared -Wl,-soname,$(@F),-z,now,-z,defs,-z,nodelete $(LDFLAGS) -o $@ $^

# One object, so that its inner names cannot clash with a program's.
$(LLVM_OUTPUT)/libperun-llvm.a: $(LLVM_RUNTIME_OBJECTS)
	$(call say,AR)
	mkdir -p $(@D)
	$(CC) -r -o $(BUILD)/objects/llvm-runtime/whole.o $^
	objcopy --localize-hidden $(BUILD)/objects/llvm-runtime/whole.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/objects/llvm-runtime/whole.o

all: $(LLVM_PARTS)

.PHONY: install-llvm
install: install-llvm
install-llvm: $(LLVM_PARTS)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib/perun" $^
endif
