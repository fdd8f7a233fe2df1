/*
 * Turns resources into costs. Their fields say which collector made them; its name does not, as
 * collectors were renamed and anyone could write one.
 */
#include "formats/upstream.h"
#include "formats/upstream_counters.h"

enum {
	TIME_KINDS = METRIC_SYSTEM_TIME - METRIC_WALL_TIME + 1
};

/** The metric for resources of a type that nothing else knows. */
struct other_type {
	uint32_t metric_plus_one;
	struct unit unit;
};

struct costs {
	struct tally tally;
	struct upstream_document *document;
	struct upstream_repeats *repeats;
	struct unit call_unit, time_unit, size_unit, nanoseconds, milliseconds, count;

	struct counters counters;
	traced_call_vec calls;
	heap_call_vec heap_calls;
	VEC(uint16_t) values_dealt; /* by node */
	VEC(int64_t) orders;	    /* by run */
	int64_t times_seen[TIME_KINDS];
	VEC(struct other_type) other_types; /* by 1 plus the text of the type */

	uint64_t resources, dealt, sizes, without_callers, clustered, formulas;
};

static void costs_release(struct costs *costs)
{
	tally_release(&costs->tally);
	counters_release(&costs->counters);
	vec_release(&costs->calls);
	vec_release(&costs->heap_calls);
	vec_release(&costs->values_dealt);
	vec_release(&costs->orders);
	vec_release(&costs->other_types);
}

static struct span text_of(const struct costs *costs, const struct resource *resource,
			   enum resource_field field)
{
	return resource_text(costs->document, resource, field);
}

static struct perun_error *too_many_runs(void)
{
	return fail("it has more repeats than the limit of %d", MAX_UPSTREAM_RUNS);
}

/*
 * kperf has a value for each repeat that saw a stack, but does not say for which. Unless all saw
 * it, the values go to different repeats, starting with an arbitrary one. That keeps the mean
 * and the spread of each stack.
 */
static struct perun_error *choose_repeat(struct costs *costs, const struct resource *resource,
					 uint32_t node, size_t *ret)
{
	int64_t count = MAX(costs->document->header.repeat, 1);
	if (count > MAX_UPSTREAM_RUNS)
		return too_many_runs();
	costs->repeats->count = MAX(costs->repeats->count, (size_t)count);
	if (node >= costs->values_dealt.count)
		TRY(vec_resize(&costs->values_dealt, costs->tally.builder->profile->nodes.count));
	bool is_certain = resource->is_in_full_column || count == 1;
	uint16_t *dealt = &costs->values_dealt.at[node];
	*ret = is_certain ? resource->row % (size_t)count
			  : ((size_t)hash_pair(node, 1) + *dealt) % (size_t)count;
	*dealt = (uint16_t)((*dealt + 1) % count);
	costs->dealt += !is_certain;
	return NULL;
}

static struct perun_error *add_samples(struct costs *costs, const struct resource *resource)
{
	struct tally *tally = &costs->tally;
	struct decimal weight;
	struct place place;
	uint32_t metric;
	size_t run = 0;
	if (!resource_number(resource, RESOURCE_AMOUNT, &weight) || weight.digits < 0) {
		tally->unusable++;
		return NULL;
	}
	TRY(tally_place(tally, resource, &place));
	TRY(choose_repeat(costs, resource, place.node, &run));
	TRY(tally_thread(tally, resource, run, &place.thread));
	TRY(tally_metric(tally, METRIC_WEIGHT, &metric));
	costs->repeats->is_repeated[metric] = true;
	return tally_decimal(tally, metric, place, weight);
}

/* Which of the time collector's three it is, or -1. Old files say so in the uid. */
static int time_kind(const struct costs *costs, const struct resource *resource)
{
	struct span type = text_of(costs, resource, RESOURCE_TYPE);
	if (resource_has(resource, RESOURCE_TRACE) || (type.length && !span_is(type, "time")))
		return -1;
	struct span word =
		text_of(costs, resource,
			resource_has(resource, RESOURCE_SUBTYPE) ? RESOURCE_SUBTYPE : RESOURCE_UID);
	return span_is(word, "real")   ? 0
	       : span_is(word, "user") ? 1
	       : span_is(word, "sys")  ? 2
				       : -1;
}

static struct perun_error *add_time(struct costs *costs, const struct resource *resource, int kind)
{
	struct tally *tally = &costs->tally;
	int64_t time, order = resource_integer(resource, RESOURCE_ORDER, ++costs->times_seen[kind]);
	if (!tally_amount(tally, resource, RESOURCE_AMOUNT, costs->time_unit, &time))
		return NULL;
	size_t run = 0;
	while (run < costs->orders.count && costs->orders.at[run] != order)
		run++;
	if (run == MAX_UPSTREAM_RUNS)
		return too_many_runs();
	if (run == costs->orders.count)
		TRY(vec_push(&costs->orders, order));
	costs->repeats->count = MAX(costs->repeats->count, costs->orders.count);

