/*
 * What "diffkemp compare" found. It lists only what differs: a function that it does not name may
 * be equal, but it may as well not have been compared.
 */
#pragma once

#include "base/string_pool.h"

/** One reason why a function behaves differently. */
struct semantic_change {
	const char *function;
	/** The function, macro or type below it that differs; NULL if its own code does. */
	const char *callee;
	bool callee_is_function;
	const char *file; /* where it leads to the callee, or else is defined; may be empty */
	uint32_t line;
};

struct diffkemp {
	VEC(struct semantic_change) changes; /* by function and callee, each pair once */
	struct string_pool strings;
};

void diffkemp_release(struct diffkemp *diffkemp);

struct semantic_changes {
	const struct semantic_change *at; /* one of its own code comes first */
	size_t count;
};

/** Those of a profile's function, whose @name may have a suffix. @diffkemp may be NULL. */
struct semantic_changes diffkemp_find(const struct diffkemp *diffkemp, const char *name);
