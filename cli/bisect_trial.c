#include "cli/bisect_trial.h"

#include "cli/installation.h"

#define LABEL "bisect"

static struct perun_error *pass(struct bisector *bisector, const char *option, const char *value)
{
	const char *word;
	if (!value)
		return NULL;
	TRY(string_format(&bisector->strings, &word, "--%s=%s", option, value));
	return vec_push(&bisector->record, word);
}

struct perun_error *bisector_open(struct bisector *bisector)
{
	const struct arguments *arguments = bisector->arguments;
	TRY(store_check_name(bisector->name));
	TRY(store_check_writable(bisector->store));
	TRY(workshop_open(&bisector->workshop));
	bisector->token = strrchr(bisector->workshop.directory, '-') + 1;

	AUTO_FREE char *self = NULL, *here = realpath(".", NULL);
	if (!here)
		return fail("cannot find the current directory: %m");
	TRY(own_program(&self));
	const char *program, *store = store_path(bisector->store), *label;
	TRY(string_keep(&bisector->strings, span_of(self), &program));
	if (*store != '/')
		TRY(string_format(&bisector->strings, &store, "%s/%s", here, store));
	TRY(string_format(&bisector->strings, &label, LABEL "=%s", bisector->token));
	TRY(vec_append(&bisector->record, ((const char *[]){ program, "record" }), 2));
	TRY(pass(bisector, "store", store));
	TRY(pass(bisector, "name", bisector->name));
	TRY(pass(bisector, "label", label));
	TRY(pass(bisector, "with", arguments->with));
	TRY(pass(bisector, "frequency", arguments->frequency));
	TRY(pass(bisector, "call-graph", arguments->call_graph));
	vec_for_each(event, &arguments->events)
		TRY(pass(bisector, "event", *event));
	TRY(vec_push(&bisector->record, "--"));
	/* All but GOOD and BAD, and the closing NULL. */
	return vec_append(&bisector->record, arguments->operands + 2, arguments->operand_count - 1);
}

static struct perun_error *read_own_runs(struct bisector *bisector, struct timeline *ret)
{
	struct timeline_request request = { .name = bisector->name,
					    .label_key = LABEL,
					    .label_value = bisector->token };
	TRY(store_begin_read(bisector->store));
	return store_end(bisector->store,
			 read_quantity(bisector->store, &bisector->quantity, request, ret));
}

/* "record" keeps a run that was cut short, which would pass for a fast one. */
static struct perun_error *tidy_store(struct bisector *bisector)
{
	SCOPED(timeline) timeline = { 0 };
	bisector->quantity = (struct quantity){ 0 };
	TRY(read_own_runs(bisector, &timeline));
	vec_for_each(reading, &timeline.readings) {
		if (reading->run <= bisector->last_whole_run)
			continue;
		AUTO_FREE char *id = NULL;
		TRY(format_string(&id, "run:%" PRId64, reading->run));
		TRY(perun_store_remove(bisector->store, id));
	}
	/* As the builds took turns, each run has started a generation. */
	return timeline.readings.count
		       ? store_group_by_commit(bisector->store, LABEL, bisector->token)
		       : NULL;
}

void bisector_release(struct bisector *bisector)
{
	if (bisector->token)
		perun_error_free(tidy_store(bisector));
	free(bisector->name);
	vec_release(&bisector->record);
	string_pool_release(&bisector->strings);
	workshop_release(&bisector->workshop);
}

struct perun_error *bisector_build(struct bisector *bisector, enum tree tree,
				   const struct commit_id *commit, char **failure)
{
	const char *build[] = { "/bin/sh", "-c", bisector->arguments->build, NULL };
	AUTO_FREE char *how = NULL;
	TRY(workshop_check_out(&bisector->workshop, tree, commit));
	if (bisector->arguments->build)
		TRY(workshop_run(&bisector->workshop, tree, build, &how));
	return how ? format_string(failure, "its build failed with %s", how) : NULL;
}

/* The first run settles which metric is the default one. */
static struct perun_error *adopt_metric(struct bisector *bisector, const struct timeline *timeline)
{
	if (bisector->metric)
		return NULL;
	bisector->bisection.exact = timeline->noise == PERUN_EXACT;
	bisector->bisection.higher_is_better = timeline->higher_is_better;
	TRY(string_keep(&bisector->strings, span_of(timeline->metric), &bisector->metric));
	if (!bisector->quantity.metric)
		bisector->quantity.metric = bisector->metric;
	return string_keep(&bisector->strings, span_of(timeline->unit), &bisector->unit);
}

static struct perun_error *run_once(struct bisector *bisector, enum tree tree, struct reading *ret,
				    char **failure)
{
	AUTO_FREE char *how = NULL;
	SCOPED(timeline) timeline = { 0 };
	TRY(workshop_run(&bisector->workshop, tree, bisector->record.at, &how));
	TRY(read_own_runs(bisector, &timeline));
	int64_t earlier = bisector->last_whole_run;
	*ret = (struct reading){ 0 };
	vec_for_each(reading, &timeline.readings) {
		bisector->last_whole_run = MAX(bisector->last_whole_run, reading->run);
		if (reading->run > earlier && reading->measured)
			*ret = *reading;
	}
	if (how)
		return format_string(failure, "its run failed with %s", how);
	if (!ret->measured)
		return fail("the runs have no metric '%s'; 'perun report %s' shows theirs",
			    span_of(bisector->quantity.metric).at, bisector->name);
	return adopt_metric(bisector, &timeline);
}

struct perun_error *bisector_run_pair(struct bisector *bisector, struct trial *trial,
				      char **failure)
{
	struct reading readings[TREES];
	/* Each goes first in turn. */
	for (uint32_t i = 1; i <= TREES; i++) {
		enum tree tree = (trial->pairs + i) % TREES;
		TRY(run_once(bisector, tree, &readings[tree], failure));
		if (*failure)
			return tree == TREE_GOOD ? fail("cannot measure GOOD: %s", *failure) : NULL;
	}
	trial_add(trial, &readings[TREE_GOOD], &readings[TREE_TRIED]);
	return NULL;
}
