#include "contrib/fleet/catalogue.h"

#include <time.h>

#include "contrib/fleet/selector.h"

static void fleet_run_release(struct fleet_run *run)
{
	run_release(&run->run);
	vec_release(&run->metrics);
	vec_release(&run->error_kinds);
}

void catalogue_release(struct catalogue *catalogue)
{
	vec_for_each(run, &catalogue->runs)
		fleet_run_release(run);
	vec_release(&catalogue->runs);
	vec_release(&catalogue->repeats);
	id_set_release(&catalogue->identities);
	string_pool_release(&catalogue->strings);
}

static uint64_t common_divisor(const cost_vec *costs)
{
	uint64_t divisor = 0;
	for (size_t i = 0; i < costs->count && divisor != 1; i++)
		divisor = greatest_common_divisor(divisor, magnitude_of(costs->at[i].value));
	return divisor;
}

/* A list of structs is an array for each member. @value is of the element "each". */
#define PUT_ALL(vec, put, value)                \
	do {                                    \
		put_length(wire, (vec)->count); \
		vec_for_each(each, vec)         \
			put(wire, value);       \
	} while (0)

static void put_metrics(struct wire *wire, const struct perun_profile *profile)
{
	PUT_ALL(&profile->metrics, put_text, each->source);
	PUT_ALL(&profile->metrics, put_text, each->name);
	PUT_ALL(&profile->metrics, put_text, each->unit);
	PUT_ALL(&profile->metrics, put_number, each->noise);
	PUT_ALL(&profile->metrics, put_number, each->combination);
	PUT_ALL(&profile->metrics, put_number, each->higher_is_better);
	PUT_ALL(&profile->metrics, put_number, each->scale);
	PUT_ALL(&profile->metrics, put_number, each->tally);
	PUT_ALL(&profile->metrics, put_number, each->total);
	PUT_ALL(&profile->metrics, put_number, each->samples);
	PUT_ALL(&profile->metrics, put_number, common_divisor(&each->costs));
	PUT_ALL(&profile->metrics, put_number, each->costs.count);
}

static struct perun_error *put_error_kinds(struct wire *wire, const struct perun_profile *profile)
{
	SCOPED(string_pool) kinds = { 0 };
	uint32_t unused;
	vec_for_each(metric, &profile->metrics)
		for (size_t i = 0; has_error_kinds(metric) && i < metric->costs.count; i++)
			TRY(string_id(&kinds,
				      span_of(profile->threads.at[metric->costs.at[i].thread].task),
				      &unused));
	PUT_ALL(&kinds.strings, put_text, each->at);
	return NULL;
}

/*
 * The first run decides the default metric, so a store's runs keep their order, though an import
 * may have any date. Those of different stores go by date.
 */
static int64_t position_of(const struct identified_run *run)
{
	enum {
		ID_BITS = 24
	};
	int64_t date = MIN(MAX(run->latest_date, 0), INT64_MAX >> ID_BITS);
	return date << ID_BITS | (run->id & ((1 << ID_BITS) - 1));
}

struct perun_error *put_run(struct wire *wire, uint64_t upload, const struct identified_run *stored,
			    const struct perun_profile *profile)
{
	const struct run *run = profile->runs.at;
	const int64_t numbers[] = { run->date,	run->exit_status,  run->failed,	 run->dirty,
				    run->timed, run->clock_origin, run->duration };
	put_number(wire, upload);
	put_number(wire, stored->identity);
	put_number(wire, position_of(stored));
	put_text(wire, run->name);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		put_number(wire, numbers[i]);
	put_length(wire, RUN_FACTS);
	for (int fact = 0; fact < RUN_FACTS; fact++)
		put_text(wire, run->facts[fact]);
	PUT_ALL(&run->labels, put_text, each->key);
	PUT_ALL(&run->labels, put_text, each->value);
	PUT_ALL(&run->objects, put_text, each->path);
	PUT_ALL(&run->objects, put_text, each->build_id);
	PUT_ALL(&run->losses, put_text, each->kind);
	PUT_ALL(&run->losses, put_number, each->count);
	PUT_ALL(&run->losses, put_text, each->message);
	put_metrics(wire, profile);
	return put_error_kinds(wire, profile);
}

static struct perun_error *take_count(struct cursor *row, size_t count)
{
	return take_length(row) == count ? NULL : fleet_damaged("a run's lists differ in length");
}

/* Of the array that comes next, which stays. */
static size_t next_length(struct cursor row)
{
	return take_length(&row);
}

#define KEEP_TEXT(field) string_keep(strings, take_text(row), field)
#define TAKE_TEXTS(vec, member)                        \
	do {                                           \
		TRY(take_count(row, (vec)->count));    \
		vec_for_each(each, vec)                \
			TRY(KEEP_TEXT(&each->member)); \
	} while (0)
#define TAKE_NUMBERS(vec, member)                                              \
	do {                                                                   \
		TRY(take_count(row, (vec)->count));                            \
		vec_for_each(each, vec)                                        \
			each->member = (__typeof__(each->member))take_id(row); \
	} while (0)

static struct perun_error *take_lists(struct string_pool *strings, struct cursor *row,
				      struct run *run)
{
	TRY(take_count(row, RUN_FACTS));
	for (int fact = 0; fact < RUN_FACTS; fact++)
		TRY(KEEP_TEXT(&run->facts[fact]));
	TRY(vec_resize(&run->labels, next_length(*row)));
	TAKE_TEXTS(&run->labels, key);
	TAKE_TEXTS(&run->labels, value);
	TRY(vec_resize(&run->objects, next_length(*row)));
	TAKE_TEXTS(&run->objects, path);
	TAKE_TEXTS(&run->objects, build_id);
	TRY(vec_resize(&run->losses, next_length(*row)));
	TAKE_TEXTS(&run->losses, kind);
	TAKE_NUMBERS(&run->losses, count);
	TAKE_TEXTS(&run->losses, message);
	return NULL;
}

