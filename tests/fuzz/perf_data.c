#include "tests/fuzz/fuzz.h"

#include <sanitizer/lsan_interface.h>

FUZZ_FORMAT("perf-data")

/* libtraceevent drops a word of some formats that it refuses. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:tep_parse_format";
}
