# The perf.data reader is a row of libperun's format table.
LIBRARY_SOURCES += $(wildcard perf-plugin/data/*.c perf-plugin/record/*.c)

GENERATED += $(BUILD)/generated/perf-plugin/data/syscalls.inc

$(BUILD)/generated/perf-plugin/data/syscalls.inc:
	$(call say,LIST)
	mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -dM -E -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) \([0-9]\{1,3\}\)$$/[\2] = "\1",/p' >$@

