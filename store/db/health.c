#include "db/health.h"

#include "db/connection.h"

void store_health_release(struct store_health *health)
{
	vec_for_each(fault, &health->faults)
		free(fault->message);
	vec_release(&health->faults);
	vec_release(&health->sound);
}

/* Turns @error, if there is one, into a fault. The advice after its ';' is for other commands. */
static struct perun_error *note(struct store_health *health, int64_t run, struct perun_error *error)
{
	if (!error || error == &out_of_memory)
		return error;
	AUTO(perun_error) *found = error;
	const char *message = perun_error_message(found);
	const char *end = strrchr(message, ';') ?: strchr(message, '\0');
	TRY(vec_push(&health->faults, (struct store_fault){ .run = run }));
	return format_string(&vec_last(&health->faults)->message, "%.*s", (int)(end - message),
			     message);
}

static struct perun_error *check_file(struct perun_store *store)
{
	SCOPED(query) pages = query_start(store, "PRAGMA integrity_check(1)");
	if (query_next(&pages)) {
		const char *text = query_text(&pages, 0).at, *last_line = strrchr(text, '\n');
		if (strcmp(text, "ok") != 0)
			return fail("SQLite finds the file damaged (%s)",
				    last_line ? last_line + 1 : text);
	}
	TRY(query_error(&pages));
	SCOPED(query) orphans = query_start(store, "PRAGMA foreign_key_check");
	if (query_next(&orphans))
		return fail("table '%s' has rows of a missing %s", query_text(&orphans, 0).at,
			    query_text(&orphans, 2).at);
	return query_error(&orphans);
}

struct listed_run {
	struct identified_run run;
	int64_t generation;
};
typedef VEC(struct listed_run) listed_run_vec;

static struct perun_error *list_runs(struct query query, listed_run_vec *runs)
{
	SCOPED(query) rows = query;
	while (query_next(&rows))
		TRY(vec_push(runs,
			     (struct listed_run){ { query_int(&rows, 0), query_int(&rows, 1) },
						  query_int(&rows, 2) }));
	return query_error(&rows);
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed_run *a = left, *b = right;
	return run_id_compare(&a->generation, &b->generation)
		       ?: run_id_compare(&a->run.id, &b->run.id);
}

/* A scan ends at a damaged page, so the runs beyond that are sought from the other end. */
static struct perun_error *find_runs(struct perun_store *store, struct store_health *health,
				     listed_run_vec *runs)
{
	struct perun_error *error = list_runs(
		query_start(store, "SELECT id, identity, generation FROM run ORDER BY id"), runs);
	if (error) {
		TRY(error_forgive(error));
		TRY(note(health, 0,
			 fail("the list of runs is damaged, so some are not even counted")));
		int64_t last = runs->count ? vec_last(runs)->run.id : 0;
		TRY(error_forgive(list_runs(
			query_start(
				store,
				"SELECT id, identity, generation FROM run WHERE id > ? ORDER BY id DESC",
				SQL_INT(last)),
			runs)));
	}
	vec_sort(runs, compare_listed);
	return NULL;
}

static struct perun_error *check_run(struct perun_store *store, const struct identified_run *run,
				     struct store_health *health)
{
	AUTO(perun_profile) *profile = NULL;
	AUTO(packed_run) *packed = NULL;
	TRY(store_load_run(store, run->id, LOAD_ALL, &profile));
	TRY(store_check_name(profile->runs.at->name));
	TRY(packed_run_create(profile, &packed));
	/* A rescue adds these up anew, so the run is sound even if they are wrong. */
	TRY(vec_push(&health->sound, *run));
	return store_check_function_costs(store, run->id, packed);
}

static struct perun_error *examine(struct perun_store *store, struct store_health *health)
{
	if (!store->has_tables)
		return fail("there is no store '%s' yet; name another with --store", store->path);
	TRY(note(health, 0, check_file(store)));
	SCOPED_VEC listed_run_vec runs = { 0 };
	TRY(find_runs(store, health, &runs));
	health->run_count = runs.count;
	vec_for_each(listed, &runs)
		TRY(note(health, listed->run.id, check_run(store, &listed->run, health)));
	return NULL;
}

struct perun_error *store_examine(struct perun_store *store, struct store_health *ret)
{
	TRY(store_tolerate_damage(store));
	TRY(store_begin_read(store));
	struct perun_error *error = examine(store, ret);
	/* A commit would repeat the complaints about damage. */
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return error;
}
