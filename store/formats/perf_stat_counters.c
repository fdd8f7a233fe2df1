#include "formats/perf_stat_counters.h"

#include <math.h>

#include "base/files.h"
#include "model/counters.h"

void stat_counters_release(struct stat_counters *counters)
{
	vec_release(&counters->readings);
	vec_release(&counters->last_output);
	string_pool_release(&counters->not_counted.events);
	string_pool_release(&counters->not_supported.events);
	string_pool_release(&counters->multiplexed.events);
}

void stat_start_output(struct stat_counters *counters)
{
	counters->output++;
	counters->follows_intervals = false;
	counters->interval_start = counters->interval_end = 0;
	counters->last_name = NULL;
}

static struct perun_error *note_fault(struct stat_fault *fault, const char *name)
{
	uint32_t id;
	fault->lines++;
	return string_id(&fault->events, span_of(name), &id);
}

static struct perun_error *note_certainty(struct stat_counters *counters,
					  const struct stat_line *line)
{
	if (!counters->last_name)
		return NULL;
	/* perf keeps no spread by place, and prints 0. */
	if (line->spread >= 0 && !line->place.length)
		vec_last(&counters->readings)->spread = line->spread;
	if (line->running >= 100)
		return NULL;
	if (!counters->multiplexed.lines || line->running < counters->least_running)
		counters->least_running = line->running;
	return note_fault(&counters->multiplexed, counters->last_name);
}

/* Times and sizes get the units that all other metrics have. */
static struct span convert_unit(const struct stat_line *line, long double *value)
{
	static const struct {
		const char *from, *to;
		double factor;
	} units[] = {
		{ "", "count", 1 },    { "seconds", "ns", 1e9 },    { "msec", "ns", 1e6 },
		{ "usec", "ns", 1e3 }, { "MiB", "bytes", 1 << 20 }, { "Bytes", "bytes", 1 },
	};
	struct span unit = line->unit;
	/* Old versions print the clocks in milliseconds and some new ones in ns, without saying. */
	if (!unit.length &&
	    (span_starts(line->event, "task-clock") || span_starts(line->event, "cpu-clock")))
		unit = span_of(line->has_fraction ? "msec" : "ns");
	long double factor = 1;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (span_is(unit, units[i].from)) {
			factor = units[i].factor;
			unit = span_of(units[i].to);
			break;
		}
	}
	*value = (long double)line->value.digits * factor /
		 (long double)power_of_ten(line->value.scale);
	return unit;
}

/* perf measures these itself, once, and then repeats them for each thread or core. */
static bool is_of_whole_run(struct span event)
{
	return span_starts(event, "duration_time") || span_starts(event, "user_time") ||
	       span_starts(event, "system_time");
}

static struct perun_error *locate(struct perun_builder *builder, const struct stat_line *line,
				  struct stat_reading *reading)
{
	bool has_place = !is_of_whole_run(line->event);
	TRY(builder_string(builder, has_place ? line->place : span_of(""), &reading->place));
	struct thread thread = { .pid = -1 };
	struct span name;
	if (!has_place || !line->is_thread || !stat_split_thread(line->place, &name, &thread.tid))
		return NULL;
	TRY(profile_keep(builder->profile, name, &thread.name));
	thread.process = thread.name;
	return builder_thread(builder, &thread, &reading->thread);
}

/* Cgroups may lie inside each other, so their counts are not added up. */
static struct perun_error *name_of(struct perun_profile *profile, const struct stat_line *line,
				   const char **ret)
{
	if (!line->cgroup.length)
		return profile_keep(profile, line->event, ret);
	return string_format(&profile->strings, ret, "%.*s (%.*s)", (int)line->event.length,
			     line->event.at, (int)line->cgroup.length, line->cgroup.at);
}

static int compare_readings(const void *first, const void *second)
{
	const struct stat_reading *a = first, *b = second;
	int order = COMPARE(a->metric, b->metric);
	order = order ? order : COMPARE(a->output, b->output);
	order = order ? order : COMPARE(a->start, b->start);
	return order ? order : COMPARE(a->place, b->place);
}

static void follow_interval(struct stat_counters *counters, int64_t end)
{
	if (end < counters->interval_end || counters->follows_intervals)
		stat_start_output(counters);
	if (end > counters->interval_end)
		counters->interval_start = counters->interval_end;
	counters->interval_end = end;
}

/* perf lists all threads of one event together, and another execution has other threads. */
static struct perun_error *follow_threads(struct stat_counters *counters,
					  struct stat_reading *reading)
{
	TRY(vec_resize(&counters->last_output, counters->builder->profile->metrics.count));
	uint32_t *last = &counters->last_output.at[reading->metric];
	if (*last == counters->output + 1 &&
	    vec_last(&counters->readings)->metric != reading->metric)
		stat_start_output(counters);
	reading->output = counters->output;
	*last = counters->output + 1;
	return NULL;
}

