/* What "import" and "record" share: putting new runs into the store, and saying so. */
#pragma once

#include "cli/command.h"
#include "engine/batch.h"

extern const struct option_group saving_options;

struct perun_error *start_saving(struct batch *batch, const struct arguments *arguments,
				 struct perun_store *store) MUST_CHECK;
struct perun_error *finish_saving(struct batch *batch) MUST_CHECK;