	struct place place = { .node = PERUN_ROOT };
	TRY(tally_thread(tally, resource, run, &place.thread));
	/* In this order, whichever comes first in the file. */
	for (int i = 0; i < TIME_KINDS; i++) {
		uint32_t metric;
		TRY(tally_metric(tally, METRIC_WALL_TIME + (unsigned)i, &metric));
		costs->repeats->is_repeated[metric] = true;
	}
	return tally_cost(tally, METRIC_WALL_TIME + (unsigned)kind, place, time);
}

static struct perun_error *add_allocation(struct costs *costs, const struct resource *resource)
{
	struct tally *tally = &costs->tally;
	struct span function = text_of(costs, resource, RESOURCE_SUBTYPE);
	int64_t snapshot = resource_integer(resource, RESOURCE_SNAPSHOT, -1);
	struct heap_call call = {
		.address = resource_integer(resource, RESOURCE_ADDRESS, 0),
		.snapshot = (uint32_t)MIN((uint64_t)snapshot, UINT32_MAX),
		.kind = span_is(function, "free")      ? HEAP_FREE
			: span_is(function, "realloc") ? HEAP_REALLOCATE
						       : HEAP_ALLOCATE,
	};
	if (call.kind != HEAP_FREE &&
	    !tally_amount(tally, resource, RESOURCE_AMOUNT, costs->size_unit, &call.bytes))
		return NULL;
	struct place place;
	TRY(tally_place(tally, resource, &place));
	if (call.kind != HEAP_FREE) {
		TRY(tally_cost(tally, METRIC_ALLOC_BYTES, place, call.bytes));
		TRY(tally_cost(tally, METRIC_ALLOC_COUNT, place, 1));
	}
	call.node = place.node;
	call.site = place.site;
	return call.address ? vec_push(&costs->heap_calls, call) : NULL;
}

/* Both of the tracer's engines count nanoseconds, and still write "us" into the header. */
static struct unit call_unit(const struct costs *costs, const struct resource *resource)
{
	struct span engine = costs->document->header.engine;
	bool is_nanoseconds =
		span_is(engine, "ebpf") ||
		(span_is(engine, "stap") && resource_has(resource, RESOURCE_TIMESTAMP));
	return is_nanoseconds && costs->call_unit.factor == 1000 ? costs->nanoseconds
								 : costs->call_unit;
}

static struct perun_error *add_call(struct costs *costs, const struct resource *resource)
{
	struct tally *tally = &costs->tally;
	struct unit unit = call_unit(costs, resource);
	struct span uid = text_of(costs, resource, RESOURCE_UID);
	if (span_is(uid, "!ProcessResource!") || span_is(uid, "!ThreadResource!")) {
		struct counter lifetime = { uid.at[1] == 'P' ? "process_time" : "thread_time", unit,
					    .summary = COUNTER_SUM };
		return counters_add(&costs->counters, tally, lifetime, resource, RESOURCE_AMOUNT);
	}
	struct traced_call call = { .self = -1 };
	/* The tracer gets a negative self time where it has lost a return. */
	struct decimal self;
	bool has_self = resource_number(resource, RESOURCE_EXCLUSIVE, &self) && self.digits >= 0;
	if (!tally_amount(tally, resource, RESOURCE_AMOUNT, unit, &call.duration) ||
	    (has_self && !tally_amount(tally, resource, RESOURCE_EXCLUSIVE, unit, &call.self)))
		return NULL;
	if (resource_has(resource, RESOURCE_TIMESTAMP)) {
		if (!tally_amount(tally, resource, RESOURCE_TIMESTAMP, unit, &call.start))
			return NULL;
		TRY(tally_function(tally, resource, &call.function));
		TRY(tally_thread(tally, resource, 0, &call.thread));
		return vec_push(&costs->calls, call);
	}
	struct place place;
	costs->without_callers += !has_self;
	TRY(tally_place(tally, resource, &place));
	if (has_self)
		TRY(tally_cost(tally, METRIC_TIME, place, call.self));
	TRY(tally_cost(tally, METRIC_INCLUSIVE_TIME, place, call.duration));
	return tally_cost(tally, METRIC_CALLS, place, 1);
}