struct perun_error *stat_add_line(struct stat_counters *counters, const struct stat_line *line)
{
	if (line->state == STAT_DERIVED)
		return note_certainty(counters, line);
	counters->last_name = NULL;
	if (line->time >= 0)
		follow_interval(counters, line->time);
	if (line->time < 0 && counters->interval_end) {
		stat_start_output(counters);
		counters->follows_intervals = true;
	}
	if (counters->follows_intervals && line->state != STAT_COUNTED)
		return NULL; /* the intervals have said so */

	struct perun_builder *builder = counters->builder;
	struct metric kind = { .source = builder_run(builder)->facts[RUN_SOURCE],
			       .noise = PERUN_TIMED };
	TRY(name_of(builder->profile, line, &kind.name));
	if (line->state == STAT_NOT_SUPPORTED)
		return note_fault(&counters->not_supported, kind.name);
	if (line->state == STAT_NOT_COUNTED)
		return line->place.length && is_of_whole_run(line->event)
			       ? NULL
			       : note_fault(&counters->not_counted, kind.name);

	struct stat_reading reading = { .output = counters->output,
					.start = line->time < 0 ? -1 : counters->interval_start,
					.thread = PERUN_NO_THREAD,
					.spread = -1 };
	TRY(profile_keep(builder->profile, convert_unit(line, &reading.value), &kind.unit));
	TRY(builder_metric(builder, &kind, &reading.metric));
	TRY(locate(builder, line, &reading));
	if (line->is_thread && line->time < 0 && !is_of_whole_run(line->event))
		TRY(follow_threads(counters, &reading));
	reading.may_be_summary = counters->follows_intervals;
	if (line->is_thread && is_of_whole_run(line->event) && counters->readings.count &&
	    !compare_readings(vec_last(&counters->readings), &reading))
		return NULL;
	TRY(vec_push(&counters->readings, reading));
	counters->last_name = kind.name;
	return note_certainty(counters, line);
}

/* Several measurements of one thing. */
struct series {
	size_t count;
	long double mean, squares;
};

static void series_add(struct series *series, long double value)
{
	long double step = value - series->mean;
	series->mean += step / (long double)++series->count;
	series->squares += step * (value - series->mean);
}

/* The standard error of the mean in percent, as "perf stat -r" gives it; -1 if none is known. */
static double series_spread(const struct series *series)
{
	double count = (double)series->count;
	if (series->count < 2 || series->mean <= 0)
		return -1;
	return 100 * sqrt((double)series->squares / (count - 1) / count) / (double)series->mean;
}

struct reading_range {
	struct stat_reading *start, *end;
};

/*
 * Leave one reading per output, interval and place. There are more if an event is in two groups,
 * or if outputs were joined without a line between them: they measure the same, and do not add up.
 */
static struct series merge_repeats(struct reading_range *range)
{
	struct series repeats = { 0 };
	struct stat_reading *kept = range->start;
	for (const struct stat_reading *at = range->start; at < range->end; at++) {
		if (compare_readings(kept, at)) {
			*++kept = *at;
			repeats.count = 0;
			repeats.mean = repeats.squares = 0;
		}
		series_add(&repeats, at->value);
		kept->value = repeats.mean;
	}
	range->end = kept + 1;
	return repeats;
}

/*
 * --summary adds up the intervals, as we do. What follows them and has another total is an output
 * of its own. Counts that perf has scaled up differ from their sum, so they cannot be told apart.
 */
static void drop_summaries(struct reading_range *range, const struct metric *metric, bool is_scaled)
{
	long double rounding = strcmp(metric->unit, "ns") ? 0.005L : 5000, before = 0, slack = 0;
	struct stat_reading *kept = range->start;
	for (struct stat_reading *first = kept, *end = first; first < range->end; first = end) {
		long double total = 0;
		for (; end < range->end && end->output == first->output; end++)
			total += end->value;
		bool is_summary = first->may_be_summary && kept > range->start &&
				  kept[-1].output + 1 == first->output &&
				  (is_scaled || fabsl(total - before) <= slack);
		before = total;
		slack = total / 100 + rounding * (long double)(end - first + 1);
		if (!is_summary)
			kept = (struct stat_reading *)memmove(
				       kept, first, (size_t)(end - first) * sizeof(*first)) +
			       (end - first);
	}
	range->end = kept;
}

