/* What an import of many runs has stored: a line for each name, and not for each run. */
#pragma once

#include <stdio.h>

#include "engine/upstream_import.h"

struct perun_error *print_import_summary(FILE *out, const struct batch *batch) MUST_CHECK;

/** Also says what was passed over. */
struct perun_error *print_upstream_import(FILE *out, const struct batch *batch,
					  const struct upstream_import *import) MUST_CHECK;
