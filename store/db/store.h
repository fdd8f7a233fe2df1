/* The SQLite file that holds runs. docs/store-format.md specifies it. */
#pragma once

#include "model/profile.h"

DEFINE_AUTO(perun_store, perun_store_close)

const char *store_path(const struct perun_store *store);

/** Whether there is a store with tables yet. Fails on a file that this version cannot read. */
struct perun_error *store_exists(struct perun_store *store, bool *ret) MUST_CHECK;

/** Fail now if adding a run is bound to, before someone waits for a long recording. */
struct perun_error *store_check_writable(struct perun_store *store) MUST_CHECK;

/* Writing */

/** Fails for a name that could not be told from a path or a run id. */
struct perun_error *store_check_name(const char *name) MUST_CHECK;

/** A run, compressed and ready to be written. It refers to the profile that it was made from. */
struct packed_run;
struct perun_error *packed_run_create(const struct perun_profile *profile,
				      struct packed_run **ret) MUST_CHECK;
void packed_run_free(struct packed_run *packed);
DEFINE_AUTO(packed_run, packed_run_free)

struct addition {
	const char *name;
	struct packed_run *packed;
	int64_t identity; /* of a run from another store; else 0 */
	enum {
		GENERATION_BY_BUILD,
		GENERATION_BY_COMMIT, /* for a run that knows its commit, but not its build */
		GENERATION_NEW,
		GENERATION_SAME
	} generation;
	/* Set by store_write(). */
	int64_t id;
	int64_t siblings; /* the runs of its generation, itself included */
	char change[128]; /* why it starts a new generation of an old name, or "" */
};

/** Add @runs in one transaction. Those whose identity the store has are left out, with id 0. */
struct perun_error *store_write(struct perun_store *store, struct addition *runs,
				size_t count) MUST_CHECK;

bool is_store_file(const char *path);

struct absorbed {
	size_t added, known;
};

/** Add the runs of the stores at @paths that @store lacks, in one transaction. */
struct perun_error *store_absorb(struct perun_store *store, const char *const *paths, size_t count,
				 struct absorbed *ret) MUST_CHECK;

struct removal {
	const char *const *names; /* or run ids; none stands for all runs */
	size_t count;
	bool all_generations, by_age;
	int64_t before; /* Unix time */
};

/** Delete what @removal selects, in one transaction, and count the runs. */
struct perun_error *store_remove(struct perun_store *store, const struct removal *removal,
				 size_t *ret) MUST_CHECK;

/* Reading. Between store_begin_read() and store_end(), no writer changes what is seen. */

struct perun_error *store_begin_read(struct perun_store *store) MUST_CHECK;

/** Close the transaction: commit it, or undo it if there is an @error, which is passed on. */
struct perun_error *store_end(struct perun_store *store, struct perun_error *error) MUST_CHECK;

typedef VEC(int64_t) run_id_vec;
int run_id_compare(const void *a, const void *b);

/** The runs that NAME or NAME~N means, oldest first. There may be none. */
struct perun_error *store_select_name(struct perun_store *store, const char *name,
				      run_id_vec *ret) MUST_CHECK;
/** Likewise for ID or run:ID. */
struct perun_error *store_select_id(struct perun_store *store, const char *id,
				    run_id_vec *ret) MUST_CHECK;

/** The runs that store_remove() would delete, in ascending order. */
struct perun_error *store_select_removal(struct perun_store *store, const struct removal *removal,
					 run_id_vec *ret) MUST_CHECK;

/** Enough of a run to list it. */
struct catalog_entry {
	int64_t id, date;
	int64_t age; /* how many generations of its name are newer */
	const char *name, *command;
	int exit_status;
	bool failed;
	/* Its default metric. */
	const char *metric, *unit;
	double total;
};

struct catalog {
	VEC(struct catalog_entry) entries;
	struct string_pool strings;
};

/** All runs, by name and then oldest first. The name that was used last comes last. */
struct perun_error *store_catalog(struct perun_store *store, struct catalog *ret) MUST_CHECK;
void catalog_release(struct catalog *catalog);

enum load_depth {
	LOAD_SUMMARY, /* the run and its metrics with their totals; no chunk is read */
	LOAD_TREE,    /* also functions, threads, nodes and costs by node */
	LOAD_SETTING, /* also texts and snapshots, for an event_reader */
	LOAD_ALL,     /* also sites and streams */
};

struct perun_error *store_load_run(struct perun_store *store, int64_t id, enum load_depth depth,
				   struct perun_profile **ret) MUST_CHECK;

/**
 * The runs as one profile with no tree, but with costs by function, from the plain rows alone.
 * NULL if only the trees can tell, as for runs of different collectors.
 */
struct perun_error *store_load_totals(struct perun_store *store, const run_id_vec *runs,
				      struct perun_profile **ret) MUST_CHECK;