static struct series totals_by_output(struct reading_range range)
{
	struct series outputs = { 0 };
	long double total = 0;
	for (const struct stat_reading *at = range.start; at < range.end; at++) {
		total += at->value;
		if (at + 1 == range.end || at[1].output != at->output) {
			series_add(&outputs, total);
			total = 0;
		}
	}
	return outputs;
}

/* No decimals for whole numbers, and six for the rest, as far as the total has room. */
static int scale_for(const struct metric *metric, struct reading_range range, struct series outputs)
{
	int scale = 0;
	for (const struct stat_reading *at = range.start; at < range.end; at++)
		if (fmodl(at->value, (long double)outputs.count) != 0)
			scale = 6;
	if (!strcmp(metric->unit, "ns") || !strcmp(metric->unit, "bytes"))
		return 0;
	/* Leave room for the sum of many such runs. */
	while (scale && outputs.mean * (long double)power_of_ten(scale) > 1e15L)
		scale--;
	return scale;
}

static struct perun_error *add_counter(struct perun_builder *builder, struct reading_range range,
				       bool is_scaled)
{
	uint32_t index = range.start->metric;
	struct metric *metric = &builder->profile->metrics.at[index];
	struct series repeats = merge_repeats(&range);
	drop_summaries(&range, metric, is_scaled);
	struct series outputs = totals_by_output(range);
	metric->scale = scale_for(metric, range, outputs);
	for (const struct stat_reading *at = range.start; at < range.end; at++) {
		long double value = roundl(at->value * (long double)power_of_ten(metric->scale) /
					   (long double)outputs.count);
		if (value >= 0x1p63L)
			return fail("'%s' passes the limit of 2^63 %s; the file is damaged",
				    metric->name, metric->unit);
		struct sample sample = { .time = at->start,
					 .value = (int64_t)value,
					 .node = PERUN_ROOT,
					 .thread = at->thread,
					 .metric = (uint16_t)index,
					 .cpu = -1 };
		TRY(builder_cost(builder, index,
				 (struct cost){ PERUN_ROOT, sample.thread, sample.value, 0 }));
		if (sample.time >= 0)
			TRY(vec_push(&builder->profile->samples, sample));
	}
	/* The spreads of the parts do not give that of their sum. */
	double spread = series_spread(&outputs);
	if (range.end - range.start == 1)
		spread = repeats.count > 1 ? series_spread(&repeats) : range.start->spread;
	return spread >= 0 ? counter_set_spread(builder->profile, metric, spread) : NULL;
}

/* The first few events of @fault. */
static struct perun_error *list_events(const struct stat_fault *fault, byte_vec *text)
{
	enum {
		SHOWN = 8
	};
	text->count = 0;
	for (size_t i = 0; i < MIN(fault->events.strings.count, SHOWN + 1); i++) {
		struct span name = i < SHOWN ? fault->events.strings.at[i] : span_of("and more");
		TRY(vec_append(text, ", ", i ? 2 : 0));
		TRY(vec_append(text, name.at, name.length));
	}
	return vec_push(text, '\0');
}

static struct perun_error *report_faults(const struct stat_counters *counters)
{
	struct perun_builder *builder = counters->builder;
	SCOPED_VEC byte_vec events = { 0 };
	TRY(list_events(&counters->not_supported, &events));
	TRY(builder_loss(builder, "not_supported", counters->not_supported.lines,
			 "not supported where perf ran, and so left out: %s", events.at));
	TRY(list_events(&counters->not_counted, &events));
	TRY(builder_loss(builder, "not_counted", counters->not_counted.lines,
			 "readings of %s were not counted, and are left out (%" PRIu64
			 " in all); if the program was not asleep, count fewer events at once",
			 events.at, counters->not_counted.lines));
	TRY(list_events(&counters->multiplexed, &events));
	return builder_loss(builder, "multiplexed", counters->multiplexed.lines,
			    "perf estimated %s from as little as %d%% of the time; "
			    "count fewer events at once",
			    events.at, (int)counters->least_running);
}

struct perun_error *stat_finish(struct stat_counters *counters)
{
	if (!counters->readings.count)
		return fail("%s; 'perf list' shows the events that can be counted",
			    counters->not_counted.lines || counters->not_supported.lines
				    ? "perf counted none of its events"
				    : "it holds no counters");
	vec_sort(&counters->readings, compare_readings);
	struct stat_reading *first = counters->readings.at, *end = first + counters->readings.count;
	for (struct reading_range range = { first, first }; range.end < end;) {
		range.start = range.end;
		while (range.end < end && range.end->metric == range.start->metric)
			range.end++;
		TRY(add_counter(counters->builder, range, counters->multiplexed.lines));
	}
	return report_faults(counters);
}
