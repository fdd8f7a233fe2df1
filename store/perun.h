/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libperun: build, read, store and query profiles.
 *
 * A call that can fail returns NULL on success, or an error that the caller frees. Its outputs
 * come last, and hold something only after success. The library never prints and never exits.
 * Every *_free and *_close function accepts NULL. Use a handle from one thread at a time.
 */
#ifndef PERUN_H
#define PERUN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct perun_error;
struct perun_builder;
struct perun_profile;
struct perun_query;
struct perun_store;

/** The library's version, such as "0.1.0". */
const char *perun_version(void);

/** One line: what failed, where, and what to do. It may quote untrusted names unescaped. */
const char *perun_error_message(const struct perun_error *error);
/** For a wrong query, the byte of its text at which it goes wrong; else -1. */
ptrdiff_t perun_error_offset(const struct perun_error *error);
void perun_error_free(struct perun_error *error);

/* Building a profile of one run */

/** How much a metric varies between runs of the same code. */
enum perun_noise {
	PERUN_EXACT,
	PERUN_SAMPLED,
	PERUN_TIMED,
};

enum perun_event_kind {
	PERUN_ENTER,
	PERUN_EXIT,
	PERUN_MARKER,
	PERUN_SWITCH,
};

enum perun_snapshot_kind {
	PERUN_HEAP,
	PERUN_THREADS,
};

/** The context above all functions, and the thread of costs that belong to none. */
#define PERUN_ROOT 0
#define PERUN_NO_THREAD 0

/** Start a run. @source names the collector. Ids from a builder are valid only with it. */
struct perun_error *perun_builder_create(const char *source, struct perun_builder **ret);
void perun_builder_free(struct perun_builder *builder);

/** Attach a label to the run, or replace the one of that @key. */
struct perun_error *perun_builder_label(struct perun_builder *builder, const char *key,
					const char *value);

/** Find or add a metric for which less is better. The first one is the default. */
struct perun_error *perun_builder_metric(struct perun_builder *builder, const char *name,
					 const char *unit, enum perun_noise noise, uint32_t *ret);

/** Find or add a thread. The names may be NULL. */
struct perun_error *perun_builder_thread(struct perun_builder *builder, int32_t pid, int32_t tid,
					 const char *process, const char *name, uint32_t *ret);

/** Find or add the context in which @caller calls @function. @object and @file may be NULL. */
struct perun_error *perun_builder_call(struct perun_builder *builder, uint32_t caller,
				       const char *function, const char *object, const char *file,
				       uint32_t *ret);

/** Add self cost to @context. */
struct perun_error *perun_builder_cost(struct perun_builder *builder, uint32_t context,
				       uint32_t thread, uint32_t metric, int64_t value);

/** Add self cost and keep when it arose. All times of a run are nanoseconds on one clock. */
struct perun_error *perun_builder_sample(struct perun_builder *builder, int64_t time,
					 uint32_t context, uint32_t thread, uint32_t metric,
					 int64_t value);

/** Add an event. Events carry no cost. */
struct perun_error *perun_builder_event(struct perun_builder *builder, int64_t time,
					uint32_t context, uint32_t thread,
					enum perun_event_kind kind, const char *name);

/** Give the newest event a field. */
struct perun_error *perun_builder_event_integer(struct perun_builder *builder, const char *key,
						int64_t value);
struct perun_error *perun_builder_event_text(struct perun_builder *builder, const char *key,
					     const char *value);

/** Add an empty snapshot. Snapshots carry no cost. */
struct perun_error *perun_builder_snapshot(struct perun_builder *builder, int64_t time,
					   enum perun_snapshot_kind kind);

/** Say what @context held at the instant of the newest snapshot. */
struct perun_error *perun_builder_snapshot_entry(struct perun_builder *builder, uint32_t context,
						 uint32_t thread, uint32_t metric, int64_t value);

