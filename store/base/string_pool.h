/* Each distinct string once, so that equal strings have equal ids and equal pointers. */
#pragma once

#include <stdarg.h>

#include "base/arena.h"
#include "base/id_table.h"
#include "base/vec.h"

struct string_pool {
	VEC(struct span) strings; /* by id; each is also terminated */
	struct arena arena;
	struct id_table index;
};

void string_pool_release(struct string_pool *pool);

/** Find or add @text, which must not hold a NUL byte. Ids count up from 0. */
struct perun_error *string_id(struct string_pool *pool, struct span text, uint32_t *ret) MUST_CHECK;

bool string_is_known(const struct string_pool *pool, struct span text);

/** Like string_id(), but give the pool's copy. */
struct perun_error *string_keep(struct string_pool *pool, struct span text,
				const char **ret) MUST_CHECK;

struct perun_error *string_format(struct string_pool *pool, const char **ret, const char *format,
				  ...) PRINTF(3, 4) MUST_CHECK;
struct perun_error *string_vformat(struct string_pool *pool, const char **ret, const char *format,
				   va_list arguments) PRINTF(3, 0) MUST_CHECK;

static inline const char *string_at(const struct string_pool *pool, uint32_t id)
{
	return pool->strings.at[id].at;
}
