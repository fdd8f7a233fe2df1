#include "model/copy.h"

#define HIDDEN_STACK "[hidden]"

/* The maps from old ids to new hold 0 for what is not copied yet, else 1 plus the id. */
struct copier {
	struct perun_builder *builder;
	const struct perun_profile *from;
	const struct selection *selection;
	size_t first_run;
	bool adds_thread_frames;
	bool ends_tallies; /* derived metrics are copied like any other */
	uint32_t *functions, *nodes, *threads, *sites;
	uint32_t *path;	   /* scratch space for a stack */
	uint32_t *metrics; /* plain new ids */
	int64_t *factors;  /* by old metric: to its new scale */
};

static void copier_release(struct copier *copier)
{
	free(copier->functions);
	free(copier->nodes);
	free(copier->threads);
	free(copier->sites);
	free(copier->path);
	free(copier->metrics);
	free(copier->factors);
}

static struct perun_error *named(struct copier *copier, const char *name, uint32_t *ret)
{
	return builder_copy_function(copier->builder, &(struct function){ .name = name }, ret);
}

static const struct function *identity_of(const struct copier *copier, uint32_t function)
{
	const struct function *chosen = copier->selection->identities;
	return chosen ? &chosen[function] : &copier->from->functions.at[function];
}

static struct perun_error *map_function(struct copier *copier, uint32_t *function)
{
	uint32_t *known = &copier->functions[*function], id = 0;
	if (!*known) {
		struct function copy = *identity_of(copier, *function);
		copy.inlined &= copier->selection->inlined == INLINED_KEPT;
		TRY(copier->selection->names_only
			    ? named(copier, copy.name, &id)
			    : builder_copy_function(copier->builder, &copy, &id));
		*known = id + 1;
	}
	*function = *known - 1;
	return NULL;
}

static struct perun_error *map_text(struct copier *copier, uint32_t *text)
{
	return builder_text(copier->builder, copier->from->texts.strings.at[*text], text);
}

static struct perun_error *descend(struct copier *copier, const char *name, int32_t id,
				   uint32_t *node)
{
	AUTO_FREE char *number = NULL;
	uint32_t function;
	if (!*name && id >= 0)
		TRY(format_string(&number, "%d", id));
	TRY(named(copier, number ? number : name, &function));
	return builder_child(copier->builder, *node, function, node);
}

static bool shows(const struct copier *copier, uint32_t function)
{
	const struct selection *selection = copier->selection;
	return (!selection->hidden || !selection->hidden[function]) &&
	       (selection->inlined != INLINED_HIDDEN || !identity_of(copier, function)->inlined);
}

/* Nodes are copied on demand, so that a filter leaves none without a cost below it. */
static struct perun_error *map_node(struct copier *copier, uint32_t thread, uint32_t *node)
{
	const struct selection *selection = copier->selection;
	const struct node *nodes = copier->from->nodes.at;
	size_t depth = 0;
	if (selection->placed_at)
		*node = selection->placed_at[*node];
	uint32_t old = *node;
	for (; old != PERUN_ROOT && !copier->nodes[old]; old = nodes[old].parent)
		copier->path[depth++] = old;
	uint32_t copy = old == PERUN_ROOT ? PERUN_ROOT : copier->nodes[old] - 1;
	if (copier->adds_thread_frames) {
		const struct thread *owner = &copier->from->threads.at[thread];
		TRY(descend(copier, owner->process, owner->pid, &copy));
		TRY(descend(copier, owner->name, owner->tid, &copy));
	}
	while (depth--) {
		uint32_t function = nodes[copier->path[depth]].function;
		uint32_t above =
			selection->folds_into ? selection->folds_into[copier->path[depth]] : NONE;
		if (above != NONE) {
			copy = copier->nodes[above] - 1;
		} else if (shows(copier, function)) {
			TRY(map_function(copier, &function));
			TRY(builder_child(copier->builder, copy, function, &copy));
		}
		if (!selection->thread_frames)
			copier->nodes[copier->path[depth]] = copy + 1;
	}
	if (copy == PERUN_ROOT && *node != PERUN_ROOT)
		TRY(descend(copier, HIDDEN_STACK, -1, &copy));
	*node = copy;
	return NULL;
}

static struct perun_error *map_thread(struct copier *copier, uint32_t *thread)
{
	uint32_t *known = &copier->threads[*thread], id;
	if (!*known) {
		struct thread copy = copier->from->threads.at[*thread];
		copy.run += copier->first_run;
		TRY(builder_thread(copier->builder, &copy, &id));
		*known = id + 1;
	}
	*thread = *known - 1;
	return NULL;
}

static struct perun_error *map_context(struct copier *copier, uint32_t *node, uint32_t *thread)
{
	TRY(map_node(copier, *thread, node));
	return map_thread(copier, thread);
}

