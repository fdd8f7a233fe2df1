PPROF_MESSAGES := $(BUILD)/generated/store/formats/pprof.pb-c
LIBRARY_SOURCES += $(wildcard store/*/*.c store/engine/*/*.c store/views/html/*.c) $(PPROF_MESSAGES).c
LIBRARY_OBJECTS := $(call objects,$(call sources_without,$(LIBRARY_SOURCES),$(MISSING)))
SONAME := libperun.so.0

EXTENSION := lib/perun/sqlite/perun.so

all: $(BUILD)/lib/libperun.so $(BUILD)/$(EXTENSION)

# Our own programs link this archive, as they use more than perun.h exports.
$(BUILD)/objects/libperun.a: $(LIBRARY_OBJECTS) $(BUILD)/.missing
	$(call say,AR)
	rm -f $@
	$(AR) rcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS) $(BUILD)/.missing
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),--exclude-libs,ALL -o $@ $(LIBRARY_OBJECTS) $(PERUN_LIBS)

$(BUILD)/lib/libperun.so: $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

# These call the host's SQLite. As the library is not linked, a direct call would fail here.
EXTENSION_OBJECTS := $(patsubst %.c,$(BUILD)/objects/extension/%.o,store/sql/extension/extension.c \
	$(filter-out %/statement.c,$(wildcard store/sql/*.c)) \
	$(addprefix store/db/,connection.c query.c read.c transfer.c))

$(BUILD)/objects/extension/%.o: %.c GNUmakefile | $(BUILD)/.libraries
	$(call say,CC)
	mkdir -p $(@D)
	$(COMPILE) -DPERUN_SQLITE_EXTENSION

$(BUILD)/$(EXTENSION): $(EXTENSION_OBJECTS) $(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,defs,--exclude-libs,ALL -o $@ $^ $(filter-out -lsqlite3,$(PERUN_LIBS))

# Files that are compiled in, as lists of bytes to include in an array.
GENERATED += $(BUILD)/generated/store/db/schema.sql.inc $(BUILD)/generated/store/sql/views.sql.inc \
	$(BUILD)/generated/store/views/flamegraph.js.inc \
	$(BUILD)/generated/store/views/html/page.css.inc $(BUILD)/generated/store/views/html/page.js.inc
GENERATED += $(BUILD)/generated/store/learn/risk.weights.inc
AS_BYTES := od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'

$(BUILD)/generated/%.inc: %
	$(call say,EMBED)
	mkdir -p $(@D)
	cat $< | $(AS_BYTES) >$@

# The page's modules become one, so their top-level names must all differ. Only main.js, the last,
# runs anything when it is loaded.
PAGE_MAIN := store/views/html/page/main.js
$(BUILD)/generated/store/views/html/page.js.inc: store/views/html/join-modules.sed \
		$(filter-out $(PAGE_MAIN),$(sort $(wildcard store/views/html/page/*.js))) $(PAGE_MAIN)
	$(call say,EMBED)
	mkdir -p $(@D)
	sed -f $^ | $(AS_BYTES) >$@

GENERATED += $(if $(call has,protobuf),$(PPROF_MESSAGES).h)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | $(BUILD)/.libraries
	$(call say,PROTO)
	mkdir -p $(BUILD)/generated
	protoc-c --c_out=$(BUILD)/generated $<

$(LIBRARY_OBJECTS) $(EXTENSION_OBJECTS): | $(GENERATED)

.PHONY: install-library
install: install-library
install-library: $(BUILD)/lib/$(SONAME) $(BUILD)/$(EXTENSION)
	install -Dm644 store/perun.h "$(DESTDIR)$(PREFIX)/include/perun.h"
	install -Dm644 $< "$(DESTDIR)$(PREFIX)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(PREFIX)/lib/libperun.so"
	install -Dm644 $(BUILD)/$(EXTENSION) "$(DESTDIR)$(PREFIX)/$(EXTENSION)"
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/doc/perun/examples" docs/examples/*.c
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' store/perun.pc.in | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(PREFIX)/lib/pkgconfig/perun.pc"
