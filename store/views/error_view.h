/* A checker's errors in "report", "diff" and "check". A list without a metric shows nothing. */
#pragma once

#include "engine/error_list.h"
#include "views/json.h"
#include "views/table.h"

/** At most @limit rows. A diff only counts the errors that are the same. */
struct perun_error *errors_print(const struct error_list *list, size_t limit,
				 const struct terminal *terminal) MUST_CHECK;

/** The member "errors". */
void errors_json(struct json *json, const struct error_list *list);
