#include "tests/fuzz/fuzz.h"

FUZZ_FORMAT("itt")
