/* What "verify" writes, and what "check" adds for its properties. */
#pragma once

#include "engine/verify/verification.h"
#include "views/json.h"
#include "views/table.h"

struct perun_error *verification_print(const struct verification *verification,
				       const struct terminal *terminal) MUST_CHECK;

/** The member "properties". */
void verification_json(struct json *json, const struct verification *verification);

/** Its label, or else its formula. */
static inline const char *property_title(const struct property *property)
{
	return property->label ? property->label : property->formula;
}
