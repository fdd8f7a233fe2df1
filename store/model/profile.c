#include "model/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/decimal.h"

struct perun_error *profile_create(struct perun_profile **ret)
{
	AUTO(perun_profile) *profile = NULL;
	TRY(ALLOCATE(profile, 1));
	uint32_t empty;
	TRY(string_id(&profile->texts, span_of(""), &empty));
	*ret = TAKE(profile);
	return NULL;
}

void profile_release_columns(struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics) {
		vec_release(&metric->costs);
		vec_release(&metric->site_costs);
		free(TAKE(metric->by_function));
	}
	vec_release(&profile->nodes);
	vec_release(&profile->sites);
	vec_release(&profile->loops);
	vec_release(&profile->paths);
	vec_release(&profile->steps);
	vec_release(&profile->latencies);
	vec_release(&profile->codes);
	vec_release(&profile->code_bytes);
	vec_release(&profile->call_edges);
	vec_release(&profile->samples);
	vec_release(&profile->events);
	vec_release(&profile->fields);
	vec_release(&profile->snapshots);
	vec_release(&profile->snapshot_entries);
	string_pool_release(&profile->texts);
}

void perun_profile_free(struct perun_profile *profile)
{
	if (!profile)
		return;
	profile_release_columns(profile);
	vec_for_each(run, &profile->runs)
		run_release(run);
	vec_release(&profile->runs);
	vec_release(&profile->warnings);
	vec_release(&profile->metrics);
	vec_release(&profile->functions);
	vec_release(&profile->threads);
	string_pool_release(&profile->strings);
	free(profile);
}

struct perun_error *profile_warn(struct perun_profile *profile, const char *format, ...)
{
	const char *message;
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(&profile->strings, &message, format, arguments);
	va_end(arguments);
	TRY(error);
	/* Each run of a profile may give the same one. */
	vec_for_each(known, &profile->warnings)
		if (*known == message)
			return NULL;
	return vec_push(&profile->warnings, message);
}

bool profile_has_threads(const struct perun_profile *profile)
{
	vec_for_each(thread, &profile->threads)
		if (thread->pid >= 0 || thread->tid >= 0 || *thread->process || *thread->name ||
		    *thread->task)
			return true;
	return false;
}

int function_compare(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name);
	if (!order)
		order = strcmp(a->object, b->object);
	if (!order)
		order = strcmp(a->file, b->file);
	return order ? order : a->inlined - b->inlined;
}

bool profile_has_inlined(const struct perun_profile *profile)
{
	vec_for_each(function, &profile->functions)
		if (function->inlined)
			return true;
	return false;
}

static int compare_functions(const void *a, const void *b)
{
	return function_compare(a, b);
}

uint32_t profile_find_function(const struct perun_profile *profile, const struct function *function)
{
	const struct function *found =
		profile->functions.count
			? bsearch(function, profile->functions.at, profile->functions.count,
				  sizeof(*function), compare_functions)
			: NULL;
	return found ? (uint32_t)(found - profile->functions.at) : NONE;
}

uint32_t profile_find_metric(const struct perun_profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->metrics.count; i++) {
		const struct metric *metric = &profile->metrics.at[i];
		struct span rest = span_of(name);
		if (!strcmp(metric->label, name) ||
		    (span_drop_prefix(&rest, metric->source) && span_drop_prefix(&rest, ":") &&
		     span_is(rest, metric->name)))
			return i;
	}
	return NONE;
}

int64_t metric_divisor(const struct metric *metric)
{
	return power_of_ten(metric->scale) * metric->runs;
}

#define STACKS_LABEL "stacks:"

struct perun_error *profile_mark_estimated(struct perun_profile *profile, const char *source)
{
	AUTO_FREE char *key = NULL;
	TRY(format_string(&key, STACKS_LABEL "%s", source));
	return run_set_label(vec_last(&profile->runs), &profile->strings, span_of(key),
			     span_of("estimated"));
}

bool metric_is_estimated(const struct perun_profile *profile, const struct metric *metric)
{
	vec_for_each(run, &profile->runs) {
		vec_for_each(label, &run->labels) {
			struct span key = span_of(label->key);
			if (span_drop_prefix(&key, STACKS_LABEL) && span_is(key, metric->source))
				return true;
		}
	}
	return false;
}

/* The kernel and its modules are named in brackets, but so are a few parts of a process. */
bool function_is_in_kernel(const struct function *function)
{
	static const char *const user_parts[] = { "[vdso",     "[vsyscall]", "[jit]",
						  "[anon",     "[heap]",     "[stack",
						  "[uprobes]", "[unknown]",  "[region]" };
	struct span object = span_of(function->object);
	for (size_t i = 0; i < COUNT_OF(user_parts); i++)
		if (span_starts(object, user_parts[i]))
			return false;
	return span_starts(object, "[") || span_ends(object, ".ko") ||
	       strstr(function->object, ".ko.") || span_ends(span_of(function->name), "_[k]");
}
