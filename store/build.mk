LIBRARY_SOURCES += $(wildcard store/*/*.c)
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
SONAME := libperun.so.0

all: $(BUILD)/lib/libperun.so

# Our own programs link this archive, as they use more than perun.h exports.
$(BUILD)/objects/libperun.a: $(LIBRARY_OBJECTS)
	$(call say,AR)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS)
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),--exclude-libs,ALL -o $@ $^ $(PERUN_LIBS)

$(BUILD)/lib/libperun.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

# Files that are compiled in, as lists of bytes to include in an array.
GENERATED += $(BUILD)/generated/store/db/schema.sql.inc \
	$(BUILD)/generated/store/views/flamegraph.js.inc

$(BUILD)/generated/%.inc: %
	$(call say,EMBED)
	mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(LIBRARY_OBJECTS): | $(GENERATED)

.PHONY: install-library
install: install-library
install-library: $(BUILD)/lib/$(SONAME)
	install -Dm644 store/perun.h "$(DESTDIR)$(PREFIX)/include/perun.h"
	install -Dm644 $< "$(DESTDIR)$(PREFIX)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(PREFIX)/lib/libperun.so"
