#include "cli/viewing.h"

#include "cli/console.h"
#include "formats/diffkemp.h"
#include "views/explanation_view.h"

const struct option_group view_options = {
	"Options",
	(const struct option_spec[]){
		OUTPUT_OPTIONS,
		METRIC_OPTION("the metric to show; else the first"),
		OPTION("sort", 0, "self|total", sort,
		       "order functions by their own or inclusive cost"),
		OPTION("stacks", 0, NULL, stacks, "list whole stacks"),
		OPTION("top-down", 0, NULL, top_down, "show the call tree from its roots"),
		OPTION("bottom-up", 0, NULL, bottom_up, "show self costs, split by their callers"),
		LIMIT_OPTIONS("at most N rows, 0 for all; on a terminal 25"),
		OPTION("min-percent", 0, "P", min_percent, "leave smaller branches out of a tree"),
		{ 0 },
	},
};

const struct option_group compare_options = {
	"Comparing",
	(const struct option_spec[]){
		COMPARE_OPTIONS,
		OPTION("shares", 0, NULL, shares, "compare shares of each run's total, not costs"),
		{ 0 },
	},
};

const struct option_group diffkemp_options = {
	"DiffKemp",
	(const struct option_spec[]){
		OPTION("diffkemp", 0, "FILE|DIR", diffkemp,
		       "mark the functions that 'diffkemp compare' found to differ"),
		{ 0 },
	},
};

void subject_release(struct subject *subject)
{
	diffkemp_release(&subject->diffkemp);
	overlay_release(&subject->overlay);
	matching_release(&subject->matching);
	perun_profile_free(subject->profiles[BASE]);
	perun_profile_free(subject->profiles[TARGET]);
}

struct perun_error *parse_limit(const struct arguments *arguments, size_t *limit)
{
	uint64_t rows = *limit;
	if (arguments->limit && !span_to_decimal(span_of(arguments->limit), &rows))
		return fail("--limit takes a number of rows, not '%s'", arguments->limit);
	*limit = rows ? rows : SIZE_MAX;
	return NULL;
}

struct perun_error *parse_comparison(const struct arguments *arguments,
				     struct comparison_options *ret)
{
	*ret = (struct comparison_options){ arguments->metric, arguments->exact, arguments->shares,
					    .has_threshold = arguments->threshold };
	if (arguments->threshold && !percent_parse(span_of(arguments->threshold), &ret->threshold))
		return fail("--threshold takes a number of percent, not '%s'",
			    arguments->threshold);
	return NULL;
}

static struct perun_error *parse_view(const struct arguments *arguments, struct view *view)
{
	if (arguments->stacks + arguments->top_down + arguments->bottom_up > 1)
		return fail("choose one of --stacks, --top-down and --bottom-up");
	view->kind = arguments->stacks	    ? VIEW_STACKS
		     : arguments->top_down  ? VIEW_TOP_DOWN
		     : arguments->bottom_up ? VIEW_BOTTOM_UP
					    : VIEW_FUNCTIONS;
	if (arguments->sort && !strcmp(arguments->sort, "total"))
		view->sort = TOTAL_COST;
	else if (arguments->sort && strcmp(arguments->sort, "self") != 0)
		return fail("--sort is self or total, not '%s'", arguments->sort);

	TRY(parse_limit(arguments, &view->limit));
	if (arguments->min_percent &&
	    (!percent_parse(span_of(arguments->min_percent), &view->min_share) ||
	     view->min_share > 1))
		return fail("--min-percent takes a number from 0 to 100, not '%s'",
			    arguments->min_percent);
	return NULL;
}

struct perun_error *subject_open(struct subject *subject, const struct arguments *arguments,
				 struct perun_store *store)
{
	char **names = arguments->operands;
	TRY(parse_view(arguments, &subject->view));
	if (arguments->diffkemp) {
		TRY(diffkemp_open(arguments->diffkemp, &subject->diffkemp));
		subject->view.diffkemp = &subject->diffkemp;
	}
	struct open_options options = arguments->open;
	options.filter.keep_inlined |= arguments->operand_count == SIDES && !arguments->exact;
	/* Matching consults inlined frames. */
	if (options.filter.keep_inlined && !arguments->no_lines &&
	    options.read.symbols.debug_depth == DEBUG_NONE)
		options.read.symbols.debug_depth = DEBUG_OWN;
	for (size_t side = BASE; side < arguments->operand_count; side++) {
		subject->view.names[side] = names[side];
		options.exact_revision |= side == TARGET && arguments->exact_target;
		TRY(profile_open(store, names[side], &options, &subject->profiles[side]));
	}
	for (size_t side = BASE; side < arguments->operand_count; side++)
		say_warnings(names[side], subject->profiles[side]);
	return NULL;
}

