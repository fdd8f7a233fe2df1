#include "model/builder.h"

#include <time.h>

#include "model/costs.h"

struct perun_error *builder_create(struct perun_builder **ret)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(ALLOCATE(builder, 1));
	TRY(profile_create(&builder->profile));
	TRY(builder_string(builder, span_of(""), &builder->empty_string));
	TRY(vec_push(&builder->profile->nodes, (struct node){ NONE, NONE }));
	TRY(vec_push(&builder->profile->sites, (struct site){ .function = NONE }));
	uint32_t no_thread;
	TRY(builder_thread(builder, &(struct thread){ .pid = -1, .tid = -1 }, &no_thread));
	*ret = TAKE(builder);
	return NULL;
}

struct perun_error *perun_builder_create(const char *source, struct perun_builder **ret)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(vec_resize(&builder->profile->runs, 1));
	run_init(builder_run(builder));
	builder_run(builder)->date = time(NULL);
	TRY(builder_fact(builder, RUN_SOURCE, span_of(source)));
	*ret = TAKE(builder);
	return NULL;
}

void perun_builder_free(struct perun_builder *builder)
{
	if (!builder)
		return;
	perun_profile_free(builder->profile);
	vec_release(&builder->function_keys);
	vec_release(&builder->function_by_name);
	vec_release(&builder->magnitudes);
	id_table_release(&builder->namesakes);
	id_table_release(&builder->branches);
	id_table_release(&builder->threads);
	id_table_release(&builder->sites);
	free(builder);
}

struct perun_error *builder_metric(struct perun_builder *builder, const struct metric *kind,
				   uint32_t *ret)
{
	struct perun_profile *profile = builder->profile;
	struct metric metric = {
		.noise = kind->noise,
		.combination = kind->combination,
		.higher_is_better = kind->higher_is_better,
		.runs = 1,
		.tally = NONE,
	};
	TRY(profile_keep(profile, span_of(kind->source), &metric.source));
	TRY(profile_keep(profile, span_of(kind->name), &metric.name));
	TRY(profile_keep(profile, span_of(kind->unit), &metric.unit));
	for (*ret = 0; *ret < profile->metrics.count; ++*ret) {
		const struct metric *known = &profile->metrics.at[*ret];
		if (known->source != metric.source || known->name != metric.name)
			continue;
		if (known->unit != metric.unit)
			return fail(
				"metric '%s' comes both in %s and in %s, which cannot be added; "
				"keep such runs under different names",
				metric.name, known->unit, metric.unit);
		return NULL;
	}
	if (profile->metrics.count == MAX_METRICS)
		return fail("more metrics than the limit of %d; record fewer events", MAX_METRICS);
	TRY(vec_resize(&builder->magnitudes, profile->metrics.count + 1));
	return vec_push(&profile->metrics, metric);
}

struct perun_error *builder_tally(struct perun_builder *builder, uint32_t metric)
{
	struct metric kind = {
		.source = builder->profile->metrics.at[metric].source,
		.name = "samples",
		.unit = "samples",
		.noise = PERUN_SAMPLED,
	};
	uint32_t tally;
	TRY(builder_metric(builder, &kind, &tally));
	struct metric *metrics = builder->profile->metrics.at;
	/* A source may have a metric of that name of its own, which then stays as it is. */
	if (tally != metric && !metrics[tally].costs.count && !builder->magnitudes.at[tally] &&
	    metrics[tally].tally == NONE) {
		metrics[metric].tally = tally;
		metrics[tally].derived = true;
	}
	return NULL;
}

struct perun_error *builder_end_tallies(struct perun_builder *builder)
{
	struct perun_profile *profile = builder->profile;
	TRY(add_sample_costs(profile, builder->uncosted));
	builder->uncosted.first = builder->uncosted.end = profile->samples.count;
	vec_for_each(metric, &profile->metrics) {
		uint32_t tally = metric->tally;
		metric->tally = NONE;
		metric->derived = false;
		if (tally == NONE)
			continue;
		vec_for_each(cost, &metric->costs)
			TRY(builder_cost(builder, tally, count_of_cost(*cost)));
		vec_for_each(cost, &metric->site_costs)
			TRY(builder_site_cost(builder, tally, count_of_cost(*cost)));
	}
	return NULL;
}

