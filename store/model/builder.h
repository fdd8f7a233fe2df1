/*
 * Fills a profile in any order, then sorts it into the form that profile.h promises.
 * Unlike their public twins in perun.h, these calls trust the ids that they are given.
 */
#pragma once

#include "base/decimal.h"
#include "model/profile.h"

/** A function as the builder looks it up: by ids of the profile's strings. */
struct function_key {
	uint32_t name, object, file;
	uint32_t inlined;
};

struct sample_range {
	size_t first, end;
};

struct perun_builder {
	struct perun_profile *profile;
	uint32_t empty_string;
	VEC(struct function_key) function_keys;
	/** By string id: 1 plus the first function of that name. Namesakes go into the table. */
	VEC(uint32_t) function_by_name;
	VEC(uint64_t) magnitudes; /* by metric: the sum of the absolute values so far */
	struct id_table namesakes, branches, threads, sites;
	/** The samples whose costs are not in their metrics yet: adding them up at once is faster.
	 */
	struct sample_range uncosted;
};
DEFINE_AUTO(perun_builder, perun_builder_free)

/** Start a profile that has no run yet. perun_builder_create() starts one that has. */
struct perun_error *builder_create(struct perun_builder **ret) MUST_CHECK;

static inline struct run *builder_run(struct perun_builder *builder)
{
	return vec_last(&builder->profile->runs);
}

static inline struct perun_error *builder_fact(struct perun_builder *builder, enum run_fact fact,
					       struct span value)
{
	return profile_keep(builder->profile, value, &builder_run(builder)->facts[fact]);
}

/** Note a loss in the run, unless @count is 0. */
#define builder_loss(builder, kind, count, ...)                                           \
	((count) ? run_add_loss(builder_run(builder), &(builder)->profile->strings, kind, \
				(int64_t)(count), __VA_ARGS__)                            \
		 : NULL)

static inline struct perun_error *builder_string(struct perun_builder *builder, struct span text,
						 uint32_t *ret)
{
	return string_id(&builder->profile->strings, text, ret);
}

static inline struct perun_error *builder_text(struct perun_builder *builder, struct span text,
					       uint32_t *ret)
{
	return string_id(&builder->profile->texts, text, ret);
}

/* Each of these finds or adds something. */

/** Only the source, name, unit, noise, combination and direction of @kind are read. */
struct perun_error *builder_metric(struct perun_builder *builder, const struct metric *kind,
				   uint32_t *ret) MUST_CHECK;
/** @object and @file come from builder_string(). */
struct perun_error *builder_function(struct perun_builder *builder, struct span name,
				     uint32_t object, uint32_t file, uint32_t *ret) MUST_CHECK;
struct perun_error *builder_inlined_function(struct perun_builder *builder, struct span name,
					     uint32_t object, uint32_t file,
					     uint32_t *ret) MUST_CHECK;
struct perun_error *builder_copy_function(struct perun_builder *builder,
					  const struct function *function,
					  uint32_t *ret) MUST_CHECK;
struct perun_error *builder_thread(struct perun_builder *builder, const struct thread *thread,
				   uint32_t *ret) MUST_CHECK;
struct perun_error *builder_site(struct perun_builder *builder, const struct site *site,
				 uint32_t *ret) MUST_CHECK;

/** Of several bodies of one function, such as overloads, the same one wins in any order. */
static inline void builder_note_code(struct perun_builder *builder, uint32_t function,
				     uint32_t hash)
{
	uint32_t *known = &builder->profile->functions.at[function].code_hash;
	*known = MAX(*known, hash);
}

struct perun_error *builder_branch(struct perun_builder *builder, uint32_t parent,
				   uint32_t function, uint32_t *ret) MUST_CHECK;

/**
 * The child of @parent for @function. The new frames of a stack get consecutive nodes, so most
 * children directly follow their parent. Only the others, one per distinct stack, are hashed.
 */
