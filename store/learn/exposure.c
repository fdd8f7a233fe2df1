#include "learn/exposure.h"

#include <math.h>

#include "engine/names.h"
#include "model/costs.h"
#include "model/subtrees.h"

static const char *const names[EXPOSURE_KINDS] = {
	[EXPOSED_SELF] = "function_self",	   [EXPOSED_TOTAL] = "function_total",
	[EXPOSED_LINES] = "edited_lines",	   [ADDED_WORK] = "added_work",
	[GUARDED_WORK] = "guarded_work",	   [REPEATED_CALLS] = "repeated_calls",
	[CHANGED_CONDITION] = "changed_condition", [CHANGED_NUMBER] = "changed_number",
};
const struct feature_names exposure_names = { names, EXPOSURE_KINDS };

/* Shares well below the first count for nothing, and each doubling above it for the same. */
#define SMALL_SHARE 0.005
#define LARGEST_SHARE 4.0

void exposure_values(const double *shares, double *ret)
{
	for (int i = 0; i < EXPOSURE_KINDS; i++)
		ret[i] = log1p(fmin(fmax(shares[i], 0), LARGEST_SHARE) / SMALL_SHARE);
}

void exposure_release(struct exposure *exposure)
{
	vec_release(&exposure->functions);
}

struct line_cost {
	double share;
	uint32_t function; /* the innermost one */
};

struct survey {
	const struct exposure_source *source;
	const struct edits *edits;
	struct function_cost *costs;
	struct span *identifiers; /* by function */
	int64_t *inclusive;	  /* by node */
	bool *is_edited;	  /* by function: is it the current one? */
	/* Of the current file, by its old lines. */
	const struct patch_file *file;
	VEC(struct line_cost) lines;
};

static void survey_release(struct survey *survey)
{
	free(survey->costs);
	free(survey->identifiers);
	free(survey->inclusive);
	free(survey->is_edited);
	vec_release(&survey->lines);
}

static double share_of(const struct survey *survey, int64_t cost)
{
	return (double)cost / (double)survey->source->metric->total;
}

static struct perun_error *survey_start(struct survey *survey)
{
	const struct perun_profile *profile = survey->source->profile;
	TRY(function_costs(profile, survey->source->metric, &survey->costs));
	TRY(ALLOCATE(survey->identifiers, profile->functions.count));
	TRY(ALLOCATE(survey->is_edited, profile->functions.count));
	TRY(costs_by_node(profile, survey->source->metric, true, &survey->inclusive));
	for (size_t i = 0; i < profile->functions.count; i++)
		survey->identifiers[i] = name_identifier(profile->functions.at[i].name);
	return NULL;
}

/* A profile's path is absolute, or relative to wherever the compiler ran. */
static bool is_same_file(const char *in_profile, const char *in_git)
{
	struct span a = span_of(in_profile), b = span_of(in_git);
	for (const char *up; (up = memmem(a.at, a.length, "./", 2));)
		a = span_between(up + 2, span_end(a));
	struct span longer = a.length > b.length ? a : b, shorter = a.length > b.length ? b : a;
	return shorter.length && span_ends(longer, shorter.at) &&
	       (a.length == b.length || longer.at[longer.length - shorter.length - 1] == '/');
}

static struct perun_error *read_lines(struct survey *survey, const struct patch_file *file)
{
	const struct perun_profile *profile = survey->source->profile;
	const struct file_version *old = &file->versions[OLD], *profiled = NULL;
	survey->file = file;
	survey->lines.count = 0;
	TRY(vec_resize(&survey->lines, old->partners.count));
	if (!survey->source->drift)
		return NULL;
	vec_for_each(drifted, &survey->source->drift->files)
		if (!strcmp(drifted->versions[NEW].path.at, old->path.at))
			profiled = &drifted->versions[OLD];
	bool has_drifted = profiled && profiled->text.count;
	AUTO_FREE bool *is_this_file = NULL;
	TRY(ALLOCATE(is_this_file, profile->texts.strings.count));
	for (uint32_t i = 0; i < profile->texts.strings.count; i++)
		is_this_file[i] = is_same_file(string_at(&profile->texts, i),
					       (profiled ? profiled : old)->path.at);
	vec_for_each(cost, &survey->source->metric->site_costs) {
		const struct site *site = &profile->sites.at[cost->place];
		uint32_t line = has_drifted ? partner_of(profiled, site->line) : site->line;
		if (!is_this_file[site->file] || !line || line >= survey->lines.count)
			continue;
		survey->lines.at[line].share += share_of(survey, cost->value);
		survey->lines.at[line].function = site->innermost;
	}
	return NULL;
}

