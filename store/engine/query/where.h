/* The condition of --where, in the language of queries. */
#pragma once

#include "model/copy.h"

struct where;

/** Compile @text for @profile, which is of one run and must outlive it. @metric may be NULL. */
struct perun_error *where_create(const char *text, const char *metric,
				 const struct perun_profile *profile, bool skips_inlined,
				 struct where **ret) MUST_CHECK;
void where_free(struct where *where);
DEFINE_AUTO(where, where_free)

/** False only if it is sure not to, whatever the profile. */
bool where_may_use_time(const char *text);

/* What it reads. */
bool where_uses_time(const struct where *where);
bool where_uses_costs(const struct where *where);
bool where_uses_stacks(const struct where *where);

/** For struct selection. */
bool where_accepts(void *where, const struct occasion *occasion);

/** Call it after the last where_accepts(). It passes its warnings on to @profile. */
struct perun_error *where_finish(struct where *where, struct perun_profile *profile) MUST_CHECK;
