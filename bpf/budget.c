/* The probe, not its handler, is most of the cost, so only dropping it helps. */
#include "base/sort.h"
#include "bpf/harvest.h"
#include "views/amounts.h"

/* A function that causes less of the overhead stays, however tiny it is. */
#define LEAST_WORTH_DROPPING 0.002

struct usage {
	uint32_t probe;
	int64_t calls, overhead, time; /* the time is with its callees */
	int64_t outermost_calls;
};

static uint64_t time_per_call(const void *element)
{
	const struct usage *usage = element;
	return usage->calls ? (uint64_t)(usage->time / usage->calls) : UINT64_MAX;
}

static struct perun_error *add_up(const struct trace_tree *tree, struct usage *usages,
				  struct usage *total)
{
	AUTO_FREE int64_t *times = NULL;
	TRY(tree_resolve_addresses(tree));
	TRY(tree_true_times(tree, &times));
	for (uint32_t slot = 0; slot < tree->slots; slot++) {
		const struct trace_node *node = &tree->nodes[slot];
		if (!node->key || node_probe(node) >= PROBE_THREAD)
			continue;
		struct usage *usage = &usages[node_probe(node)];
		usage->calls += (int64_t)node->calls;
		usage->overhead += node_overhead(tree, node);
		if (node_probe(&tree->nodes[node_parent(node) - 1]) == PROBE_THREAD)
			usage->outermost_calls += (int64_t)node->calls;
		total->overhead += node_overhead(tree, node);
		total->time += times[slot];
		for (const struct trace_node *above = node; node_probe(above) < PROBE_THREAD;
		     above = &tree->nodes[node_parent(above) - 1])
			usages[node_probe(above)].time += times[slot] + node->blocked;
	}
	return NULL;
}

struct perun_error *meet_budget(const struct trace_tree *tree, struct probe_list *probes,
				double budget, int64_t cpu_time, int64_t bare_time, double *ret)
{
	SCOPED_VEC VEC(struct usage) usages = { 0 };
	struct usage total = { 0 };
	TRY(vec_resize(&usages, probes->all.count));
	for (uint32_t id = 0; id < usages.count; id++)
		usages.at[id].probe = id;
	TRY(add_up(tree, usages.at, &total));
	TRY(vec_sort_by_key(&usages, time_per_call));
	double untraced = (double)MAX(MAX(cpu_time - total.overhead, total.time), 1);
	/* In a real program probes cost more than in the calibration, where all is cached. */
	double scale = 1;
	if (bare_time && total.overhead && bare_time < cpu_time - total.overhead) {
		untraced = (double)bare_time;
		scale = (double)(cpu_time - bare_time) / (double)total.overhead;
	}
	double left = scale * (double)total.overhead;
	/* The outermost functions stay, or their callees' time would be nobody's. */
	vec_for_each(usage, &usages) {
		if (left <= budget * untraced)
			break;
		if (2 * usage->outermost_calls >= usage->calls ||
		    scale * (double)usage->overhead <= LEAST_WORTH_DROPPING * untraced)
			continue;
		left -= scale * (double)usage->overhead;
		TRY(probe_drop(probes, &probes->all.at[usage->probe],
			       "over the budget: %s calls of %s",
			       format_amount((double)usage->calls, "").text,
			       format_amount((double)time_per_call(usage), "ns").text));
	}
	*ret = left / untraced;
	return NULL;
}
