/* What the commands that store new runs share. */
#pragma once

#include "cli/command.h"
#include "engine/batch.h"

extern const struct option_group saving_options;

struct perun_error *start_saving(struct batch *batch, const struct arguments *arguments,
				 struct perun_store *store) MUST_CHECK;

/** For --commit. */
struct perun_error *head_of_revision(const char *revision, struct git_head *ret) MUST_CHECK;