/** Turn what was added into a profile. This frees @builder, also on failure. */
struct perun_error *perun_builder_finish(struct perun_builder *builder, struct perun_profile **ret);

/* Reading a profile. Strings live as long as the profile. */

/** Read a file in any known format; "-" is standard input. */
struct perun_error *perun_profile_read(const char *path, struct perun_profile **ret);
void perun_profile_free(struct perun_profile *profile);

/** Metrics are numbered from 0, which is the default one. A wrong number gives NULL. */
size_t perun_metric_count(const struct perun_profile *profile);
const char *perun_metric_name(const struct perun_profile *profile, size_t metric);
const char *perun_metric_unit(const struct perun_profile *profile, size_t metric);

/** Functions are numbered from 0, by name. An unknown object or file is "". */
size_t perun_function_count(const struct perun_profile *profile);
const char *perun_function_name(const struct perun_profile *profile, size_t function);
const char *perun_function_object(const struct perun_profile *profile, size_t function);
const char *perun_function_file(const struct perun_profile *profile, size_t function);

/**
 * Fill @self and @total, which have room for perun_function_count() values, with the mean cost
 * of each function per run. A total counts a recursive function once per stack.
 */
struct perun_error *perun_function_costs(const struct perun_profile *profile, size_t metric,
					 double *self, double *total);

/** What the collector lost or could not resolve, a sentence each. Show these to your user. */
size_t perun_warning_count(const struct perun_profile *profile);
const char *perun_warning(const struct perun_profile *profile, size_t index);

/* The store */

/** Open the store at @path, or the default one for NULL. The file is made on the first write. */
struct perun_error *perun_store_open(const char *path, struct perun_store **ret);
void perun_store_close(struct perun_store *store);

/** Save @profile, which holds one run, under @name, in one transaction. @run_id may be NULL. */
struct perun_error *perun_store_add(struct perun_store *store, const char *name,
				    const struct perun_profile *profile, int64_t *run_id);

/** Load what @name means on the command line: a stored name, NAME~1, a file or a run id. */
struct perun_error *perun_store_load(struct perun_store *store, const char *name,
				     struct perun_profile **ret);

/** Delete the runs of a stored name, of NAME~1, or the run with that id. */
struct perun_error *perun_store_remove(struct perun_store *store, const char *name);

/* Queries, in the language of "perun query" */

enum perun_type {
	PERUN_NULL,
	PERUN_INTEGER,
	PERUN_REAL, /* only for a number that no 64-bit integer can hold */
	PERUN_TEXT,
	PERUN_BOOLEAN,
};

/** Run the query @text on what @name means on the command line. */
struct perun_error *perun_store_query(struct perun_store *store, const char *name, const char *text,
				      struct perun_query **ret);

/** Run it on @profile, which must outlive the query. It cannot join or diff. */
struct perun_error *perun_profile_query(const struct perun_profile *profile, const char *text,
					struct perun_query **ret);
void perun_query_close(struct perun_query *query);

/** Columns are numbered from 0; a wrong number gives NULL. A unit is like "ns", "bytes" or "". */
size_t perun_query_column_count(const struct perun_query *query);
const char *perun_query_column_name(const struct perun_query *query, size_t column);
const char *perun_query_column_unit(const struct perun_query *query, size_t column);

/** Go to the first row, and then to each next one. *@has_row is 0 after the last. */
struct perun_error *perun_query_next(struct perun_query *query, int *has_row);

/**
 * A value of the current row. Numbers and booleans convert; anything else gives 0 or NULL.
 * A text lasts until the next row.
 */
enum perun_type perun_query_type(const struct perun_query *query, size_t column);
int64_t perun_query_integer(const struct perun_query *query, size_t column);
double perun_query_real(const struct perun_query *query, size_t column);
const char *perun_query_text(const struct perun_query *query, size_t column);

/** What the profiles that it loaded have lost, and what in it looks wrong; NULL after the last. */
const char *perun_query_warning(const struct perun_query *query, size_t index);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
