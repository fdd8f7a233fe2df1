#include "learn/risk_view.h"

#include <math.h>

#include "base/escape.h"
#include "views/amounts.h"
#include "views/json.h"

enum {
	REASONS_SHOWN = 3,
	FUNCTIONS_SHOWN = 10
};

/* A reason that changes the odds by less than a tenth is none. */
#define SMALLEST_CONTRIBUTION 0.1

static struct span name_of(const struct function_exposure *function)
{
	return function->name ? span_of(function->name) : function->edit->name;
}

static const char *path_of(const struct edited_function *edit)
{
	return edit->file->versions[NEW].path.at;
}

/* The kinds that raise the risk, the strongest first. Gives their number. */
static size_t rank_reasons(const struct benchmark_risk *benchmark, enum exposure_kind *ret)
{
	const double *strength = benchmark->contributions;
	size_t count = 0;
	for (int kind = 0; kind < EXPOSURE_KINDS; kind++) {
		if (strength[kind] < SMALLEST_CONTRIBUTION)
			continue;
		size_t at = count++;
		for (; at && strength[ret[at - 1]] < strength[kind]; at--)
			ret[at] = ret[at - 1];
		ret[at] = kind;
	}
	return count;
}

static const struct function_exposure *most_exposed(const struct benchmark_risk *benchmark,
						    enum exposure_kind kind)
{
	const struct function_exposure *most = benchmark->exposure.functions.at;
	vec_for_each(function, &benchmark->exposure.functions)
		if (function->shares[kind] > most->shares[kind])
			most = function;
	return most;
}

static uint32_t line_of(const struct function_exposure *function, enum exposure_kind kind)
{
	return function->lines[kind] ? function->lines[kind] : function->edit->spots.at[0].line;
}

/* Such as "a loop and an allocation". */
static const char *describe_addition(const struct edited_function *edit)
{
	int64_t loops = 0, allocations = 0;
	vec_for_each(spot, &edit->spots) {
		loops += (int64_t)spot->tallies[NEW].loops - spot->tallies[OLD].loops;
		allocations +=
			(int64_t)spot->tallies[NEW].allocations - spot->tallies[OLD].allocations;
	}
	return loops > 0 && allocations > 0 ? "a loop and an allocation"
	       : loops > 0		    ? "a loop"
	       : allocations > 0	    ? "an allocation"
					    : NULL;
}

static struct perun_error *word_reason(const struct function_exposure *function,
				       enum exposure_kind kind, char **ret)
{
	static const char *const forms[EXPOSURE_KINDS] = {
		[EXPOSED_SELF] = "%.*s has %s of the cost in its own code",
		[EXPOSED_TOTAL] = "%.*s has %s of the cost, with its callees",
		[EXPOSED_LINES] = "%.*s has %s of the cost at the edited lines",
		[ADDED_WORK] = "%.*s gains code that may add about %s, with %.*s",
		[GUARDED_WORK] = "%.*s gains code that adds up to about %s if its condition holds",
		[REPEATED_CALLS] = "%.*s may add about %s by calling %.*s more often",
		[CHANGED_CONDITION] = "%.*s, with %s of the cost, has a changed or lost condition",
		[CHANGED_NUMBER] = "%.*s, with %s of the cost, has a changed constant",
	};
	struct span name = name_of(function);
	struct span detail = kind == REPEATED_CALLS ? function->repeated_callee
						    : span_of(describe_addition(function->edit));
	const char *form = kind == ADDED_WORK && !detail.length
				   ? "%.*s gains code that may add about %s"
				   : forms[kind];
	return format_string(ret, form, (int)name.length, name.at,
			     format_share(function->shares[kind], 1).text, (int)detail.length,
			     detail.at);
}

static struct perun_error *json_function(struct json *json, struct span name,
					 const struct edited_function *edit, uint32_t line)
{
	AUTO_FREE char *terminated = NULL;
	TRY(format_string(&terminated, "%.*s", (int)name.length, name.at));
	json_open(json, NULL, '{');
	json_string(json, "function", terminated);
	json_string(json, "file", path_of(edit));
	json_integer(json, "line", line);
	return NULL;
}

