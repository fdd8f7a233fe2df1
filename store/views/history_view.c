#include "views/history_view.h"

#include <math.h>

#include "base/git_history.h"
#include "views/amounts.h"
#include "views/json.h"

enum {
	SPARK_WIDTH = 28,
};

struct log_table {
	const struct histories *histories;
	size_t limit;
	VEC(size_t) rows; /* the points to show */
	char spark[SPARK_WIDTH * sizeof("\u2588")];
};

static void log_table_release(struct log_table *table)
{
	vec_release(&table->rows);
}

static size_t first_shown(const struct history *history, size_t limit)
{
	return history->points.count - MIN(history->points.count, limit);
}

static void draw_spark(const struct observation *series, size_t count, char *text)
{
	size_t width = MIN(count, SPARK_WIDTH);
	double means[SPARK_WIDTH] = { 0 }, low = INFINITY, high = -INFINITY;
	for (size_t i = 0; i < width; i++) {
		size_t start = i * count / width, end = (i + 1) * count / width;
		for (size_t at = start; at < end; at++)
			means[i] += series[at].value / (double)(end - start);
		low = fmin(low, means[i]);
		high = fmax(high, means[i]);
	}
	/* The full height is at least a fifth of the level, so that noise looks flat. */
	double range = fmax(high - low, fabs(high) / 5);
	*text = '\0';
	for (size_t i = 0; i < width; i++)
		text = stpcpy(text, bar_of_height(range > 0 ? (means[i] - low) / range : 0));
}

static void fill_step(const struct history *history, const struct observation *step,
		      struct cell *cell)
{
	bool worse = step_is_worse(history, step);
	snprintf(cell->number.text, sizeof(cell->number.text), "%.32s %s",
		 format_growth(step->before, step->after - step->before).text,
		 worse ? "worse" : "better");
	cell->style = worse ? STYLE_BAD : STYLE_GOOD;
}

static struct number_text short_commit(const struct point *point)
{
	struct number_text text = { "" };
	if (point->commit)
		snprintf(text.text, sizeof(text.text), "%.*s%s", SHORT_COMMIT, point->commit,
			 point->dirty ? "-dirty" : "");
	return text;
}

static struct perun_error *fill_summary(void *context, size_t row, struct cell *cells)
{
	enum {
		NAME,
		METRIC,
		FUNCTION,
		TREND,
		LATEST,
		STEP,
		COMMIT
	};
	struct log_table *table = context;
	const struct history *history = &table->histories->all.at[row];
	cells[NAME].text = history->name;
	cells[METRIC].text = history->timeline.metric;
	cells[FUNCTION].text = table->histories->quantity.function;
	if (!history->points.count)
		return NULL;
	size_t first = first_shown(history, table->limit), last = history->points.count - 1;
	const struct observation *series = history->observations.at;
	draw_spark(series + first, last + 1 - first, table->spark);
	cells[TREND].text = table->spark;
	cells[LATEST].number = format_amount(series[last].value, history->timeline.unit);
	while (last && !series[last].starts_level)
		last--;
	if (last) {
		fill_step(history, &series[last], &cells[STEP]);
		cells[COMMIT].number = short_commit(&history->points.at[last]);
	}
	return NULL;
}

static struct perun_error *fill_point(void *context, size_t row, struct cell *cells)
{
	enum {
		RUN,
		COMMIT,
		DATE,
		RUNS,
		COST,
		STEP,
		SUBJECT
	};
	const struct log_table *table = context;
	const struct history *history = table->histories->all.at;
	const struct point *point = &history->points.at[table->rows.at[row]];
	const struct observation *observation = &history->observations.at[table->rows.at[row]];
	if (history->by_date)
		cells[RUN].number = quotient_format(point->run, 1);
	cells[COMMIT].number = short_commit(point);
	cells[DATE].number = format_date(point->date);
	cells[RUNS].number = quotient_format(observation->runs, 1);
	cells[COST].number = format_amount(observation->value, history->timeline.unit);
	if (observation->starts_level)
		fill_step(history, observation, &cells[STEP]);
	cells[SUBJECT].text = point->subject;
	return NULL;
}

struct perun_error *histories_print(const struct histories *histories, size_t limit, bool all_steps,
				    const struct terminal *terminal)
{
	static const struct table_column summary[] = {
		{ "Name", FIT_KEEP_START, 0 },
		{ "Metric", FIT_KEEP_START, 1 },
		{ "Function", FIT_KEEP_START, 2 },
		{ "Trend", FIT_WORD, 0 },
		{ "Latest", FIT_NUMBER, 0 },
		{ "Last change", FIT_NUMBER, 0 },
		{ "At", FIT_WORD, 3 },
	};
	static const struct table_column points[] = {
		{ "Run", FIT_NUMBER, 0 },	  { "Commit", FIT_WORD, 0 },
		{ "Recorded", FIT_WORD, 1 },	  { "Runs", FIT_NUMBER, 0 },
		{ "Cost", FIT_NUMBER, 0 },	  { "Change", FIT_NUMBER, 0 },
		{ "Subject", FIT_KEEP_START, 0 },
	};
	SCOPED(log_table) table = { .histories = histories, .limit = all_steps ? SIZE_MAX : limit };
	TRY(table_print(terminal, summary, COUNT_OF(summary), histories->all.count, fill_summary,
			&table));
	if (histories->all.count != 1)
		return NULL;
	const struct history *history = histories->all.at;
	for (size_t i = history->points.count; i--;)
		if (i >= first_shown(history, limit) ||
		    (all_steps && history->observations.at[i].starts_level))
			TRY(vec_push(&table.rows, i));
	putc('\n', terminal->out);
	return table_print(terminal, points, COUNT_OF(points), table.rows.count, fill_point,
			   &table);
}

static void amount_json(struct json *json, const char *key, double value)
{
	struct number_text digits;
	snprintf(digits.text, sizeof(digits.text), "%.15g", value);
	json_raw(json, key, digits.text);
}

static void point_json(struct json *json, const struct history *history, size_t index)
{
	const struct point *point = &history->points.at[index];
	const struct observation *observation = &history->observations.at[index];
	json_open(json, NULL, '{');
	json_string(json, "commit", point->commit);
	json_string(json, "subject", point->subject);
	json_boolean(json, "dirty", point->dirty);
	json_integer(json, "date", point->date);
	json_integer(json, "last_run", point->run);
	json_integer(json, "runs", observation->runs);
	amount_json(json, "value", observation->value);
	if (observation->starts_level) {
		json_open(json, "change", '{');
		amount_json(json, "before", observation->before);
		amount_json(json, "after", observation->after);
		json_string(json, "verdict",
			    step_is_worse(history, observation) ? "worse" : "better");
		json_close(json, '}');
	} else {
		json_string(json, "change", NULL);
	}
	json_close(json, '}');
}

void histories_json(const struct histories *histories, size_t limit, FILE *out)
{
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_open(&json, "profiles", '[');
	vec_for_each(history, &histories->all) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", history->name);
		json_string(&json, "metric", history->timeline.metric);
		json_string(&json, "unit", history->timeline.unit);
		json_string(&json, "function", histories->quantity.function);
		json_string(&json, "order", history->by_date ? "date" : "commit");
		json_open(&json, "points", '[');
		for (size_t i = history->points.count; i-- > first_shown(history, limit);)
			point_json(&json, history, i);
		json_close(&json, ']');
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}
