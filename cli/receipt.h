/* The --json of the commands that change a store or a fleet. */
#pragma once

#include "cli/command.h"

/** Keep the entries of @runs, which are sorted. */
void catalog_keep_runs(struct catalog *catalog, const run_id_vec *runs);

/**
 * What "list --json" says of @catalog, and its number of runs under @count_key if there is one. It
 * is gathered within a transaction and printed after, so that a slow reader holds up no writer.
 */
struct perun_error *gather_catalog_json(const struct catalog *catalog, struct perun_store *store,
					const char *count_key, char **ret) MUST_CHECK;

/* These print nothing without --json. */

/** @runs are new in @store, and sorted. */
struct perun_error *print_added(const struct arguments *arguments, struct perun_store *store,
				const run_id_vec *runs) MUST_CHECK;
/** Likewise for what store_write() or store_write_once() has made of @additions. */
struct perun_error *print_written(const struct arguments *arguments, struct perun_store *store,
				  const struct addition *additions, size_t count) MUST_CHECK;
void print_copied(const struct arguments *arguments, size_t added, size_t known);
void print_removed(const struct arguments *arguments, size_t count);