static struct perun_error *take_metrics(struct string_pool *strings, struct cursor *row,
					struct fleet_run *run)
{
	size_t count = next_length(*row);
	if (!count || count > MAX_METRICS)
		return fleet_damaged("a run lacks its metrics");
	TRY(vec_resize(&run->metrics, count));
	TAKE_TEXTS(&run->metrics, metric.source);
	TAKE_TEXTS(&run->metrics, metric.name);
	TAKE_TEXTS(&run->metrics, metric.unit);
	TAKE_NUMBERS(&run->metrics, metric.noise);
	TAKE_NUMBERS(&run->metrics, metric.combination);
	TAKE_NUMBERS(&run->metrics, metric.higher_is_better);
	TAKE_NUMBERS(&run->metrics, metric.scale);
	TAKE_NUMBERS(&run->metrics, metric.tally);
	TAKE_NUMBERS(&run->metrics, metric.total);
	TAKE_NUMBERS(&run->metrics, metric.samples);
	TAKE_NUMBERS(&run->metrics, divisor);
	TAKE_NUMBERS(&run->metrics, count);
	TRY(vec_resize(&run->error_kinds, next_length(*row)));
	TAKE_TEXTS(&run->error_kinds, name);
	return NULL;
}

static struct perun_error *check_metrics(struct fleet_run *run)
{
	vec_for_each(own, &run->metrics) {
		const struct metric *metric = &own->metric;
		if (metric->noise > PERUN_TIMED || metric->combination > COMBINE_PEAK ||
		    (unsigned)metric->scale > MAX_SCALE ||
		    (metric->tally != NONE && metric->tally >= run->metrics.count))
			return fleet_damaged("a metric is of no known kind");
		if (metric->tally != NONE)
			run->metrics.at[metric->tally].metric.derived = true;
	}
	return NULL;
}

struct perun_error *catalogue_read_row(void *context, struct cursor *row)
{
	struct catalogue *catalogue = context;
	struct string_pool *strings = &catalogue->strings;
	SCOPED(fleet_run) found = { take_id(row) };
	struct run *run = &found.run;
	run_init(run);
	found.identity = take_id(row);
	take_number(row); /* its position */
	TRY(KEEP_TEXT(&run->name));
	run->date = take_number(row);
	run->exit_status = (int)take_number(row);
	run->failed = take_number(row);
	run->dirty = take_number(row);
	run->timed = take_number(row);
	run->clock_origin = take_number(row);
	run->duration = take_number(row);
	TRY(take_lists(strings, row, run));
	TRY(take_metrics(strings, row, &found));
	TRY(check_metrics(&found));
	uint32_t index;
	TRY(id_set_add(&catalogue->identities, found.identity, &index));
	if (index < catalogue->runs.count)
		return found.upload == catalogue->runs.at[index].upload
			       ? NULL
			       : vec_push(&catalogue->repeats, found.upload);
	TRY(vec_push(&catalogue->runs, found));
	found = (struct fleet_run){ 0 };
	return NULL;
}

struct perun_error *catalogue_select(struct client *client, const char *selector, int64_t before,
				     struct catalogue *ret)
{
	AUTO_FREE char *condition = NULL, *sql = NULL;
	TRY(selector_to_sql(selector, time(NULL), &condition));
	TRY(format_string(&sql,
			  "SELECT * FROM perun.run WHERE %s AND date < %" PRId64
			  " ORDER BY position, identity, upload FORMAT RowBinary",
			  condition, before));
	return client_run(client, &(struct request){ sql, .read = catalogue_read_row, ret,
						     .reads_whole = true });
}

struct perun_error *catalogue_require(struct client *client, const char *selector,
				      struct catalogue *ret)
{
	TRY(catalogue_select(client, selector, INT64_MAX, ret));
	return ret->runs.count
		       ? NULL
		       : fail("the fleet has no runs of '%s'; see 'perun fleet list'", selector);
}

size_t catalogue_drop_failed(struct catalogue *catalogue)
{
	size_t failed = 0, kept = 0;
	vec_for_each(run, &catalogue->runs)
		failed += run->run.failed;
	if (failed == catalogue->runs.count)
		return failed;
	vec_for_each(run, &catalogue->runs) {
		if (run->run.failed)
			fleet_run_release(run);
		else
			catalogue->runs.at[kept++] = *run;
	}
	catalogue->runs.count = kept;
	return failed;
}

const char *run_value(const struct run *run, const char *key)
{
	if (!strcmp(key, "name"))
		return run->name;
	const char *label = run_label(run, key);
	if (label)
		return label;
	for (int fact = 0; fact < RUN_FACTS; fact++)
		if (!strcmp(run_fact_names[fact], key))
			return run->facts[fact];
	return "";
}

struct perun_error *builder_add_fleet_run(struct perun_builder *builder,
					  const struct fleet_run *run, uint32_t *ids)
{
	struct perun_profile *profile = builder->profile;
	size_t known = profile->metrics.count;
	TRY(vec_resize(&profile->runs, profile->runs.count + 1));
	TRY(run_copy(vec_last(&profile->runs), &profile->strings, &run->run));
	for (size_t i = 0; i < run->metrics.count; i++) {
		const struct metric *metric = &run->metrics.at[i].metric;
		uint32_t id;
		TRY(builder_metric(builder, metric, &id));
		if (!builder_rescale(builder, id, metric->scale))
			return fleet_too_large(metric->name);
		profile->metrics.at[id].runs += id < known;
		if (ids)
			ids[i] = id;
	}
	return NULL;
}
