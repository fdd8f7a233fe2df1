#include "bpf/harvest.h"

enum trace_metric {
	TIME,
	CALLS,
	ON_CPU,
	OFF_CPU,
	BLOCKED,
	WAITING,
	IRQ_TIME,
	TRACE_METRICS,
};

struct perun_error *index_addresses(const struct probe_list *probes, address_index *ret)
{
	vec_for_each(probe, &probes->all)
		if (!probe->dropped && (probe->kind == KIND_MULTI || probe->kind == KIND_SESSION))
			TRY(vec_push(ret, (struct keyed){ (uint32_t)probe->address,
							  (uint64_t)(probe - probes->all.at) }));
	return sort_keyed(ret->at, ret->count);
}

static struct perun_error *resolve_probe(const address_index *addresses,
					 const struct trace_node *node, uint32_t *ret)
{
	*ret = node_probe(node);
	if (*ret <= LAST_PROBE_INDEX)
		return NULL;
	size_t after = vec_upper_bound(addresses, key, *ret);
	if (!after)
		return fail("a probe has fired at an unknown address");
	*ret = (uint32_t)addresses->at[after - 1].payload;
	return NULL;
}

struct perun_error *tree_resolve_addresses(const struct trace_tree *tree)
{
	SCOPED_VEC address_index addresses = { 0 };
	TRY(index_addresses(tree->probes, &addresses));
	for (struct trace_node *node = tree->nodes; node < tree->nodes + tree->slots; node++) {
		uint32_t probe;
		if (!node->key || node_probe(node) <= LAST_PROBE_INDEX)
			continue;
		TRY(resolve_probe(&addresses, node, &probe));
		node->key = NODE_KEY(node_parent(node), probe);
	}
	return NULL;
}

static struct probe_cost cost_at(const struct trace_tree *tree, const struct trace_node *node)
{
	uint32_t probe = node_probe(node);
	return probe < tree->probes->all.count ? tree->costs[tree->probes->all.at[probe].kind]
					       : (struct probe_cost){ 0 };
}

int64_t node_overhead(const struct trace_tree *tree, const struct trace_node *node)
{
	return (int64_t)node->calls * (cost_at(tree, node).inner + cost_at(tree, node).outer);
}

struct perun_error *tree_true_times(const struct trace_tree *tree, int64_t **ret)
{
	TRY(ALLOCATE(*ret, tree->slots));
	int64_t *times = *ret;
	for (uint32_t slot = 0; slot < tree->slots; slot++) {
		const struct trace_node *node = &tree->nodes[slot];
		if (!node->key)
			continue;
		times[slot] += node->on_cpu - (int64_t)node->calls * cost_at(tree, node).inner;
		if (node_parent(node))
			times[node_parent(node) - 1] -=
				(int64_t)node->calls * cost_at(tree, node).outer;
	}
	for (uint32_t slot = 0; slot < tree->slots; slot++)
		if (times[slot] < 0)
			times[slot] = 0;
	return NULL;
}

struct perun_error *harvest_init(struct harvest *harvest, const struct trace_tree *tree)
{
	static const char *const names[TRACE_METRICS] = { "time",    "calls",	"on_cpu",
							  "off_cpu", "blocked", "waiting",
							  "irq_time" };
	*harvest = (struct harvest){ .tree = *tree };
	TRY(perun_builder_create("ktrace", &harvest->builder));
	for (uint32_t i = 0, id; i < TRACE_METRICS; i++)
		TRY(perun_builder_metric(harvest->builder, names[i], i == CALLS ? "count" : "ns",
					 i == CALLS ? PERUN_EXACT : PERUN_TIMED, &id));
	return ALLOCATE(harvest->fields, tree->probes->all.count);
}

void harvest_release(struct harvest *harvest)
{
	for (size_t i = 0; harvest->fields && i < harvest->tree.probes->all.count; i++)
		trace_fields_release(&harvest->fields[i]);
	free(harvest->fields);
	vec_release(&harvest->addresses);
	trace_formats_free(harvest->formats);
	perun_builder_free(harvest->builder);
	*harvest = (struct harvest){ 0 };
}

static struct perun_error *place_thread(struct perun_builder *builder,
					const struct trace_node *node, struct context *ret)
{
	char name[NAME_BYTES + 1] = "", process[NAME_BYTES + 1] = "";
	memcpy(name, node->thread.name, NAME_BYTES);
	memcpy(process, node->thread.process, NAME_BYTES);
	return perun_builder_thread(builder, (int32_t)node->thread.pid, (int32_t)node->thread.tid,
				    process, name, &ret->thread);
}

