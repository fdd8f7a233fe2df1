/* Ages as people write them. */
#pragma once

#include "base/error.h"

/** Such as "12h", "90d", "6w" or "1y". */
struct perun_error *parse_age(const char *text, int64_t *seconds) MUST_CHECK;
