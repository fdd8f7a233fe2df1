/* What "log" and "bisect" share: the choice of the figure to follow. */
#pragma once

#include "cli/command.h"
#include "engine/history.h"

extern const struct option_group quantity_options;

struct perun_error *choose_quantity(const struct arguments *arguments,
				    struct quantity *ret) MUST_CHECK;
