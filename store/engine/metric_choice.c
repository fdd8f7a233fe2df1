#include "engine/metric_choice.h"

#include "base/files.h"

struct perun_error *list_metrics(const struct perun_profile *profile, char **ret)
{
	SCOPED_VEC byte_vec text = { 0 };
	vec_for_each(metric, &profile->metrics) {
		TRY(vec_append(&text, ", ", text.count ? 2 : 0));
		TRY(vec_append(&text, metric->label, strlen(metric->label)));
	}
	TRY(vec_push(&text, '\0'));
	*ret = TAKE(text.at);
	return NULL;
}

struct perun_error *choose_metric(const struct perun_profile *profile, const char *name,
				  uint32_t *ret)
{
	*ret = name ? profile_find_metric(profile, name) : 0;
	if (*ret != NONE)
		return NULL;
	/* So perf renames the events of a user who may not sample the kernel. */
	AUTO_FREE char *in_user_mode = NULL;
	TRY(format_string(&in_user_mode, "%s:u", name));
	*ret = profile_find_metric(profile, in_user_mode);
	if (*ret != NONE)
		return NULL;
	AUTO_FREE char *choices = NULL;
	TRY(list_metrics(profile, &choices));
	return fail("no metric '%s'; choose from %s", name, choices);
}
