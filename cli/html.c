/* The --html of "report" and "diff". */
#include "views/html/html.h"

#include "cli/console.h"
#include "cli/viewing.h"

const struct option_group html_options = {
	"The page, and sources",
	(const struct option_spec[]){
		OPTION("html", 0, "FILE", html, "write one HTML file with all views"),
		SOURCE_OPTIONS,
		OPTION("no-source", 0, NULL, no_source, "put no source text into the page"),
		OPTION("max-frames", 0, "N", max_frames,
		       "keep about N frames, 0 for all; else 300000"),
		{ 0 },
	},
};

struct perun_error *check_html_options(const struct arguments *arguments)
{
	const struct annotate_options *annotate = &arguments->annotate;
	if (arguments->html)
		return source_search_check(&annotate->sources);
	if (arguments->no_source || arguments->max_frames)
		return fail("--no-source and --max-frames go with --html FILE");
	if (!annotate->pattern &&
	    (annotate->sources.directories.count || annotate->sources.prefix_maps.count))
		return fail(
			"--source-dir and --prefix-map go with --html FILE, or with --annotate FUNCTION");
	return NULL;
}

static struct perun_error *add_option(byte_vec *text, const struct option_spec *option,
				      const char *value)
{
	AUTO_FREE char *words = NULL;
	TRY(format_string(&words, value ? "%s--%s '%s'" : "%s--%s", text->count ? " " : "",
			  option->name, value));
	return vec_append(text, words, strlen(words));
}

/* The reader of a page has not seen the command line. */
static struct perun_error *list_filters(const struct arguments *arguments, byte_vec *text)
{
	for (const struct option_spec *option = filter_options.options; option->name; option++) {
		const void *field = (const char *)arguments + option->offset;
		if (option->type == OPTION_FLAG && *(const bool *)field)
			TRY(add_option(text, option, NULL));
		if (option->type == OPTION_TEXT && *(const char *const *)field)
			TRY(add_option(text, option, *(const char *const *)field));
		if (option->type == OPTION_LIST)
			vec_for_each(value, (const pattern_vec *)field)
				TRY(add_option(text, option, *value));
	}
	return vec_push(text, '\0');
}

struct perun_error *run_html(struct arguments *arguments, struct perun_store *store)
{
	if (arguments->stacks || arguments->top_down || arguments->bottom_up ||
	    arguments->latency || arguments->annotate.pattern || arguments->sort ||
	    arguments->limit || arguments->min_percent)
		return fail(
			"--html has all views, whole; leave out the options that choose or cut one");
	bool to_stdout = !strcmp(arguments->html, "-");
	if (to_stdout && arguments->json)
		return fail("--json takes standard output; give --html a file");
	uint64_t frames = USUAL_MAX_FRAMES;
	if (arguments->max_frames && !span_to_decimal(span_of(arguments->max_frames), &frames))
		return fail("--max-frames takes a number, not '%s'", arguments->max_frames);
	SCOPED_VEC byte_vec filters = { 0 };
	TRY(list_filters(arguments, &filters));
	struct html_options options = { frames ? frames : SIZE_MAX, filters.at,
					arguments->no_source ? NULL : &arguments->annotate.sources,
					store };
	SCOPED(output_file) file = { 0 };
	if (!to_stdout)
		TRY(open_output(&file, arguments->html, "--html", arguments, store));

	SCOPED(subject) subject = { 0 };
	arguments->open.with_streams = true;
	if (!arguments->no_lines && !arguments->open.filter.expand_inlined)
		arguments->open.read.symbols.debug_depth = DEBUG_OWN;
	TRY(subject_open(&subject, arguments, store));
	TRY(subject_overlay(&subject, arguments));
	TRY(view_html(&subject.view, &options, to_stdout ? stdout : file.stream));
	if (to_stdout)
		return NULL;
	TRY(output_file_commit(&file));
	if (arguments->json)
		return view_json(&subject.view, stdout);
	say("wrote '%s'", arguments->html);
	return NULL;
}
