#include <sys/random.h>
#include <time.h>

#include "contrib/fleet/catalogue.h"
#include "contrib/fleet/dictionary.h"
#include "contrib/fleet/fleet.h"
#include "db/archive.h"
#include "engine/selection.h"
#include "model/costs.h"

enum {
	/* The server does best with few large inserts. */
	BATCH_BYTES = 64 << 20,
	ARCHIVE_PART_BYTES = 4 << 20,
};

/** In the order in which they are written. */
enum table {
	ARCHIVE,
	COST,
	FUNCTION_COST,
	CODE,
	RUN,
	TABLES
};

struct pusher {
	struct client *client;
	struct perun_store *store;
	struct dictionary dictionary;
	struct wire rows[TABLES];
	identified_run_vec runs;
};

static void pusher_release(struct pusher *pusher)
{
	dictionary_release(&pusher->dictionary);
	for (int table = 0; table < TABLES; table++)
		wire_release(&pusher->rows[table]);
	vec_release(&pusher->runs);
}

static void put_cost(struct wire *wire, uint64_t upload, uint64_t metric, uint64_t stack,
		     struct cost cost)
{
	put_bytes(wire,
		  (uint64_t[]){ htole64(upload), htole64(metric), htole64(stack),
				htole64((uint64_t)cost.value), htole64((uint64_t)cost.samples) },
		  5 * sizeof(uint64_t));
}

/* @sums is by function, and then the root's. */
static void put_function_costs(struct wire *wire, const struct perun_profile *profile,
			       const struct content_ids *ids, const struct cost *sums)
{
	size_t count = 0, root = profile->functions.count;
	for (size_t i = 0; i <= root; i++)
		count += sums[i].value || sums[i].samples;
	for (int column = 0; column < 3; column++) {
		put_length(wire, count);
		for (size_t i = 0; i <= root; i++)
			if (sums[i].value || sums[i].samples)
				put_number(wire, column == 2 ? (uint64_t)sums[i].samples
						 : column    ? (uint64_t)sums[i].value
						 : i == root ? NO_ID
							     : ids->of_function[i]);
	}
}

static struct perun_error *put_metric_costs(struct pusher *pusher, uint64_t upload,
					    const struct perun_profile *profile,
					    const struct content_ids *ids,
					    const struct metric *metric)
{
	uint64_t id = metric_content_id(metric);
	AUTO_FREE struct cost *sums = NULL;
	TRY(ALLOCATE(sums, profile->functions.count + 1));
	for (struct cost_reader reader = cost_reader_of(&metric->costs); reader.at != reader.end;) {
		bool has_kind = has_error_kinds(metric);
		struct cost cost = has_kind ? *reader.at++ : cost_read(&reader, reader.at->place);
		const char *kind = has_kind ? profile->threads.at[cost.thread].task : "";
		struct cost *sum =
			&sums[cost.place == PERUN_ROOT ? profile->functions.count
						       : node_owner(profile, cost.place)];
		sum->value += cost.value;
		sum->samples += cost.samples;
		put_cost(&pusher->rows[COST], upload, kind_content_id(id, kind),
			 ids->of_node[cost.place], cost);
	}
	put_number(&pusher->rows[FUNCTION_COST], upload);
	put_number(&pusher->rows[FUNCTION_COST], id);
	put_function_costs(&pusher->rows[FUNCTION_COST], profile, ids, sums);
	return NULL;
}

static void put_archive(struct wire *wire, uint64_t upload, const byte_vec *archive)
{
	for (size_t at = 0; at < archive->count; at += ARCHIVE_PART_BYTES) {
		put_number(wire, upload);
		put_number(wire, at / ARCHIVE_PART_BYTES);
		put_span(wire, (struct span){ archive->at + at,
					      MIN(archive->count - at, ARCHIVE_PART_BYTES) });
	}
}

static struct perun_error *load(struct perun_store *store, int64_t id,
				struct perun_profile **profile, byte_vec *archive)
{
	TRY(store_load_run(store, id, LOAD_TREE, profile));
	return store_archive_run(store, id, archive);
}

static struct perun_error *put_upload(struct pusher *pusher, const struct identified_run *run)
{
	AUTO(perun_profile) *profile = NULL;
	SCOPED_VEC byte_vec archive = { 0 };
	SCOPED(content_ids) ids = { 0 };
	uint64_t upload;
	if (getentropy(&upload, sizeof(upload)))
		return fail("cannot get a random number: %m");
	upload = upload_at(time(NULL)) | upload >> (64 - UPLOAD_RANDOM_BITS);
	TRY(store_begin_read(pusher->store));
	TRY(store_end(pusher->store, load(pusher->store, run->id, &profile, &archive)));
	TRY(content_ids_init(&ids, profile));
	TRY(dictionary_add(&pusher->dictionary, pusher->client, profile, &ids));

