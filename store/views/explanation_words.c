/* The sentences of an explanation, which the terminal, JSON and the page share. */
#include <math.h>

#include "views/amounts.h"
#include "views/explanation_view.h"

#define LEAST_EFFECT 0.05 /* of its cause */
#define NEAREST "is the changed code nearest "

enum {
	MOST_IN_SENTENCE = 2,
	MOST_EFFECTS = 10
};

static const char *name_of(const struct explanation *explanation, uint32_t pair)
{
	return overlay_function(explanation->evidence->overlay, pair)->name;
}

const char *cause_name(const struct explanation *explanation, const struct cause *cause)
{
	return cause->clue.is_inlined_edit ? cause->clue.edit->name
					   : name_of(explanation, cause->function);
}

static bool has_counts(const struct effect *effect)
{
	return effect->calls[BASE] > 0 && effect->calls[TARGET] > 0;
}

const char *effect_kind_name(const struct effect *effect)
{
	static const char *const names[] = { "slower", "more_calls", "new_call", "more_work",
					     "nearby" };
	return names[effect->kind];
}

bool effect_is_shown(const struct cause *cause, const struct effect *effect)
{
	return effect == cause->effects.at || (effect - cause->effects.at < MOST_EFFECTS &&
					       effect->change >= LEAST_EFFECT * cause->change &&
					       effect->change > 2 * sqrt(effect->variance));
}

static struct perun_error *from_to(double base, double target, const char *unit, char **ret)
{
	return format_string(ret, "%s to %s, %s", format_amount(base, unit).text,
			     format_amount(target, unit).text,
			     format_growth(base, target - base).text);
}

static struct perun_error *describe_own_code(const struct effect *effect, const char *unit,
					     char **ret)
{
	AUTO_FREE char *figures = NULL;
	const double *cost = effect->cost, *calls = effect->calls;
	if (!has_counts(effect) || cost[TARGET] / calls[TARGET] <= cost[BASE] / calls[BASE]) {
		TRY(from_to(cost[BASE], cost[TARGET], unit, &figures));
		return format_string(ret, "costs more in its own code (%s)", figures);
	}
	TRY(from_to(cost[BASE] / calls[BASE], cost[TARGET] / calls[TARGET], unit, &figures));
	return format_string(ret, "is slower per call, in its own code (%s)", figures);
}

/* What follows the name of the cause. */
static struct perun_error *describe(const struct explanation *explanation,
				    const struct effect *effect, char **ret)
{
	const char *subject = name_of(explanation, effect->subject),
		   *unit = explanation->metric->of[BASE]->unit;
	/* The figures are shown as they were measured. */
	struct effect measured = *effect;
	measured.cost[BASE] /= explanation->drift;
	if (effect->kind == EFFECT_OWN_CODE)
		return describe_own_code(&measured, unit, ret);
	if (effect->kind == EFFECT_NEW_CALL)
		return format_string(ret, "%s %s, which costs %s",
				     effect->calls[TARGET] > 0 ? "now calls"
							       : "is now seen to call",
				     subject, format_amount(effect->cost[TARGET], unit).text);
	AUTO_FREE char *figures = NULL;
	bool is_called_more =
		has_counts(effect) && effect->calls[TARGET] > 1.01 * effect->calls[BASE];
	const double *values = is_called_more ? effect->calls : measured.cost;
	TRY(from_to(values[BASE], values[TARGET], is_called_more ? "" : unit, &figures));
	const char *format =
		effect->kind == EFFECT_MORE_CALLS
			? is_called_more ? "calls %s more often (%s)"
					 : "seems to call %s more often, or with more work (%s)"
		: effect->kind == EFFECT_MORE_WORK ? is_called_more
							     ? "leads to more calls of %s (%s)"
							     : "gives more work to %s (%s)"
		: is_called_more		   ? NEAREST "to %s, which is called more (%s)"
						   : NEAREST "to %s, which costs more (%s)";
	return format_string(ret, format, subject, figures);
}

