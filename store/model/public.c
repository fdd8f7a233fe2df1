/* The calls of perun.h that build and read a profile. They check what they are given. */
#include "model/builder.h"
#include "model/costs.h"

const char *perun_version(void)
{
	return PERUN_VERSION;
}

static struct perun_error *check_id(const char *kind, size_t id, size_t count)
{
	return id < count ? NULL : fail("there is no %s %zu", kind, id);
}

static struct perun_error *check_place(const struct perun_builder *builder, uint32_t context,
				       uint32_t thread)
{
	TRY(check_id("context", context, builder->profile->nodes.count));
	return check_id("thread", thread, builder->profile->threads.count);
}

static struct perun_error *check_cost(const struct perun_builder *builder, uint32_t context,
				      uint32_t thread, uint32_t metric)
{
	TRY(check_place(builder, context, thread));
	return check_id("metric", metric, builder->profile->metrics.count);
}

struct perun_error *perun_builder_label(struct perun_builder *builder, const char *key,
					const char *value)
{
	return run_set_label(builder_run(builder), &builder->profile->strings, span_of(key),
			     span_of(value));
}

struct perun_error *perun_builder_metric(struct perun_builder *builder, const char *name,
					 const char *unit, enum perun_noise noise, uint32_t *ret)
{
	TRY(check_id("noise model", noise, PERUN_TIMED + 1));
	struct metric kind = {
		.source = builder_run(builder)->facts[RUN_SOURCE],
		.name = name,
		.unit = unit,
		.noise = noise,
	};
	return builder_metric(builder, &kind, ret);
}

struct perun_error *perun_builder_thread(struct perun_builder *builder, int32_t pid, int32_t tid,
					 const char *process, const char *name, uint32_t *ret)
{
	return builder_thread(builder, &(struct thread){ pid, tid, process, .name = name }, ret);
}

struct perun_error *perun_builder_call(struct perun_builder *builder, uint32_t caller,
				       const char *function, const char *object, const char *file,
				       uint32_t *ret)
{
	TRY(check_place(builder, caller, PERUN_NO_THREAD));
	struct function callee = { .name = function, .object = object, .file = file };
	uint32_t id;
	TRY(builder_copy_function(builder, &callee, &id));
	return builder_child(builder, caller, id, ret);
}

struct perun_error *perun_builder_cost(struct perun_builder *builder, uint32_t context,
				       uint32_t thread, uint32_t metric, int64_t value)
{
	TRY(check_cost(builder, context, thread, metric));
	bool sampled = builder->profile->metrics.at[metric].noise == PERUN_SAMPLED;
	return builder_cost(builder, metric, (struct cost){ context, thread, value, sampled });
}

struct perun_error *perun_builder_sample(struct perun_builder *builder, int64_t time,
					 uint32_t context, uint32_t thread, uint32_t metric,
					 int64_t value)
{
	TRY(check_cost(builder, context, thread, metric));
	struct sample sample = { time, value, context, thread, 0, (uint16_t)metric, -1 };
	return builder_sample(builder, &sample, true);
}

struct perun_error *perun_builder_event(struct perun_builder *builder, int64_t time,
					uint32_t context, uint32_t thread,
					enum perun_event_kind kind, const char *name)
{
	TRY(check_place(builder, context, thread));
	TRY(check_id("kind of event", kind, PERUN_SWITCH + 1));
	struct event event = {
		.time = time, .node = context, .thread = thread, .kind = (uint16_t)kind, .cpu = -1
	};
	TRY(builder_text(builder, span_of(name), &event.name));
	return builder_event(builder, event);
}

static struct perun_error *add_field(struct perun_builder *builder, const char *key,
				     enum field_type type, int64_t value)
{
	if (!builder->profile->events.count)
		return fail("field '%s' comes before any event", key);
	return builder_named_field(builder, key, type, value);
}

struct perun_error *perun_builder_event_integer(struct perun_builder *builder, const char *key,
						int64_t value)
{
	return add_field(builder, key, FIELD_SIGNED, value);
}

struct perun_error *perun_builder_event_text(struct perun_builder *builder, const char *key,
					     const char *value)
{
	uint32_t text;
	TRY(builder_text(builder, span_of(value), &text));
	return add_field(builder, key, FIELD_TEXT, text);
}

struct perun_error *perun_builder_snapshot(struct perun_builder *builder, int64_t time,
					   enum perun_snapshot_kind kind)
{
	TRY(check_id("kind of snapshot", kind, PERUN_THREADS + 1));
	return builder_snapshot(builder, (struct snapshot){ .time = time, .kind = kind });
}

struct perun_error *perun_builder_snapshot_entry(struct perun_builder *builder, uint32_t context,
						 uint32_t thread, uint32_t metric, int64_t value)
{
	TRY(check_cost(builder, context, thread, metric));
	if (!builder->profile->snapshots.count)
		return fail("an entry comes before any snapshot");
	return builder_snapshot_entry(builder,
				      (struct snapshot_entry){ value, context, thread, metric });
}

#define FIELD_OR_NULL(vec, index, field) ((index) < (vec).count ? (vec).at[index].field : NULL)

size_t perun_metric_count(const struct perun_profile *profile)
{
	return profile->metrics.count;
}

const char *perun_metric_name(const struct perun_profile *profile, size_t metric)
{
	return FIELD_OR_NULL(profile->metrics, metric, label);
}

const char *perun_metric_unit(const struct perun_profile *profile, size_t metric)
{
	return FIELD_OR_NULL(profile->metrics, metric, unit);
}

size_t perun_function_count(const struct perun_profile *profile)
{
	return profile->functions.count;
}

const char *perun_function_name(const struct perun_profile *profile, size_t function)
{
	return FIELD_OR_NULL(profile->functions, function, name);
}

const char *perun_function_object(const struct perun_profile *profile, size_t function)
{
	return FIELD_OR_NULL(profile->functions, function, object);
}

const char *perun_function_file(const struct perun_profile *profile, size_t function)
{
	return FIELD_OR_NULL(profile->functions, function, file);
}

struct perun_error *perun_function_costs(const struct perun_profile *profile, size_t metric,
					 double *self, double *total)
{
	TRY(check_id("metric", metric, profile->metrics.count));
	AUTO_FREE struct function_cost *costs = NULL;
	TRY(function_costs(profile, &profile->metrics.at[metric], &costs));
	double divisor = (double)metric_divisor(&profile->metrics.at[metric]);
	for (size_t i = 0; i < profile->functions.count; i++) {
		self[i] = (double)costs[i].self / divisor;
		total[i] = (double)costs[i].total / divisor;
	}
	return NULL;
}

size_t perun_warning_count(const struct perun_profile *profile)
{
	size_t count = profile->warnings.count;
	vec_for_each(run, &profile->runs)
		count += run->losses.count;
	return count;
}

const char *perun_warning(const struct perun_profile *profile, size_t index)
{
	vec_for_each(run, &profile->runs) {
		if (index < run->losses.count)
			return run->losses.at[index].message;
		index -= run->losses.count;
	}
	return index < profile->warnings.count ? profile->warnings.at[index] : NULL;
}
