/* Merging stores. Each run is loaded and packed again, so that no damage is passed on. */
#include "db/archive.h"
#include "db/connection.h"

bool is_store_file(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char head[sizeof(magic)];
	AUTO_CLOSE int fd = strcmp(path, "-") ? open_regular(path) : -1;
	return fd >= 0 && read(fd, head, sizeof(head)) == sizeof(head) &&
	       !memcmp(head, magic, sizeof(magic));
}

/* The other store is never locked during a write, as it may be absorbing this one. */
static struct perun_error *copy_run(struct perun_store *store, struct perun_store *other,
				    const struct identified_run *run, struct string_pool *names)
{
	AUTO(perun_profile) *profile = NULL;
	AUTO(packed_run) *packed = NULL;
	uint32_t id;
	TRY(store_begin_read(other));
	TRY(store_end(other, store_load_run(other, run->id, LOAD_ALL, &profile)));
	const char *name = profile->runs.at->name;
	TRY(error_wrap(store_check_name(name), "%s", other->path));
	TRY(string_id(names, span_of(name), &id));
	TRY(packed_run_create(profile, &packed));
	return store_write_locked(
		store,
		&(struct addition){ .name = name, .packed = packed, .identity = run->identity }, 1);
}

/* Runs that arrive late must not take a name from newer ones. */
static struct perun_error *keep_newest_on_top(struct perun_store *store, const char *name)
{
	int64_t newest = 0, top = 0;
	TRY(sql_int(store, &top, "SELECT max(generation) FROM run WHERE name = ?", SQL_TEXT(name)));
	TRY(sql_int(store, &newest,
		    "SELECT generation FROM run WHERE name = ? ORDER BY date DESC, generation DESC",
		    SQL_TEXT(name)));
	if (newest == top)
		return NULL;
	return sql_run(store, "UPDATE run SET generation = ? + 1 WHERE name = ? AND generation = ?",
		       SQL_INT(top), SQL_TEXT(name), SQL_INT(newest));
}

static struct perun_error *absorb(struct perun_store *store, struct perun_store *other,
				  const identified_run_vec *runs, struct absorbed *counts)
{
	SCOPED(string_pool) names = { 0 };
	vec_for_each(run, runs) {
		int64_t known = 0;
		TRY(sql_int(store, &known, "SELECT 1 FROM run WHERE identity = ?",
			    SQL_INT(run->identity)));
		if (!known)
			TRY(copy_run(store, other, run, &names));
		++*(known ? &counts->known : &counts->added);
	}
	vec_for_each(name, &names.strings)
		TRY(keep_newest_on_top(store, name->at));
	return NULL;
}

struct perun_error *store_absorb_runs(struct perun_store *store, struct perun_store *other,
				      const identified_run_vec *runs, struct absorbed *ret)
{
	*ret = (struct absorbed){ 0 };
	TRY(store_begin_write(store));
	return store_end(store, absorb(store, other, runs, ret));
}

struct source {
	struct perun_store *store;
	identified_run_vec runs;
};

struct sources {
	VEC(struct source) all;
};

static void sources_release(struct sources *sources)
{
	vec_for_each(source, &sources->all) {
		perun_store_close(source->store);
		vec_release(&source->runs);
	}
	vec_release(&sources->all);
}

struct perun_error *store_absorb(struct perun_store *store, const char *const *paths, size_t count,
				 struct absorbed *ret)
{
	SCOPED(sources) sources = { 0 };
	TRY(vec_resize(&sources.all, count));
	vec_for_each(source, &sources.all) {
		TRY(perun_store_open(*paths++, &source->store));
		TRY(store_begin_read(source->store));
		TRY(store_end(source->store, store_identify_runs(source->store, &source->runs)));
	}
	*ret = (struct absorbed){ 0 };
	TRY(store_begin_write(store));
	struct perun_error *error = NULL;
	for (size_t i = 0; i < count && !error; i++)
		error = absorb(store, sources.all.at[i].store, &sources.all.at[i].runs, ret);
	return store_end(store, error);
}
