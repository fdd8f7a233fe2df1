#include "engine/history.h"

#include "base/git_history.h"
#include "engine/filter.h"
#include "engine/selection.h"

struct perun_error *read_quantity(struct perun_store *store, const struct quantity *quantity,
				  struct timeline_request request, struct timeline *ret)
{
	SCOPED_VEC function_id_vec functions = { 0 };
	if (quantity->function) {
		TRY(store_find_functions(store, quantity->function, pattern_matches, &functions));
		request.functions = &functions;
	}
	request.metric = quantity->metric;
	request.inclusive = quantity->inclusive;
	TRY(store_timeline(store, &request, ret));
	vec_for_each(reading, &ret->readings)
		if (quantity->inclusive && reading->functions > 1)
			return fail("'%s' matches several functions of run %" PRId64
				    ", whose inclusive costs overlap; name one",
				    quantity->function, reading->run);
	return NULL;
}

/* Whether any run has the metric, and cost in the function if there is one. */
static bool timeline_has(const struct timeline *timeline, const struct quantity *quantity)
{
	vec_for_each(reading, &timeline->readings)
		if (reading->measured && (reading->functions || !quantity->function))
			return true;
	return false;
}

static void history_release(struct history *history)
{
	timeline_release(&history->timeline);
	vec_release(&history->points);
	vec_release(&history->observations);
}

void histories_release(struct histories *histories)
{
	vec_for_each(history, &histories->all)
		history_release(history);
	vec_release(&histories->all);
	string_pool_release(&histories->strings);
	free(histories->warning);
}

bool step_is_worse(const struct history *history, const struct observation *step)
{
	return (step->after > step->before) != history->timeline.higher_is_better;
}

static struct perun_error *read_timelines(struct perun_store *store, const char *pattern,
					  struct histories *histories)
{
	const struct quantity *quantity = &histories->quantity;
	SCOPED(string_pool) names = { 0 };
	bool has_name = false, has_metric = false;
	TRY(store_names(store, &names));
	const char *sole = sole_workload(&names);
	vec_for_each(name, &names.strings) {
		if (pattern ? !pattern_matches(pattern, name->at) : sole && name->at != sole)
			continue;
		SCOPED(history) history = { 0 };
		TRY(string_keep(&histories->strings, *name, &history.name));
		TRY(read_quantity(store, quantity, (struct timeline_request){ .name = name->at },
				  &history.timeline));
		has_name = true;
		has_metric |= history.timeline.metric != NULL;
		if (!timeline_has(&history.timeline, quantity))
			continue;
		TRY(vec_push(&histories->all, history));
		history = (struct history){ 0 };
	}
	if (pattern && !has_name) {
		struct advice guess;
		TRY(store_guess_name(store, pattern, &guess));
		return fail("no profile '%s' in store '%s'; %s'perun list' shows what there is",
			    pattern, store_path(store), guess.text);
	}
	if (has_name && !has_metric && quantity->metric)
		return fail("no run has a metric '%s'; 'perun report' shows those of a profile",
			    quantity->metric);
	if (has_name && !histories->all.count && quantity->function)
		return fail("no function with cost matches '%s'; a pattern must match a whole name",
			    quantity->function);
	return NULL;
}

/** The profiled commits among HEAD and its first parents, newest first. */
struct mainline {
	struct string_pool commits;
	VEC(const char *) subjects;
};

static void mainline_release(struct mainline *mainline)
{
	string_pool_release(&mainline->commits);
	vec_release(&mainline->subjects);
}

static struct perun_error *walk_mainline(struct histories *histories, struct mainline *ret)
{
	SCOPED(string_pool) wanted = { 0 };
	uint32_t id;
	vec_for_each(history, &histories->all)
		vec_for_each(commit, &history->timeline.commits.strings)
			TRY(string_id(&wanted, *commit, &id));
	AUTO(repository) *repository = NULL;
	struct commit_id at = { 0 };
	if (wanted.strings.count)
		TRY(repository_open(&repository));
	if (repository)
		TRY(repository_find(repository, "HEAD", &at));
	for (size_t gap = 0;
	     *at.hex && gap < MAX_UNPROFILED && ret->subjects.count < wanted.strings.count; gap++) {
		struct commit commit;
		TRY(repository_read_commit(repository, &at, &commit));
		if (string_is_known(&wanted, span_of(at.hex))) {
			const char *subject;
			TRY(arena_copy(&histories->strings.arena, commit.subject, &subject));
			TRY(vec_push(&ret->subjects, subject));
			TRY(string_id(&ret->commits, span_of(at.hex), &id));
			gap = 0;
		}
		at = commit.first_parent;
	}
	return NULL;
}

static struct perun_error *start_point(struct history *history, const struct reading *reading,
				       const char *subject)
{
	struct point point = { .subject = subject, .dirty = reading->dirty };
	if (reading->commit != NONE)
		point.commit = string_at(&history->timeline.commits, reading->commit);
	TRY(vec_push(&history->points, point));
	return vec_push(&history->observations, (struct observation){ 0 });
}

