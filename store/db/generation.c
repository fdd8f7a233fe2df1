#include "db/generation.h"

#include <stdio.h>

struct name_memory {
	int64_t generation, runs;   /* that was last added to */
	struct string_pool commits; /* of all its runs, once one has asked */
	bool knows_commits;
};

void generations_release(struct generations *generations)
{
	vec_for_each(memory, &generations->by_name)
		string_pool_release(&memory->commits);
	vec_release(&generations->by_name);
	string_pool_release(&generations->names);
}

struct perun_error *generation_newest(struct perun_store *store, const char *name, int64_t *ret)
{
	TRY(sql_int(store, ret, "SELECT max(generation) FROM run WHERE name = ?", SQL_TEXT(name)));
	*ret &= INT32_MAX;
	return NULL;
}

struct perun_error *generation_raise(struct perun_store *store, const char *name,
				     int64_t generation)
{
	int64_t top = 0;
	TRY(generation_newest(store, name, &top));
	if (generation == top)
		return NULL;
	return sql_run(store, "UPDATE run SET generation = ? + 1 WHERE name = ? AND generation = ?",
		       SQL_INT(top), SQL_TEXT(name), SQL_INT(generation));
}

struct perun_error *generation_of_run(struct perun_store *store, int64_t identity, int64_t *ret)
{
	*ret = 0;
	return sql_int(store, ret, "SELECT generation FROM run WHERE identity = ?",
		       SQL_INT(identity));
}

static struct perun_error *learn_commits(struct perun_store *store, const char *name,
					 struct name_memory *memory)
{
	SCOPED(query) rows =
		query_start(store, "SELECT git_commit FROM run WHERE name = ?", SQL_TEXT(name));
	uint32_t id;
	while (query_next(&rows))
		TRY(string_id(&memory->commits, query_text(&rows, 0), &id));
	memory->knows_commits = true;
	return query_error(&rows);
}

/* Leaves *@ret as it is if there is none. No index has the commits, so a miss is costly. */
static struct perun_error *find_by_commit(struct perun_store *store, const char *name,
					  const struct run *run, struct name_memory *memory,
					  int64_t *ret)
{
	if (!memory->knows_commits)
		TRY(learn_commits(store, name, memory));
	if (!string_is_known(&memory->commits, span_of(run->facts[RUN_COMMIT])))
		return NULL;
	return sql_int(store, ret,
		       "SELECT generation FROM run WHERE name = ? AND git_commit = ? AND NOT dirty "
		       "AND kernel = ? AND program = ? ORDER BY generation DESC",
		       SQL_TEXT(name), SQL_TEXT(run->facts[RUN_COMMIT]),
		       SQL_TEXT(run->facts[RUN_KERNEL]), SQL_TEXT(run->facts[RUN_PROGRAM]));
}

static bool differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b) != 0;
}

static void describe_change(const struct run *old, const struct run *new, char *text, size_t size)
{
	struct span rebuilt = run_rebuilt_object(old, new);
	if (differ(old->facts[RUN_KERNEL], new->facts[RUN_KERNEL]))
		snprintf(text, size, "the kernel has changed");
	else if (differ(old->facts[RUN_PROGRAM], new->facts[RUN_PROGRAM]))
		snprintf(text, size, "the program is another");
	else if (rebuilt.length)
		snprintf(text, size, "%.*s has been rebuilt", SPAN_EXCERPT(rebuilt));
}

/* A run need not have seen every binary, so several earlier ones are asked. */
static struct perun_error *compare_builds(struct perun_store *store, struct addition *addition,
					  const struct run *run, int64_t generation)
{
	if (!run->objects.count && !*run->facts[RUN_KERNEL] && !*run->facts[RUN_PROGRAM])
		return NULL;
	SCOPED(query) earlier = query_start(
		store,
		"SELECT id FROM run WHERE name = ? AND generation = ? ORDER BY id DESC LIMIT 20",
		SQL_TEXT(addition->name), SQL_INT(generation));
	while (!*addition->change && query_next(&earlier)) {
		AUTO(perun_profile) *old = NULL;
		TRY(store_load_run(store, query_int(&earlier, 0), LOAD_SUMMARY, &old));
		describe_change(old->runs.at, run, addition->change, sizeof(addition->change));
	}
	return query_error(&earlier);
}

static struct perun_error *choose(struct perun_store *store, struct addition *addition,
				  const struct run *run, struct name_memory *memory, int64_t *ret)
{
	int64_t top = 0;
	const char *change = NULL;
	*addition->change = '\0';
	TRY(generation_newest(store, addition->name, &top));
	*ret = top + 1;
	if (!top)
		return NULL;
	if (addition->generation == GENERATION_BY_COMMIT) {
		TRY(find_by_commit(store, addition->name, run, memory, ret));
		change = *ret > top ? "the commit, the kernel or the program is another" : NULL;
	} else if (addition->generation == GENERATION_NEW) {
		change = "it is made anew";
	} else {
		if (addition->generation == GENERATION_BY_BUILD)
			TRY(compare_builds(store, addition, run, top));
		*ret = top + (*addition->change != '\0');
	}
	if (change)
		snprintf(addition->change, sizeof(addition->change), "%s", change);
	return NULL;
}

struct perun_error *generation_choose(struct generations *generations, struct addition *addition,
				      const struct run *run, int64_t *ret)
{
	uint32_t id;
	TRY(string_id(&generations->names, span_of(addition->name), &id));
	TRY(vec_resize(&generations->by_name, generations->names.strings.count));
	struct name_memory *memory = &generations->by_name.at[id];
	TRY(choose(generations->store, addition, run, memory, ret));
	if (memory->knows_commits)
		TRY(string_id(&memory->commits, span_of(run->facts[RUN_COMMIT]), &id));
	if (memory->generation != *ret)
		TRY(sql_int(generations->store, &memory->runs,
			    "SELECT count(*) FROM run WHERE name = ? AND generation = ?",
			    SQL_TEXT(addition->name), SQL_INT(*ret)));
	memory->generation = *ret;
	addition->siblings = ++memory->runs;
	return NULL;
}