static struct perun_error *add_function(struct perun_builder *builder, struct function_key key)
{
	const struct string_pool *strings = &builder->profile->strings;
	TRY(vec_reserve(&builder->function_keys, 1));
	TRY(vec_push(&builder->profile->functions,
		     (struct function){ string_at(strings, key.name),
					string_at(strings, key.object),
					string_at(strings, key.file), key.inlined, 0 }));
	return vec_push(&builder->function_keys, key);
}

static inline struct perun_error *find_function(struct perun_builder *builder, struct span name,
						struct function_key key, uint32_t *ret)
{
	TRY(builder_string(builder, name.length ? name : span_of(UNKNOWN_FUNCTION), &key.name));
	if (key.name >= builder->function_by_name.count)
		TRY(vec_resize(&builder->function_by_name, key.name + 1));

	const struct function_key *keys = builder->function_keys.at;
	uint32_t *first = &builder->function_by_name.at[key.name];
	uint32_t next = (uint32_t)builder->function_keys.count;
	if (!*first) {
		TRY(add_function(builder, key));
		*first = next + 1;
		*ret = next;
		return NULL;
	}
	*ret = *first - 1;
	if (LIKELY(!memcmp(&keys[*ret], &key, sizeof(key))))
		return NULL;

	uint32_t hash = hash_bytes(&key, sizeof(key));
	*ret = id_table_find(&builder->namesakes, hash, id, !memcmp(&keys[id], &key, sizeof(key)));
	if (*ret != NONE)
		return NULL;
	*ret = next;
	TRY(add_function(builder, key));
	return id_table_add(&builder->namesakes, hash, next);
}

struct perun_error *builder_function(struct perun_builder *builder, struct span name,
				     uint32_t object, uint32_t file, uint32_t *ret)
{
	return find_function(builder, name, (struct function_key){ .object = object, .file = file },
			     ret);
}

struct perun_error *builder_inlined_function(struct perun_builder *builder, struct span name,
					     uint32_t object, uint32_t file, uint32_t *ret)
{
	return find_function(builder, name, (struct function_key){ 0, object, file, true }, ret);
}

struct perun_error *builder_copy_function(struct perun_builder *builder,
					  const struct function *function, uint32_t *ret)
{
	uint32_t object, file;
	TRY(builder_string(builder, span_of(function->object), &object));
	TRY(builder_string(builder, span_of(function->file), &file));
	TRY(find_function(builder, span_of(function->name),
			  (struct function_key){ 0, object, file, function->inlined }, ret));
	builder_note_code(builder, *ret, function->code_hash);
	return NULL;
}

struct perun_error *builder_thread(struct perun_builder *builder, const struct thread *thread,
				   uint32_t *ret)
{
	struct perun_profile *profile = builder->profile;
	struct thread key = { .pid = thread->pid, .tid = thread->tid, .run = thread->run };
	TRY(profile_keep(profile, span_of(thread->process), &key.process));
	TRY(profile_keep(profile, span_of(thread->name), &key.name));
	TRY(profile_keep(profile, span_of(thread->task), &key.task));
	uint32_t hash = hash_bytes(&key, sizeof(key));
	*ret = id_table_find(&builder->threads, hash, id,
			     !memcmp(&profile->threads.at[id], &key, sizeof(key)));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)profile->threads.count;
	TRY(vec_push(&profile->threads, key));
	return id_table_add(&builder->threads, hash, *ret);
}

static bool same_site(const struct site *a, const struct site *b)
{
	return a->address == b->address && a->function == b->function &&
	       a->innermost == b->innermost && a->file == b->file && a->line == b->line;
}

