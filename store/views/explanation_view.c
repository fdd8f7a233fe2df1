/* Scripts read the keys of the JSON: add to them, but never rename. */
#include "views/explanation_view.h"

#include <math.h>

#include "base/escape.h"
#include "views/amounts.h"
#include "views/cells.h"

#define INDENT "   "

static const char *const code_states[] = { "unknown", "same", "unedited", "recompiled", "edited" };

static const struct function *function_of(const struct explanation *explanation, uint32_t pair)
{
	return overlay_function(explanation->evidence->overlay, pair);
}

static void print_indented(const struct terminal *terminal, const char *text)
{
	print_wrapped(terminal, INDENT, text);
	putc('\n', terminal->out);
}

static struct perun_error *print_place(const struct cause *cause, const struct terminal *terminal)
{
	if (!cause->file)
		return NULL;
	AUTO_FREE char *lines = NULL, *place = NULL;
	const struct blame *blame = &cause->blame;
	TRY(format_string(&lines,
			  !cause->first_line			  ? "%s"
			  : cause->first_line == cause->last_line ? "%s:%" PRIu32
								  : "%s:%" PRIu32 "-%" PRIu32,
			  cause->file, cause->first_line, cause->last_line));
	if (*blame->commit.hex)
		TRY(format_string(&place, "Edited at %s in %.*s \"%s\" (%s)", lines, SHORT_COMMIT,
				  blame->commit.hex, blame->subject, blame->author));
	else
		TRY(format_string(&place, "%s %s", cause->clue.edit ? "Edited at" : "See", lines));
	print_indented(terminal, place);
	return NULL;
}

static struct perun_error *print_cause(const struct explanation *explanation,
				       const struct cause *cause, const struct terminal *terminal)
{
	AUTO_FREE char *reason = NULL, *mark = NULL, *remark = NULL;
	fprintf(terminal->out, "\n%td. ", cause - explanation->causes.at + 1);
	print_styled(terminal, STYLE_BOLD, cause_name(explanation, cause));
	fputs("  ", terminal->out);
	print_styled(terminal, cause->is_clear ? STYLE_BAD : STYLE_PLAIN,
		     format_change(cause->change, explanation->metric->of[BASE]->unit).text);
	fprintf(terminal->out, ", %s of the %s%s\n",
		format_share(cause->change, explanation->growth).text,
		explanation->finding == FOUND_REGRESSION ? "regression" : "growth",
		cause->is_clear ? "" : "; may be noise");
	TRY(cause_reason(explanation, cause, &reason));
	print_indented(terminal, reason);
	TRY(print_place(cause, terminal));
	TRY(semantic_mark(explanation->evidence->diffkemp,
			  function_of(explanation, cause->function)->name, &mark));
	if (mark) {
		TRY(format_string(&remark, "DiffKemp: %s", mark));
		print_indented(terminal, remark);
	}
	return NULL;
}

static struct perun_error *print_suspects(const struct explanation *explanation, size_t limit,
					  const struct terminal *terminal)
{
	if (!explanation->suspects.count)
		return NULL;
	putc('\n', terminal->out);
	print_note(
		&(struct terminal){ terminal->out, terminal->width },
		explanation->causes.count
			? "Other suspects, within the noise:"
			: "Suspects, within the noise; if anything did get worse, look here first:");
	for (size_t i = 0; i < MIN(explanation->suspects.count, limit); i++) {
		AUTO_FREE char *line = NULL;
		TRY(suspect_reason(explanation, &explanation->suspects.at[i], &line));
		print_indented(terminal, line);
	}
	return NULL;
}

struct perun_error *explanation_print(const struct explanation *explanation, size_t limit,
				      const struct terminal *terminal)
{
	AUTO_FREE char *summary = NULL;
	TRY(explanation_summary(explanation, &summary));
	print_note(&(struct terminal){ terminal->out, terminal->width }, summary);
	size_t count = explanation->causes.count;
	for (size_t i = 0; i < MIN(count, limit); i++)
		TRY(print_cause(explanation, &explanation->causes.at[i], terminal));
	if (count > limit)
		fprintf(terminal->out, "\n%zu more; --limit 0 shows all.\n", count - limit);
	TRY(print_suspects(explanation, limit, terminal));
	if (explanation->notes.count)
		putc('\n', terminal->out);
	vec_for_each(note, &explanation->notes)
		print_note(terminal, *note);
	if (count && explanation->evidence->diffkemp)
		print_note(terminal, SEMANTIC_CAVEAT);
	return NULL;
}

