/* What "log" shows. @limit counts the newest points of each history. */
#pragma once

#include "engine/history.h"
#include "views/table.h"

/** A row for each history, and for a single one its points. @all_steps adds those past @limit. */
struct perun_error *histories_print(const struct histories *histories, size_t limit, bool all_steps,
				    const struct terminal *terminal) MUST_CHECK;

void histories_json(const struct histories *histories, size_t limit, FILE *out);
