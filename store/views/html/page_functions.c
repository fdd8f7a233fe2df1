/* The functions of a page: their names, and by metric their costs, verdicts, runs and history. */
#include "engine/history.h"
#include "views/html/page_data.h"

enum {
	MOST_RUN_COSTS = 500000, /* of a metric and side */
	FUNCTIONS_WITH_HISTORY = 50,
	METRICS_WITH_HISTORY = 12,
	LONGEST_HISTORY = 200,
};

struct perun_error *add_functions(struct page_data *data)
{
	struct json *json = &data->json;
	const struct overlay *overlay = data->overlay;
	static const char *const keys[] = { "names", "objects", "files" };
	json_open(json, "functions", '{');
	for (size_t part = 0; part < COUNT_OF(keys); part++) {
		json_open(json, keys[part], '[');
		for (uint32_t pair = 0; pair < overlay->functions.count; pair++) {
			const struct function *function = overlay_function(overlay, pair);
			json_string(json, NULL,
				    (const char *[]){ function->name, function->object,
						      function->file }[part]);
		}
		json_close(json, ']');
	}
	json_open(json, "was", '{');
	for (uint32_t pair = 0; pair < overlay->functions.count; pair++)
		if (overlay->functions.at[pair].was)
			json_string(json, quotient_format(pair, 1).text,
				    overlay->functions.at[pair].was);
	json_close(json, '}');
	TRY(COLUMN(data, "reasons", overlay->functions.count, i, overlay->functions.at[i].reasons));
	TRY(COLUMN(data, "inKernel", overlay->functions.count, i,
		   function_is_in_kernel(overlay_function(overlay, (uint32_t)i))));
	json_close(json, '}');

	json_open(json, "reasonNames", '[');
	for (unsigned all = MATCH_ALL_REASONS; all;)
		json_string(json, NULL, match_reason_next(&all));
	json_close(json, ']');
	return NULL;
}

/* The self cost in each run, for the first functions of the ranking. */
static struct perun_error *add_runs(struct page_data *data, const struct metric_pair *metric,
				    const function_row_vec *rows)
{
	if (metric->of[BASE]->runs < 2 && (!metric->of[TARGET] || metric->of[TARGET]->runs < 2))
		return NULL;
	SCOPED(series) series = { 0 };
	TRY(series_of_rows(data->overlay, metric, rows, &series));
	json_open(&data->json, "runs", '[');
	for (enum side side = BASE; (int)side < overlay_sides(data->overlay); side++) {
		size_t runs = series.runs[side];
		json_open(&data->json, NULL, '{');
		json_integer(&data->json, "count", (int64_t)runs);
		TRY(COLUMN(data, "costs", MIN(rows->count, MOST_RUN_COSTS / runs) * runs, i,
			   real_bits(series_costs(&series, side,
						  rows->at[i / runs].function)[i % runs])));
		json_close(&data->json, '}');
	}
	json_close(&data->json, ']');
	return NULL;
}

/* Columns are in the order of the ranking. */
struct perun_error *add_function_costs(struct page_data *data, size_t metric)
{
	const function_row_vec *rows = &data->rankings.at[metric];
	TRY(COLUMN(data, "ranking", rows->count, i, rows->at[i].function));
	for (int kind = SELF_COST; kind <= TOTAL_COST; kind++) {
		json_open(&data->json, kind == SELF_COST ? "self" : "total", '[');
		for (int side = BASE; side < overlay_sides(data->overlay); side++)
			TRY(COLUMN(data, NULL, rows->count, i, rows->at[i].cost[kind][side]));
		json_close(&data->json, ']');
	}
	if (view_is_diff(data->view)) {
		json_string(&data->json, "method", method_name(rows->at->judgement.method));
		json_boolean(&data->json, "isAdjusted", rows->at->judgement.is_adjusted);
		TRY(COLUMN(data, "verdicts", rows->count, i, rows->at[i].judgement.verdict));
		TRY(COLUMN(data, "lows", rows->count, i, real_bits(rows->at[i].judgement.low)));
		TRY(COLUMN(data, "highs", rows->count, i, real_bits(rows->at[i].judgement.high)));
		TRY(COLUMN(data, "moreRuns", rows->count, i, rows->at[i].judgement.more_runs));
	}
	return add_runs(data, &data->overlay->metrics.at[metric], rows);
}

static void add_points(struct json *json, const struct history *history, size_t first)
{
	json_open(json, "points", '[');
	for (const struct point *point = history->points.at + first;
	     point <= vec_last(&history->points); point++) {
		json_open(json, NULL, '{');
		json_string(json, "commit", point->commit);
		json_string(json, "subject", point->subject);
		json_integer(json, "date", point->date);
		json_close(json, '}');
	}
	json_close(json, ']');
}

struct perun_error *add_history(struct page_data *data, size_t index)
{
	struct json *json = &data->json;
	enum side side = view_is_diff(data->view) ? TARGET : BASE;
	const struct metric *metric = data->overlay->metrics.at[index].of[side];
	const struct run *run = vec_last(&data->overlay->profiles[side]->runs);
	const function_row_vec *rows = &data->rankings.at[index];
	/* The store has whole costs, and cannot be asked for shares or parts. */
	if (!run->id || *data->options->filters || index >= METRICS_WITH_HISTORY ||
	    !strcmp(metric->unit, "%"))
		return NULL;
	SCOPED(string_pool) names = { 0 };
	SCOPED(histories) histories = { 0 };
	AUTO_FREE char *label = NULL;
	uint32_t id;
	for (size_t i = 0; i < MIN(rows->count, FUNCTIONS_WITH_HISTORY); i++)
		TRY(string_id(&names,
			      span_of(overlay_function(data->overlay, rows->at[i].function)->name),
			      &id));
	TRY(format_string(&label, "%s:%s", metric->source, metric->name));
	TRY(histories_of_functions(data->options->store, run->name, label, &names, &histories));
	size_t count = histories.all.count ? histories.all.at->points.count : 0;
	if (count < 2)
		return NULL;

	size_t first = count - MIN(count, LONGEST_HISTORY);
	json_open(json, "history", '{');
	json_string(json, "name", run->name);
	json_boolean(json, "isByDate", histories.all.at->by_date);
	add_points(json, histories.all.at, first);
	json_open(json, "functions", '[');
	for (id = 0; id < names.strings.count; id++) {
		const struct observation *series = histories.all.at[id].observations.at + first;
		json_open(json, NULL, '{');
		json_string(json, "name", string_at(&names, id));
		TRY(COLUMN(data, "costs", count - first, i, real_bits(series[i].value)));
		TRY(COLUMN(data, "steps", count - first, i,
			   !series[i].starts_level			      ? VERDICT_SAME
			   : step_is_worse(&histories.all.at[id], &series[i]) ? VERDICT_WORSE
									      : VERDICT_BETTER));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}
