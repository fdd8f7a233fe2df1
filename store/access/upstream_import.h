/* Moves the profiles of upstream Perun's .perun directory into a store, with their commits. */
#pragma once

#include "engine/batch.h"
#include "formats/upstream.h"

struct upstream_import {
	struct upstream_listing listing;
	size_t foreign_commits; /* that the repository around us lacks */
};

void upstream_import_release(struct upstream_import *import);

/**
 * Fill the empty @batch, oldest commit first. Its runs have identities, so committing it adds
 * only those that the store lacks.
 */
struct perun_error *upstream_import_read(struct batch *batch, const char *directory,
					 struct progress *progress,
					 struct upstream_import *ret) MUST_CHECK;
