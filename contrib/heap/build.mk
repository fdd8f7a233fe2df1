# The ledger's reader and the call graphs are in libperun. The preloaded library stands alone, and
# is built for x86-64 if the C library has _dl_find_object().
LIBRARY_SOURCES += $(wildcard contrib/heap/read/*.c contrib/heap/graph/*.c)

HEAP_CAN_PRELOAD := $(shell $(CC) -D_GNU_SOURCE -dM -E -include dlfcn.h -x c /dev/null 2>/dev/null | \
	grep -cE ' (__x86_64__|DLFO_EH_SEGMENT_TYPE) ')

ifeq ($(HEAP_CAN_PRELOAD),2)
HEAP_LIBRARY := $(BUILD)/lib/perun/libperun-heap.so
HEAP_SOURCES := $(wildcard contrib/heap/preload/*.c)

# Without builtins, as a compiler would turn code in malloc() into a call of malloc().
all: $(HEAP_LIBRARY)
$(HEAP_LIBRARY): $(HEAP_SOURCES) $(wildcard contrib/heap/*.h contrib/heap/preload/*.h) \
		$(addprefix store/base/,cursor.h leb128.h shared_file.h) contrib/heap/build.mk
	$(call say,CC)
	mkdir -p $(@D)
	$(CC) $(PERUN_CPPFLAGS) -O2 -g $(LTO) $(filter-out $(EXTRA_CFLAGS),$(PERUN_CFLAGS)) \
		$(filter -Werror,$(EXTRA_CFLAGS)) -fno-omit-frame-pointer -fno-plt \
		$(addprefix -fno-builtin-,malloc calloc realloc free) \
		-shared -Wl,-z,now,-z,defs $(LDFLAGS) -o $@ $(HEAP_SOURCES)

.PHONY: install-heap
install: install-heap
install-heap: $(HEAP_LIBRARY)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib/perun" $<
endif
