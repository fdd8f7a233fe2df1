GDB_DIR := lib/perun/gdb
GDB_SCRIPTS := load.py $(patsubst gdb-ext/%,%,$(wildcard gdb-ext/perun_gdb/*.py))
GDB_FILES := $(GDB_SCRIPTS) perun_gdb/bridge.so
all: $(GDB_FILES:%=$(BUILD)/$(GDB_DIR)/%)

# It holds libperun. GDB has a libiberty of its own, which must not meet ours.
$(BUILD)/$(GDB_DIR)/perun_gdb/bridge.so: $(call objects,$(wildcard gdb-ext/*.c)) \
		$(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,--exclude-libs,libiberty.a,-Bsymbolic,-u,perun_builder_event -o $@ $^ \
		$(PERUN_LIBS)

$(BUILD)/$(GDB_DIR)/%.py: gdb-ext/%.py
	install -Dm644 $< $@

GDB_INIT_DIR ?= $(shell gdb --configuration 2>/dev/null | \
	sed -n 's/.*--with-system-gdbinit-dir=\([^ ]*\).*/\1/p')

.PHONY: install-gdb integrate-gdb
install: install-gdb
install-gdb: $(GDB_FILES:%=$(BUILD)/$(GDB_DIR)/%)
	for file in $(GDB_FILES); do \
		install -Dm644 "$(BUILD)/$(GDB_DIR)/$$file" "$(DESTDIR)$(PREFIX)/$(GDB_DIR)/$$file" || exit; \
	done

# Python leaves that, if root has run GDB.
.PHONY: uninstall-gdb
uninstall uninstall-integration: uninstall-gdb
uninstall-gdb:
	rm -rf "$(DESTDIR)$(PREFIX)/$(GDB_DIR)/perun_gdb/__pycache__"

# A link, as the extension finds its parts by its own place.
install-integration: integrate-gdb
integrate-gdb: install
	if [ -z "$(GDB_INIT_DIR)" ]; then \
		echo "GDB is missing or has no directory of start-up files; put" \
			"'source $(PREFIX)/$(GDB_DIR)/load.py' into ~/.gdbinit" >&2; \
	else \
		mkdir -p "$(DESTDIR)$(GDB_INIT_DIR)" && \
		ln -sf "$(PREFIX)/$(GDB_DIR)/load.py" "$(DESTDIR)$(GDB_INIT_DIR)/perun.py"; \
	fi

# GDB cannot load a library that is built with ASan, so that build's perun gets the plain one.
test-programs: $(BUILD)/sanitized/$(GDB_DIR)
$(BUILD)/sanitized/$(GDB_DIR):
	mkdir -p $(@D)
	ln -sfn ../../../$(GDB_DIR) $@
