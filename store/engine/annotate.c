#include "engine/annotate.h"

#include "base/git_history.h"
#include "base/nearest.h"
#include "base/sort.h"
#include "engine/own_sources.h"
#include "model/costs.h"

enum {
	CONTEXT_LINES = 3
};

struct annotator {
	struct perun_profile *profile;
	const struct annotate_options *options;
	struct annotations *result;
	struct own_sources sources;
	const struct own_source *source; /* the one that was asked for last */
};

static void annotator_release(struct annotator *annotator)
{
	own_sources_release(&annotator->sources);
}

void annotations_release(struct annotations *annotations)
{
	vec_for_each(annotation, &annotations->functions) {
		vec_release(&annotation->lines);
		vec_release(&annotation->instructions);
	}
	vec_release(&annotations->functions);
	string_pool_release(&annotations->strings);
}

static struct perun_error *open_source(struct annotator *annotator, const char *path)
{
	const struct run *run = vec_last(&annotator->profile->runs);
	if (annotator->source && path == annotator->source->path)
		return NULL;
	TRY(own_source_open(&annotator->sources, path, run, &annotator->source));
	const struct source_file *file = &annotator->source->file;
	if (!file->path && *path)
		return profile_warn(annotator->profile,
				    "source '%s' was not found; give --source-dir or --prefix-map",
				    path);
	if (annotator->source->may_have_moved)
		return profile_warn(
			annotator->profile,
			"source '%s' is newer than the run, so its lines may have moved",
			file->path);
	if (file->path && file->date > run->date)
		return profile_warn(
			annotator->profile,
			"source '%s' is newer than the run, so it is shown as of commit %.*s",
			file->path, SHORT_COMMIT, run->facts[RUN_COMMIT]);
	return NULL;
}

static struct perun_error *add_line(struct annotator *annotator, annotated_row_vec *rows,
				    struct annotated_row row)
{
	const struct annotated_row *last = rows->count ? vec_last(rows) : NULL;
	row.follows_gap = last && (last->file != row.file || last->line + 1 != row.line);
	if (row.line - 1 >= annotator->source->file.lines.count)
		return vec_push(rows, row);
	SCOPED_VEC byte_vec text = { 0 };
	TRY(source_line_text(&annotator->source->file, row.line, &text));
	TRY(string_keep(&annotator->result->strings, span_of(text.at), &row.text));
	return vec_push(rows, row);
}

/* Add the lines of @costly, which is sorted, with a few around each. */
static struct perun_error *add_lines(struct annotator *annotator, const annotated_row_vec *costly,
				     annotated_row_vec *rows)
{
	uint64_t next = 1; /* the first line of this file that is not shown yet */
	vec_for_each(row, costly) {
		next = row != costly->at && row[-1].file == row->file ? next : 1;
		TRY(open_source(annotator, row->file));
		uint64_t end = MIN((uint64_t)row->line + CONTEXT_LINES,
				   annotator->source->file.lines.count) +
			       1;
		if (row + 1 < costly->at + costly->count && row[1].file == row->file)
			end = MIN(end, row[1].line);
		for (next = MAX(next, row->line - MIN(row->line, CONTEXT_LINES));
		     next < MIN(row->line, end); next++)
			TRY(add_line(annotator, rows,
				     (struct annotated_row){ .file = row->file,
							     .line = (uint32_t)next }));
		TRY(add_line(annotator, rows, *row));
		for (next = (uint64_t)row->line + 1; next < end; next++)
			TRY(add_line(annotator, rows,
				     (struct annotated_row){ .file = row->file,
							     .line = (uint32_t)next }));
	}
	return NULL;
}

