#include "learn/risk.h"

#include <fnmatch.h>

#include "engine/selection.h"

static const unsigned char shipped_weights[] = {
#include "store/learn/risk.weights.inc"
};

struct perun_error *shipped_risk_model(struct linear_model *ret)
{
	return linear_parse((struct span){ (const char *)shipped_weights, sizeof(shipped_weights) },
			    exposure_names, ret);
}

double risk_of(const struct linear_model *model, const double *shares)
{
	double values[EXPOSURE_KINDS];
	exposure_values(shares, values);
	return shares[EXPOSED_TOTAL] > 0 ? linear_probability(model, values) : 0;
}

struct perun_error *source_change_read(struct source_change *change)
{
	TRY(patch_from_git(change->base.hex, *change->target.hex ? change->target.hex : NULL,
			   &change->patch));
	return edits_find(&change->patch, &change->edits);
}

void source_change_release(struct source_change *change)
{
	edits_release(&change->edits);
	patch_release(&change->patch);
}

struct perun_error *list_benchmarks(struct perun_store *store,
				    const struct benchmark_choice *choice, struct string_pool *ret)
{
	SCOPED(catalog) catalog = { 0 };
	TRY(store_begin_read(store));
	TRY(store_end(store, store_catalog(store, &catalog)));
	vec_for_each(entry, &catalog.entries) {
		bool chosen =
			!choice->patterns->count && !span_ends(span_of(entry->name), BISECT_SUFFIX);
		vec_for_each(pattern, choice->patterns)
			chosen |= !fnmatch(*pattern, entry->name, 0);
		uint32_t id;
		if (chosen && !entry->failed)
			TRY(string_id(ret, span_of(entry->name), &id));
	}
	if (choice->patterns->count && !ret->strings.count)
		return fail(
			"no profile in store '%s' matches '%s'; 'perun list' shows what there is",
			store_path(store), choice->patterns->at[0]);
	return NULL;
}

const struct metric *benchmark_metric(const struct perun_profile *profile,
				      const struct benchmark_choice *choice)
{
	uint32_t id = choice->metric ? profile_find_metric(profile, choice->metric) : 0;
	const struct metric *metric = id < profile->metrics.count ? &profile->metrics.at[id] : NULL;
	return metric && metric->total > 0 && profile->nodes.count > 1 && metric->costs.count
		       ? metric
		       : NULL;
}

static struct perun_error *warn(struct prediction *prediction, const char *format, ...)
	PRINTF(2, 3);
static struct perun_error *warn(struct prediction *prediction, const char *format, ...)
{
	const char *text;
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(&prediction->strings, &text, format, arguments);
	va_end(arguments);
	return error ? error : vec_push(&prediction->warnings, text);
}

/* At the base or its nearest profiled ancestor, and failing that, the newest. */
static struct perun_error *open_benchmark(struct perun_store *store, const char *base,
					  struct benchmark_risk *benchmark, bool *has_commit)
{
	bool not_found = false;
	struct open_options options = { .with_streams = true, .not_found = &not_found };
	AUTO_FREE char *spelled = NULL;
	TRY(format_string(&spelled, "%s@%s", benchmark->name, base));
	struct perun_error *error = profile_open(store, spelled, &options, &benchmark->profile);
	*has_commit = !error;
	if (!error || !not_found || error == &out_of_memory)
		return error;
	perun_error_free(error);
	return profile_open(store, benchmark->name, &options, &benchmark->profile);
}

static struct perun_error *judge(struct perun_store *store, const struct benchmark_choice *choice,
				 struct prediction *prediction, struct benchmark_risk *benchmark)
{
	const char *base = prediction->change.base.hex, *name = benchmark->name;
	bool has_commit;
	TRY(open_benchmark(store, base, benchmark, &has_commit));
	benchmark->metric = benchmark_metric(benchmark->profile, choice);
	if (!benchmark->metric)
		return warn(prediction, "%s: left out, as it has no %s by function", name,
			    choice->metric ? choice->metric : "costs");

