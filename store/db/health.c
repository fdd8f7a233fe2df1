#include "db/health.h"

#include <errno.h>

#include "db/generation.h"
#include "db/transfer.h"

void store_health_release(struct store_health *health)
{
	vec_for_each(fault, &health->faults) {
		free(fault->profile);
		free(fault->message);
	}
	vec_release(&health->faults);
	vec_release(&health->sound);
}

/* Less the run's id, and the advice, which is for other commands. */
static struct span cause_of(const struct perun_error *error)
{
	const char *cause = strstr(error->message, RUN_IS_DAMAGED);
	cause = cause ? cause + strlen(RUN_IS_DAMAGED) : error->message;
	return span_between(cause, strrchr(cause, ';') ?: strchr(cause, '\0'));
}

/* Turns @error, if there is one, into a fault. */
static struct perun_error *note(struct store_health *health, int64_t run, struct perun_error *error)
{
	if (!error || error == &out_of_memory)
		return error;
	AUTO(perun_error) *found = error;
	struct span cause = cause_of(found);
	TRY(vec_push(&health->faults, (struct store_fault){ .run = run }));
	return format_string(&vec_last(&health->faults)->message, "%.*s", (int)cause.length,
			     cause.at);
}

static struct perun_error *check_file(struct perun_store *store)
{
	errno = 0;
	SCOPED(query) pages = query_start(store, "PRAGMA integrity_check(1)");
	if (query_next(&pages)) {
		const char *text = query_text(&pages, 0).at, *last_line = strrchr(text, '\n');
		if (strcmp(text, "ok") != 0)
			return error_if_starved()
				       ?: fail("SQLite finds the file damaged (%s)",
					       last_line ? last_line + 1 : text);
	}
	TRY(query_error(&pages));
	SCOPED(query) orphans = query_start(store, "PRAGMA foreign_key_check");
	if (query_next(&orphans))
		return fail("table '%s' has rows of a missing %s", query_text(&orphans, 0).at,
			    query_text(&orphans, 2).at);
	return query_error(&orphans);
}

/* A scan ends at a damaged page, so the next one starts an id later, until it gets past that. */
static struct perun_error *find_runs(struct perun_store *store, struct store_health *health,
				     identified_run_vec *runs)
{
	enum {
		MOST_IDS_TRIED = 100000
	};
	bool is_whole = true;
	int64_t next = 1;
	for (int tried = 0; tried < MOST_IDS_TRIED && next < INT64_MAX; tried++, next++) {
		SCOPED(query) rows =
			query_start(store, "SELECT id, identity FROM run WHERE id >= ? ORDER BY id",
				    SQL_INT(next));
		while (query_next(&rows)) {
			int64_t id = query_int(&rows, 0);
			if (id < next || id >= INT64_MAX - 1)
				break;
			TRY(vec_push(runs, (struct identified_run){ id, query_int(&rows, 1) }));
			next = id + 1;
		}
		if (!rows.error && !sqlite3_stmt_busy(rows.statement))
			break;
		TRY(error_forgive(query_error(&rows)));
		is_whole = false;
	}
	return is_whole ? NULL
			: note(health, 0,
			       fail("the list of runs is damaged, so some are not even counted"));
}

static struct perun_error *check_run(struct perun_store *store, const struct identified_run *run,
				     struct store_health *health)
{
	AUTO(perun_profile) *profile = NULL;
	AUTO(packed_run) *packed = NULL;
	TRY(store_load_run(store, run->id, LOAD_ALL, &profile));
	TRY(store_check_name(profile->runs.at->name));
	TRY(packed_run_create(profile, &packed));
	enum cost_agreement agreement = OTHER_COSTS;
	TRY(error_forgive(store_compare_function_costs(store, run->id, packed, &agreement)));
	/* Whether a function is inlined has no checksum, so then the stacks may be what is wrong.
	 */
	if (agreement == OTHER_FUNCTIONS)
		return fail("its stacks have other functions than its costs by function");
	TRY(vec_push(&health->sound, *run));
	return agreement == SAME_COSTS
		       ? NULL
		       : fail("its costs by function differ from its stacks, which a rescue mends");
}