static int compare_lines(const void *one, const void *other)
{
	const struct annotated_row *a = one, *b = other;
	return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

static struct perun_error *annotate_function(struct annotator *annotator,
					     const struct site_cost *costs, size_t count)
{
	struct perun_profile *profile = annotator->profile;
	TRY(vec_push(
		&annotator->result->functions,
		(struct annotation){ .function = &profile->functions.at[costs->site->innermost] }));
	struct annotation *annotation = vec_last(&annotator->result->functions);
	SCOPED_VEC annotated_row_vec costly = { 0 };
	for (const struct site_cost *cost = costs; cost < costs + count; cost++) {
		annotation->value += cost->value;
		annotation->samples += cost->samples;
		TRY(vec_push(&costly, (struct annotated_row){
					      .file = string_at(&profile->texts, cost->site->file),
					      .line = cost->site->line,
					      .value = cost->value,
					      .samples = cost->samples }));
	}
	vec_sort(&costly, compare_lines);
	struct annotated_row *kept = costly.at;
	for (size_t i = 1; i < costly.count; i++) {
		if (compare_lines(kept, &costly.at[i])) {
			*++kept = costly.at[i];
		} else {
			kept->value += costly.at[i].value;
			kept->samples += costly.at[i].samples;
		}
	}
	costly.count = (size_t)(kept - costly.at) + 1;
	TRY(add_lines(annotator, &costly, &annotation->lines));
	if (annotator->options->instructions)
		return annotator->options->disassemble(profile, annotator->options, costs, count,
						       &annotator->result->strings, annotation);
	return *kept->file
		       ? NULL
		       : profile_warn(
				 profile,
				 "'%s' has no source lines; build with -g, for a distribution's library use 'import --inline', or see --asm",
				 annotation->function->name);
}

static uint64_t innermost_key(const void *cost)
{
	return ((const struct site_cost *)cost)->site->innermost;
}

static uint64_t costliest_first(const void *annotation)
{
	return ~signed_key(((const struct annotation *)annotation)->value);
}

static struct perun_error *nothing_to_show(const struct perun_profile *profile, const char *pattern)
{
	if (profile->sites.count == 1)
		return fail(
			"this profile has no addresses or lines to annotate; import the perf.data itself");
	vec_for_each(function, &profile->functions)
		if (pattern_matches(pattern, function->name))
			return fail(
				"'%s' has no cost of its own; 'report --top-down --focus' shows where its cost is",
				pattern);
	struct nearest nearest = { span_of(pattern) };
	vec_for_each(function, &profile->functions)
		nearest_offer(&nearest, function->name);
	return fail("no function is called '%s'; %sa pattern must match a whole name", pattern,
		    nearest_guess(&nearest).text);
}

struct perun_error *annotate(struct perun_profile *profile, uint32_t metric,
			     const struct annotate_options *options, struct annotations *ret)
{
	SCOPED(annotator) annotator = { profile, options, .result = ret,
					.sources = { &options->sources, .takes_any = true } };
	AUTO_FREE bool *wanted = NULL;
	TRY(ALLOCATE(wanted, profile->functions.count));
	for (size_t i = 0; i < profile->functions.count; i++)
		wanted[i] = pattern_matches(options->pattern, profile->functions.at[i].name);

	SCOPED_VEC VEC(struct site_cost) costs = { 0 };
	ret->metric = &profile->metrics.at[metric];
	struct cost_reader reader = cost_reader_of(&ret->metric->site_costs);
	for (uint32_t id = 0; id < profile->sites.count; id++) {
		struct cost cost = cost_read(&reader, id);
		if (id && (cost.value || cost.samples) && wanted[profile->sites.at[id].innermost])
			TRY(vec_push(&costs, (struct site_cost){ &profile->sites.at[id], cost.value,
								 cost.samples }));
	}
	if (!costs.count)
		return nothing_to_show(profile, options->pattern);
	TRY(vec_sort_by_key(&costs, innermost_key));
	for (size_t first = 0, end = 0; first < costs.count; first = end) {
		while (end < costs.count &&
		       innermost_key(&costs.at[end]) == innermost_key(&costs.at[first]))
			end++;
		TRY(annotate_function(&annotator, &costs.at[first], end - first));
	}
	return vec_sort_by_key(&ret->functions, costliest_first);
}