	put_archive(&pusher->rows[ARCHIVE], upload, &archive);
	for (size_t node = 1; node < profile->nodes.count; node++)
		if (ids.is_cut[node] && !ids.has_cost[node])
			put_cost(&pusher->rows[COST], upload, NO_ID, ids.of_node[node],
				 (struct cost){ 0 });
	vec_for_each(metric, &profile->metrics)
		if (!metric->derived)
			TRY(put_metric_costs(pusher, upload, profile, &ids, metric));
	for (size_t i = 0; i < profile->functions.count; i++) {
		if (!profile->functions.at[i].code_hash)
			continue;
		put_number(&pusher->rows[CODE], upload);
		put_number(&pusher->rows[CODE], ids.of_function[i]);
		put_number(&pusher->rows[CODE], profile->functions.at[i].code_hash);
	}
	return put_run(&pusher->rows[RUN], upload, run, profile);
}

/* Push the runs from @first on, as many as make a batch. Only a run's own row may come twice. */
static struct perun_error *push_batch(struct pusher *pusher, size_t first, size_t *end)
{
	static const char *const names[TABLES] = { "archive", "cost", "function_cost", "code",
						   "run" };
	for (int table = 0; table < TABLES; table++)
		pusher->rows[table].bytes.count = 0;
	for (*end = first;
	     *end < pusher->runs.count &&
	     pusher->rows[COST].bytes.count + pusher->rows[ARCHIVE].bytes.count < BATCH_BYTES;
	     ++*end)
		TRY(put_upload(pusher, &pusher->runs.at[*end]));
	for (int table = 0; table < TABLES; table++)
		TRY(client_insert(pusher->client, names[table], &pusher->rows[table],
				  table != RUN));
	return NULL;
}

static struct perun_error *choose_runs(struct perun_store *store, char **names,
				       identified_run_vec *runs)
{
	SCOPED_VEC run_id_vec chosen = { 0 };
	TRY(store_identify_runs(store, runs));
	if (!*names)
		return NULL;
	for (; *names; names++) {
		SCOPED(run_selection) selection = { 0 };
		TRY(select_runs(store, *names, false, true, &selection));
		TRY(vec_append(&chosen, selection.runs.at, selection.runs.count));
	}
	vec_sort(&chosen, run_id_compare);
	size_t kept = 0;
	vec_for_each(run, runs)
		if (chosen.count &&
		    bsearch(&run->id, chosen.at, chosen.count, sizeof(*chosen.at), run_id_compare))
			runs->at[kept++] = *run;
	runs->count = kept;
	return NULL;
}

static struct perun_error *drop_known(struct client *client, identified_run_vec *runs, size_t *ret)
{
	SCOPED(wire) identities = { 0 };
	SCOPED_VEC number_vec found = { 0 };
	SCOPED(id_set) known = { 0 };
	vec_for_each(run, runs)
		put_number(&identities, run->identity);
	TRY(client_numbers(
		client,
		(struct request){
			"SELECT identity FROM perun.run WHERE identity IN wanted FORMAT RowBinary",
			.tables = { { "wanted", "id UInt64", &identities } } },
		&found));
	uint32_t unused;
	vec_for_each(identity, &found)
		TRY(id_set_add(&known, *identity, &unused));
	size_t kept = 0;
	vec_for_each(run, runs)
		if (id_set_find(&known, (uint64_t)run->identity) == NONE)
			runs->at[kept++] = *run;
	*ret = runs->count - kept;
	runs->count = kept;
	return NULL;
}

struct perun_error *fleet_push(struct fleet *fleet, struct perun_store *store, char **names,
			       struct progress *progress, struct pushed *ret)
{
	SCOPED(pusher) pusher = { &fleet->client, store };
	*ret = (struct pushed){ 0 };
	TRY(store_begin_read(store));
	TRY(store_end(store, choose_runs(store, names, &pusher.runs)));
	if (!pusher.runs.count)
		return fail("store '%s' has no runs; record or import some first",
			    store_path(store));
	TRY(drop_known(pusher.client, &pusher.runs, &ret->known));
	/* A batch that fails is made anew, with other ids, so what arrived of it is never seen. */
	for (int tries = 1; ret->added < pusher.runs.count;) {
		size_t end = 0;
		progress_update(progress, "push", ret->added, pusher.runs.count);
		struct perun_error *error = push_batch(&pusher, ret->added, &end);
		if (error && !client_tries_again(pusher.client, tries))
			return error;
		ret->added = error ? ret->added : end;
		tries = error ? tries + 1 : 1;
		perun_error_free(error);
	}
	return NULL;
}