static inline struct perun_error *builder_child(struct perun_builder *builder, uint32_t parent,
						uint32_t function, uint32_t *ret)
{
	node_vec *nodes = &builder->profile->nodes;
	uint32_t next = parent + 1;
	if (next == nodes->count && LIKELY(next < nodes->capacity && next < INT32_MAX))
		nodes->at[nodes->count++] = (struct node){ parent, function };
	else if (next == nodes->count || nodes->at[next].parent != parent ||
		 nodes->at[next].function != function)
		return builder_branch(builder, parent, function, ret);
	*ret = next;
	return NULL;
}

/** Move *@node to its child for the function @name, of no object and no file. */
struct perun_error *builder_descend(struct perun_builder *builder, struct span name,
				    uint32_t *node) MUST_CHECK;

/** The node of a stack that is given leaf first. */
struct perun_error *builder_stack(struct perun_builder *builder, const uint32_t *functions,
				  size_t depth, uint32_t *ret) MUST_CHECK;

/** The error for a stack of more than MAX_DEPTH frames. */
struct perun_error *stack_too_deep(void) MUST_CHECK;

/* Each of these adds something. Values are at the metric's scale. */

struct perun_error *builder_cost(struct perun_builder *builder, uint32_t metric,
				 struct cost cost) MUST_CHECK;

/** Runs for which this does not hold can be added only after builder_end_tallies(). */
static inline bool metrics_tally_alike(const struct metric *a, const struct metric *b)
{
	return a->derived == b->derived && (a->tally == NONE) == (b->tally == NONE);
}

/** Give each derived metric its counts so far as costs of its own, and make it a plain one. */
struct perun_error *builder_end_tallies(struct perun_builder *builder) MUST_CHECK;

/** Say where in the code a cost arose that builder_cost() was given too. */
struct perun_error *builder_site_cost(struct perun_builder *builder, uint32_t metric,
				      struct cost cost) MUST_CHECK;
/** Add the sample's cost, to its node and its site; keep the sample itself if it is @timed. */
struct perun_error *builder_sample(struct perun_builder *builder, const struct sample *sample,
				   bool timed) MUST_CHECK;
/** Add the costs of these samples to their metrics, by node and by site. */
struct perun_error *add_sample_costs(struct perun_profile *profile,
				     struct sample_range range) MUST_CHECK;
/** Its first_byte is ignored. */
struct perun_error *builder_code(struct perun_builder *builder, struct code code,
				 const uint8_t *bytes) MUST_CHECK;
/** Keep the lines of a loop or a path, which is then pushed onto the profile's list. */
struct perun_error *builder_steps(struct perun_builder *builder, const uint32_t *sites,
				  size_t count, struct steps *ret) MUST_CHECK;
/** Its fields follow through builder_field(). */
struct perun_error *builder_event(struct perun_builder *builder, struct event event) MUST_CHECK;
struct perun_error *builder_field(struct perun_builder *builder, struct field field) MUST_CHECK;
struct perun_error *builder_named_field(struct perun_builder *builder, const char *key,
					enum field_type type, int64_t value) MUST_CHECK;
struct perun_error *builder_snapshot(struct perun_builder *builder,
				     struct snapshot snapshot) MUST_CHECK;
struct perun_error *builder_snapshot_entry(struct perun_builder *builder,
					   struct snapshot_entry entry) MUST_CHECK;

/** Count the samples of @metric in the metric "samples" of its source, which this adds. */
struct perun_error *builder_tally(struct perun_builder *builder, uint32_t metric) MUST_CHECK;

/** Multiply all that @metric holds to reach the larger @scale. False if that would overflow. */
bool builder_rescale(struct perun_builder *builder, uint32_t metric, int scale);

/**
 * Bring @metric and @value to one scale, with as many decimals as the total so far has room for.
 * False if @value does not fit at that.
 */
bool builder_match_scale(struct perun_builder *builder, uint32_t metric, struct decimal *value);

/** Like perun_builder_finish(), for data from finished profiles: times and metrics stay put. */
struct perun_error *builder_finish_copy(struct perun_builder *builder,
					struct perun_profile **ret) MUST_CHECK;
