/*
 * The side of a ledger that links libperun.
 *
 *   parse.c    chunks and records, checked and sorted into images
 *   recover.c  from a hash to its stack
 *   profile.c  the format "heap"
 *   traces.c   stacks as "perun reconstruct" reads them
 *   create.c   a new ledger, and which programs can count in one
 */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "base/id_table.h"
#include "base/input.h"
#include "contrib/heap/ledger.h"
#include "contrib/heap/stack_hash.h"

typedef VEC(const struct ledger_record *) record_vec;
typedef VEC(uint32_t) site_vec;

static inline const void *payload_of(const struct ledger_record *record)
{
	return record + 1;
}

static inline size_t payload_size(const struct ledger_record *record)
{
	return (size_t)record->words * 8;
}

static inline size_t holding_count(const struct ledger_record *snapshot)
{
	return (payload_size(snapshot) - sizeof(struct ledger_snapshot)) /
	       sizeof(struct ledger_holding);
}

/** Every number in its records that refers to another record has been checked. */
struct heap_image {
	uint64_t offset;
	int32_t pid;
	const struct ledger_image *state;
	bool was_replaced; /* by an exec */
	record_vec objects, sites, threads, contexts, snapshots;
	VEC(struct filter_layer) layers;
	VEC(struct ledger_edge) edges; /* by callee */
};

struct ledger {
	byte_vec bytes;
	const struct ledger_head *head;
	VEC(struct heap_image) images;
	VEC(const struct ledger_launch *) unwatched; /* while it is parsed, all launches */
	bool is_cut_short;
};

struct perun_error *ledger_parse(struct ledger *ledger, struct input *input) MUST_CHECK;
void ledger_release(struct ledger *ledger);

enum recovery_outcome {
	RECOVERED,
	UNRESOLVED, /* no stack has the hash, or the search was given up */
	AMBIGUOUS
};

/** Finds the stacks of one image. Set its first two members, and leave the rest zero. */
struct recovery {
	const struct ledger_head *head;
	const struct heap_image *image;
	VEC(uint32_t) first_edge; /* by site, and one more */
	VEC(uint64_t) peeled;	  /* by edge: what peeling its caller takes off */
	VEC(struct search_level {
		uint64_t rest;	  /* the hash of the frames still to be found */
		uint64_t divided; /* by the factor */
		uint32_t edge;
		uint32_t end;
	}) levels;
	/** The outer parts of the stacks found so far, which need no second search. */
	VEC(struct known_tail {
		uint64_t rest; /* the hash of its callers */
		uint32_t site;
		uint32_t caller; /* another of these, or NONE */
	}) tails;
	struct id_table tails_by_rest;
	VEC(struct known_tail) found; /* the frames that the current search has found anew */
	uint64_t steps_left;
	/** The result, innermost first. The last may be SITE_TRUNCATED. */
	site_vec sites;
};

struct perun_error *recover_stack(struct recovery *recovery, const struct ledger_record *record,
				  enum recovery_outcome *ret) MUST_CHECK;
void recovery_release(struct recovery *recovery);

/**
 * Write each distinct stack that allocates, as far as it stays within one binary: the first whose
 * file name matches @pattern, or for NULL the recorded program.
 */
struct perun_error *ledger_write_traces(const struct ledger *ledger, const char *pattern, FILE *out,
					size_t *ret) MUST_CHECK;

struct perun_error *ledger_create(const char *path, const char *const *command, uint32_t max_depth,
				  bool is_exact, bool is_paused) MUST_CHECK;

/** Fails if the loader would not preload our library into the program at @path. */
struct perun_error *check_preloadable(const char *path) MUST_CHECK;
