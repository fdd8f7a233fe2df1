/* The JSON of .perf files, and the objects that hold it. */
#include "tests/fuzz/fuzz.h"

FUZZ_FORMAT("upstream")