static double share_of_lines(const struct survey *survey, uint32_t first, uint32_t last)
{
	double sum = 0;
	for (uint32_t line = first; line <= last && line < survey->lines.count; line++)
		sum += survey->lines.at[line].share;
	return sum;
}

static bool mark_by_name(struct survey *survey, struct span name, const char *path)
{
	const struct perun_profile *profile = survey->source->profile;
	bool found = false;
	for (size_t i = 0; i < profile->functions.count; i++) {
		struct span file = span_basename(span_of(profile->functions.at[i].file));
		survey->is_edited[i] =
			span_equal(survey->identifiers[i], name) &&
			(!file.length || !path || span_equal(file, span_basename(span_of(path))));
		found |= survey->is_edited[i];
	}
	return found;
}

static void find_function(struct survey *survey, struct function_exposure *exposed)
{
	const struct perun_profile *profile = survey->source->profile;
	const struct edited_function *edit = exposed->edit;
	/* Failing its name, which a macro may have made, its lines tell. */
	bool found = mark_by_name(survey, edit->name, edit->file->versions[OLD].path.at);
	for (uint32_t line = edit->first_line; !found && line <= edit->last_line; line++) {
		const struct line_cost *cost = &survey->lines.at[line];
		found = cost->share > 0 && cost->function != NONE &&
			mark_by_name(survey, survey->identifiers[cost->function], NULL);
	}
	for (size_t i = 0; i < profile->functions.count; i++) {
		if (!survey->is_edited[i])
			continue;
		exposed->name = exposed->name ? exposed->name : profile->functions.at[i].name;
		exposed->shares[EXPOSED_SELF] += share_of(survey, survey->costs[i].self);
		exposed->shares[EXPOSED_TOTAL] += share_of(survey, survey->costs[i].total);
	}
}

/* The cost of @callee where the current function calls it. */
static double share_of_calls(const struct survey *survey, struct span callee)
{
	const struct node *nodes = survey->source->profile->nodes.at;
	double sum = 0;
	for (size_t i = 1; i < survey->source->profile->nodes.count; i++)
		if (nodes[i].parent != PERUN_ROOT &&
		    survey->is_edited[nodes[nodes[i].parent].function] &&
		    span_equal(survey->identifiers[nodes[i].function], callee))
			sum += share_of(survey, survey->inclusive[i]);
	return fmin(sum, 1);
}

/* @largest has the most that one spot has added to each kind. */
static void expose(struct function_exposure *exposed, double *largest, enum exposure_kind kind,
		   const struct spot *spot, double share)
{
	bool adds_up = kind != CHANGED_CONDITION && kind != CHANGED_NUMBER;
	exposed->shares[kind] = share + (adds_up ? exposed->shares[kind] : 0);
	if (share > largest[kind]) {
		largest[kind] = share;
		exposed->lines[kind] = spot->line;
	}
}

/* What one token at @spot costs. Without lines, it is the average of its function. */
static double share_of_token(const struct survey *survey, const struct function_exposure *exposed,
			     const struct spot *spot, bool has_lines)
{
	return has_lines ? share_of_lines(survey, spot->first_anchor, spot->last_anchor) /
				   MAX(spot->anchor_tokens, 1)
			 : exposed->shares[EXPOSED_SELF] / MAX(exposed->edit->old_tokens, 1);
}

