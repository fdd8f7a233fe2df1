/* Errors are objects that collect context on their way up; NULL is success. */
#pragma once

#include "base/common.h"
#include "perun.h"

struct perun_error {
	const char *message;
	/** The text that it is about, such as a query, or NULL; and the place in that. */
	char *subject;
	size_t offset;
};
DEFINE_AUTO(perun_error, perun_error_free)

/** Needs no memory, and may be freed like any other. */
extern struct perun_error out_of_memory;

/** Return from the calling function if @call fails. */
#define TRY(call)                                      \
	do {                                           \
		struct perun_error *failure_ = (call); \
		if (UNLIKELY(failure_))                \
			return failure_;               \
	} while (0)

/** Point @pointer at @count zeroed elements. */
#define ALLOCATE(pointer, count) \
	(((pointer) = allocate_zeroed(count, sizeof(*(pointer)))) ? NULL : &out_of_memory)
void *allocate_zeroed(size_t count, size_t size) __attribute__((malloc));

#define ERROR_MAKER MUST_CHECK __attribute__((cold, returns_nonnull))

/** Make an error. "%m" stands for the text of errno. */
struct perun_error *fail(const char *format, ...) PRINTF(1, 2) ERROR_MAKER;

/** Put "context: " before the message of @cause, which is consumed. NULL stays NULL. */
struct perun_error *error_wrap(struct perun_error *cause, const char *format, ...)
	PRINTF(2, 3) MUST_CHECK;

/** Say that @error is about the byte at @offset of @subject. */
struct perun_error *error_point(struct perun_error *error, const char *subject,
				size_t offset) ERROR_MAKER;

/**
 * After a call has failed that does not say why, and before which errno was cleared: the error for
 * want of memory if that was why, and else NULL.
 */
struct perun_error *error_if_starved(void) MUST_CHECK;

/** For optional work: drop @error, unless it says that memory ran out. */
struct perun_error *error_forgive(struct perun_error *error) MUST_CHECK;

/** Format into a new string that the caller frees. */
struct perun_error *format_string(char **ret, const char *format, ...) PRINTF(2, 3) MUST_CHECK;