struct perun_error *subject_open_whole(struct subject *subject, struct arguments *arguments,
				       struct perun_store *store)
{
	if (console_terminal(arguments->colour).width && !arguments->json)
		subject->view.limit = ROWS_ON_A_TERMINAL;
	arguments->open.with_streams = true;
	return subject_open(subject, arguments, store);
}

struct perun_error *subject_overlay(struct subject *subject, const struct arguments *arguments)
{
	struct comparison_options options;
	TRY(parse_comparison(arguments, &options));
	TRY(compare_profiles(subject->profiles, &options, &subject->overlay, &subject->matching));
	subject->view.overlay = &subject->overlay;
	subject->view.matching = &subject->matching;
	subject->view.one_metric = arguments->metric;
	if (arguments->diffkemp && !semantic_count(&subject->diffkemp, &subject->overlay))
		say("warning: '%s' names no function of these profiles", arguments->diffkemp);

	SCOPED_VEC difference_vec differences = { 0 };
	TRY(find_differences(&subject->overlay, &differences));
	vec_for_each(difference, &differences) {
		if (!strcmp(difference->what, "command") &&
		    were_recorded_in_turns(&subject->overlay))
			continue;
		if (strcmp(difference->what, "event") != 0)
			say("warning: the %s differs: '%s' before, '%s' after", difference->what,
			    difference->of[BASE], difference->of[TARGET]);
		else if (!arguments->metric && !view_is_of_counters(&subject->view))
			say("warning: the two measure %s and %s, so they are compared by %s, which means little "
			    "unless both sampled alike",
			    difference->of[BASE], difference->of[TARGET],
			    subject->overlay.metrics.at->of[BASE]->label);
	}
	return NULL;
}

struct perun_error *run_view(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)status;
	if (!arguments->annotate.pattern && arguments->annotate.instructions)
		return fail("--asm goes with --annotate FUNCTION");
	TRY(check_html_options(arguments));
	if (arguments->html)
		return run_html(arguments, store);
	if (arguments->annotate.pattern)
		return run_annotated(arguments, store);
	struct terminal terminal = console_terminal(arguments->colour);
	bool is_tree = arguments->top_down || arguments->bottom_up;
	if (arguments->min_percent && !is_tree)
		return fail("--min-percent goes with --top-down or --bottom-up");
	SCOPED(subject) subject = { 0 };
	if (!arguments->json) {
		subject.view.limit = terminal.width && !is_tree ? ROWS_ON_A_TERMINAL : 0;
		subject.view.min_share = 0.01;
	}
	TRY(subject_open(&subject, arguments, store));
	TRY(subject_overlay(&subject, arguments));
	return arguments->json ? view_json(&subject.view, stdout)
			       : view_print(&subject.view, &terminal);
}

bool is_same_file(const char *a, const char *b)
{
	struct stat of_a, of_b;
	return !stat(a, &of_a) && !stat(b, &of_b) && S_ISREG(of_a.st_mode) &&
	       of_a.st_dev == of_b.st_dev && of_a.st_ino == of_b.st_ino;
}

static struct perun_error *spare_store(const char *path, const char *dashes, const char *option,
				       struct perun_store *store)
{
	return !strcmp(path, store_path(store)) || is_same_file(path, store_path(store))
		       ? fail("'%s' is the store; choose another %s%s", path, dashes, option)
		       : NULL;
}

struct perun_error *check_collector_files(const struct arguments *arguments,
					  struct perun_store *store)
{
	vec_for_each(owner, &arguments->groups)
		for (const struct option_spec *spec = owner->options->group.options;
		     owner->given && spec->name; spec++) {
			if (spec->type != OPTION_TEXT || strcmp(spec->value, "FILE") != 0)
				continue;
			const char *const *path = (void *)((char *)owner->values + spec->offset);
			if (*path)
				TRY(spare_store(*path, "--", spec->name, store));
		}
	return NULL;
}

struct perun_error *open_output(struct output_file *file, const char *path, const char *option,
				const struct arguments *arguments, struct perun_store *store)
{
	TRY(spare_store(path, "", option, store));
	/* Only "export" may turn a file into another format in place. */
	for (size_t i = 0; !arguments->format && i < arguments->operand_count; i++)
		if (is_same_file(path, arguments->operands[i]))
			return fail("'%s' is a file to read; choose another %s", path, option);
	return output_file_open(file, path);
}