/* ktrace has totals for each context, or clusters of calls that took about the same time. */
static struct perun_error *add_kernel_calls(struct costs *costs, const struct resource *resource)
{
	struct tally *tally = &costs->tally;
	if (span_is(text_of(costs, resource, RESOURCE_UID), "%TOTAL_TIME%")) {
		struct counter length = { "wall_time", costs->milliseconds,
					  .summary = COUNTER_SUM };
		return counters_add(&costs->counters, tally, length, resource, RESOURCE_TOTAL_MS);
	}
	/* The tree gives these again. */
	if (span_is(text_of(costs, resource, RESOURCE_SUBTYPE), "inclusive"))
		return NULL;
	bool is_cluster = !resource_has(resource, RESOURCE_SELF_MS);
	int64_t calls, time;
	if (!tally_amount(tally, resource, RESOURCE_CALLS, costs->count, &calls) ||
	    !tally_amount(tally, resource, is_cluster ? RESOURCE_AMOUNT : RESOURCE_SELF_MS,
			  is_cluster ? costs->nanoseconds : costs->milliseconds, &time))
		return NULL;
	if (is_cluster && __builtin_mul_overflow(time, calls, &time))
		return fail("the total of 'time' passes the limit of 2^63; the file is damaged");
	costs->clustered += is_cluster && calls > 1;
	struct place place;
	TRY(tally_place(tally, resource, &place));
	TRY(tally_cost(tally, METRIC_TIME, place, time));
	return tally_cost(tally, METRIC_CALLS, place, calls);
}

static struct perun_error *add_bound(struct costs *costs, const struct resource *resource)
{
	const struct perun_profile *profile = costs->tally.builder->profile;
	struct place place;
	costs->formulas++;
	TRY(tally_place(&costs->tally, resource, &place));
	TRY(tally_cost(&costs->tally, METRIC_BOUNDS, place, 1));
	if (!span_is(text_of(costs, resource, RESOURCE_TYPE), "total bound"))
		return NULL;
	AUTO_FREE char *key = NULL;
	TRY(format_string(&key, "bound:%s",
			  profile->functions.at[profile->nodes.at[place.node].function].name));
	return upstream_label(costs->document, span_of(key),
			      text_of(costs, resource, RESOURCE_CLASS));
}

static struct perun_error *add_elk_value(struct costs *costs, const struct resource *resource)
{
	struct span name = text_of(costs, resource, RESOURCE_UID);
	struct span better = text_of(costs, resource, RESOURCE_METRIC_BETTER);
	struct counter kind = {
		name.length ? name.at : "value",
		unit_named(text_of(costs, resource, RESOURCE_METRIC_UNIT).at),
		.summary = COUNTER_MEAN,
		.higher_is_better =
			!strncasecmp(better.at, "high", 4) || !strcasecmp(better.at, "more"),
	};
	return counters_add(&costs->counters, &costs->tally, kind, resource, RESOURCE_METRIC_VALUE);
}

/* The oldest files have Massif's snapshots, which must not be added up. */
static const char *massif_metric(struct span uid)
{
	return span_is(uid, "mem_heap_B")	  ? "heap_peak"
	       : span_is(uid, "mem_heap_extra_B") ? "heap_extra_peak"
	       : span_is(uid, "mem_stacks_B")	  ? "stack_peak"
						  : NULL;
}

static struct perun_error *find_other_type(struct costs *costs, const struct resource *resource,
					   const struct other_type **ret)
{
	struct span type = text_of(costs, resource, RESOURCE_TYPE);
	size_t index = type.length ? (size_t)resource->values[RESOURCE_TYPE] + 1 : 0;
	if (index >= costs->other_types.count)
		TRY(vec_resize(&costs->other_types, index + 1));
	struct other_type *known = &costs->other_types.at[index];
	*ret = known;
	if (known->metric_plus_one)
		return NULL;
	uint32_t metric;
	known->unit = unit_of_type(&costs->document->header, type,
				   span_is(type, "time")     ? "s"
				   : span_is(type, "memory") ? "B"
							     : "");
	TRY(perun_builder_metric(costs->tally.builder, type.length ? type.at : "amount",
				 known->unit.name, PERUN_TIMED, &metric));
	known->metric_plus_one = metric + 1;
	return NULL;
}

static struct perun_error *add_other(struct costs *costs, const struct resource *resource)
{
	const char *peak = massif_metric(text_of(costs, resource, RESOURCE_UID));
	if (peak) {
		struct counter kind = { peak, unit_named("B"), .summary = COUNTER_PEAK };
		return counters_add(&costs->counters, &costs->tally, kind, resource,
				    RESOURCE_AMOUNT);
	}
	const struct other_type *type;
	struct decimal amount;
	struct place place;
	TRY(find_other_type(costs, resource, &type));
	if (!resource_number(resource, RESOURCE_AMOUNT, &amount) ||
	    !unit_convert(type->unit, &amount)) {
		costs->tally.unusable++;
		return NULL;
	}
	TRY(tally_place(&costs->tally, resource, &place));
	return tally_decimal(&costs->tally, type->metric_plus_one - 1, place, amount);
}

