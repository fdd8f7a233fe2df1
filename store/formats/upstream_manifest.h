/* A manifest is CSV: a row of headings, then "FILE, exit code, statistics..." for each run. */
#pragma once

#include "formats/upstream_stats.h"

struct manifest_row {
	const char *path;
	uint64_t line;
	int exit_status;
	size_t surplus_cells; /* that have no heading */
};

struct manifest {
	VEC(struct manifest_row) rows;
	struct upstream_stats stats;
	uint64_t skipped_lines;
};

void manifest_release(struct manifest *manifest);

struct perun_error *manifest_parse(struct input *input, struct manifest *ret) MUST_CHECK;