static void add_to_point(struct history *history, const struct reading *reading)
{
	struct observation *mean = vec_last(&history->observations);
	mean->runs++;
	mean->value += (reading->value - mean->value) / mean->runs;
	mean->quantum += (reading->quantum - mean->quantum) / mean->runs;
	vec_last(&history->points)->date = reading->date;
	vec_last(&history->points)->run = reading->run;
}

static bool same_build(const struct reading *a, const struct reading *b)
{
	return a->commit != NONE && a->commit == b->commit && a->generation == b->generation &&
	       !a->dirty && !b->dirty;
}

static struct perun_error *arrange_by_date(struct history *history, bool each_run)
{
	const struct reading *last = NULL;
	history->by_date = true;
	history->dirty = history->elsewhere = 0;
	vec_for_each(reading, &history->timeline.readings) {
		if (reading->failed || !reading->measured)
			continue;
		if (each_run || !last || !same_build(last, reading))
			TRY(start_point(history, reading, NULL));
		add_to_point(history, reading);
		last = reading;
	}
	return NULL;
}

struct placed {
	uint32_t depth; /* in the mainline */
	const struct reading *reading;
};

static int by_place(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;
	if (a->depth != b->depth)
		return COMPARE(b->depth, a->depth);
	return a->reading->generation != b->reading->generation
		       ? COMPARE(b->reading->generation, a->reading->generation)
		       : COMPARE(a->reading, b->reading);
}

/* As in NAME@REV, a commit stands for its newest generation. */
static struct perun_error *arrange_by_commit(struct history *history, struct mainline *mainline)
{
	SCOPED_VEC VEC(struct placed) all = { 0 };
	vec_for_each(reading, &history->timeline.readings) {
		if (reading->failed || !reading->measured)
			continue;
		struct span commit =
			reading->commit == NONE
				? span_of("")
				: history->timeline.commits.strings.at[reading->commit];
		struct placed placed = { .reading = reading };
		if (reading->dirty) {
			history->dirty++;
		} else if (!string_is_known(&mainline->commits, commit)) {
			history->elsewhere++;
		} else {
			TRY(string_id(&mainline->commits, commit, &placed.depth));
			TRY(vec_push(&all, placed));
		}
	}
	vec_sort(&all, by_place);
	const struct placed *first = NULL;
	vec_for_each(placed, &all) {
		if (!first || placed->depth != first->depth) {
			first = placed;
			TRY(start_point(history, first->reading,
					mainline->subjects.at[first->depth]));
		}
		if (same_build(first->reading, placed->reading))
			add_to_point(history, placed->reading);
	}
	return NULL;
}

static struct perun_error *arrange(struct histories *ret, bool each_run)
{
	SCOPED(mainline) mainline = { 0 };
	AUTO(perun_error) *error = each_run ? NULL : walk_mainline(ret, &mainline);
	if (error == &out_of_memory)
		return error;
	if (error)
		TRY(format_string(&ret->warning, "runs are ordered by date, as %s",
				  error->message));
	vec_for_each(history, &ret->all) {
		vec_for_each(reading, &history->timeline.readings)
			history->failed += reading->failed;
		if (!error)
			TRY(arrange_by_commit(history, &mainline));
		if (!history->points.count)
			TRY(arrange_by_date(history, each_run));
		TRY(find_change_points(history->observations.at, history->observations.count,
				       history->timeline.noise == PERUN_EXACT));
	}
	return NULL;
}

struct perun_error *histories_read(struct perun_store *store, const char *pattern,
				   const struct quantity *quantity, bool each_run,
				   struct histories *ret)
{
	ret->quantity = *quantity;
	TRY(store_begin_read(store));
	TRY(store_end(store, read_timelines(store, pattern, ret)));
	return arrange(ret, each_run);
}

struct function_lists {
	VEC(function_id_vec) by_name;
};

static void function_lists_release(struct function_lists *lists)
{
	vec_for_each(ids, &lists->by_name)
		vec_release(ids);
	vec_release(&lists->by_name);
}

static bool has_several_builds(const struct timeline *timeline)
{
	vec_for_each(reading, &timeline->readings)
		if (reading->commit != timeline->readings.at->commit ||
		    reading->generation != timeline->readings.at->generation)
			return true;
	return false;
}

static struct perun_error *read_functions(struct perun_store *store,
					  struct timeline_request request,
					  struct string_pool *functions,
					  struct histories *histories)
{
	SCOPED(history) whole = { 0 };
	TRY(store_timeline(store, &request, &whole.timeline));
	if (!has_several_builds(&whole.timeline))
		return NULL;
	SCOPED(function_lists) lists = { 0 };
	TRY(vec_resize(&lists.by_name, functions->strings.count));
	TRY(store_find_named(store, functions, lists.by_name.at));
	TRY(vec_resize(&histories->all, lists.by_name.count));
	for (size_t i = 0; i < lists.by_name.count; i++) {
		request.functions = &lists.by_name.at[i];
		TRY(store_timeline(store, &request, &histories->all.at[i].timeline));
	}
	return NULL;
}

struct perun_error *histories_of_functions(struct perun_store *store, const char *name,
					   const char *metric, struct string_pool *functions,
					   struct histories *ret)
{
	TRY(store_begin_read(store));
	TRY(store_end(store, read_functions(store, (struct timeline_request){ name, metric },
					    functions, ret)));
	return arrange(ret, false);
}
