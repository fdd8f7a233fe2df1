# The perf.data reader is a row of libperun's format table.
LIBRARY_SOURCES += $(wildcard perf-plugin/data/*.c perf-plugin/record/*.c)