static struct perun_error *map_site(struct copier *copier, uint32_t *site)
{
	if (!*site)
		return NULL;
	uint32_t *known = &copier->sites[*site];
	if (!*known) {
		struct site copy = copier->from->sites.at[*site];
		if (!shows(copier, copy.innermost))
			copy.innermost = copy.function;
		TRY(map_function(copier, &copy.function));
		TRY(map_function(copier, &copy.innermost));
		TRY(map_text(copier, &copy.file));
		TRY(builder_site(copier->builder, &copy, known));
	}
	*site = *known;
	return NULL;
}

static struct perun_error *too_large(const char *metric)
{
	return fail("the values of '%s' are too large to add to those of another run", metric);
}

static struct perun_error *map_value(const struct copier *copier, uint32_t metric, int64_t *value)
{
	return __builtin_mul_overflow(*value, copier->factors[metric], value)
		       ? too_large(copier->from->metrics.at[metric].name)
		       : NULL;
}

static bool keeps_at(const struct copier *copier, struct occasion occasion)
{
	const struct selection *selection = copier->selection;
	return (!selection->threads || selection->threads[occasion.thread]) &&
	       (!selection->stacks || selection->stacks[occasion.node]) &&
	       (!selection->accepts || selection->accepts(selection->context, &occasion));
}

static bool keeps(const struct copier *copier, uint32_t node, uint32_t thread)
{
	return keeps_at(copier, (struct occasion){ node, thread, -1, -1 });
}

static bool keeps_time(const struct copier *copier, int64_t time)
{
	const struct selection *selection = copier->selection;
	return !selection->by_time || (time >= selection->from && time < selection->until);
}

static struct perun_error *copy_metrics(struct copier *copier)
{
	struct perun_builder *builder = copier->builder;
	size_t before = builder->profile->metrics.count;
	for (size_t i = 0; i < copier->from->metrics.count; i++) {
		const struct metric *old = &copier->from->metrics.at[i];
		TRY(builder_metric(builder, old, &copier->metrics[i]));
		if (!builder_rescale(builder, copier->metrics[i], old->scale))
			return too_large(old->name);
		struct metric *copy = &builder->profile->metrics.at[copier->metrics[i]];
		copy->runs = (copier->metrics[i] < before ? copy->runs : 0) + old->runs;
		copy->merged = old->merged;
		copier->ends_tallies |=
			copier->metrics[i] < before && !metrics_tally_alike(copy, old);
		copier->factors[i] = power_of_ten(copy->scale - old->scale);
	}
	if (copier->ends_tallies)
		return builder_end_tallies(builder);
	for (size_t i = 0; i < copier->from->metrics.count; i++)
		if (copier->from->metrics.at[i].tally != NONE)
			TRY(builder_tally(builder, copier->metrics[i]));
	return NULL;
}

/* A site's cost does not say from which stack or time it is, but a sample does. */
static bool sites_from_samples(const struct copier *copier)
{
	const struct selection *selection = copier->selection;
	return selection->by_time || selection->stacks || selection->accepts_by_stack;
}

static struct perun_error *copy_costs(struct copier *copier, uint32_t index)
{
	const struct metric *metric = &copier->from->metrics.at[index];
	const struct selection *selection = copier->selection;
	if ((metric->derived && !copier->ends_tallies) ||
	    (selection->by_time && !selection->timed_costs))
		return NULL;
	const cost_vec *costs =
		selection->by_time ? &selection->timed_costs[index] : &metric->costs;
	vec_for_each(old, costs) {
		struct cost cost = *old;
		if (!keeps(copier, cost.place, cost.thread))
			continue;
		TRY(map_context(copier, &cost.place, &cost.thread));
		TRY(map_value(copier, index, &cost.value));
		TRY(builder_cost(copier->builder, copier->metrics[index], cost));
	}
	vec_for_each(old, &metric->site_costs) {
		struct cost cost = *old;
		if (sites_from_samples(copier) || !keeps(copier, PERUN_ROOT, cost.thread))
			continue;
		TRY(map_site(copier, &cost.place));
		TRY(map_thread(copier, &cost.thread));
		TRY(map_value(copier, index, &cost.value));
		TRY(builder_site_cost(copier->builder, copier->metrics[index], cost));
	}
	return NULL;
}

/* The map of nodes holds only for stacks that start at the root. */
static struct perun_error *map_below(struct copier *copier, uint32_t root, uint32_t *node)
{
	const struct node *nodes = copier->from->nodes.at;
	size_t depth = 0;
	for (uint32_t old = *node; old != PERUN_ROOT; old = nodes[old].parent)
		copier->path[depth++] = nodes[old].function;
	for (*node = root; depth--;) {
		if (!shows(copier, copier->path[depth]))
			continue;
		TRY(map_function(copier, &copier->path[depth]));
		TRY(builder_child(copier->builder, *node, copier->path[depth], node));
	}
	return NULL;
}

