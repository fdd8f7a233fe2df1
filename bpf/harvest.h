/* From what the BPF programs have counted and sent to a profile. */
#pragma once

#include "base/sort.h"
#include "bpf/probes.h"
#include "formats/trace_fields.h"

/** The table of contexts, as the programs see it. */
struct trace_tree {
	struct trace_node *nodes;
	uint32_t slots;
	const struct probe_list *probes;
	const struct probe_cost *costs; /* by kind */
};

static inline uint32_t node_probe(const struct trace_node *node)
{
	return (uint32_t)node->key - 1;
}

/** 0 for a thread. */
static inline uint32_t node_parent(const struct trace_node *node)
{
	return node_probe(node) == PROBE_THREAD ? 0 : (uint32_t)(node->key >> 32);
}

/** The probes that nodes know by their address. */
typedef VEC(struct keyed) address_index;
struct perun_error *index_addresses(const struct probe_list *probes, address_index *ret) MUST_CHECK;

/** Once tracing has stopped, give the nodes that know their probe by its address its index. */
struct perun_error *tree_resolve_addresses(const struct trace_tree *tree) MUST_CHECK;

/** By slot: the time on a CPU, without that of the probes. The caller frees it. */
struct perun_error *tree_true_times(const struct trace_tree *tree, int64_t **ret) MUST_CHECK;

/** What the probes at @node have added to the run. */
int64_t node_overhead(const struct trace_tree *tree, const struct trace_node *node);

enum {
	MAX_TIMELINE_EVENTS = 1 << 28
};

struct harvest {
	struct trace_tree tree;
	struct perun_builder *builder;
	/* Until the end, events hold the programs' own node and kind. */
	struct tep_handle *formats;
	struct trace_fields *fields; /* by probe */
	uint64_t excess_events;
	address_index addresses; /* needed only while the tracing goes on */
};

struct perun_error *harvest_init(struct harvest *harvest, const struct trace_tree *tree) MUST_CHECK;
void harvest_release(struct harvest *harvest);

/** Add the tree's costs, and place the events in it. The builder is then the caller's to finish. */
struct perun_error *harvest_tree(struct harvest *harvest) MUST_CHECK;

/* timeline.c */

struct perun_error *harvest_payload(struct harvest *harvest, const struct trace_event *record,
				    size_t size) MUST_CHECK;

/** Add a record of the ring buffer. */
static inline struct perun_error *harvest_event(struct harvest *harvest,
						const struct trace_event *record, size_t size)
{
	struct perun_profile *profile = harvest->builder->profile;
	if (UNLIKELY(profile->events.count == MAX_TIMELINE_EVENTS)) {
		harvest->excess_events++;
		return NULL;
	}
	if (UNLIKELY(size < sizeof(*record) || record->node - 1 >= harvest->tree.slots ||
		     record->kind >= TRACE_EVENT_KINDS))
		return fail("the ring buffer holds a record that is no event");
	TRY(vec_push(&profile->events,
		     (struct event){ (int64_t)record->time, record->node,
				     .first_field = (uint32_t)profile->fields.count,
				     .kind = record->kind, .cpu = (int16_t)record->cpu }));
	return LIKELY(record->kind <= TRACE_EXIT) ? NULL : harvest_payload(harvest, record, size);
}

/** A node of the programs, as the profile knows it. */
struct context {
	uint32_t node, thread;
	uint32_t name; /* of its events; a text */
	bool is_known, in_interrupt;
};

/* @contexts is by slot. */
struct perun_error *place_context_of(struct harvest *harvest, struct context *contexts,
				     uint32_t slot) MUST_CHECK;
struct perun_error *place_events(struct harvest *harvest,
				 const struct context *contexts) MUST_CHECK;

/* budget.c */

/**
 * Drop from @probes, which are those of @tree, the hot and tiny functions, until the others add at
 * most @budget of the time. @cpu_time is what the traced run took, and @bare_time what one
 * without probes took, or 0. Gives the overhead that is left.
 */
struct perun_error *meet_budget(const struct trace_tree *tree, struct probe_list *probes,
				double budget, int64_t cpu_time, int64_t bare_time,
				double *ret) MUST_CHECK;
