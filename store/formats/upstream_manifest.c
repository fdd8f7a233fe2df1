/* Reads the files that a manifest names, each as a run. */
#include "formats/upstream_manifest.h"

#include "formats/upstream.h"

struct member {
	const struct manifest *manifest;
	const struct manifest_row *row;
	const struct run_sink *sink;
};

static struct perun_error *take_run(void *context, struct perun_profile *profile)
{
	const struct member *member = context;
	const struct manifest_row *row = member->row;
	AUTO(perun_profile) *owned = profile;
	struct run *run = profile->runs.at;
	if (row->exit_status || run->exit_status == NO_EXIT_STATUS)
		run->exit_status = row->exit_status;
	run->failed |= row->exit_status > 0;
	TRY(upstream_stats_apply(&member->manifest->stats,
				 (size_t)(row - member->manifest->rows.at), profile));
	if (row->surplus_cells)
		TRY(run_add_loss(run, &profile->strings, "surplus_stats",
				 (int64_t)row->surplus_cells,
				 "cells of the manifest's line %" PRIu64
				 " have no heading, and were skipped: %zu",
				 row->line, row->surplus_cells));
	uint64_t skipped = member->manifest->skipped_lines;
	if (skipped)
		TRY(run_add_loss(run, &profile->strings, "skipped_rows", (int64_t)skipped,
				 "lines of the manifest that name no file, or stand above its "
				 "headings, were skipped: %" PRIu64,
				 skipped));
	return member->sink->take(member->sink->context, TAKE(owned));
}

/* Beside the manifest, or else where upstream looks: in the current directory. */
static struct perun_error *locate(const char *manifest, const char *name, char **ret)
{
	const char *slash = strrchr(manifest, '/');
	AUTO_FREE char *beside = NULL;
	if (slash && *name != '/')
		TRY(format_string(&beside, "%.*s/%s", (int)(slash - manifest), manifest, name));
	const char *path = beside && (!access(beside, F_OK) || access(name, F_OK)) ? beside : name;
	struct stat status;
	if (stat(path, &status))
		return fail("%s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return fail("%s: this is not a regular file", path);
	return format_string(ret, "%s", strcmp(path, "-") ? path : "./-");
}

static struct perun_error *read_member(const char *manifest, const struct read_options *options,
				       struct member *member)
{
	AUTO_FREE char *path = NULL;
	TRY(locate(manifest, member->row->path, &path));
	return read_runs(path, options, &(struct run_sink){ take_run, member });
}

struct perun_error *upstream_read_manifest(struct input *input, const struct read_options *options,
					   const struct run_sink *sink)
{
	if (options->in_manifest)
		return fail("a manifest cannot name another; list its runs instead");
	/* Bytes in memory have no place, and must not reach out to files. */
	if (!input->file.st_mode)
		return fail("a manifest has to be read from a file");
	SCOPED(manifest) manifest = { 0 };
	TRY(manifest_parse(input, &manifest));
	struct read_options inner = *options;
	inner.format = NULL;
	inner.in_manifest = true;
	vec_for_each(row, &manifest.rows)
		TRY(error_wrap(
			read_member(input->name, &inner, &(struct member){ &manifest, row, sink }),
			"line %" PRIu64, row->line));
	return NULL;
}
