/* The errors of a checker such as Memcheck, by kind and stack, on one side or both. */
#pragma once

#include "engine/diff.h"

/** The gravest first. */
enum error_status {
	ERROR_NEW,
	ERROR_MORE, /* at more places of the same functions */
	ERROR_FIXED,
	ERROR_FEWER,
	ERROR_SAME, /* also each error of a single profile */
	ERROR_STATUSES,
};

const char *error_status_name(enum error_status status);

enum error_amount {
	ERROR_PLACES,
	ERROR_OCCURRENCES,
	ERROR_LEAKED,
	ERROR_AMOUNTS,
};

struct error_row {
	const char *kind; /* a plain word */
	struct context_pair context;
	enum error_status status;
	int64_t amounts[ERROR_AMOUNTS][SIDES];
	size_t first_name, depth; /* its stack among the list's names, root first */
};

struct error_list {
	const struct overlay *overlay;
	const struct metric_pair *metric; /* NULL if the overlay counts no errors */
	int64_t divisor[SIDES];
	VEC(struct error_row) rows; /* by status */
	size_t counts[ERROR_STATUSES];
	name_vec names;
};

struct perun_error *error_list_build(struct error_list *list,
				     const struct overlay *overlay) MUST_CHECK;
void error_list_release(struct error_list *list);

/** The newer of the sides that have @row. */
static inline enum side error_side(const struct error_row *row)
{
	return row->amounts[ERROR_PLACES][TARGET] ? TARGET : BASE;
}

/** Where it happened. For a leak, that is the allocator's caller. */
const struct function *error_function(const struct error_list *list, const struct error_row *row);