static struct perun_error *descend(struct perun_builder *builder, const char *name,
				   const char *object, const char *file, struct context *context)
{
	TRY(perun_builder_call(builder, context->node, name, object, file, &context->node));
	return builder_text(builder, span_of(name), &context->name);
}

/* A site is below the function that holds it, also if that has no probe or has not fired yet. */
static struct perun_error *place_call(struct harvest *harvest, const struct trace_node *node,
				      struct context *context)
{
	const struct probe_list *probes = harvest->tree.probes;
	uint32_t id, above;
	TRY(resolve_probe(&harvest->addresses, node, &id));
	TRY(resolve_probe(&harvest->addresses, &harvest->tree.nodes[node_parent(node) - 1],
			  &above));
	if (id >= probes->all.count) {
		context->in_interrupt = true;
		return descend(harvest->builder, id == PROBE_SOFTIRQ ? "[softirq]" : "[hardirq]",
			       INTERRUPT_OBJECT, "", context);
	}
	const struct probe *probe = &probes->all.at[id];
	if (probe->host &&
	    (above >= probes->all.count || probes->all.at[above].name != probe->host))
		TRY(descend(harvest->builder, probe->host, probe->object, probe->host_file,
			    context));
	return descend(harvest->builder, probe->name, probe->object, probe->file, context);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a shadow stack */
struct perun_error *place_context_of(struct harvest *harvest, struct context *contexts,
				     uint32_t slot)
{
	const struct trace_node *node = &harvest->tree.nodes[slot];
	struct context *context = &contexts[slot];
	uint32_t parent = node_parent(node);
	if (context->is_known)
		return NULL;
	context->is_known = true;
	if (!parent)
		return place_thread(harvest->builder, node, context);
	TRY(place_context_of(harvest, contexts, parent - 1));
	*context = contexts[parent - 1];
	return place_call(harvest, node, context);
}

static struct perun_error *add_latencies(struct perun_profile *profile,
					 const struct trace_node *node,
					 const struct context *context)
{
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
		int64_t until = INT64_C(1) << (FIRST_LATENCY_BITS + bucket);
		struct latency latency = { profile->nodes.at[context->node].function,
					   context->thread, bucket ? until / 2 : 0,
					   bucket + 1 < LATENCY_BUCKETS ? until : 0,
					   node->latency[bucket] };
		if (latency.count)
			TRY(vec_push(&profile->latencies, latency));
	}
	return NULL;
}

static struct perun_error *add_costs(struct perun_builder *builder, const struct trace_node *node,
				     const struct context *context, int64_t on_cpu)
{
	int64_t values[TRACE_METRICS] = { [CALLS] = (int64_t)node->calls,
					  [BLOCKED] = MAX(node->blocked, 0),
					  [WAITING] = MAX(node->waiting, 0) };
	values[context->in_interrupt ? IRQ_TIME : ON_CPU] = on_cpu;
	values[OFF_CPU] = values[BLOCKED] + values[WAITING];
	values[TIME] = values[ON_CPU] + values[OFF_CPU];
	/* How many interrupts come is chance, and would blur the exact counts. */
	if (node_probe(node) >= PROBE_THREAD)
		values[CALLS] = 0;
	for (uint32_t metric = 0; metric < TRACE_METRICS; metric++)
		if (values[metric])
			TRY(builder_cost(builder, metric,
					 (struct cost){ context->node, context->thread,
							values[metric], 0 }));
	return add_latencies(builder->profile, node, context);
}

struct perun_error *harvest_tree(struct harvest *harvest)
{
	const struct trace_tree *tree = &harvest->tree;
	AUTO_FREE struct context *contexts = NULL;
	AUTO_FREE int64_t *times = NULL;
	TRY(ALLOCATE(contexts, tree->slots));
	TRY(tree_resolve_addresses(tree));
	TRY(tree_true_times(tree, &times));
	for (uint32_t slot = 0; slot < tree->slots; slot++) {
		const struct trace_node *node = &tree->nodes[slot];
		if (!node->key)
			continue;
		TRY(place_context_of(harvest, contexts, slot));
		if (node_parent(node))
			TRY(add_costs(harvest->builder, node, &contexts[slot], times[slot]));
	}
	return place_events(harvest, contexts);
}