static struct perun_error *place_sample(struct copier *copier, size_t index, struct sample *sample)
{
	const struct sample_place *places = copier->selection->sample_places;
	if (!places || !places[index].thread)
		return map_context(copier, &sample->node, &sample->thread);
	TRY(places[index].root ? map_below(copier, places[index].root, &sample->node)
			       : map_node(copier, sample->thread, &sample->node));
	sample->thread = places[index].thread;
	return NULL;
}

static struct perun_error *copy_sample(struct copier *copier, size_t index)
{
	struct sample sample = copier->from->samples.at[index];
	struct perun_builder *builder = copier->builder;
	if (!keeps_at(copier,
		      (struct occasion){ sample.node, sample.thread, sample.time, sample.cpu }) ||
	    !keeps_time(copier, sample.time))
		return NULL;
	TRY(place_sample(copier, index, &sample));
	TRY(map_site(copier, &sample.site));
	TRY(map_value(copier, sample.metric, &sample.value));
	uint32_t tally = copier->from->metrics.at[sample.metric].tally;
	if (copier->ends_tallies && tally != NONE) {
		struct cost count = { sample.node, sample.thread, 1, 1 };
		if (copier->selection->by_time)
			TRY(builder_cost(builder, copier->metrics[tally], count));
		count.place = sample.site;
		if (sample.site && sites_from_samples(copier))
			TRY(builder_site_cost(builder, copier->metrics[tally], count));
	}
	sample.metric = (uint16_t)copier->metrics[sample.metric];
	if (copier->selection->by_time)
		return builder_sample(builder, &sample, true);
	if (sample.site && sites_from_samples(copier))
		TRY(builder_site_cost(
			builder, sample.metric,
			(struct cost){ sample.site, sample.thread, sample.value, 1 }));
	return vec_push(&builder->profile->samples, sample);
}

static struct perun_error *copy_event(struct copier *copier, struct event event)
{
	if (!keeps_at(copier,
		      (struct occasion){ event.node, event.thread, event.time, event.cpu }) ||
	    !keeps_time(copier, event.time))
		return NULL;
	TRY(map_context(copier, &event.node, &event.thread));
	TRY(map_text(copier, &event.name));
	TRY(builder_event(copier->builder, event));
	for (uint32_t i = 0; i < event.field_count; i++) {
		struct field field = copier->from->fields.at[event.first_field + i];
		TRY(map_text(copier, &field.key));
		if (field.type == FIELD_TEXT) {
			uint32_t text = (uint32_t)field.value;
			TRY(map_text(copier, &text));
			field.value = text;
		}
		TRY(builder_field(copier->builder, field));
	}
	return NULL;
}

static struct perun_error *copy_snapshot(struct copier *copier, struct snapshot snapshot)
{
	if (!keeps_time(copier, snapshot.time))
		return NULL;
	TRY(builder_snapshot(copier->builder, snapshot));
	for (uint32_t i = 0; i < snapshot.entry_count; i++) {
		struct snapshot_entry entry =
			copier->from->snapshot_entries.at[snapshot.first_entry + i];
		if (!keeps_at(copier,
			      (struct occasion){ entry.node, entry.thread, snapshot.time, -1 }))
			continue;
		TRY(map_context(copier, &entry.node, &entry.thread));
		TRY(map_value(copier, entry.metric, &entry.value));
		entry.metric = copier->metrics[entry.metric];
		TRY(builder_snapshot_entry(copier->builder, entry));
	}
	return NULL;
}

static struct perun_error *copy_code(struct copier *copier, struct code code)
{
	if (!copier->functions[code.function])
		return NULL;
	TRY(map_function(copier, &code.function));
	return builder_code(copier->builder, code, copier->from->code_bytes.at + code.first_byte);
}

/* An edge does not say to which stacks its cost belongs, so all of them stay or none. */
static bool keeps_call_edges(const struct copier *copier)
{
	if (sites_from_samples(copier) || copier->adds_thread_frames)
		return false;
	vec_for_each(edge, &copier->from->call_edges)
		if (!shows(copier, edge->caller) || !shows(copier, edge->callee))
			return false;
	return true;
}

static struct perun_error *copy_call_edge(struct copier *copier, struct call_edge edge)
{
	if (!keeps(copier, PERUN_ROOT, edge.thread))
		return NULL;
	TRY(map_function(copier, &edge.caller));
	TRY(map_function(copier, &edge.callee));
	TRY(map_thread(copier, &edge.thread));
	TRY(map_text(copier, &edge.file));
	TRY(map_value(copier, edge.metric, &edge.value));
	edge.metric = copier->metrics[edge.metric];
	return vec_push(&copier->builder->profile->call_edges, edge);
}

