/*
 * The in-memory profile: what every collector fills, the store saves and the engine reads.
 *
 * A finished profile keeps these promises, which is what makes a diff one merge pass:
 *  - functions are sorted by function_compare();
 *  - nodes are in preorder, siblings by function, and node 0 is the root;
 *  - sites are sorted by function and address;
 *  - each metric's costs are sorted by place and thread, each pair once;
 *  - the absolute values of a metric's costs add up to less than 2^63, so no sum overflows;
 *  - samples, events and snapshots are sorted by time, counted from the start of their run.
 * Strings are never NULL, belong to the profile, and are untrusted bytes without NUL.
 */
#pragma once

#include "base/string_pool.h"
#include "model/run.h"

enum {
	MAX_DEPTH = 100000,
	MAX_METRICS = 4096
};

/** The name of code for which no symbol was found. */
#define UNKNOWN_FUNCTION "[unknown]"
/** The outermost frame of a stack whose real one was not reached. */
#define TRUNCATED_STACK "[truncated]"
/** The object of a frame that is no code, but a task or region that the program has named. */
#define REGION_OBJECT "[region]"

struct function {
	const char *name;
	const char *object; /* the file name of its binary, without directories */
	const char *file;   /* the source file, for a static function */
	/** It stands for code inlined into the frame above it. Opening a profile resolves these. */
	bool inlined;
	/** Of its machine code without addresses, or 0. It is no part of its identity. */
	uint32_t code_hash;
};

struct node {
	uint32_t parent, function; /* both NONE in the root */
};
typedef VEC(struct node) node_vec;

/** Who ran: the label set by which costs are kept. A thread that is renamed has several. */
struct thread {
	int32_t pid, tid; /* -1 if unknown */
	const char *process, *name, *task;
	size_t run; /* its index in the profile, so that costs can be told apart by run */
};

/** A place in a function's code. Site 0 is the unknown place. */
struct site {
	uint64_t address; /* as in the binary, not in the process */
	uint32_t function;
	uint32_t innermost;  /* the function that was inlined here, or again the function */
	uint32_t file, line; /* file is a text; both are 0 if unknown */
};

/** Machine code of a function, kept so that it can be shown when its binary is gone. */
struct code {
	uint64_t address; /* as sites count */
	uint32_t function;
	uint32_t first_byte, size;
	uint16_t machine; /* as in an ELF header */
};

/** Some of profile.steps, which are sites. */
struct steps {
	uint32_t first, count;
};

enum loop_mark {
	LOOP_UNROLLED = 1 << 0,
	LOOP_SPLIT = 1 << 1, /* the optimiser has made several loops of one */
	LOOP_MARKS = 1 << 2,
};

/** A loop as it was compiled. Those with the same site and id add up. */
struct loop {
	uint32_t site;
	int64_t entries, iterations;
	int64_t flop; /* of its own code and the loops in it; not of what it calls */

	/* Only a compiler knows the rest, so it is all 0 without an id. */
	uint32_t id;	/* the same in each run, and in each build of an unchanged function */
	uint32_t node;	/* the context in which it ran, or PERUN_ROOT for any */
	int64_t bytes;	/* loaded and stored, by the same code as the flop */
	uint32_t depth; /* 1 for an outermost loop */
	uint32_t vector_width; /* in lanes; 1 if it is scalar */
	uint32_t marks;
	struct steps lines; /* of that same code, in no order */
};

enum path_kind {
	PATH_WHOLE,
	PATH_BLOCK,
	PATH_EDGE,
	PATH_KINDS,
};

/** Where a whole path begins or ends. */
enum path_end {
	PATH_AT_CALL, /* the function's entry, or its return */
	PATH_AT_LOOP, /* a loop's head, or the edge back to it */
	PATH_AT_CUT,  /* where the paths became too many */
	PATH_ENDS,
};

/** A way through a function without a repeat, or a piece of one. Equal ones add up. */
struct path {
	uint32_t function;
	uint32_t id; /* among its function's of that kind; edits elsewhere do not change it */
	uint8_t kind, begins, ends;
	int64_t count;
	int64_t instructions; /* of the compiler's, in one pass */
	struct steps lines;   /* in their order */
};

/** How many calls of a function took a time in a range. */
struct latency {
	uint32_t function, thread;
	int64_t from, until; /* in nanoseconds; until is 0 if the range is open */
	int64_t count;
};

struct cost {
	uint32_t place; /* a node or a site */
	uint32_t thread;
	int64_t value;
	int64_t samples; /* how many samples the value rests on; 0 if it is not sampled */
};
typedef VEC(struct cost) cost_vec;

enum call_nesting {
	CALL_OUTERMOST, /* the callee was not running yet */
	CALL_NESTED,	/* it was, so an outer call has this cost too */
	CALL_MIXED,	/* some of both */
};

/** The calls from one line to one function, as a source without stacks measured them. */
struct call_edge {
	uint32_t caller, callee, thread, metric;
	uint32_t file, line; /* of the call, as in a site */
	uint32_t nesting;
	int64_t value; /* inclusive */
	int64_t count; /* with the source's first metric; else 0 */
};

enum combination {
	COMBINE_SUM,
	COMBINE_PEAK, /* sums within a tree, and takes the maximum across processes */
};

struct cost_share {
	uint32_t origin, row;
	int64_t value;
};

