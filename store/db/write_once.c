/* Adding runs that may be in the store already. */
#include "db/connection.h"

/* Runs come oldest first, so one that is known has to stay above the new ones before it. */
static struct perun_error *raise_generation(struct perun_store *store, const char *name,
					    int64_t generation)
{
	int64_t top = 0;
	TRY(sql_int(store, &top, "SELECT max(generation) FROM run WHERE name = ?", SQL_TEXT(name)));
	if (generation == top)
		return NULL;
	return sql_run(store, "UPDATE run SET generation = ? + 1 WHERE name = ? AND generation = ?",
		       SQL_INT(top), SQL_TEXT(name), SQL_INT(generation));
}

static struct perun_error *write_unknown(struct perun_store *store, struct addition *runs,
					 size_t count)
{
	SCOPED(string_pool) changed = { 0 };
	for (struct addition *run = runs; run < runs + count; run++) {
		int64_t generation = 0;
		uint32_t id;
		run->id = 0;
		TRY(sql_int(store, &generation, "SELECT generation FROM run WHERE identity = ?",
			    SQL_INT(run->identity)));
		if (!generation)
			TRY(store_write_locked(store, run, 1));
		else if (string_is_known(&changed, span_of(run->name)))
			TRY(raise_generation(store, run->name, generation));
		if (*run->change)
			TRY(string_id(&changed, span_of(run->name), &id));
	}
	return NULL;
}

struct perun_error *store_write_once(struct perun_store *store, struct addition *runs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(store_check_name(runs[i].name));
	TRY(store_begin_write(store));
	return store_end(store, write_unknown(store, runs, count));
}