static struct perun_error *name_profile(struct perun_store *store, struct store_fault *fault)
{
	SCOPED(query) row =
		query_start(store, "SELECT name FROM run WHERE id = ?", SQL_INT(fault->run));
	return query_next(&row) ? format_string(&fault->profile, "%s", query_text(&row, 0).at)
				: error_forgive(query_error(&row));
}

static struct perun_error *check_all(struct perun_store *store, struct store_health *health)
{
	if (!store->has_tables)
		return fail("there is no store '%s' yet; name another with --store", store->path);
	TRY(note(health, 0, check_file(store)));
	SCOPED_VEC identified_run_vec runs = { 0 };
	TRY(find_runs(store, health, &runs));
	health->run_count = runs.count;
	vec_for_each(run, &runs)
		TRY(note(health, run->id, check_run(store, run, health)));
	vec_for_each(fault, &health->faults)
		TRY(name_profile(store, fault));
	return NULL;
}

/* A commit would repeat the complaints about damage. */
static struct perun_error *end_read(struct perun_store *store, struct perun_error *error)
{
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return error;
}

static struct perun_error *examine(struct perun_store *store, struct store_health *health)
{
	TRY(store_tolerate_damage(store));
	TRY(store_begin_read(store));
	return end_read(store, check_all(store, health));
}

/* Leaves @health as it is, unless that finds a sound run. */
static struct perun_error *examine_past_first_page(struct perun_store *store, bool is_vacuumed,
						   struct store_health *health)
{
	SCOPED(store_health) found = { 0 };
	TRY(note(&found, 0, fail("the header or the definitions of the tables are damaged")));
	TRY(error_forgive(store_assume_first_page(store, is_vacuumed) ?: examine(store, &found)));
	if (found.sound.count) {
		struct store_health former = *health;
		*health = found;
		found = former;
	}
	return NULL;
}

struct perun_error *store_examine(struct perun_store *store, struct store_health *ret)
{
	AUTO(perun_error) *error = examine(store, ret);
	if (ret->sound.count || !store->met_damage || error == &out_of_memory)
		return TAKE(error);
	for (int is_vacuumed = 0; is_vacuumed < 2 && !ret->sound.count; is_vacuumed++)
		TRY(examine_past_first_page(store, is_vacuumed, ret));
	if (ret->sound.count || !error)
		return NULL;
	struct span cause = cause_of(error);
	return fail("%.*s, and no run is found in it; name another file with --store",
		    (int)cause.length, cause.at);
}

static struct perun_error *copy_sound_runs(struct perun_store *from, const identified_run_vec *runs,
					   struct perun_store *to)
{
	vec_for_each(run, runs) {
		AUTO(perun_profile) *profile = NULL;
		AUTO(packed_run) *packed = NULL;
		int64_t is_taken = 0;
		TRY(store_load_run(from, run->id, LOAD_ALL, &profile));
		TRY(packed_run_create(profile, &packed));
		/* Damage may have given two runs one identity. */
		TRY(generation_of_run(to, run->identity, &is_taken));
		struct addition addition = { profile->runs.at->name, packed,
					     is_taken ? 0 : run->identity, .id = run->id };
		TRY(store_write_locked(to, &addition, profile->runs.at->generation));
	}
	return NULL;
}

static struct perun_error *write_rescued(struct perun_store *store, const identified_run_vec *runs,
					 const char *path)
{
	AUTO(perun_store) *fresh = NULL;
	TRY(perun_store_open(path, &fresh));
	TRY(store_begin_write(fresh));
	if (runs->count)
		TRY(store_begin_read(store)
			    ?: end_read(store, copy_sound_runs(store, runs, fresh)));
	return store_end(fresh, NULL);
}

struct perun_error *store_rescue(struct perun_store *store, const struct store_health *health,
				 const char *path)
{
	AUTO_FREE char *journal = NULL;
	TRY(format_string(&journal, "%s-journal", path));
	if (!access(path, F_OK))
		return fail("'%s' exists; name a new file", path);
	AUTO(perun_error) *error = write_rescued(store, &health->sound, path);
	if (!error)
		return NULL;
	unlink(path);
	unlink(journal);
	struct span cause = cause_of(error);
	return fail("nothing was rescued: %.*s", (int)cause.length, cause.at);
}
