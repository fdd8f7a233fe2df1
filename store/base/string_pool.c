#include "base/string_pool.h"

#include <stdio.h>

void string_pool_release(struct string_pool *pool)
{
	vec_release(&pool->strings);
	arena_release(&pool->arena);
	id_table_release(&pool->index);
}

static uint32_t find(const struct string_pool *pool, struct span text, uint32_t hash)
{
	return id_table_find(&pool->index, hash, id, span_equal(pool->strings.at[id], text));
}

bool string_is_known(const struct string_pool *pool, struct span text)
{
	return find(pool, text, hash_bytes(text.at, text.length)) != NONE;
}

struct perun_error *string_id(struct string_pool *pool, struct span text, uint32_t *ret)
{
	uint32_t hash = hash_bytes(text.at, text.length), found = find(pool, text, hash);
	if (found == NONE) {
		if (memchr(text.at, '\0', text.length))
			return fail("a name holds a NUL byte; the file is damaged");
		TRY(arena_copy(&pool->arena, text, &text.at));
		TRY(vec_reserve(&pool->strings, 1));
		TRY(id_table_add(&pool->index, hash, pool->strings.count));
		found = (uint32_t)pool->strings.count++;
		pool->strings.at[found] = text;
	}
	*ret = found;
	return NULL;
}

struct perun_error *string_keep(struct string_pool *pool, struct span text, const char **ret)
{
	uint32_t id;
	TRY(string_id(pool, text, &id));
	*ret = string_at(pool, id);
	return NULL;
}

struct perun_error *string_vformat(struct string_pool *pool, const char **ret, const char *format,
				   va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		return &out_of_memory;
	struct perun_error *error = string_keep(pool, span_of(text), ret);
	free(text);
	return error;
}

struct perun_error *string_format(struct string_pool *pool, const char **ret, const char *format,
				  ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(pool, ret, format, arguments);
	va_end(arguments);
	return error;
}
