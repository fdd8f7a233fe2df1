/* Which generation of its name a new run belongs to. */
#pragma once

#include "db/connection.h"

/** What one transaction has learnt, so that a run costs the same however many came before it. */
struct generations {
	struct perun_store *store;
	struct string_pool names;
	VEC(struct name_memory) by_name;
};
void generations_release(struct generations *generations);

/** Also sets the siblings and the change of @addition, which must be written next. */
struct perun_error *generation_choose(struct generations *generations, struct addition *addition,
				      const struct run *run, int64_t *ret) MUST_CHECK;

/** The newest generation of @name, or 0. */
struct perun_error *generation_newest(struct perun_store *store, const char *name,
				      int64_t *ret) MUST_CHECK;

/** Make this generation of @name the newest. */
struct perun_error *generation_raise(struct perun_store *store, const char *name,
				     int64_t generation) MUST_CHECK;

/** That of the run with this @identity, or 0. */
struct perun_error *generation_of_run(struct perun_store *store, int64_t identity,
				      int64_t *ret) MUST_CHECK;