static const char *remark_on_code(const struct cause *cause)
{
	static const char *const remarks[CODE_EDITED + 1] = {
		[CODE_SAME] = " Its code seems the same, so look at its data.",
		[CODE_UNEDITED] = " Its source was not edited, so look at its data and its macros.",
		[CODE_RECOMPILED] = " Its machine code has changed.",
	};
	return remarks[cause->clue.state] ? remarks[cause->clue.state] : "";
}

struct perun_error *cause_reason(const struct explanation *explanation, const struct cause *cause,
				 char **ret)
{
	AUTO_FREE char *first = NULL, *second = NULL, *subject = NULL;
	const struct effect *effects = cause->effects.at;
	TRY(describe(explanation, effects, &first));
	if (cause->effects.count >= MOST_IN_SENTENCE && effect_is_shown(cause, effects + 1))
		TRY(describe(explanation, effects + 1, &second));
	TRY(format_string(&subject,
			  cause->clue.is_inlined_edit ? "%s has changed, and its user %s" : "%s",
			  cause_name(explanation, cause), name_of(explanation, cause->function)));
	struct span rest = span_of(second ? second : "");
	if (effects->kind == EFFECT_NEARBY)
		span_drop_prefix(&rest, NEAREST);
	return format_string(ret, "%s %s%s%s.%s", subject, first, second ? ", and " : "", rest.at,
			     remark_on_code(cause));
}

struct perun_error *suspect_reason(const struct explanation *explanation,
				   const struct suspect *suspect, char **ret)
{
	const struct clue *clue = &suspect->clue;
	const char *name = name_of(explanation, suspect->function),
		   *unit = explanation->metric->of[BASE]->unit;
	AUTO_FREE char *costs = NULL;
	TRY(format_string(&costs, "%s: self cost %s to %s", name,
			  format_amount(suspect->cost[BASE], unit).text,
			  format_amount(suspect->cost[TARGET], unit).text));
	if (clue->edit)
		return format_string(ret, "%s; %s%sedited at %s:%" PRIu32, costs,
				     clue->is_inlined_edit ? clue->edit->name : "",
				     clue->is_inlined_edit ? ", which it uses, was " : "",
				     clue->edit->file, clue->edit->first_line);
	return format_string(ret, "%s%s", costs,
			     clue->state == CODE_EDITED	      ? "; DiffKemp finds it changed"
			     : clue->state == CODE_RECOMPILED ? "; its machine code has changed"
							      : "");
}

struct perun_error *explanation_summary(const struct explanation *explanation, char **ret)
{
	const struct metric_pair *metric = explanation->metric;
	const struct judgement *total = &explanation->total;
	AUTO_FREE char *figures = NULL, *advice = NULL;
	TRY(from_to(metric_mean(metric, BASE, metric->of[BASE]->total),
		    metric_mean(metric, TARGET, metric->of[TARGET]->total), metric->of[BASE]->unit,
		    &figures));
	if (total->more_runs && explanation->finding != FOUND_REGRESSION)
		TRY(format_string(&advice, " About %" PRIu32 " more run%s a side would settle it.",
				  total->more_runs, plural(total->more_runs)));
	const char *format =
		total->verdict == VERDICT_WORSE	   ? "%s got worse: %s.%s"
		: total->verdict == VERDICT_BETTER ? "No regression: %s got better (%s).%s"
		: explanation->finding != FOUND_NOTHING
			? explanation->finding == FOUND_SUSPICION
				  ? "No verdict on %s (%s), but parts may have got worse.%s"
				  : "%s got worse in places, though not clearly in all: %s.%s"
		: total->verdict == VERDICT_SAME
			? "No regression: %s is the same (%s).%s"
			: "No clear regression: the change in %s may be noise (%s).%s";
	return format_string(ret, format, metric->of[BASE]->label, figures, advice ? advice : "");
}