static struct perun_error *map_steps(struct copier *copier, struct steps *steps)
{
	uint32_t first = steps->first;
	TRY(builder_steps(copier->builder, steps->count ? copier->from->steps.at + first : NULL,
			  steps->count, steps));
	for (uint32_t i = 0; i < steps->count; i++)
		TRY(map_site(copier, &copier->builder->profile->steps.at[steps->first + i]));
	return NULL;
}

/* Without a filter, a function's loops and paths stay even if it has no cost in any context. */
static bool keeps_code_of(const struct copier *copier, uint32_t function)
{
	const struct selection *selection = copier->selection;
	return copier->functions[function] || !(sites_from_samples(copier) || selection->threads ||
						selection->accepts || selection->hidden);
}

static struct perun_error *copy_loop(struct copier *copier, struct loop loop)
{
	if (!loop.site || !keeps_code_of(copier, copier->from->sites.at[loop.site].function) ||
	    (loop.node && copier->selection->stacks && !copier->selection->stacks[loop.node]))
		return NULL;
	if (loop.node)
		TRY(map_node(copier, PERUN_NO_THREAD, &loop.node));
	TRY(map_site(copier, &loop.site));
	TRY(map_steps(copier, &loop.lines));
	return vec_push(&copier->builder->profile->loops, loop);
}

static struct perun_error *copy_path(struct copier *copier, struct path path)
{
	if (!keeps_code_of(copier, path.function))
		return NULL;
	TRY(map_function(copier, &path.function));
	TRY(map_steps(copier, &path.lines));
	return vec_push(&copier->builder->profile->paths, path);
}

static struct perun_error *copy_latency(struct copier *copier, struct latency latency)
{
	if (sites_from_samples(copier) || !shows(copier, latency.function) ||
	    !keeps(copier, PERUN_ROOT, latency.thread))
		return NULL;
	TRY(map_function(copier, &latency.function));
	TRY(map_thread(copier, &latency.thread));
	return vec_push(&copier->builder->profile->latencies, latency);
}

static struct perun_error *copy_runs(struct perun_profile *to, const struct perun_profile *from)
{
	vec_for_each(run, &from->runs) {
		TRY(vec_resize(&to->runs, to->runs.count + 1));
		TRY(run_copy(vec_last(&to->runs), &to->strings, run));
	}
	vec_for_each(warning, &from->warnings)
		TRY(profile_warn(to, "%s", *warning));
	return NULL;
}

struct perun_error *builder_add_profile(struct perun_builder *builder,
					const struct perun_profile *profile,
					const struct selection *selection)
{
	SCOPED(copier) copier = { .builder = builder,
				  .from = profile,
				  .selection = selection,
				  .first_run = builder->profile->runs.count,
				  .adds_thread_frames = selection->thread_frames &&
							profile_has_threads(profile) };
	TRY(ALLOCATE(copier.functions, profile->functions.count));
	TRY(ALLOCATE(copier.nodes, profile->nodes.count));
	TRY(ALLOCATE(copier.threads, profile->threads.count));
	TRY(ALLOCATE(copier.sites, profile->sites.count));
	TRY(ALLOCATE(copier.path, profile->depth));
	TRY(ALLOCATE(copier.metrics, profile->metrics.count));
	TRY(ALLOCATE(copier.factors, profile->metrics.count));

	TRY(copy_runs(builder->profile, profile));
	TRY(copy_metrics(&copier));
	for (uint32_t metric = 0; metric < profile->metrics.count; metric++)
		TRY(copy_costs(&copier, metric));
	for (size_t i = 0; i < profile->samples.count; i++)
		TRY(copy_sample(&copier, i));
	vec_for_each(event, &profile->events)
		TRY(copy_event(&copier, *event));
	vec_for_each(snapshot, &profile->snapshots)
		TRY(copy_snapshot(&copier, *snapshot));
	vec_for_each(loop, &profile->loops)
		TRY(copy_loop(&copier, *loop));
	vec_for_each(path, &profile->paths)
		TRY(copy_path(&copier, *path));
	vec_for_each(latency, &profile->latencies)
		TRY(copy_latency(&copier, *latency));
	vec_for_each(code, &profile->codes)
		TRY(copy_code(&copier, *code));
	if (keeps_call_edges(&copier))
		vec_for_each(edge, &profile->call_edges)
			TRY(copy_call_edge(&copier, *edge));
	return NULL;
}

struct perun_error *profile_select(struct perun_profile **profile,
				   const struct selection *selection)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(builder_add_profile(builder, *profile, selection));
	perun_profile_free(TAKE(*profile));
	return builder_finish_copy(TAKE(builder), profile);
}
