/* How long events last. An exit closes the newest open enter of its name in its thread,
 * or, if it is of one of Chrome's async slices, with its id. */
#pragma once

#include "model/profile.h"

/** One for each event, or -1 if it has none. The caller frees them. */
struct perun_error *event_durations(const struct perun_profile *profile, int64_t **ret) MUST_CHECK;

/** The text that @fields have for @key, or 0. */
uint32_t text_field(const struct perun_profile *profile, const struct field *fields, size_t count,
		    const char *key);

/** The text that is the id of an async slice, or 0. */
uint32_t async_id_of(const struct perun_profile *profile, const struct field *fields, size_t count);

/** A marker that covers an interval has its length in one of its @fields; else -1. */
int64_t stated_duration(const struct perun_profile *profile, const struct field *fields,
			size_t count);
