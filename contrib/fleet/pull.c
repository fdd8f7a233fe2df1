#include <fcntl.h>

#include "contrib/fleet/catalogue.h"
#include "contrib/fleet/fleet.h"
#include "db/archive.h"

enum {
	RUNS_AT_ONCE = 64
};

struct puller {
	char *directory;
	struct perun_store *gathered; /* so that the user's store takes all runs or none */
	const struct fleet_run *runs;
	size_t count;
	byte_vec archives[RUNS_AT_ONCE];
	char *paths[RUNS_AT_ONCE];
};

static void puller_release(struct puller *puller)
{
	perun_store_close(puller->gathered);
	if (puller->directory)
		remove_tree(puller->directory);
	free(puller->directory);
	for (size_t i = 0; i < RUNS_AT_ONCE; i++) {
		vec_release(&puller->archives[i]);
		free(puller->paths[i]);
	}
}

static struct perun_error *read_part(void *context, struct cursor *row)
{
	struct puller *puller = context;
	uint64_t upload = take_id(row);
	struct cursor data = take_array(row, 1);
	for (size_t i = 0; i < puller->count && !row->overrun; i++)
		if (puller->runs[i].upload == upload)
			TRY(vec_append(&puller->archives[i], data.at, cursor_left(&data)));
	return NULL;
}

static struct perun_error *pull_some(struct puller *puller, struct client *client)
{
	SCOPED(wire) uploads = { 0 };
	for (size_t i = 0; i < puller->count; i++) {
		puller->archives[i].count = 0;
		put_number(&uploads, puller->runs[i].upload);
	}
	TRY(client_run(
		client,
		&(struct request){
			"SELECT upload, data FROM perun.archive WHERE upload IN uploads ORDER BY upload, part FORMAT RowBinary",
			.tables = { { "uploads", "id UInt64", &uploads } }, read_part, puller }));
	for (size_t i = 0; i < puller->count; i++) {
		bool is_whole;
		if (!puller->paths[i])
			TRY(format_string(&puller->paths[i], "%s/%zu.db", puller->directory, i));
		TRY(archive_unpack(&puller->archives[i], puller->paths[i], &is_whole));
		if (!is_whole)
			return fleet_damaged("a run's archive is not whole");
	}
	struct absorbed counts;
	return store_absorb(puller->gathered, (const char *const *)puller->paths, puller->count,
			    &counts);
}

static struct perun_error *drop_local(struct perun_store *store, struct catalogue *catalogue,
				      struct fleet_run **ret, size_t *count)
{
	SCOPED_VEC identified_run_vec local = { 0 };
	AUTO_FREE bool *is_local = NULL;
	TRY(store_begin_read(store));
	TRY(store_end(store, store_identify_runs(store, &local)));
	TRY(ALLOCATE(is_local, catalogue->runs.count));
	TRY(ALLOCATE(*ret, catalogue->runs.count));
	vec_for_each(run, &local) {
		uint32_t index = id_set_find(&catalogue->identities, (uint64_t)run->identity);
		if (index != NONE)
			is_local[index] = true;
	}
	for (size_t i = 0; i < catalogue->runs.count; i++)
		if (!is_local[i])
			(*ret)[(*count)++] = catalogue->runs.at[i];
	return NULL;
}

struct perun_error *fleet_pull(struct fleet *fleet, struct perun_store *store, const char *selector,
			       struct absorbed *ret)
{
	SCOPED(catalogue) catalogue = { 0 };
	SCOPED(puller) puller = { 0 };
	AUTO_FREE struct fleet_run *wanted = NULL;
	AUTO_FREE char *path = NULL;
	size_t count = 0;
	TRY(store_check_writable(store));
	TRY(catalogue_require(&fleet->client, selector, &catalogue));
	TRY(drop_local(store, &catalogue, &wanted, &count));
	*ret = (struct absorbed){ 0 };
	TRY(make_temporary_directory("perun", &puller.directory));
	TRY(format_string(&path, "%s/all.db", puller.directory));
	TRY(perun_store_open(path, &puller.gathered));
	for (size_t done = 0; done < count; done += puller.count) {
		puller.runs = wanted + done;
		puller.count = MIN(count - done, RUNS_AT_ONCE);
		TRY(pull_some(&puller, &fleet->client));
	}
	if (count)
		TRY(store_absorb(store, (const char *[]){ path }, 1, ret));
	ret->known += catalogue.runs.count - count;
	return NULL;
}
