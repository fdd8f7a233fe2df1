/* Merging stores. Each run is loaded and packed again, so that no damage is passed on. */
#include <errno.h>

#include "db/archive.h"
#include "db/generation.h"

bool is_store_file(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char head[sizeof(magic)];
	AUTO_CLOSE int fd = strcmp(path, "-") ? open_regular(path) : -1;
	for (ssize_t have = 0, got; have < (ssize_t)sizeof(head); have += got)
		if ((got = TEMP_FAILURE_RETRY(
			     read(fd, head + have, sizeof(head) - (size_t)have))) <= 0)
			return false;
	return !memcmp(head, magic, sizeof(magic));
}

/* Of a name: the generation of its latest run in the other store, and where that run is here. */
struct lineage {
	int64_t theirs, ours;
	bool has_grown;
};

struct absorber {
	struct perun_store *store, *other;
	struct generations *generations;
	struct string_pool names;
	VEC(struct lineage) lineages; /* by name */
};

static void absorber_release(struct absorber *absorber)
{
	string_pool_release(&absorber->names);
	vec_release(&absorber->lineages);
}

/* Runs that were together stay so, and those that were apart too. Else the builds decide. */
static struct perun_error *copy_run(struct absorber *absorber, const struct perun_profile *profile,
				    int64_t identity, struct lineage *lineage)
{
	const struct run *run = profile->runs.at;
	AUTO(packed_run) *packed = NULL;
	TRY(error_wrap(store_check_name(run->name), "%s", absorber->other->path));
	TRY(packed_run_create(profile, &packed));
	struct addition addition = { .name = run->name, .packed = packed, .identity = identity };
	if (!lineage->ours || lineage->theirs != run->generation) {
		int64_t top = 0;
		TRY(generation_newest(absorber->store, run->name, &top));
		addition.generation = lineage->ours == top ? GENERATION_NEW : GENERATION_BY_BUILD;
		TRY(generation_choose(absorber->generations, &addition, run, &lineage->ours));
	}
	lineage->has_grown = true;
	return store_write_locked(absorber->store, &addition, lineage->ours);
}

/* The other store is never locked during a write, as it may be absorbing this one. */
static struct perun_error *absorb_run(struct absorber *absorber, const struct identified_run *run,
				      struct absorbed *counts)
{
	struct perun_store *store = absorber->store, *other = absorber->other;
	AUTO(perun_profile) *profile = NULL;
	int64_t known = 0;
	uint32_t name;
	TRY(generation_of_run(store, run->identity, &known));
	TRY(store_begin_read(other));
	TRY(store_end(other,
		      store_load_run(other, run->id, known ? LOAD_SUMMARY : LOAD_ALL, &profile)));
	TRY(string_id(&absorber->names, span_of(profile->runs.at->name), &name));
	TRY(vec_resize(&absorber->lineages, absorber->names.strings.count));
	struct lineage *lineage = &absorber->lineages.at[name];
	if (known)
		lineage->ours = known;
	else
		TRY(copy_run(absorber, profile, run->identity, lineage));
	lineage->theirs = profile->runs.at->generation;
	++*(known ? &counts->known : &counts->added);
	return NULL;
}

/* Runs that arrive late must not take a name from newer ones. */
static struct perun_error *keep_newest_on_top(struct perun_store *store, const char *name)
{
	int64_t newest = 0;
	TRY(sql_int(store, &newest,
		    "SELECT generation FROM run WHERE name = ? ORDER BY date DESC, generation DESC",
		    SQL_TEXT(name)));
	return generation_raise(store, name, newest);
}

static struct perun_error *absorb(struct perun_store *store, struct perun_store *other,
				  const identified_run_vec *runs, struct absorbed *counts)
{
	SCOPED(generations) generations = { store };
	SCOPED(absorber) absorber = { store, other, &generations };
	vec_for_each(run, runs)
		TRY(absorb_run(&absorber, run, counts));
	for (uint32_t name = 0; name < absorber.lineages.count; name++)
		if (absorber.lineages.at[name].has_grown)
			TRY(keep_newest_on_top(store, string_at(&absorber.names, name)));
	return NULL;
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