	SCOPED(patch) drift = { 0 };
	const char *commit = benchmark->profile->runs.at[0].facts[RUN_COMMIT];
	if (has_commit && strcmp(commit, base) != 0) {
		TRY(patch_from_git(commit, base, &drift));
		TRY(warn(prediction, "%s: it has no runs at %.*s, so those at %.*s stand in", name,
			 SHORT_COMMIT, base, SHORT_COMMIT, commit));
	}
	struct exposure_source source = { benchmark->profile, benchmark->metric,
					  has_commit ? &drift : NULL };
	TRY(exposure_measure(&prediction->change.edits, &source, &benchmark->exposure));
	if (!benchmark->exposure.lacks_lines)
		return NULL;
	return warn(prediction, "%s: %s, so a function's lines all count the same; %s", name,
		    has_commit ? "it lacks source lines for edited code"
			       : "it has no runs of the committed code before the change",
		    has_commit ? "build with -g, and record it again" : "record one there");
}

static void score(const struct linear_model *model, struct benchmark_risk *benchmark)
{
	double values[EXPOSURE_KINDS], none[EXPOSURE_KINDS] = { 0 };
	exposure_values(benchmark->exposure.shares, values);
	benchmark->risk = risk_of(model, benchmark->exposure.shares);
	for (size_t i = 0; i < EXPOSURE_KINDS; i++)
		benchmark->contributions[i] =
			linear_contribution(model, values, i) - linear_contribution(model, none, i);
}

static int compare_risks(const void *left, const void *right)
{
	const struct benchmark_risk *a = left, *b = right;
	return a->risk != b->risk ? COMPARE(b->risk, a->risk) : strcmp(a->name, b->name);
}

static struct perun_error *warn_of_unjudged(struct prediction *prediction)
{
	const struct source_change *change = &prediction->change;
	const char *target = *change->target.hex ? change->target.hex : NULL;
	size_t files, untracked = 0, all = 0;
	TRY(count_other_files(change->base.hex, target, &files));
	if (!target)
		TRY(count_untracked_sources(&untracked));
	const struct {
		size_t count;
		const char *noun, *rest;
	} parts[] = {
		{ change->edits.outer_lines, "changed line",
		  "outside functions, such as macros, types and signatures" },
		{ change->edits.moved, "function", "that changed and moved to another file" },
		{ files, "changed file", "other than C and C++" },
		{ untracked, "untracked source file", "('git add -N' makes one count)" },
	};
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		all += parts[i].count;
		if (parts[i].count)
			TRY(warn(prediction, "not judged: %zu %s%s %s", parts[i].count,
				 parts[i].noun, parts[i].count == 1 ? "" : "s", parts[i].rest));
	}
	prediction->conclusive = change->edits.functions.count > change->edits.moved || !all;
	return NULL;
}

struct perun_error *predict_risk(struct perun_store *store, const struct benchmark_choice *choice,
				 const struct linear_model *model, struct prediction *ret)
{
	SCOPED(string_pool) names = { 0 };
	TRY(list_benchmarks(store, choice, &names));
	TRY(source_change_read(&ret->change));
	TRY(warn_of_unjudged(ret));
	vec_for_each(name, &names.strings) {
		TRY(vec_push(&ret->benchmarks, (struct benchmark_risk){ 0 }));
		struct benchmark_risk *benchmark = vec_last(&ret->benchmarks);
		TRY(string_keep(&ret->strings, *name, &benchmark->name));
		TRY(judge(store, choice, ret, benchmark));
		if (benchmark->metric) {
			score(model, benchmark);
			continue;
		}
		perun_profile_free(benchmark->profile);
		ret->benchmarks.count--;
	}
	vec_sort(&ret->benchmarks, compare_risks);
	if (ret->benchmarks.count)
		return NULL;
	ret->conclusive = false;
	return warn(ret, "store '%s' has no profile to judge by; record one before the change",
		    store_path(store));
}

void prediction_release(struct prediction *prediction)
{
	vec_for_each(benchmark, &prediction->benchmarks) {
		exposure_release(&benchmark->exposure);
		perun_profile_free(benchmark->profile);
	}
	vec_release(&prediction->benchmarks);
	vec_release(&prediction->warnings);
	string_pool_release(&prediction->strings);
	source_change_release(&prediction->change);
}
