/* Self cost by source line, with the text around it, for the functions that matter most. */
#include "base/sort.h"
#include "engine/own_sources.h"
#include "views/html/page_data.h"

enum {
	MOST_LINES = 12000, /* no further function is begun after these */
	CONTEXT_LINES = 4,
	LONGEST_LINE = 300,
};

struct line_cost {
	uint32_t function; /* a pair */
	uint32_t file, line, metric;
	int64_t value;
};

struct lister {
	struct page_data *data;
	struct own_sources sources;
	VEC(struct line_cost) costs[SIDES]; /* by function, file and line */
	bool *is_listed;		    /* by pair */
	size_t lines;
};

static void lister_release(struct lister *lister)
{
	own_sources_release(&lister->sources);
	vec_release(&lister->costs[BASE]);
	vec_release(&lister->costs[TARGET]);
	free(lister->is_listed);
}

static uint64_t line_key(const void *element)
{
	const struct line_cost *cost = element;
	return (uint64_t)cost->file << 32 | cost->line;
}

static uint64_t function_key(const void *cost)
{
	return ((const struct line_cost *)cost)->function;
}

static struct perun_error *gather(struct lister *lister, enum side side)
{
	const struct overlay *overlay = lister->data->overlay;
	for (uint32_t metric = 0; metric < overlay->metrics.count; metric++) {
		vec_for_each(cost, &overlay->metrics.at[metric].of[side]->site_costs) {
			const struct site *site = &overlay->profiles[side]->sites.at[cost->place];
			if (cost->value && site->file && site->line)
				TRY(vec_push(
					&lister->costs[side],
					(struct line_cost){ overlay->pair_of[side][site->innermost],
							    site->file, site->line, metric,
							    cost->value }));
		}
	}
	TRY(vec_sort_by_key(&lister->costs[side], line_key));
	return vec_sort_by_key(&lister->costs[side], function_key);
}

/* A row is [number, text or null, {metric: cost}]. */
static void add_row(struct lister *lister, const struct source_file *file, uint64_t line,
		    const struct line_cost *costs, const struct line_cost *end)
{
	struct json *json = &lister->data->json;
	char text[LONGEST_LINE + 1];
	bool has_text = line <= file->lines.count;
	if (has_text)
		snprintf(text, sizeof(text), "%.*s",
			 (int)MIN(file->lines.at[line - 1].length, LONGEST_LINE),
			 file->lines.at[line - 1].at);
	json_open(json, NULL, '[');
	json_integer(json, NULL, (int64_t)line);
	json_string(json, NULL, has_text ? text : NULL);
	json_open(json, NULL, '{');
	while (costs != end) {
		uint32_t metric = costs->metric;
		uint64_t sum = 0;
		for (; costs != end && costs->metric == metric; costs++)
			sum += (uint64_t)costs->value;
		json_integer(json, quotient_format(metric, 1).text, (int64_t)sum);
	}
	json_close(json, '}');
	json_close(json, ']');
	lister->lines++;
}

/* The newest run of the collector that has these lines. */
static const struct run *run_of(const struct perun_profile *profile, const struct metric *metric)
{
	const struct run *newest = profile->runs.at;
	vec_for_each(run, &profile->runs)
		newest = strcmp(run->facts[RUN_SOURCE], metric->source) ? newest : run;
	return newest;
}

static struct perun_error *add_file(struct lister *lister, enum side side,
				    const struct line_cost *costs, const struct line_cost *end)
{
	struct json *json = &lister->data->json;
	const struct metric_pair *metric = &lister->data->overlay->metrics.at[costs->metric];
	const char *path = string_at(&metric->profiles[side]->texts, costs->file);
	const struct own_source *source;
	TRY(own_source_open(&lister->sources, path,
			    run_of(metric->profiles[side], metric->of[side]), &source));
	json_open(json, NULL, '{');
	json_integer(json, "side", side);
	json_string(json, "file", path);
	json_boolean(json, "mayHaveMoved", source->may_have_moved);
	json_open(json, "rows", '[');
	uint64_t next = 1, last = source->file.lines.count;
	for (const struct line_cost *after = costs; costs != end; costs = after) {
		uint64_t line = costs->line;
		while (after != end && after->line == line)
			after++;
		for (next = MAX(next, line - MIN(line, CONTEXT_LINES)); next < line && next <= last;
		     next++)
			add_row(lister, &source->file, next, NULL, NULL);
		add_row(lister, &source->file, line, costs, after);
		for (next = line + 1; next <= MIN(line + CONTEXT_LINES, last) &&
				      (after == end || next < after->line);
		     next++)
			add_row(lister, &source->file, next, NULL, NULL);
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

static struct perun_error *add_function(struct lister *lister, uint32_t pair)
{
	struct json *json = &lister->data->json;
	for (int side = BASE; side < SIDES; side++) {
		const struct line_cost *costs = lister->costs[side].at;
		size_t first = pair ? vec_upper_bound(&lister->costs[side], function, pair - 1) : 0;
		size_t last = vec_upper_bound(&lister->costs[side], function, pair);
		for (size_t end = first; first < last; first = end) {
			while (end < last && costs[end].file == costs[first].file)
				end++;
			if (!lister->is_listed[pair])
				json_open(json, quotient_format(pair, 1).text, '[');
			lister->is_listed[pair] = true;
			TRY(add_file(lister, (enum side)side, costs + first, costs + end));
		}
	}
	if (lister->is_listed[pair])
		json_close(json, ']');
	return NULL;
}

struct perun_error *add_listings(struct page_data *data)
{
	SCOPED(lister) lister = { data };
	TRY(ALLOCATE(lister.is_listed, data->overlay->functions.count));
	if (data->options->sources)
		TRY(own_sources_init(&lister.sources, data->options->sources));
	for (int side = BASE; side < overlay_sides(data->overlay); side++)
		TRY(gather(&lister, (enum side)side));

	/* The first of each metric's ranking, then the second of each, and so on. */
	size_t rank = 0;
	json_open(&data->json, "listings", '{');
	for (; rank < data->overlay->functions.count && lister.lines < MOST_LINES; rank++)
		vec_for_each(rows, &data->rankings)
			if (rows->count && !lister.is_listed[rows->at[rank].function])
				TRY(add_function(&lister, rows->at[rank].function));
	json_close(&data->json, '}');
	json_boolean(&data->json, "listingsAreCut", rank < data->overlay->functions.count);
	return NULL;
}