struct perun_error *builder_site(struct perun_builder *builder, const struct site *site,
				 uint32_t *ret)
{
	struct perun_profile *profile = builder->profile;
	uint32_t hash = hash_pair(site->address, (uint64_t)site->function << 32 | site->line);
	*ret = id_table_find(&builder->sites, hash, id, same_site(&profile->sites.at[id], site));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)profile->sites.count;
	TRY(vec_push(&profile->sites, *site));
	return id_table_add(&builder->sites, hash, *ret);
}

struct perun_error *builder_branch(struct perun_builder *builder, uint32_t parent,
				   uint32_t function, uint32_t *ret)
{
	node_vec *nodes = &builder->profile->nodes;
	uint32_t hash = hash_pair(parent, function);
	uint32_t child =
		id_table_find(&builder->branches, hash, id,
			      nodes->at[id].parent == parent && nodes->at[id].function == function);
	if (child == NONE) {
		child = (uint32_t)nodes->count;
		TRY(vec_reserve(nodes, 1));
		TRY(id_table_add(&builder->branches, hash, child));
		nodes->at[nodes->count++] = (struct node){ parent, function };
	}
	*ret = child;
	return NULL;
}

struct perun_error *builder_descend(struct perun_builder *builder, struct span name, uint32_t *node)
{
	uint32_t function;
	TRY(builder_function(builder, name, builder->empty_string, builder->empty_string,
			     &function));
	return builder_child(builder, *node, function, node);
}

struct perun_error *stack_too_deep(void)
{
	return fail("a stack is deeper than the limit of %d frames", MAX_DEPTH);
}

struct perun_error *builder_stack(struct perun_builder *builder, const uint32_t *functions,
				  size_t depth, uint32_t *ret)
{
	if (depth > MAX_DEPTH)
		return stack_too_deep();
	uint32_t node = PERUN_ROOT;
	while (depth--)
		TRY(builder_child(builder, node, functions[depth], &node));
	*ret = node;
	return NULL;
}

static struct perun_error *add_magnitude(struct perun_builder *builder, uint32_t metric,
					 int64_t value)
{
	uint64_t magnitude = builder->magnitudes.at[metric] + magnitude_of(value);
	if (UNLIKELY(magnitude > INT64_MAX))
		return fail("the total of '%s' passes the limit of 2^63; use a larger unit",
			    builder->profile->metrics.at[metric].name);
	builder->magnitudes.at[metric] = magnitude;
	return NULL;
}

struct perun_error *builder_cost(struct perun_builder *builder, uint32_t metric, struct cost cost)
{
	TRY(add_magnitude(builder, metric, cost.value));
	return vec_push(&builder->profile->metrics.at[metric].costs, cost);
}

struct perun_error *builder_site_cost(struct perun_builder *builder, uint32_t metric,
				      struct cost cost)
{
	return vec_push(&builder->profile->metrics.at[metric].site_costs, cost);
}

static struct perun_error *add_timed_sample(struct perun_builder *builder,
					    const struct sample *sample)
{
	struct perun_profile *profile = builder->profile;
	if (UNLIKELY(builder->uncosted.end != profile->samples.count)) {
		TRY(add_sample_costs(profile, builder->uncosted));
		builder->uncosted.first = builder->uncosted.end = profile->samples.count;
	}
	TRY(add_magnitude(builder, sample->metric, sample->value));
	TRY(vec_push(&profile->samples, *sample));
	builder->uncosted.end++;
	return NULL;
}

struct perun_error *builder_sample(struct perun_builder *builder, const struct sample *sample,
				   bool timed)
{
	if (timed)
		return add_timed_sample(builder, sample);
	struct cost cost = { sample->node, sample->thread, sample->value, 1 };
	TRY(builder_cost(builder, sample->metric, cost));
	cost.place = sample->site;
	return sample->site ? builder_site_cost(builder, sample->metric, cost) : NULL;
}

