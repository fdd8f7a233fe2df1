/* The files of upstream Perun, the Python program. docs/upstream.md says what each becomes. */
#pragma once

#include "formats/formats.h"

#define UPSTREAM_INDEX_MAGIC "pidx"

enum {
	MAX_UPSTREAM_RUNS = 1000 /* in one .perf file */
};

/** Python gives a program that a signal ended the negative number of that signal. */
static inline int upstream_exit_status(int64_t code)
{
	return code < -127 || code > 255 ? 255 : code < 0 ? 128 - (int)code : (int)code;
}

/** The JSON of a .perf file. Each run has the name that its configuration suggests. */
struct perun_error *upstream_read_json(struct input *input, const struct run_sink *sink) MUST_CHECK;

/* A profile as it lies in .perun/objects. */
bool is_upstream_object(struct span head);
struct perun_error *upstream_read_object(struct input **input,
					 const struct run_sink *sink) MUST_CHECK;

/* A CSV file that names the files of runs. */
bool is_upstream_manifest(struct span head);
struct perun_error *upstream_read_manifest(struct input *input, const struct read_options *options,
					   const struct run_sink *sink) MUST_CHECK;

/* A .perun directory. */
bool is_upstream_directory(const char *path);

/** A profile that a directory holds. */
struct upstream_entry {
	const char *path;
	const char *name;   /* of the file that it was, or still is */
	const char *commit; /* "" for a pending one, which names its own */
	int64_t date;
};

struct upstream_listing {
	VEC(struct upstream_entry) entries;
	struct string_pool strings;
	/* What is passed over. */
	size_t missing_objects, unlisted_objects, verdict_files, other_files;
};

void upstream_listing_release(struct upstream_listing *listing);

struct perun_error *upstream_list(const char *directory, struct upstream_listing *ret) MUST_CHECK;

struct perun_error *upstream_read_entry(const struct upstream_entry *entry,
					struct progress *progress,
					const struct run_sink *sink) MUST_CHECK;

/** Add the entries of the index of @commit. Their paths are below @objects. */
struct perun_error *upstream_read_index(struct span index, const char *objects, const char *commit,
					struct upstream_listing *listing) MUST_CHECK;
