# The perf.data reader is a row of libperun's format table.
LIBRARY_SOURCES += $(wildcard perf-plugin/data/*.c perf-plugin/record/*.c)

GENERATED += $(BUILD)/generated/perf-plugin/data/syscalls.inc

$(BUILD)/generated/perf-plugin/data/syscalls.inc:
	$(call say,LIST)
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -dM -E -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]\{1,3\}\)$$/[\2] = "\1",/p' >$@

PLUGIN := $(BUILD)/lib/perun/dlfilter/perun.so
HOOK := $(BUILD)/lib/perun/script/perun.py
all: $(PLUGIN) $(HOOK)

# It holds libperun, whose names stay hidden from perf's. It stores the run as perf exits, so it
# must outlive dlclose().
$(PLUGIN): $(call objects,$(wildcard perf-plugin/inside/*.c)) $(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,--exclude-libs,ALL,-z,nodelete -o $@ $^ $(PERUN_LIBS)

$(HOOK): perf-plugin/script/perun.py
	install -Dm644 $< $@

PERF_EXEC_DIR = $(shell perf --exec-path 2>/dev/null)

.PHONY: install-plugin integrate-perf
install: install-plugin
install-plugin: $(PLUGIN) $(HOOK)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib/perun/dlfilter" $(PLUGIN)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib/perun/script" $(HOOK)

install-integration: integrate-perf
integrate-perf: $(PLUGIN) $(HOOK)
	if [ -z "$(PERF_EXEC_DIR)" ]; then \
		echo "perf is missing, so it gets no plugin; install it, or set PERF_EXEC_DIR" >&2; \
	else \
		install -Dm644 -t "$(DESTDIR)$(PERF_EXEC_DIR)/dlfilters" $(PLUGIN) && \
		install -Dm644 -t "$(DESTDIR)$(PERF_EXEC_DIR)/scripts/python" $(HOOK) && \
		install -Dm755 -t "$(DESTDIR)$(PERF_EXEC_DIR)/scripts/python/bin" \
			perf-plugin/script/perun-record perf-plugin/script/perun-report; \
	fi