typedef VEC(struct cost_share) cost_share_vec;

/** Asks for some sums in each run. */
struct cost_split {
	/** Each cost that counts, with the row that it goes into. Its origin is its thread's id. */
	cost_share_vec shares;
	size_t row_count;
	uint32_t runs;
	double *sums; /* zeros; for each row, one for each run that has the metric */
};

/**
 * For a metric whose runs were added up elsewhere. Threads then say only where a cost came from, so
 * that whoever added it up can take it apart again, however stacks were filtered or matched since.
 */
struct merged_costs {
	struct perun_error *(*split)(const struct merged_costs *costs,
				     const struct cost_split *split);
	uint64_t divisor,
		count; /* the greatest common one of the runs' own costs, and how many those are */
};

struct metric {
	const char *source, *name;
	const char *label; /* the name, or source:name if another metric has that name too */
	const char *unit;
	enum perun_noise noise;
	enum combination combination;
	bool higher_is_better;
	/** Values are sums over @runs runs, in units of 10^-scale. */
	int scale;
	uint32_t runs;
	/** The metric that counts this one's samples, or NONE. That one is marked as derived. */
	uint32_t tally;
	bool derived;

	int64_t total, samples;
	cost_vec costs;			   /* self cost by node */
	cost_vec site_costs;		   /* the same cost by site, as far as sites are known */
	struct function_cost *by_function; /* in place of those, in a profile that has no tree */
	const struct merged_costs *merged; /* or NULL */
};

struct sample {
	int64_t time, value;
	uint32_t node, thread, site;
	uint16_t metric;
	int16_t cpu; /* -1 if unknown */
};

enum field_type {
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_REAL, /* the bits of a double */
	FIELD_TEXT,
};

struct field {
	int64_t value;
	uint32_t key; /* a text */
	uint32_t type;
};

struct event {
	int64_t time;
	uint32_t node, thread;
	uint32_t name; /* a text */
	uint32_t first_field, field_count;
	uint16_t kind;
	int16_t cpu;
};

typedef VEC(struct event) event_vec;
typedef VEC(struct field) field_vec;

struct snapshot_entry {
	int64_t value;
	uint32_t node, thread, metric;
};

struct snapshot {
	int64_t time;
	uint32_t kind;
	uint32_t first_entry, entry_count;
};

struct perun_profile {
	struct string_pool strings;
	/** The strings that sites and streams refer to by id. Text 0 is empty. */
	struct string_pool texts;
	VEC(struct run) runs;
	/** For the user, from loading or filtering it. The runs' own losses are not repeated. */
	VEC(const char *) warnings;

	VEC(struct metric) metrics;
	VEC(struct function) functions;
	VEC(struct thread) threads;
	node_vec nodes;
	uint32_t depth; /* of the deepest node; the root has 0 */
	VEC(struct site) sites;
	VEC(struct loop) loops;
	VEC(struct path) paths;
	VEC(uint32_t) steps;
	VEC(struct code) codes;
	VEC(uint8_t) code_bytes;
	/** In no order. Filters by stack or time drop them. */
	VEC(struct call_edge) call_edges;
	VEC(struct latency) latencies; /* likewise */

	VEC(struct sample) samples;
	event_vec events;
	field_vec fields;
	VEC(struct snapshot) snapshots;
	VEC(struct snapshot_entry) snapshot_entries;
};
DEFINE_AUTO(perun_profile, perun_profile_free)

/** Make a profile that has nothing but text 0. */
struct perun_error *profile_create(struct perun_profile **ret) MUST_CHECK;

/** Free the tree, the costs and the streams, leaving only what describes them. */
void profile_release_columns(struct perun_profile *profile);

/** Set *@field to the profile's own copy of @text. */
static inline struct perun_error *profile_keep(struct perun_profile *profile, struct span text,
					       const char **field)
{
	return string_keep(&profile->strings, text, field);
}

struct perun_error *profile_warn(struct perun_profile *profile, const char *format, ...)
	PRINTF(2, 3) MUST_CHECK;

bool profile_has_inlined(const struct perun_profile *profile);

/** The function that has the self cost of @node, which is not the root. */
static inline uint32_t node_owner(const struct perun_profile *profile, uint32_t node)
{
	const struct node *nodes = profile->nodes.at;
	while (profile->functions.at[nodes[node].function].inlined &&
	       nodes[node].parent != PERUN_ROOT)
		node = nodes[node].parent;
	return nodes[node].function;
}

/** Whether it tells threads apart at all. */
bool profile_has_threads(const struct perun_profile *profile);

/* A run whose tree was made from call edges has the label "stacks:SOURCE". */
struct perun_error *profile_mark_estimated(struct perun_profile *profile,
					   const char *source) MUST_CHECK;
bool metric_is_estimated(const struct perun_profile *profile, const struct metric *metric);

bool function_is_in_kernel(const struct function *function);

/** By name, then object, then file, bytewise; then the inlined one last. */
int function_compare(const struct function *a, const struct function *b);

/** The id of the function that equals @function, or NONE. */
uint32_t profile_find_function(const struct perun_profile *profile,
			       const struct function *function);

/** The metric with that label, name or source:name, or NONE. */
uint32_t profile_find_metric(const struct perun_profile *profile, const char *name);

/** What to divide a metric's values by to get the mean per run in its unit. */
int64_t metric_divisor(const struct metric *metric);
