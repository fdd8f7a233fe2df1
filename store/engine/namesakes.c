#include "engine/namesakes.h"

#include "model/copy.h"

static bool names_files(const struct perun_profile *profile)
{
	vec_for_each(function, &profile->functions)
		if (*function->file)
			return true;
	return !strcmp(profile->runs.at->facts[RUN_SOURCE], "perf");
}

static size_t first_named(const struct perun_profile *profile, const char *name)
{
	size_t low = 0, high = profile->functions.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(profile->functions.at[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool agrees(const char *a, const char *b)
{
	return !*a || !*b || !strcmp(a, b);
}

/* @function itself if its namesakes are not all one function. */
static struct function completed(const struct function *function,
				 struct perun_profile *const *profiles, size_t count, size_t own)
{
	struct function whole = *function;
	for (size_t i = 0; i < count && strcmp(function->name, UNKNOWN_FUNCTION) != 0; i++) {
		const struct perun_profile *other = profiles[i];
		for (size_t at = first_named(other, function->name);
		     i != own && at < other->functions.count; at++) {
			const struct function *namesake = &other->functions.at[at];
			if (strcmp(namesake->name, function->name) != 0)
				break;
			if (namesake->inlined != function->inlined ||
			    !agrees(namesake->object, function->object))
				continue;
			if (!agrees(namesake->object, whole.object) ||
			    !agrees(namesake->file, whole.file))
				return *function;
			whole.object = *whole.object ? whole.object : namesake->object;
			whole.file = *whole.file ? whole.file : namesake->file;
		}
	}
	return whole;
}

struct perun_error *complete_from_namesakes(struct perun_profile **profiles, size_t count)
{
	for (size_t own = 0; own < count; own++) {
		const struct perun_profile *profile = profiles[own];
		if (names_files(profile))
			continue;
		AUTO_FREE struct function *identities = NULL;
		TRY(ALLOCATE(identities, profile->functions.count));
		bool changed = false;
		for (size_t i = 0; i < profile->functions.count; i++) {
			identities[i] = completed(&profile->functions.at[i], profiles, count, own);
			changed |= function_compare(&identities[i], &profile->functions.at[i]) != 0;
		}
		if (changed)
			TRY(profile_select(&profiles[own],
					   &(struct selection){ .identities = identities,
								.inlined = INLINED_KEPT }));
	}
	return NULL;
}
