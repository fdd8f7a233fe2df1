/*
 * How a profile holds a checker's errors: as costs of these metrics at the error's stack. The
 * kind of error is the task in the label set of each cost.
 */
#pragma once

#include "base/span.h"

#define ERRORS_METRIC "errors"
#define OCCURRENCES_METRIC "occurrences"
#define LEAKED_METRIC "leaked_bytes"

enum {
	MAX_ERROR_KIND = 60
};

/** Such a word is safe in any report. */
static inline bool is_error_kind(struct span kind)
{
	return kind.length <= MAX_ERROR_KIND &&
	       span_consists_of(kind,
				"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
}

static inline bool is_leak_kind(const char *kind)
{
	return span_starts(span_of(kind), "Leak_");
}
