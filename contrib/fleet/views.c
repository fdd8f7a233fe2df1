#include "contrib/fleet/views.h"

#include <math.h>
#include <time.h>

#include "views/amounts.h"
#include "views/cells.h"
#include "views/views.h"

struct listed {
	const struct fleet_run *newest;
	size_t runs;
	struct string_pool machines;
};

struct listing {
	VEC(struct listed) rows;
	struct string_pool names;
	bool by_run;
	byte_vec labels;
};

static void listing_release(struct listing *listing)
{
	vec_for_each(row, &listing->rows)
		string_pool_release(&row->machines);
	vec_release(&listing->rows);
	string_pool_release(&listing->names);
	vec_release(&listing->labels);
}

static struct perun_error *list_labels(const struct run *run, byte_vec *text)
{
	text->count = 0;
	vec_for_each(label, &run->labels) {
		TRY(vec_append(text, " ", text->count > 0));
		TRY(vec_append(text, label->key, strlen(label->key)));
		TRY(vec_push(text, '='));
		TRY(vec_append(text, label->value, strlen(label->value)));
	}
	return vec_push(text, '\0');
}

static struct perun_error *fill_listed(void *context, size_t index, struct cell *cells)
{
	struct listing *listing = context;
	const struct listed *row = &listing->rows.at[index];
	const struct run *run = &row->newest->run;
	struct tm date;
	cells[0].text = run->name;
	if (gmtime_r(&(time_t){ run->date }, &date))
		strftime(cells[3].number.text, sizeof(cells[3].number.text), "%FT%R", &date);
	if (!listing->by_run) {
		cells[1].number = format_amount((double)row->runs, "");
		cells[2].number = format_amount((double)row->machines.strings.count, "");
		return NULL;
	}
	TRY(list_labels(run, &listing->labels));
	cells[4].text = run->facts[RUN_MACHINE];
	cells[5].text = run->facts[RUN_KERNEL];
	cells[6] = (struct cell){ run->failed ? "failed" : "", .style = STYLE_BAD };
	cells[7].text = listing->labels.at;
	return NULL;
}

struct perun_error *catalogue_print(const struct catalogue *catalogue, bool by_run,
				    const struct terminal *terminal)
{
	const struct table_column columns[] = {
		{ "Name", FIT_KEEP_START, 0 },
		NUMBER("Runs", 0),
		NUMBER("Machines", 0),
		{ by_run ? "Date (UTC)" : "Newest (UTC)", FIT_WORD, 0 },
		{ "Machine", FIT_KEEP_START, 0 },
		{ "Kernel", FIT_KEEP_START, 0 },
		{ "Status", FIT_WORD, 0 },
		{ "Labels", FIT_KEEP_START, 0 },
	};
	SCOPED(listing) listing = { .by_run = by_run };
	vec_for_each(run, &catalogue->runs) {
		uint32_t index = (uint32_t)listing.rows.count, machine;
		if (!by_run)
			TRY(string_id(&listing.names, span_of(run->run.name), &index));
		TRY(vec_resize(&listing.rows, MAX(listing.rows.count, index + (size_t)1)));
		struct listed *row = &listing.rows.at[index];
		if (!row->newest || run->run.date >= row->newest->run.date)
			row->newest = run;
		row->runs++;
		if (!by_run && *run->run.facts[RUN_MACHINE])
			TRY(string_id(&row->machines, span_of(run->run.facts[RUN_MACHINE]),
				      &machine));
	}
	return table_print(terminal, columns, COUNT_OF(columns), listing.rows.count, fill_listed,
			   &listing);
}

void catalogue_json(const struct catalogue *catalogue, FILE *out)
{
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_open(&json, "runs", '[');
	vec_for_each(run, &catalogue->runs) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", run->run.name);
		run_json(&json, &run->run);
		json_open(&json, "metrics", '[');
		vec_for_each(own, &run->metrics) {
			json_open(&json, NULL, '{');
			json_string(&json, "name", own->metric.name);
			json_string(&json, "unit", own->metric.unit);
			json_quotient(&json, "total", own->metric.total,
				      power_of_ten(own->metric.scale));
			json_close(&json, '}');
		}
		json_close(&json, ']');
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static struct perun_error *fill_group(void *context, size_t index, struct cell *cells)
{
	const struct fleet_groups *groups = context;
	const struct fleet_group *group = &groups->all.at[index];
	const struct judgement *judgement = &group->judgement;
	cells[0].text = *group->value ? group->value : "(none)";
	snprintf(cells[1].number.text, sizeof(cells[1].number.text),
		 groups->sides == SIDES ? "%zu, %zu" : "%zu", group->runs[BASE],
		 group->runs[TARGET]);
	for (int side = BASE; side < SIDES; side++)
		if (group->runs[side])
			cells[2 + side].number = format_amount(group->means[side], groups->unit);
	if (!group_is_judged(group))
		return NULL;
	cells[4].number =
		format_growth(group->means[BASE], group->means[TARGET] - group->means[BASE]);
	cells[4].style = verdict_style(judgement->verdict);
	if (judgement->low < judgement->high && group->means[BASE] > 0)
		snprintf(cells[5].number.text, sizeof(cells[5].number.text), "%+.1f..%+.1f%%",
			 100 * possible_low(judgement, group->means[BASE]) / group->means[BASE],
			 100 * judgement->high / group->means[BASE]);
	verdict_cell(&cells[6], judgement);
	return NULL;
}

struct perun_error *fleet_groups_print(const struct fleet_groups *groups, size_t limit,
				       const struct terminal *terminal)
{
	bool is_diff = groups->sides == SIDES;
	const struct table_column columns[] = {
		{ groups->key, FIT_KEEP_START, 0 },
		NUMBER("Runs", 1),
		NUMBER(is_diff ? "Before" : "Mean", 0),
		NUMBER("After", 0),
		NUMBER("Change", 0),
		NUMBER("95% interval", 2),
		{ "Verdict", FIT_WORD, 0 },
	};
	size_t worse = 0;
	vec_for_each(group, &groups->all)
		worse += group->judgement.verdict == VERDICT_WORSE;
	print_styled(terminal, STYLE_BOLD, groups->metric);
	fprintf(terminal->out, is_diff ? " is worse in %zu of " : " in ", worse);
	fprintf(terminal->out, "%zu group%s.\n", groups->all.count, plural(groups->all.count));
	return print_limited(terminal, columns, COUNT_OF(columns), groups->all.count, limit,
			     fill_group, (void *)groups);
}

void fleet_groups_json(const struct fleet_groups *groups, size_t limit, FILE *out)
{
	static const char *const keys[][2] = { { "runs", "total" },
					       { "base_runs", "base" },
					       { "target_runs", "target" } };
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_string(&json, "by", groups->key);
	json_string(&json, "metric", groups->metric);
	json_string(&json, "unit", groups->unit);
	json_open(&json, "groups", '[');
	for (size_t i = 0; i < MIN(groups->all.count, limit); i++) {
		const struct fleet_group *group = &groups->all.at[i];
		json_open(&json, NULL, '{');
		json_string(&json, "value", group->value);
		for (int side = BASE; side < groups->sides; side++) {
			json_integer(&json, keys[groups->sides - 1 + side][0],
				     (int64_t)group->runs[side]);
			json_real(&json, keys[groups->sides - 1 + side][1],
				  group->runs[side] ? group->means[side] : NAN);
		}
		if (group_is_judged(group))
			judgement_json(&json, &group->judgement);
		else if (groups->sides == SIDES)
			json_string(&json, "verdict", NULL);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}
