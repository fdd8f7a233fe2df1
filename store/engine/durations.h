/* How long events last. An exit closes the newest open enter of its name in its thread. */
#pragma once

#include "model/profile.h"

/** One for each event, or -1 if it has none. The caller frees them. */
struct perun_error *event_durations(const struct perun_profile *profile, int64_t **ret) MUST_CHECK;