static struct perun_error *add_resource(void *context, const struct resource *resource)
{
	struct costs *costs = context;
	struct span type = text_of(costs, resource, RESOURCE_TYPE);
	bool is_kperf = span_is(costs->document->header.collector, "kperf");
	costs->resources++;
	costs->sizes += resource_has(resource, RESOURCE_SIZE);
	if (resource_has(resource, RESOURCE_METRIC_VALUE))
		return add_elk_value(costs, resource);
	if (resource_has(resource, RESOURCE_CALLS))
		return add_kernel_calls(costs, resource);
	if (resource_has(resource, RESOURCE_ADDRESS) ||
	    (span_is(type, "memory") && resource_has(resource, RESOURCE_SUBTYPE)))
		return add_allocation(costs, resource);
	if (span_is(text_of(costs, resource, RESOURCE_SUBTYPE), "time delta") &&
	    !strcmp(costs->call_unit.name, "ns"))
		return add_call(costs, resource);
	if (span_ends(type, " bound"))
		return add_bound(costs, resource);
	if (!type.length && (is_kperf || resource_has(resource, RESOURCE_COMMAND)))
		return add_samples(costs, resource);
	int kind = time_kind(costs, resource);
	return kind >= 0 ? add_time(costs, resource, kind) : add_other(costs, resource);
}

/* A profile needs a metric, and the one that its fellows have lets it be compared with them. */
static enum known_metric usual_metric(const struct upstream_header *header)
{
	return span_is(header->type, "memory")	     ? METRIC_ALLOC_BYTES
	       : span_is(header->type, "bound")	     ? METRIC_BOUNDS
	       : span_is(header->collector, "kperf") ? METRIC_WEIGHT
	       : span_is(header->collector, "time")  ? METRIC_WALL_TIME
						     : METRIC_TIME;
}

static struct perun_error *note_losses(const struct costs *costs)
{
	const struct {
		const char *kind;
		uint64_t count;
		const char *message;
	} losses[] = {
		{ "unusable", costs->tally.unusable,
		  "resources were skipped, as their number is missing, negative or not finite" },
		{ "rounded", costs->tally.rounded, "amounts were rounded, to fit their total" },
		{ "repeats_estimated", costs->dealt,
		  "the mean is exact, but single runs are not: values that the file ties to no "
		  "repeat were spread over them" },
		{ "no_callers", costs->without_callers,
		  "the total of inclusive_time counts nested calls twice, as calls have no start "
		  "time" },
		{ "clustered", costs->clustered,
		  "times are approximate, as clusters of calls have only the time of their first" },
		{ "sizes", costs->sizes, "the structure sizes of calls are not kept" },
		{ "formulas", costs->formulas,
		  "bounds are counted, and each function's class is a label; formulas are not kept" },
	};
	for (size_t i = 0; i < COUNT_OF(losses); i++)
		TRY(builder_loss(costs->tally.builder, losses[i].kind, losses[i].count,
				 "%s: %" PRIu64, losses[i].message, losses[i].count));
	return builder_loss(costs->tally.builder, "empty", costs->resources ? 0 : 1,
			    "the profile has no resources");
}

struct perun_error *upstream_add_costs(struct upstream_document *document,
				       struct upstream_repeats *ret)
{
	struct upstream_header *header = &document->header;
	SCOPED(costs) costs = {
		.tally = { document, document->builder, .metrics = { 0 } },
		.document = document,
		.repeats = ret,
		.call_unit = unit_of_type(header, span_of("mixed"), "us"),
		.time_unit = unit_of_type(header, span_of("time"), "s"),
		.size_unit = unit_named("B"),
		.nanoseconds = unit_named("ns"),
		.milliseconds = unit_named("ms"),
		.count = unit_named(""),
	};
	if (strcmp(costs.time_unit.name, "ns") != 0)
		costs.time_unit = unit_named("s");
	if (!header->repeat)
		header->repeat = (int64_t)header->exit_codes.count;
	TRY(each_resource(document, add_resource, &costs));
	vec_release(&document->values);
	vec_release(&document->columns);
	vec_release(&document->listed);
	TRY(tally_calls(&costs.tally, &costs.calls));
	TRY(tally_leaks(&costs.tally, &costs.heap_calls));
	TRY(counters_finish(&costs.counters, &costs.tally));
	uint32_t metric;
	if (!document->builder->profile->metrics.count)
		TRY(tally_metric(&costs.tally, usual_metric(header), &metric));
	return note_losses(&costs);
}
