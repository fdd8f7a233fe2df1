/* Chooses runs by name, labels and time: "web,kernel=6.1,host=a*,age<7d". */
#pragma once

#include "base/error.h"

/** The condition for the table "run", which the caller frees. An empty @selector takes all. */
struct perun_error *selector_to_sql(const char *selector, int64_t now, char **ret) MUST_CHECK;
