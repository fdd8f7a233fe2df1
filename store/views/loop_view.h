/* "loops": each loop with its trips and its work, as text and as JSON. */
#pragma once

#include "engine/loop_survey.h"
#include "views/json.h"
#include "views/table.h"

struct perun_error *loops_print(const struct loop_survey *survey, size_t limit,
				const struct terminal *terminal) MUST_CHECK;

/** The member "loops". */
struct perun_error *loops_json(struct json *json, const struct loop_survey *survey,
			       size_t limit) MUST_CHECK;
