/* The --annotate of "report" and "diff". */
#include "access/disassemble.h"
#include "cli/console.h"
#include "cli/viewing.h"
#include "engine/metric_choice.h"

static const char *const side_keys[SIDES] = { "base", "target" };
static const char *const side_titles[SIDES] = { "Before: ", "After: " };

/* Whether @pattern means functions that the compiler has left only inside others. */
static bool means_inlined(const struct perun_profile *profile, const char *pattern)
{
	bool has_inlined = false;
	vec_for_each(function, &profile->functions) {
		if (!pattern_matches(pattern, function->name))
			continue;
		if (!function->inlined)
			return false;
		has_inlined = true;
	}
	return has_inlined;
}

/* Both sides are shown alike, so that their costs can be compared. */
static struct perun_error *settle_inlined(struct subject *subject,
					  const struct arguments *arguments)
{
	struct selection selection = { .inlined = INLINED_HIDDEN };
	for (size_t side = BASE; side < arguments->operand_count; side++)
		if (means_inlined(subject->profiles[side], arguments->annotate.pattern))
			selection.inlined = INLINED_EXPANDED;
	for (size_t side = BASE; side < arguments->operand_count; side++)
		if (profile_has_inlined(subject->profiles[side]))
			TRY(profile_select(&subject->profiles[side], &selection));
	return NULL;
}

static struct perun_error *annotate_side(struct perun_profile *profile,
					 const struct arguments *arguments, const char *metric_name,
					 struct annotations *ret)
{
	uint32_t metric = 0;
	size_t said = profile->warnings.count;
	TRY(choose_metric(profile, metric_name, &metric));
	TRY(annotate(profile, metric, &arguments->annotate, ret));
	for (size_t i = said; i < profile->warnings.count; i++)
		say("warning: %s", profile->warnings.at[i]);
	return NULL;
}

static struct perun_error *show_one(struct subject *subject, const struct arguments *arguments)
{
	SCOPED(annotations) annotations = { 0 };
	TRY(annotate_side(subject->profiles[BASE], arguments, arguments->metric, &annotations));
	if (!arguments->json) {
		struct terminal terminal = console_terminal(arguments->colour);
		return annotations_print(&annotations, subject->view.limit, &terminal);
	}
	TRY(subject_overlay(subject, arguments));
	struct view view = subject->view;
	view.annotations = &annotations;
	return view_json(&view, stdout);
}

struct both_sides {
	struct annotations of[SIDES];
	struct perun_error *lacks[SIDES];
};

static void both_sides_release(struct both_sides *both)
{
	for (int side = BASE; side < SIDES; side++) {
		annotations_release(&both->of[side]);
		perun_error_free(both->lacks[side]);
	}
}

static void print_json(const struct both_sides *both, char *const *names)
{
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	for (int side = BASE; side < SIDES; side++) {
		json_open(&json, side_keys[side], '{');
		json_string(&json, "name", names[side]);
		annotations_json(&json, &both->of[side]);
		json_close(&json, '}');
	}
	json_close(&json, '}');
}

/* A function that is new or gone has only one side. */
static struct perun_error *show_both(struct subject *subject, const struct arguments *arguments)
{
	SCOPED(overlay) overlay = { 0 };
	SCOPED(both_sides) both = { 0 };
	TRY(overlay_init(&overlay, subject->profiles[BASE], subject->profiles[TARGET],
			 arguments->metric));
	for (int side = BASE; side < SIDES; side++) {
		both.lacks[side] =
			annotate_side(subject->profiles[side], arguments,
				      overlay.metrics.at->of[side]->label, &both.of[side]);
		if (both.lacks[side] == &out_of_memory ||
		    (side == TARGET && both.lacks[BASE] && both.lacks[TARGET]))
			return TAKE(both.lacks[side]);
	}
	for (int side = BASE; side < SIDES; side++)
		if (both.lacks[side])
			say("warning: %s: %s", arguments->operands[side],
			    both.lacks[side]->message);
	if (arguments->json) {
		print_json(&both, arguments->operands);
		return NULL;
	}
	struct terminal terminal = console_terminal(arguments->colour);
	for (int side = BASE; side < SIDES; side++) {
		if (both.lacks[side])
			continue;
		fputs(side == TARGET && !both.lacks[BASE] ? "\n" : "", stdout);
		print_styled(&terminal, STYLE_BOLD, side_titles[side]);
		TRY(annotations_print(&both.of[side], subject->view.limit, &terminal));
	}
	return NULL;
}

struct perun_error *run_annotated(struct arguments *arguments, struct perun_store *store)
{
	struct annotate_options *options = &arguments->annotate;
	if (arguments->stacks || arguments->top_down || arguments->bottom_up)
		return fail("--annotate goes with none of --stacks, --top-down and --bottom-up");
	TRY(source_search_check(&options->sources));
	options->disassemble = disassemble;
	options->symfs = arguments->open.read.symbols.symfs;
	arguments->open.with_streams = true;
	arguments->open.filter.keep_inlined = true;
	/* A file is read for this function alone, wherever that is. */
	if (!arguments->no_lines)
		arguments->open.read.symbols.debug_depth = DEBUG_ALL;

	SCOPED(subject) subject = { 0 };
	TRY(subject_open(&subject, arguments, store));
	TRY(settle_inlined(&subject, arguments));
	return (arguments->operand_count == SIDES ? show_both : show_one)(&subject, arguments);
}
