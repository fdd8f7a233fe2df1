/* Ids that follow from content alone, so that all stores agree on them. They are part of the
 * schema. */
#pragma once

#include "contrib/fleet/client.h"
#include "model/profile.h"

enum {
	/**
	 * A stack's row has its frames after the last depth that is a multiple of this, and the id
	 * of the stack up to there. So stacks share their callers, in the same way in every run.
	 */
	STACK_PIECE = 8
};

/** The empty stack, its function, and the metric of a stack that is only a piece. */
#define NO_ID 0

static inline uint64_t function_content_id(const struct function *function)
{
	uint64_t id =
		XXH3_64bits_withSeed(function->name, strlen(function->name), function->inlined);
	id = XXH3_64bits_withSeed(function->object, strlen(function->object), id);
	return XXH3_64bits_withSeed(function->file, strlen(function->file), id);
}

static inline uint64_t stack_content_id(uint64_t caller, uint64_t function)
{
	return XXH3_64bits((uint64_t[]){ htole64(caller), htole64(function) },
			   2 * sizeof(uint64_t));
}

/** The shards never add values of different scales, nor samples that a tally counts to others. */
static inline uint64_t metric_content_id(const struct metric *metric)
{
	uint64_t id = XXH3_64bits_withSeed(metric->source, strlen(metric->source),
					   (uint64_t)metric->scale |
						   (uint64_t)(metric->tally != NONE) << 32);
	return XXH3_64bits_withSeed(metric->name, strlen(metric->name), id);
}

/** The tasks of its costs are kinds of error, which must not be added up. */
static inline bool has_error_kinds(const struct metric *metric)
{
	return !strcmp(metric->source, "memcheck");
}

/** The metric's id in the rows of "cost" that are of @kind. */
static inline uint64_t kind_content_id(uint64_t metric, const char *kind)
{
	return *kind ? XXH3_64bits_withSeed(kind, strlen(kind), metric) : metric;
}

enum {
	UPLOAD_RANDOM_BITS = 44
};

/** An upload's id begins with its hour, so new rows lie together and stale ones can be told. */
static inline uint64_t upload_at(int64_t time)
{
	return (uint64_t)time / 3600 << UPLOAD_RANDOM_BITS;
}

/** Numbers ids from 0, in the order in which they come. */
struct id_set {
	number_vec ids;
	struct id_table index;
};

static inline void id_set_release(struct id_set *set)
{
	vec_release(&set->ids);
	id_table_release(&set->index);
}

/** NONE if it is not there. */
static inline uint32_t id_set_find(const struct id_set *set, uint64_t id)
{
	return id_table_find(&set->index, hash_pair(id, 0), at, set->ids.at[at] == id);
}

static inline struct perun_error *id_set_add(struct id_set *set, uint64_t id, uint32_t *ret)
{
	if ((*ret = id_set_find(set, id)) != NONE)
		return NULL;
	*ret = (uint32_t)set->ids.count;
	TRY(vec_push(&set->ids, id));
	return id_table_add(&set->index, hash_pair(id, 0), *ret);
}
