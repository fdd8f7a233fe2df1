#include "formats/upstream_tally.h"

#include "base/demangle.h"
#include "model/costs.h"
#include "model/figures.h"

enum {
	FEWEST_TO_COMBINE = 1 << 16
};

void tally_release(struct tally *tally)
{
	vec_release(&tally->combine_at);
	vec_release(&tally->functions);
}

struct unit unit_named(const char *name)
{
	static const struct {
		const char *theirs;
		struct unit ours;
	} units[] = {
		{ "s", { "ns", 1000000000, true } },  { "ms", { "ns", 1000000, true } },
		{ "us", { "ns", 1000, true } },	      { "ns", { "ns", 1, true } },
		{ "B", { "bytes", 1, true } },	      { "sample", { "count", 1, false } },
		{ "samples", { "count", 1, false } }, { "", { "count", 1, false } },
	};
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (!strcmp(name, units[i].theirs))
			return units[i].ours;
	return (struct unit){ name, 1, false };
}

/* The unit of type "mixed" is under "mixed(time delta)" or "mixed (time delta)". */
struct unit unit_of_type(const struct upstream_header *header, struct span type,
			 const char *otherwise)
{
	vec_for_each(unit, &header->units) {
		struct span key = { unit->key, strcspn(unit->key, "(") };
		if (span_equal(span_trim(key), type))
			return unit_named(unit->value);
	}
	return unit_named(header->units.count ? header->units.at->value : otherwise);
}

bool unit_convert(struct unit unit, struct decimal *number)
{
	for (; number->scale && unit.factor > 1; unit.factor /= 10)
		number->scale--;
	return !__builtin_mul_overflow(number->digits, unit.factor, &number->digits) &&
	       (!unit.is_whole || decimal_rescale(number, 0));
}

bool tally_amount(struct tally *tally, const struct resource *resource, enum resource_field field,
		  struct unit unit, int64_t *ret)
{
	struct decimal number;
	unit.is_whole = true;
	bool usable = resource_number(resource, field, &number) && number.digits >= 0 &&
		      unit_convert(unit, &number);
	tally->unusable += !usable;
	*ret = number.digits;
	return usable;
}

struct perun_error *tally_metric(struct tally *tally, enum known_metric metric, uint32_t *ret)
{
	/* Some measure what another source does, and take its name, so that old runs compare with
	 * new ones. */
	static const struct {
		const char *name, *unit;
		enum perun_noise noise;
		const char *source;
	} kinds[KNOWN_METRICS] = {
		[METRIC_WEIGHT] = { "weight", "count", PERUN_SAMPLED, "folded" },
		[METRIC_TIME] = { "time", "ns", PERUN_TIMED, "upstream" },
		[METRIC_INCLUSIVE_TIME] = { "inclusive_time", "ns", PERUN_TIMED, "upstream" },
		[METRIC_CALLS] = { "calls", "count", PERUN_EXACT, "upstream" },
		[METRIC_ALLOC_BYTES] = { "alloc_bytes", "bytes", PERUN_EXACT, "upstream" },
		[METRIC_ALLOC_COUNT] = { "alloc_count", "count", PERUN_EXACT, "upstream" },
		[METRIC_LEAKED_BYTES] = { "leaked_bytes", "bytes", PERUN_EXACT, "upstream" },
		[METRIC_WALL_TIME] = { "wall_time", "ns", PERUN_TIMED, TIME_SOURCE },
		[METRIC_USER_TIME] = { "user_time", "ns", PERUN_TIMED, TIME_SOURCE },
		[METRIC_SYSTEM_TIME] = { "system_time", "ns", PERUN_TIMED, TIME_SOURCE },
		[METRIC_BOUNDS] = { "bounds", "count", PERUN_EXACT, "upstream" },
	};
	if (!tally->metrics[metric]) {
		struct metric kind = { .source = kinds[metric].source,
				       .name = kinds[metric].name,
				       .unit = kinds[metric].unit,
				       .noise = kinds[metric].noise };
		TRY(builder_metric(tally->builder, &kind, ret));
		tally->metrics[metric] = *ret + 1;
	}
	*ret = tally->metrics[metric] - 1;
	return NULL;
}

static struct perun_error *add_function(struct tally *tally, const struct resource *resource,
					uint32_t *ret)
{
	struct span name = resource_text(tally->document, resource, RESOURCE_UID);
	struct span location = resource_text(tally->document, resource, RESOURCE_LOCATION);
	AUTO_FREE char *demangled = NULL;
	uint32_t object;
	if (span_starts(name, "_Z"))
		TRY(symbol_display_name(name.at, &demangled));
	TRY(builder_string(tally->builder, span_basename(location), &object));
	return builder_function(tally->builder, demangled ? span_of(demangled) : name, object,
				tally->builder->empty_string, ret);
}

