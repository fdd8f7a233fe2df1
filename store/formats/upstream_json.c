/* A .perf file from start to end: the two passes, and then a profile for each repeat. */
#include "formats/upstream.h"
#include "formats/upstream_document.h"
#include "model/copy.h"

/* What builder_add_profile() needs to see only one run of a profile. */
struct run_view {
	struct perun_profile profile;
	bool *threads;
};

static void run_view_release(struct run_view *view)
{
	vec_release(&view->profile.metrics);
	vec_release(&view->profile.threads);
	free(view->threads);
}

static struct perun_error *copy_run(const struct perun_profile *all,
				    const struct upstream_repeats *repeats, size_t run,
				    struct perun_profile **ret)
{
	SCOPED(run_view) view = { *all, NULL };
	view.profile.metrics = (__typeof__(all->metrics)){ 0 };
	view.profile.threads = (__typeof__(all->threads)){ 0 };
	for (size_t i = 0; i < all->metrics.count; i++)
		if (!run || repeats->is_repeated[i])
			TRY(vec_push(&view.profile.metrics, all->metrics.at[i]));
	TRY(ALLOCATE(view.threads, all->threads.count));
	TRY(vec_append(&view.profile.threads, all->threads.at, all->threads.count));
	for (size_t i = 0; i < all->threads.count; i++) {
		view.threads[i] = all->threads.at[i].run == run;
		view.profile.threads.at[i].run = 0;
	}
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	TRY(builder_add_profile(builder, &view.profile,
				&(struct selection){ .threads = view.threads }));
	return builder_finish_copy(TAKE(builder), ret);
}

/* One code stands for all runs, and one run that stands for several fails with any of them. */
static int exit_status_of(const struct upstream_header *header, size_t run, size_t runs)
{
	if (header->exit_codes.count == runs)
		return header->exit_codes.at[run];
	int status = NO_EXIT_STATUS;
	vec_for_each(code, &header->exit_codes)
		status = MAX(status, *code);
	return status;
}

static struct perun_error *note_losses(struct upstream_document *document, size_t runs)
{
	struct perun_builder *builder = document->builder;
	uint64_t unused = 0, surplus = 0;
	vec_for_each(group, &document->groups)
		unused += !group->has_columns;
	vec_for_each(stat, &document->header.stats.all)
		surplus += stat->values.count - MIN(stat->values.count, runs);
	TRY(builder_loss(builder, "models", document->models,
			 "regression models are not kept: %" PRIu64, document->models));
	TRY(builder_loss(builder, "uneven_columns", document->uneven_values,
			 "values were skipped, as other columns of their group are shorter: "
			 "%" PRIu64,
			 document->uneven_values));
	TRY(builder_loss(builder, "unused_groups", unused,
			 "entries of 'resource_type_map' that 'resources' lacks were skipped: "
			 "%" PRIu64,
			 unused));
	TRY(builder_loss(builder, "surplus_stats", surplus,
			 "values of statistics were skipped, as there are fewer runs: %" PRIu64,
			 surplus));
	return builder_loss(builder, "metadata", document->header.dropped_labels,
			    "metadata that is nested, nameless or past the limit of labels was "
			    "skipped: %" PRIu64,
			    document->header.dropped_labels);
}

struct perun_error *upstream_read_json(struct input *input, const struct run_sink *sink)
{
	struct span none = span_of("");
	SCOPED(upstream_document) document = { .header = { .cmd = none,
							   .args = none,
							   .workload = none,
							   .type = none,
							   .collector = none,
							   .engine = none } };
	struct upstream_repeats repeats = { .count = 1 };
	TRY(perun_builder_create(upstream_format.source, &document.builder));
	if (S_ISREG(input->file.st_mode))
		builder_run(document.builder)->date = input->file.st_mtime;
	TRY(upstream_parse(input, &document));
	TRY(upstream_name_run(&document));
	TRY(upstream_add_costs(&document, &repeats));
	TRY(note_losses(&document, repeats.count));
	vec_release(&document.groups);

	AUTO(perun_profile) *all = NULL;
	TRY(builder_finish_copy(TAKE(document.builder), &all));
	for (size_t i = 0; i < repeats.count; i++) {
		AUTO(perun_profile) *profile = repeats.count == 1 ? TAKE(all) : NULL;
		if (!profile)
			TRY(copy_run(all, &repeats, i, &profile));
		struct run *run = profile->runs.at;
		run->exit_status = exit_status_of(&document.header, i, repeats.count);
		run->failed = run->exit_status > 0;
		TRY(upstream_stats_apply(&document.header.stats, i, profile));
		TRY(sink->take(sink->context, TAKE(profile)));
	}
	return NULL;
}