static void measure_spots(const struct survey *survey, struct function_exposure *exposed,
			  bool has_lines)
{
	const struct edited_function *edit = exposed->edit;
	double largest[EXPOSURE_KINDS] = { 0 }, total = exposed->shares[EXPOSED_TOTAL];
	/* A cheap line may well run without being sampled. */
	bool sees_all = has_lines && survey->source->metric->noise == PERUN_EXACT;
	vec_for_each(spot, &edit->spots) {
		const struct code_tally *old = &spot->tallies[OLD], *new = &spot->tallies[NEW];
		double token = share_of_token(survey, exposed, spot, has_lines);
		if ((!old->tokens && !new->tokens) || (sees_all && token <= 0))
			continue;
		expose(exposed, largest, EXPOSED_LINES, spot, token * spot->anchor_tokens);
		expose(exposed, largest, ADDED_WORK, spot, token * (new->work - old->work));
		expose(exposed, largest, GUARDED_WORK, spot,
		       token * (new->guarded_work - old->guarded_work));
		if (old->conditions && (old->signs != new->signs || old->jumps > new->jumps))
			expose(exposed, largest, CHANGED_CONDITION, spot, total);
		if (old->tokens && old->numbers != new->numbers)
			expose(exposed, largest, CHANGED_NUMBER, spot, total);
	}
	vec_for_each(call, &edit->calls) {
		const struct spot *spot = &edit->spots.at[call->spot];
		double token = share_of_token(survey, exposed, spot, has_lines);
		if (call->times == 0 || (sees_all && token <= 0))
			continue;
		double known = call->old_sites ? share_of_calls(survey, call->callee) : 0;
		double share = call->times *
			       (known > 0 ? known / call->old_sites
					  : token * guessed_call_work(survey->edits, call->callee));
		enum exposure_kind kind = call->guarded ? GUARDED_WORK
					  : known > 0	? REPEATED_CALLS
							: ADDED_WORK;
		if (kind == REPEATED_CALLS && share > largest[kind])
			exposed->repeated_callee = call->callee;
		expose(exposed, largest, kind, spot, share);
	}
}

static struct perun_error *measure_function(struct survey *survey,
					    struct function_exposure *exposed, bool *lacks_lines)
{
	const struct edited_function *edit = exposed->edit;
	if (edit->file != survey->file)
		TRY(read_lines(survey, edit->file));
	find_function(survey, exposed);
	/* Code that was inlined has cost on its lines, but is no function of the profile. */
	double *shares = exposed->shares;
	double on_lines = share_of_lines(survey, edit->first_line, edit->last_line);
	*lacks_lines |= on_lines <= 0 && shares[EXPOSED_SELF] > 0;
	shares[EXPOSED_SELF] = fmax(shares[EXPOSED_SELF], on_lines);
	shares[EXPOSED_TOTAL] = fmin(fmax(shares[EXPOSED_TOTAL], shares[EXPOSED_SELF]), 1);
	if (shares[EXPOSED_TOTAL] > 0)
		measure_spots(survey, exposed, on_lines > 0);
	return NULL;
}

struct perun_error *exposure_measure(const struct edits *edits,
				     const struct exposure_source *source, struct exposure *ret)
{
	SCOPED(survey) survey = { source, edits };
	TRY(survey_start(&survey));
	vec_for_each(edit, &edits->functions) {
		struct function_exposure exposed = { edit };
		if (edit->first_line)
			TRY(measure_function(&survey, &exposed, &ret->lacks_lines));
		TRY(vec_push(&ret->functions, exposed));
		/* What one function saves is not trusted to make up for another. */
		for (int i = 0; i < EXPOSURE_KINDS; i++)
			ret->shares[i] += fmax(exposed.shares[i], 0);
	}
	static const enum exposure_kind totals[] = { EXPOSED_TOTAL, CHANGED_CONDITION,
						     CHANGED_NUMBER };
	for (size_t i = 0; i < COUNT_OF(totals); i++)
		ret->shares[totals[i]] = fmin(ret->shares[totals[i]], 1);
	return NULL;
}