static struct perun_error *json_benchmark(struct json *json, const struct benchmark_risk *benchmark)
{
	const char *commit = benchmark->profile->runs.at[0].facts[RUN_COMMIT];
	json_open(json, NULL, '{');
	json_string(json, "name", benchmark->name);
	json_real(json, "risk", benchmark->risk);
	json_boolean(json, "run", benchmark->risk >= WORTH_RUNNING);
	json_string(json, "metric", benchmark->metric->label);
	json_string(json, "commit", *commit ? commit : NULL);
	json_open(json, "features", '{');
	for (int kind = 0; kind < EXPOSURE_KINDS; kind++)
		json_real(json, exposure_names.at[kind], benchmark->exposure.shares[kind]);
	json_close(json, '}');
	json_open(json, "reasons", '[');
	enum exposure_kind kinds[EXPOSURE_KINDS];
	for (size_t i = 0, count = rank_reasons(benchmark, kinds); i < count; i++) {
		const struct function_exposure *function = most_exposed(benchmark, kinds[i]);
		AUTO_FREE char *reason = NULL;
		TRY(word_reason(function, kinds[i], &reason));
		TRY(json_function(json, name_of(function), function->edit,
				  line_of(function, kinds[i])));
		json_string(json, "reason", reason);
		json_string(json, "feature", exposure_names.at[kinds[i]]);
		json_real(json, "contribution", benchmark->contributions[kinds[i]]);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

struct perun_error *prediction_json(const struct prediction *prediction, const char *model,
				    FILE *out)
{
	const struct source_change *change = &prediction->change;
	struct json json = { out };
	json_open(&json, NULL, '{');
	json_real(&json, "risk", prediction->conclusive ? prediction->benchmarks.at[0].risk : NAN);
	json_string(&json, "base", change->base.hex);
	json_string(&json, "target", *change->target.hex ? change->target.hex : NULL);
	json_string(&json, "model", model);
	json_open(&json, "benchmarks", '[');
	vec_for_each(benchmark, &prediction->benchmarks)
		TRY(json_benchmark(&json, benchmark));
	json_close(&json, ']');
	json_open(&json, "functions", '[');
	vec_for_each(edit, &change->edits.functions) {
		TRY(json_function(&json, edit->name, edit, edit->spots.at[0].line));
		json_boolean(&json, "new", !edit->first_line);
		json_string(&json, "adds", describe_addition(edit));
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_open(&json, "warnings", '[');
	vec_for_each(warning, &prediction->warnings)
		json_string(&json, NULL, *warning);
	json_close(&json, ']');
	json_close(&json, '}');
	return NULL;
}

static void print_place(FILE *out, const struct edited_function *edit, uint32_t line)
{
	fputs("  ", out);
	write_printable(out, span_of(path_of(edit)));
	fprintf(out, ":%" PRIu32 ": ", line);
}

static void print_edits(const struct edits *edits, FILE *out)
{
	size_t count = edits->functions.count;
	fputs("The risk is unknown. Edited functions:\n", out);
	for (size_t i = 0; i < MIN(count, FUNCTIONS_SHOWN); i++) {
		const struct edited_function *edit = &edits->functions.at[i];
		const char *addition = describe_addition(edit);
		print_place(out, edit, edit->spots.at[0].line);
		write_printable(out, edit->name);
		if (!edit->first_line)
			fputs(edit->moved ? " has moved" : " is new", out);
		else if (addition)
			fprintf(out, " gains %s", addition);
		fputc('\n', out);
	}
	if (count > FUNCTIONS_SHOWN)
		fprintf(out, "  and %zu more; --json has them all\n", count - FUNCTIONS_SHOWN);
}

static struct perun_error *print_benchmark(const struct benchmark_risk *benchmark,
					   const struct terminal *terminal)
{
	FILE *out = terminal->out;
	char risk[32];
	snprintf(risk, sizeof(risk), "risk %.0f%%", fmin(benchmark->risk * 100, 99));
	write_printable(out, span_of(benchmark->name));
	fputs(": ", out);
	print_styled(terminal, benchmark->risk >= WORTH_RUNNING ? STYLE_BAD : STYLE_PLAIN, risk);
	fputs(benchmark->exposure.shares[EXPOSED_TOTAL] > 0 ? "\n"
							    : ", as no edited function has cost\n",
	      out);
	enum exposure_kind kinds[EXPOSURE_KINDS];
	size_t count = rank_reasons(benchmark, kinds);
	for (size_t i = 0; i < MIN(count, REASONS_SHOWN); i++) {
		const struct function_exposure *function = most_exposed(benchmark, kinds[i]);
		AUTO_FREE char *reason = NULL;
		TRY(word_reason(function, kinds[i], &reason));
		print_place(out, function->edit, line_of(function, kinds[i]));
		write_printable(out, span_of(reason));
		fputc('\n', out);
	}
	return NULL;
}

struct perun_error *prediction_print(const struct prediction *prediction,
				     const struct terminal *terminal)
{
	FILE *out = terminal->out;
	if (!prediction->change.edits.functions.count) {
		fprintf(out, "The change edits the code of no function%s.\n",
			prediction->conclusive ? "" : ", and its risk is unknown");
		return NULL;
	}
	if (!prediction->conclusive) {
		print_edits(&prediction->change.edits, out);
		return NULL;
	}
	vec_for_each(benchmark, &prediction->benchmarks)
		TRY(print_benchmark(benchmark, terminal));
	fputs(prediction->benchmarks.at[0].risk >= WORTH_RUNNING ? "\nRun:"
								 : "\nNo benchmark stands out.",
	      out);
	vec_for_each(benchmark, &prediction->benchmarks) {
		if (benchmark->risk < WORTH_RUNNING)
			break;
		fputc(' ', out);
		write_printable(out, span_of(benchmark->name));
	}
	fputc('\n', out);
	return NULL;
}

void training_json(const struct training *training, const char *path, FILE *out)
{
	struct json json = { out };
	json_open(&json, NULL, '{');
	json_integer(&json, "changes", (int64_t)training->changes);
	json_integer(&json, "regressions", (int64_t)training->regressions);
	json_string(&json, "model", training->trained ? path : NULL);
	json_open(&json, "roc_auc", '{');
	json_real(&json, "trained", training->own_score);
	json_real(&json, "shipped", training->shipped_score);
	json_real(&json, "baseline", training->baseline_score);
	json_close(&json, '}');
	json_close(&json, '}');
}

void training_print(const struct training *training, const char *path, FILE *out)
{
	if (!training->trained)
		return;
	fprintf(out, "Learned from %zu changes, of which %zu were regressions; wrote ",
		training->changes, training->regressions);
	write_printable(out, span_of(path));
	if (isnan(training->own_score))
		fputs("\nIt is untested: the newest third, or the rest, is all of one kind.\n",
		      out);
	else
		fprintf(out,
			"\nROC-AUC on the newest third: %.2f when trained on the rest, %.2f with the "
			"shipped weights,\n%.2f by the cost of the edited functions alone.\n",
			training->own_score, training->shipped_score, training->baseline_score);
}