struct perun_error *tally_function(struct tally *tally, const struct resource *resource,
				   uint32_t *ret)
{
	uint32_t uid = (uint32_t)resource->values[RESOURCE_UID];
	if (resource->kinds[RESOURCE_UID] == VALUE_FRAME) {
		*ret = uid;
		return NULL;
	}
	if (resource->kinds[RESOURCE_UID] != VALUE_TEXT)
		return add_function(tally, resource, ret);
	if (uid >= tally->functions.count)
		TRY(vec_resize(&tally->functions, tally->document->texts.strings.count));
	struct named_function *known = &tally->functions.at[uid];
	uint32_t location = resource_has(resource, RESOURCE_LOCATION)
				    ? (uint32_t)resource->values[RESOURCE_LOCATION]
				    : NONE;
	if (!known->function_plus_one || known->location != location) {
		TRY(add_function(tally, resource, ret));
		*known = (struct named_function){ location, *ret + 1 };
	}
	*ret = known->function_plus_one - 1;
	return NULL;
}

static int32_t task_id(const struct resource *resource, enum resource_field field)
{
	int64_t id = resource_integer(resource, field, -1);
	return id >= 0 && id <= INT32_MAX ? (int32_t)id : -1;
}

struct perun_error *tally_thread(struct tally *tally, const struct resource *resource, size_t run,
				 uint32_t *ret)
{
	struct thread thread = {
		.pid = task_id(resource, RESOURCE_PID),
		.tid = task_id(resource, RESOURCE_TID),
		.process = resource_text(tally->document, resource, RESOURCE_COMMAND).at,
		.run = run,
	};
	if (memcmp(&thread, &tally->last_thread, sizeof(thread)) != 0) {
		TRY(builder_thread(tally->builder, &thread, &tally->last_thread_id));
		tally->last_thread = thread;
	}
	*ret = tally->last_thread_id;
	return NULL;
}

struct perun_error *tally_place(struct tally *tally, const struct resource *resource,
				struct place *ret)
{
	uint64_t trace = (uint64_t)resource->values[RESOURCE_TRACE];
	*ret = (struct place){ .node = (uint32_t)trace, .site = (uint32_t)(trace >> 32) };
	if (resource->kinds[RESOURCE_TRACE] != VALUE_STACK) {
		uint32_t function;
		TRY(tally_function(tally, resource, &function));
		TRY(builder_child(tally->builder, ret->node, function, &ret->node));
		ret->site = (uint32_t)((uint64_t)resource->values[RESOURCE_UID] >> 32);
	}
	return tally_thread(tally, resource, 0, &ret->thread);
}

static struct perun_error *add_cost(struct tally *tally, uint32_t id, struct place place,
				    int64_t value)
{
	TRY(builder_cost(tally->builder, id, (struct cost){ place.node, place.thread, value, 0 }));
	if (place.site)
		TRY(builder_site_cost(tally->builder, id,
				      (struct cost){ place.site, place.thread, value, 0 }));
	if (id >= tally->combine_at.count)
		TRY(vec_resize(&tally->combine_at, id + 1));
	struct metric *metric = &tally->builder->profile->metrics.at[id];
	if (metric->costs.count < MAX(tally->combine_at.at[id], FEWEST_TO_COMBINE))
		return NULL;
	TRY(costs_combine(&metric->costs));
	tally->combine_at.at[id] = 4 * metric->costs.count;
	return costs_combine(&metric->site_costs);
}

struct perun_error *tally_decimal(struct tally *tally, uint32_t id, struct place place,
				  struct decimal value)
{
	const struct metric *metric = &tally->builder->profile->metrics.at[id];
	if (UNLIKELY(value.scale != metric->scale)) {
		value.rounded = false;
		if (!builder_match_scale(tally->builder, id, &value))
			return fail("a value of '%s' is too large beside others with %d decimals",
				    metric->name, metric->scale);
		tally->rounded += value.rounded;
	}
	return add_cost(tally, id, place, value.digits);
}

struct perun_error *tally_cost(struct tally *tally, enum known_metric metric, struct place place,
			       int64_t value)
{
	uint32_t id;
	TRY(tally_metric(tally, metric, &id));
	return tally_decimal(tally, id, place, (struct decimal){ .digits = value });
}
