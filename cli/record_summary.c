#include "cli/record_summary.h"

#include <math.h>

#include "cli/console.h"
#include "views/amounts.h"

static struct perun_error *warn_once(struct summary *summary, const char *kind, const char *message)
{
	if (string_is_known(&summary->warned, span_of(kind)))
		return NULL;
	say("warning: %s: %s", summary->name, message);
	return string_keep(&summary->warned, span_of(kind), &kind);
}

/* Welford's method. */
static struct perun_error *add_total(struct summary *summary, const struct perun_profile *profile)
{
	uint32_t wall_time = profile_find_metric(profile, "time:wall_time");
	const struct metric *metric = &profile->metrics.at[wall_time == NONE ? 0 : wall_time];
	if (!summary->metric || (wall_time != NONE && strcmp(summary->metric, metric->name) != 0)) {
		TRY(string_keep(&summary->strings, span_of(metric->name), &summary->metric));
		TRY(string_keep(&summary->strings, span_of(metric->unit), &summary->unit));
		summary->count = 0;
		summary->mean = summary->squares = 0;
	}
	if (strcmp(summary->metric, metric->name) != 0)
		return NULL;
	double value = (double)metric->total / (double)metric_divisor(metric);
	double step = value - summary->mean;
	summary->mean += step / (double)++summary->count;
	summary->squares += step * (value - summary->mean);
	return NULL;
}

struct perun_error *summary_add(struct summary *summary, const struct batch *batch)
{
	for (size_t i = 0; i < batch->additions.count; i++) {
		const struct addition *addition = &batch->additions.at[i];
		const struct perun_profile *profile = batch->profiles.at[i];
		TRY(string_keep(&summary->strings, span_of(addition->name), &summary->name));
		vec_for_each(loss, &profile->runs.at->losses)
			TRY(warn_once(summary, loss->kind, loss->message));
		vec_for_each(warning, &profile->warnings)
			TRY(warn_once(summary, *warning, *warning));
		if (*addition->change)
			say("%s, so the earlier runs are now '%s~1'", addition->change,
			    addition->name);
		summary->siblings = addition->siblings;
		summary->runs++;
		summary->failed += profile->runs.at->failed;
		if (!profile->runs.at->failed)
			TRY(add_total(summary, profile));
	}
	return NULL;
}

void summary_say(const struct summary *summary)
{
	char failed[48] = "", siblings[48] = "", spread[32] = "";
	if (summary->failed)
		snprintf(failed, sizeof(failed), " (%zu failed)", summary->failed);
	if (summary->siblings > (int64_t)summary->runs)
		snprintf(siblings, sizeof(siblings), ", which now has %" PRId64, summary->siblings);
	if (summary->count > 1 && summary->mean > 0)
		snprintf(spread, sizeof(spread), " +-%.1f%%",
			 100 *
				 sqrt(summary->squares / (double)(summary->count - 1) /
				      (double)summary->count) /
				 summary->mean);
	if (summary->count)
		say("stored %zu run%s%s as '%s'%s: %s %s%s", summary->runs, plural(summary->runs),
		    failed, summary->name, siblings, summary->metric,
		    format_amount(summary->mean, summary->unit).text, spread);
	else if (summary->runs)
		say("stored %zu failed run%s as '%s'%s", summary->runs, plural(summary->runs),
		    summary->name, siblings);
}

void summary_release(struct summary *summary)
{
	string_pool_release(&summary->strings);
	string_pool_release(&summary->warned);
}
