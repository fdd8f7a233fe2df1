#include "base/escape.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/error_view.h"
#include "views/gate_view.h"
#include "views/verify_view.h"

struct phrase gate_headline(const struct gate *gate)
{
	struct phrase line;
	char count[24] = "no", suspects[64] = "";
	if (gate->regressions)
		snprintf(count, sizeof(count), "%zu", gate->regressions);
	if (gate->suspects)
		snprintf(suspects, sizeof(suspects), "; %zu may be worse, but within the noise",
			 gate->suspects);
	snprintf(line.text, sizeof(line.text), "%s: %s regression%s in %zu check%s%s",
		 outcome_name(gate->outcome), count, gate->regressions > 1 ? "s" : "",
		 gate->findings.count, plural(gate->findings.count), suspects);
	if (gate->obstacle)
		snprintf(line.text, sizeof(line.text), "%s", outcome_name(gate->outcome));
	size_t violated = 0, length = strlen(line.text), all = gate->verification->checks.count;
	vec_for_each(check, &gate->verification->checks)
		violated += check->finding.outcome == OUTCOME_FAIL;
	if (gate->verification->outcome != OUTCOME_PASS)
		snprintf(line.text + length, sizeof(line.text) - length,
			 violated ? "; %zu of %zu properties violated"
				  : "; not all properties are settled",
			 violated, all);
	return line;
}

struct finding_text finding_text(const struct finding *finding)
{
	const struct metric_pair *metric = finding->metric;
	const struct judgement *judgement = &finding->judgement;
	const char *unit = metric->of[BASE]->unit;
	struct finding_text text = { .unit = unit_beside_amount(unit) };
	for (int side = BASE; side < SIDES; side++)
		text.values[side] =
			format_amount(metric_mean(metric, side, finding->values[side]), unit);
	text.growth = format_growth(
		metric_mean(metric, BASE, finding->values[BASE]),
		metric_change(metric, finding->values[BASE], finding->values[TARGET]));
	if (judgement->low < judgement->high)
		snprintf(text.interval.text, sizeof(text.interval.text), "%s to %s",
			 format_change(possible_low(judgement, metric_mean(metric, BASE,
									   finding->values[BASE])),
				       unit)
				 .text,
			 format_change(judgement->high, unit).text);
	if (finding->error_kind)
		snprintf(text.verdict.text, sizeof(text.verdict.text), "new %s",
			 finding->error_kind);
	else if (finding->is_suspect && judgement->more_runs)
		snprintf(text.verdict.text, sizeof(text.verdict.text), "unclear (%u more run%s)",
			 judgement->more_runs, plural(judgement->more_runs));
	else
		snprintf(text.verdict.text, sizeof(text.verdict.text), "%s",
			 verdict_name(judgement->verdict));
	return text;
}

struct rows {
	VEC(const struct finding *) findings;
	struct finding_text text; /* of the row in hand */
};

static void rows_release(struct rows *rows)
{
	vec_release(&rows->findings);
}

static struct perun_error *fill(void *context, size_t row, struct cell *cell)
{
	struct rows *rows = context;
	const struct finding *finding = rows->findings.at[row];
	const struct finding_text *text = &rows->text;
	enum style style = finding->outcome == OUTCOME_FAIL
				   ? STYLE_BAD
				   : verdict_style(finding->judgement.verdict);
	rows->text = finding_text(finding);
	cell = word_cell(cell, text->verdict.text, style);
	cell = word_cell(cell, finding->metric->of[BASE]->label, STYLE_PLAIN);
	cell = word_cell(cell, text->values[BASE].text, STYLE_PLAIN);
	cell = word_cell(cell, text->values[TARGET].text, STYLE_PLAIN);
	cell = word_cell(cell, text->unit, STYLE_DIM);
	cell = word_cell(cell, text->growth.text, style);
	cell = word_cell(cell, text->interval.text, STYLE_DIM);
	cell = word_cell(cell, finding->function ? finding->function->name : "(total)",
			 STYLE_PLAIN);
	word_cell(cell, finding->function ? finding->function->object : "", STYLE_DIM);
	return NULL;
}

struct perun_error *gate_print(const struct gate *gate, const struct terminal *terminal)
{
	static const struct table_column columns[] = {
		{ "Verdict", FIT_WORD, 0 },	   { "Metric", FIT_KEEP_START, 0 },
		{ "Before", FIT_NUMBER, 0 },	   { "After", FIT_NUMBER, 0 },
		{ "Unit", FIT_KEEP_START, 1 },	   { "Change", FIT_NUMBER, 0 },
		{ "95% interval", FIT_NUMBER, 2 }, { "Function", FIT_KEEP_START, 0 },
		{ "Object", FIT_KEEP_END, 3 },
	};
	SCOPED(rows) rows = { 0 };
	vec_for_each(finding, &gate->findings)
		if (finding_is_notable(finding))
			TRY(vec_push(&rows.findings, finding));
	if (gate->errors.metric) {
		TRY(errors_print(&gate->errors, SIZE_MAX, terminal));
		putc('\n', terminal->out);
	}
	if (rows.findings.count) {
		TRY(table_print(terminal, columns, COUNT_OF(columns), rows.findings.count, fill,
				&rows));
		putc('\n', terminal->out);
	}
	TRY(verification_print(gate->verification, terminal));
	if (gate->verification->checks.count)
		putc('\n', terminal->out);
	print_styled(terminal, gate->outcome == OUTCOME_FAIL ? STYLE_BAD : STYLE_BOLD,
		     gate_headline(gate).text);
	if (gate->obstacle) {
		fputs(": ", terminal->out);
		write_printable(terminal->out, span_of(gate->obstacle));
	}
	putc('\n', terminal->out);
	return NULL;
}
