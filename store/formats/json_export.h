/* What the formats for viewers in a browser share: their JSON, and our additions to it. */
#pragma once

#include <stdio.h>

#include "base/json_input.h"
#include "model/profile.h"

/** Write "key":"text", */
void write_text_member(FILE *out, const char *key, const char *text);

/** Write members, each with a comma after it, from which json_metric() restores the metric. */
void write_metric_members(FILE *out, const struct metric *metric);
/** What builder_metric() needs. The strings belong to @object. */
struct metric json_metric(const struct json_value *object);

/** JavaScript would round a number past 2^53, such as a kernel address, so that is text. */
enum field_shape {
	AS_INTEGER,
	AS_DECIMAL,
	AS_STRING,
};

enum field_shape field_shape(const struct field *field);
void write_field_value(FILE *out, const struct perun_profile *profile, const struct field *field);

/** What @sample adds to @metric, if anything. A tally counts the samples of other metrics. */
static inline bool sample_share(const struct perun_profile *profile, const struct metric *metric,
				const struct sample *sample, int64_t *ret)
{
	const struct metric *owner = &profile->metrics.at[sample->metric];
	*ret = owner == metric ? sample->value : 1;
	return owner == metric ||
	       (owner->tally != NONE && &profile->metrics.at[owner->tally] == metric);
}

bool samples_hold_all_cost(const struct perun_profile *profile, const struct metric *metric);
