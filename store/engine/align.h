/* Makes one tree of profiles from collectors that see other roots, frames and depths. */
#pragma once

#include "model/builder.h"

/**
 * Add @profiles to @builder, with their costs on the contexts of the one that sees stacks best.
 * This may replace them. No cost is lost or leaves its function.
 */
struct perun_error *add_aligned(struct perun_builder *builder, struct perun_profile **profiles,
				size_t count) MUST_CHECK;
