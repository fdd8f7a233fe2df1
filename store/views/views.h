/* What "report", "diff", "export" and "list" show. An overlay of two profiles gives a diff. */
#pragma once

#include "db/store.h"
#include "engine/annotate.h"
#include "engine/comparison.h"
#include "engine/diff.h"
#include "engine/outline.h"
#include "model/semantic_changes.h"
#include "views/json.h"
#include "views/table.h"

enum view_kind {
	VIEW_FUNCTIONS,
	VIEW_STACKS,
	VIEW_TOP_DOWN,
	VIEW_BOTTOM_UP,
};

struct view {
	const struct overlay *overlay;
	const struct matching *matching; /* or NULL */
	const char *names[SIDES];	 /* as the user gave them */
	bool one_metric;		 /* the user chose it */
	enum view_kind kind;
	enum cost_kind sort;
	size_t limit;			       /* rows; SIZE_MAX for all */
	double min_share;		       /* of a tree's rows */
	const struct annotations *annotations; /* or NULL */
	const struct diffkemp *diffkemp;       /* or NULL */
};

static inline bool view_is_diff(const struct view *view)
{
	return view->overlay->profiles[TARGET];
}

/** Whether the stacks of the metric to show were estimated from call edges, on either side. */
static inline bool view_is_estimated(const struct view *view)
{
	const struct metric_pair *metric = view->overlay->metrics.at;
	return metric_is_estimated(view->overlay->profiles[BASE], metric->of[BASE]) ||
	       (view_is_diff(view) &&
		metric_is_estimated(view->overlay->profiles[TARGET], metric->of[TARGET]));
}

static inline struct perun_error *view_outline(const struct view *view, struct outline *ret)
{
	struct outline_options options = {
		.bottom_up = view->kind == VIEW_BOTTOM_UP,
		.by_change = view_is_diff(view),
		.min_share = view->min_share,
	};
	return outline_build(view->overlay, view->overlay->metrics.at, &options, ret);
}

struct perun_error *view_print(const struct view *view, const struct terminal *terminal) MUST_CHECK;
struct perun_error *view_json(const struct view *view, FILE *out) MUST_CHECK;
struct perun_error *view_flame_graph(const struct view *view, FILE *out) MUST_CHECK;

/** The members of that JSON that come before its functions. @stack_counts may be NULL. */
struct perun_error *view_summary_json(struct json *json, const struct view *view,
				      const size_t *stack_counts) MUST_CHECK;
void stack_counts_json(struct json *json, const size_t counts[TRACE_KINDS]);

/** Whether the metric to show is one of whole runs, which has no functions or stacks. */
bool view_is_of_counters(const struct view *view);

/** Add the metrics that only one side of a diff has, each with NULL for the other side. */
typedef VEC(struct metric_pair) metric_pair_vec;
struct perun_error *view_unpaired_metrics(const struct view *view, metric_pair_vec *ret) MUST_CHECK;

/** The table of functions, with a column for each further metric; and for a diff, how to read it.
 */
struct perun_error *functions_print(const struct view *view,
				    const struct terminal *terminal) MUST_CHECK;

/** The metric that counts calls, if @metric is one that is worth knowing per call; else NULL. */
const struct metric_pair *calls_for(const struct overlay *overlay,
				    const struct metric_pair *metric);

struct perun_error *counters_print(const struct view *view,
				   const struct terminal *terminal) MUST_CHECK;

/** Each stack of either side, followed by its cost in both. */
struct perun_error *view_folded_diff(const struct view *view, FILE *out,
				     bool to_terminal) MUST_CHECK;

/** At most @limit functions. */
struct perun_error *annotations_print(const struct annotations *annotations, size_t limit,
				      const struct terminal *terminal) MUST_CHECK;
void annotations_json(struct json *json, const struct annotations *annotations);

/** The histograms of at most @limit functions of a profile that was opened with its streams. */
struct perun_error *latencies_print(const struct perun_profile *profile, size_t limit,
				    const struct terminal *terminal) MUST_CHECK;
struct perun_error *latencies_json(struct json *json, const struct perun_profile *profile,
				   size_t limit) MUST_CHECK;

/** The members that describe @run. */
void run_json(struct json *json, const struct run *run);
void function_json(struct json *json, const struct function *function);
void judgement_json(struct json *json, const struct judgement *judgement);

/** One row per generation of a name, or one per run. */
struct perun_error *catalog_print(const struct catalog *catalog, bool each_run,
				  const struct terminal *terminal) MUST_CHECK;

/** Members of an object. Needs the transaction in which @catalog was read. */
struct perun_error *catalog_json(struct json *json, const struct catalog *catalog,
				 struct perun_store *store) MUST_CHECK;
