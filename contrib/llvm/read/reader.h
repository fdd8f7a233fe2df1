/* Turns a tally file into a profile. Nothing in the file is trusted. */
#pragma once

#include "base/input.h"
#include "contrib/llvm/flow.h"
#include "contrib/llvm/tally.h"
#include "model/builder.h"

#define TALLY_DAMAGED "; the file is damaged, so record again"

/** A counter that is not 0. */
struct hit {
	uint64_t index;
	int64_t count;
};
typedef VEC(struct hit) hit_vec;

/** How often each part of a function ran. */
struct flow_counts {
	int64_t *blocks, *edges;
};

struct tally_function {
	const struct described_function *described;
	const struct described_block *blocks;
	const struct described_edge *edges;
	const struct described_work *work;
	const struct described_loop *loops;
	uint32_t id; /* the builder's, or NONE; see function_id() */

	/* Once it has counts. */
	struct cfg cfg;
	uint32_t *first_work; /* by block */
	uint32_t first_path_counter;
	struct flow_counts total, without_context;
	hit_vec paths;
	uint32_t id_salt; /* see salt_ids() */
	int64_t abandoned;
};

struct tally_module {
	uint32_t id;
	char *bytes;
	const struct tally_object *object;
	const struct description *description;
	const struct described_place *places;
	const uint32_t *opcodes;
	const char *texts;
	VEC(struct tally_function) functions;
	uint32_t metrics[WORK_KINDS]; /* NONE for work that is no metric */
};

/** A record of a thread's. They are in the order in which each thread added them. */
struct thread_record {
	enum tally_kind kind;
	uint32_t module_id;
	uint32_t owner;	 /* the id of its thread_state, which a fork renews */
	uint32_t thread; /* the builder's */
	hit_vec hits;	 /* of TALLY_COUNTERS and TALLY_CONTEXT */
	char *bytes;	 /* of the others */
	size_t size;
};

struct read_context {
	uint64_t key; /* its record's owner, and its id */
	struct thread_record *record;
	struct tally_module *module;
	struct tally_function *function;
	uint32_t parent;     /* an id */
	uint32_t node, name; /* the builder's, or 0 while they are not needed */
};

struct tally_reader {
	struct perun_builder *builder;
	struct tally_head head;
	VEC(struct tally_module) modules; /* by id */
	VEC(struct thread_record) records;
	VEC(struct read_context) contexts;     /* by key */
	uint32_t primitives;		       /* of any module */
	uint32_t calls, iterations, abandoned; /* metrics */

	bool is_cut_short, has_overflowed;
	uint64_t orphans; /* records whose module is missing */
	int64_t abandoned_paths, inherited_paths;
};

static inline struct perun_error *tally_overflow(void)
{
	return fail("a count passes the limit of 2^63" TALLY_DAMAGED);
}

/* These note an overflow, which fails the reading at its end. */
static inline void tally_add(struct tally_reader *reader, int64_t *sum, int64_t more)
{
	reader->has_overflowed |= __builtin_add_overflow(*sum, more, sum);
}

static inline int64_t tally_times(struct tally_reader *reader, int64_t a, int64_t b)
{
	int64_t product;
	reader->has_overflowed |= __builtin_mul_overflow(a, b, &product);
	return product;
}

/* create.c */

struct perun_error *tally_create(const char *path, const char *const *command,
				 bool starts_paused) MUST_CHECK;

/* parse.c */

struct perun_error *tally_parse(struct tally_reader *reader, struct input *input) MUST_CHECK;
void tally_reader_release(struct tally_reader *reader);

/* module.c */

/** Check @module's @size bytes, and point into them. */
struct perun_error *module_parse(struct tally_module *module, size_t size) MUST_CHECK;
void tally_module_release(struct tally_module *module);
/** NULL if it is missing. */
struct tally_module *find_module(const struct tally_reader *reader, uint32_t id);
/** Build its cfg, unless that is done. It must be one that is counted. */
struct perun_error *function_prepare(struct tally_function *function) MUST_CHECK;
struct perun_error *function_id(struct tally_reader *reader, const struct tally_module *module,
				struct tally_function *function, uint32_t *ret) MUST_CHECK;
/** The site of the module's place number @place, in @function. */
struct perun_error *function_site(struct tally_reader *reader, const struct tally_module *module,
				  struct tally_function *function, uint32_t place,
				  uint32_t *ret) MUST_CHECK;

#define for_each_work(work_, function, block)                          \
	for (const struct described_work *work_ =                      \
		     (function)->work + (function)->first_work[block]; \
	     work_ < (function)->work + (function)->first_work[(block) + 1]; work_++)

/* derive.c */

/** What one set of a function's counters says. */
struct derived {
	struct flow_counts counts;
	int64_t calls, abandoned;
};

struct perun_error *flow_counts_init(struct flow_counts *counts, const struct cfg *cfg) MUST_CHECK;
void flow_counts_release(struct flow_counts *counts);

/** Indices count from the function's first counter. This adds to function->paths. */
struct perun_error *derive_counts(struct tally_reader *reader, struct tally_function *function,
				  const struct hit *hits, size_t count,
				  struct derived *ret) MUST_CHECK;

/** A walk along a numbered path. */
struct path_walk {
	uint32_t block;		     /* NONE after the last */
	const struct cfg_edge *edge; /* the one last taken, or NULL if the path has returned */
	uint64_t rest;
};
struct path_walk path_start(const struct cfg *cfg, uint64_t number);
void path_step(const struct cfg *cfg, struct path_walk *walk);

/* counts.c */

/** Where counts arose. */
struct counted_in {
	struct tally_module *module;
	struct tally_function *function;
	uint32_t context; /* the function's node, or PERUN_ROOT if its callers are not known */
	uint32_t thread;
};

/** Add the costs that one set of a function's counters stands for; as for derive_counts(). */
struct perun_error *add_counts(struct tally_reader *reader, const struct counted_in *in,
			       const struct hit *hits, size_t count) MUST_CHECK;
struct perun_error *read_counters(struct tally_reader *reader) MUST_CHECK;

/* rows.c */

/** The executions of the body of each loop of @function. The caller frees them. */
struct perun_error *count_iterations(struct tally_reader *reader,
				     const struct tally_function *function,
				     const struct flow_counts *counts, int64_t **ret) MUST_CHECK;
struct perun_error *add_loop_rows(struct tally_reader *reader, const struct counted_in *in,
				  const struct flow_counts *counts) MUST_CHECK;
/** After all counts are read, and before add_flow_rows(). */
struct perun_error *salt_ids(struct tally_reader *reader) MUST_CHECK;
/** Its blocks, edges and whole paths, and the loops that have no context. */
struct perun_error *add_flow_rows(struct tally_reader *reader, struct tally_module *module,
				  struct tally_function *function) MUST_CHECK;

/* The primitives. profile.c has their table. */

struct perun_error *read_calls(struct tally_reader *reader) MUST_CHECK;
struct perun_error *read_sharing(struct tally_reader *reader) MUST_CHECK;

/** After read_calls(). NULL if it is missing. */
struct read_context *find_context(const struct tally_reader *reader, uint32_t owner, uint32_t id);
/** Give it a node, unless it has one. */
struct perun_error *place_context(struct tally_reader *reader,
				  struct read_context *context) MUST_CHECK;