static struct perun_error *too_many(const char *what)
{
	return fail("more than %d %s in one run; record a shorter one", INT32_MAX, what);
}

struct perun_error *builder_code(struct perun_builder *builder, struct code code,
				 const uint8_t *bytes)
{
	struct perun_profile *profile = builder->profile;
	if (profile->code_bytes.count + code.size > INT32_MAX)
		return too_many("bytes of code");
	code.first_byte = (uint32_t)profile->code_bytes.count;
	TRY(vec_append(&profile->code_bytes, bytes, code.size));
	return vec_push(&profile->codes, code);
}

struct perun_error *builder_steps(struct perun_builder *builder, const uint32_t *sites,
				  size_t count, struct steps *ret)
{
	struct perun_profile *profile = builder->profile;
	if (profile->steps.count + count > INT32_MAX)
		return fail(
			"its loops and paths have more than 2^31 lines; record fewer functions");
	*ret = (struct steps){ (uint32_t)profile->steps.count, (uint32_t)count };
	return count ? vec_append(&profile->steps, sites, count) : NULL;
}

struct perun_error *builder_event(struct perun_builder *builder, struct event event)
{
	event.first_field = (uint32_t)builder->profile->fields.count;
	event.field_count = 0;
	return vec_push(&builder->profile->events, event);
}

struct perun_error *builder_field(struct perun_builder *builder, struct field field)
{
	if (builder->profile->fields.count == INT32_MAX)
		return too_many("event fields");
	TRY(vec_push(&builder->profile->fields, field));
	vec_last(&builder->profile->events)->field_count++;
	return NULL;
}

struct perun_error *builder_named_field(struct perun_builder *builder, const char *key,
					enum field_type type, int64_t value)
{
	struct field field = { .value = value, .type = type };
	TRY(builder_text(builder, span_of(key), &field.key));
	return builder_field(builder, field);
}

struct perun_error *builder_snapshot(struct perun_builder *builder, struct snapshot snapshot)
{
	snapshot.first_entry = (uint32_t)builder->profile->snapshot_entries.count;
	snapshot.entry_count = 0;
	return vec_push(&builder->profile->snapshots, snapshot);
}

struct perun_error *builder_snapshot_entry(struct perun_builder *builder,
					   struct snapshot_entry entry)
{
	if (builder->profile->snapshot_entries.count == INT32_MAX)
		return too_many("snapshot entries");
	TRY(vec_push(&builder->profile->snapshot_entries, entry));
	vec_last(&builder->profile->snapshots)->entry_count++;
	return NULL;
}

/* Wraps around, so that values from a damaged store are wrong rather than undefined. */
static void multiply(int64_t *value, int64_t factor)
{
	*value = (int64_t)((uint64_t)*value * (uint64_t)factor);
}

bool builder_rescale(struct perun_builder *builder, uint32_t metric, int scale)
{
	struct perun_profile *profile = builder->profile;
	struct metric *owner = &profile->metrics.at[metric];
	int64_t factor = power_of_ten(scale - owner->scale), magnitude;
	if (scale <= owner->scale)
		return true;
	if (__builtin_mul_overflow(builder->magnitudes.at[metric], factor, &magnitude))
		return false;
	builder->magnitudes.at[metric] = (uint64_t)magnitude;
	owner->scale = scale;
	vec_for_each(cost, &owner->costs)
		multiply(&cost->value, factor);
	vec_for_each(cost, &owner->site_costs)
		multiply(&cost->value, factor);
	vec_for_each(sample, &profile->samples)
		multiply(&sample->value, sample->metric == metric ? factor : 1);
	vec_for_each(entry, &profile->snapshot_entries)
		multiply(&entry->value, entry->metric == metric ? factor : 1);
	return true;
}

bool builder_match_scale(struct perun_builder *builder, uint32_t metric, struct decimal *value)
{
	for (int scale = value->scale; !builder_rescale(builder, metric, scale);)
		scale--;
	return decimal_rescale(value, builder->profile->metrics.at[metric].scale);
}
