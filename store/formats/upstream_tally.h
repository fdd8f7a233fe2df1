/* What the readers of each collector's resources share: metrics, units and places. */
#pragma once

#include "formats/upstream_document.h"

enum known_metric {
	METRIC_WEIGHT,
	METRIC_TIME,
	METRIC_INCLUSIVE_TIME,
	METRIC_CALLS,
	METRIC_ALLOC_BYTES,
	METRIC_ALLOC_COUNT,
	METRIC_LEAKED_BYTES,
	METRIC_WALL_TIME,
	METRIC_USER_TIME,
	METRIC_SYSTEM_TIME,
	METRIC_BOUNDS,
	KNOWN_METRICS,
};

/** The function of a uid, in the binary where it was last seen. */
struct named_function {
	uint32_t location, function_plus_one;
};

struct tally {
	struct upstream_document *document;
	struct perun_builder *builder;
	uint32_t metrics[KNOWN_METRICS]; /* 1 plus the id */
	VEC(size_t) combine_at;		 /* by metric: how many costs make that worth it */

	VEC(struct named_function) functions; /* by the text of a uid */
	struct thread last_thread;
	uint32_t last_thread_id;
	uint64_t unusable, rounded;
};

void tally_release(struct tally *tally);

struct place {
	uint32_t node, site, thread;
};

/** How a number is brought to one of our units. */
struct unit {
	const char *name;
	int64_t factor;
	bool is_whole; /* there is no use for fractions of it */
};

struct unit unit_named(const char *name);
/** That of resources of @type, as the header has it; else @otherwise. */
struct unit unit_of_type(const struct upstream_header *header, struct span type,
			 const char *otherwise);
/** False if it does not fit. */
bool unit_convert(struct unit unit, struct decimal *number);

/** Get @field in whole units. If it is no number or negative, count that and give false. */
bool tally_amount(struct tally *tally, const struct resource *resource, enum resource_field field,
		  struct unit unit, int64_t *ret);

struct perun_error *tally_metric(struct tally *tally, enum known_metric metric,
				 uint32_t *ret) MUST_CHECK;
/** The function that the uid names. */
struct perun_error *tally_function(struct tally *tally, const struct resource *resource,
				   uint32_t *ret) MUST_CHECK;
struct perun_error *tally_thread(struct tally *tally, const struct resource *resource, size_t run,
				 uint32_t *ret) MUST_CHECK;
/** Its thread is one of the first run. */
struct perun_error *tally_place(struct tally *tally, const struct resource *resource,
				struct place *ret) MUST_CHECK;

/* A file has many resources for each place, so these keep adding up equal places. */
struct perun_error *tally_cost(struct tally *tally, enum known_metric metric, struct place place,
			       int64_t value) MUST_CHECK;
struct perun_error *tally_decimal(struct tally *tally, uint32_t id, struct place place,
				  struct decimal value) MUST_CHECK;

/* upstream_calls.c: the tracer has no stacks, but the times of its calls give them. */

struct traced_call {
	int64_t start, duration;
	int64_t self; /* negative if it is not known */
	uint32_t function, thread;
};
typedef VEC(struct traced_call) traced_call_vec;

struct perun_error *tally_calls(struct tally *tally, traced_call_vec *calls) MUST_CHECK;

/* upstream_heap.c: what the memory collector saw allocated and never freed. */

struct heap_call {
	int64_t address, bytes;
	uint32_t snapshot, node, site;
	enum {
		HEAP_ALLOCATE,
		HEAP_REALLOCATE,
		HEAP_FREE
	} kind;
};
typedef VEC(struct heap_call) heap_call_vec;

struct perun_error *tally_leaks(struct tally *tally, heap_call_vec *calls) MUST_CHECK;