static void effects_json(struct json *json, const struct explanation *explanation,
			 const struct cause *cause)
{
	json_open(json, "effects", '[');
	vec_for_each(effect, &cause->effects) {
		if (!effect_is_shown(cause, effect))
			continue;
		bool is_counted = effect->calls[BASE] > 0 || effect->calls[TARGET] > 0;
		json_open(json, NULL, '{');
		json_string(json, "kind", effect_kind_name(effect));
		json_string(json, "function", function_of(explanation, effect->subject)->name);
		json_real(json, "change", effect->change);
		json_real(json, "base", effect->cost[BASE] / explanation->drift);
		json_real(json, "target", effect->cost[TARGET]);
		json_real(json, "base_calls", is_counted ? effect->calls[BASE] : NAN);
		json_real(json, "target_calls", is_counted ? effect->calls[TARGET] : NAN);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static struct perun_error *cause_json(struct json *json, const struct explanation *explanation,
				      const struct cause *cause)
{
	const struct function *function = function_of(explanation, cause->function);
	const struct blame *blame = &cause->blame;
	AUTO_FREE char *reason = NULL;
	TRY(cause_reason(explanation, cause, &reason));
	json_string(json, "function", cause_name(explanation, cause));
	json_string(json, "reason", reason);
	json_string(json, "kind", effect_kind_name(cause->effects.at));
	json_real(json, "change", cause->change);
	json_real(json, "share", cause->change / explanation->growth);
	json_string(json, "verdict",
		    verdict_name(cause->is_clear ? VERDICT_WORSE : VERDICT_UNCLEAR));
	json_string(json, "object", function->object);
	json_string(json, "within", cause->clue.is_inlined_edit ? function->name : NULL);
	json_string(json, "code", code_states[cause->clue.state]);
	json_string(json, "file", cause->file);
	json_real(json, "first_line", cause->first_line ? (double)cause->first_line : NAN);
	json_real(json, "last_line", cause->first_line ? (double)cause->last_line : NAN);
	json_string(json, "commit", *blame->commit.hex ? blame->commit.hex : NULL);
	json_string(json, "subject", blame->subject);
	json_string(json, "author", blame->author);
	semantic_json(json, explanation->evidence->diffkemp, function->name);
	effects_json(json, explanation, cause);
	return NULL;
}

static void suspect_json(struct json *json, const struct explanation *explanation,
			 const struct suspect *suspect)
{
	const struct function *function = function_of(explanation, suspect->function);
	const struct source_edit *edit = suspect->clue.edit;
	json_open(json, NULL, '{');
	json_string(json, "function", suspect->clue.is_inlined_edit ? edit->name : function->name);
	json_real(json, "change", suspect->change);
	json_real(json, "base", suspect->cost[BASE]);
	json_real(json, "target", suspect->cost[TARGET]);
	json_string(json, "object", function->object);
	json_string(json, "within", suspect->clue.is_inlined_edit ? function->name : NULL);
	json_string(json, "code", code_states[suspect->clue.state]);
	json_string(json, "file", edit ? edit->file : NULL);
	json_real(json, "first_line", edit ? (double)edit->first_line : NAN);
	json_real(json, "last_line", edit ? (double)edit->last_line : NAN);
	json_close(json, '}');
}

struct perun_error *explanation_json(struct json *json, const struct explanation *explanation,
				     size_t limit, bool with_ids)
{
	const struct metric_pair *metric = explanation->metric;
	AUTO_FREE char *summary = NULL;
	TRY(explanation_summary(explanation, &summary));
	json_string(json, "summary", summary);
	json_string(json, "metric", metric->of[BASE]->label);
	json_string(json, "unit", metric->of[BASE]->unit);
	for (int side = BASE; side < SIDES; side++)
		json_quotient(json, side == BASE ? "base" : "target", metric->of[side]->total,
			      metric_divisor(metric->of[side]));
	json_string(json, "verdict", verdict_name(explanation->total.verdict));
	json_boolean(json, "regression", explanation->finding == FOUND_REGRESSION);
	json_boolean(json, "has_counts", explanation->has_counts);
	json_real(json, "drift", explanation->drift);
	json_open(json, "causes", '[');
	for (size_t i = 0; i < MIN(explanation->causes.count, limit); i++) {
		json_open(json, NULL, '{');
		TRY(cause_json(json, explanation, &explanation->causes.at[i]));
		if (with_ids)
			json_integer(json, "id", explanation->causes.at[i].function);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "suspects", '[');
	for (size_t i = 0; i < MIN(explanation->suspects.count, limit); i++)
		suspect_json(json, explanation, &explanation->suspects.at[i]);
	json_close(json, ']');
	json_open(json, "notes", '[');
	vec_for_each(note, &explanation->notes)
		json_string(json, NULL, *note);
	json_close(json, ']');
	return NULL;
}
