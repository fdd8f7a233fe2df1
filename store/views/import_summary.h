/* What an import of many runs has stored: a line for each name, and not for each run. */
#pragma once

#include <stdio.h>

#include "engine/batch.h"

struct perun_error *print_import_summary(FILE *out, const struct batch *batch) MUST_CHECK;

/** For a batch of which the store may have had some runs already. */
struct perun_error *print_added_once(FILE *out, const struct batch *batch) MUST_CHECK;
