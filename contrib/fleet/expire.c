/* Runs go from the catalogue first, and their costs only when no one can choose them any more. */
#include <stdio.h>
#include <time.h>

#include "contrib/fleet/catalogue.h"
#include "contrib/fleet/fleet.h"

enum {
	/* Servers take a statement of up to 256 KiB. */
	UPLOADS_AT_ONCE = 10000,
	STATEMENT_BYTES = 100 + UPLOADS_AT_ONCE * sizeof(",18446744073709551615"),
	ABANDONED_AFTER_SECONDS = 24 * 3600,
	LONGEST_WAIT_SECONDS = 600,
	LOOKS_A_SECOND = 20,
};

static struct perun_error *wait_for_deletion(struct client *client, size_t server)
{
	for (int looks = 0; looks < LONGEST_WAIT_SECONDS * LOOKS_A_SECOND; looks++) {
		SCOPED_VEC number_vec busy = { 0 };
		TRY(client_numbers(
			client,
			(struct request){
				"SELECT toUInt64(1) FROM system.mutations WHERE database = 'perun' AND table = 'run_local' AND NOT is_done LIMIT 1 FORMAT RowBinary",
				server },
			&busy));
		if (!busy.count)
			return NULL;
		usleep(1000000 / LOOKS_A_SECOND);
	}
	return fail("server %zu is still deleting after %d s; run this again later", server + 1,
		    LONGEST_WAIT_SECONDS);
}

static struct perun_error *delete_from(struct client *client, const char *table,
				       const number_vec *uploads)
{
	AUTO_FREE char *sql = NULL;
	TRY(ALLOCATE(sql, STATEMENT_BYTES));
	for (size_t first = 0; first < uploads->count; first += UPLOADS_AT_ONCE) {
		size_t length = (size_t)snprintf(
			sql, STATEMENT_BYTES, "ALTER TABLE perun.%s_local DELETE WHERE upload IN ",
			table);
		for (size_t i = first; i < MIN(uploads->count, first + UPLOADS_AT_ONCE); i++)
			length += (size_t)snprintf(sql + length, STATEMENT_BYTES - length,
						   "%c%" PRIu64, i == first ? '(' : ',',
						   uploads->at[i]);
		snprintf(sql + length, STATEMENT_BYTES - length, ")");
		for (size_t server = 0; server < client->servers.strings.count; server++)
			TRY(client_run(client, &(struct request){ sql, server }));
	}
	return NULL;
}

static struct perun_error *drop_from_catalogue(struct client *client, const number_vec *uploads)
{
	SCOPED(wire) ids = { 0 };
	SCOPED_VEC number_vec left = { 0 };
	TRY(delete_from(client, "run", uploads));
	for (size_t server = 0; server < client->servers.strings.count; server++)
		TRY(wait_for_deletion(client, server));
	vec_for_each(upload, uploads)
		put_number(&ids, *upload);
	TRY(client_numbers(
		client,
		(struct request){
			"SELECT upload FROM perun.run WHERE upload IN uploads FORMAT RowBinary",
			.tables = { { "uploads", "id UInt64", &ids } } },
		&left));
	return left.count
		       ? fail("%zu of the runs are still there; give the addresses of all servers",
			      left.count)
		       : NULL;
}

/* The archive is the first of an upload to be written, and the last to go. */
static struct perun_error *find_abandoned(struct client *client, number_vec *uploads)
{
	AUTO_FREE char *sql = NULL;
	TRY(format_string(
		&sql,
		"SELECT DISTINCT upload FROM perun.archive WHERE upload < %" PRIu64
		" AND upload GLOBAL NOT IN (SELECT upload FROM perun.run) FORMAT RowBinary",
		upload_at(time(NULL) - ABANDONED_AFTER_SECONDS)));
	return client_numbers(client, (struct request){ sql }, uploads);
}

static struct perun_error *require_all_servers(struct client *client)
{
	SCOPED_VEC number_vec shards = { 0 };
	TRY(client_numbers(client,
			   (struct request){ "SELECT count() FROM perun.version FORMAT RowBinary",
					     .is_shard_wise = true },
			   &shards));
	return shards.count > client->servers.strings.count
		       ? fail("each server deletes for itself, and the fleet has %zu shards; give the addresses of all servers",
			      shards.count)
		       : NULL;
}

struct perun_error *fleet_expire(struct fleet *fleet, const char *selector, int64_t before,
				 bool is_dry, size_t *ret)
{
	static const char *const tables[] = { "cost", "function_cost", "code", "archive" };
	struct client *client = &fleet->client;
	SCOPED(catalogue) catalogue = { 0 };
	SCOPED_VEC number_vec uploads = { 0 };
	TRY(catalogue_select(client, selector, before, &catalogue));
	*ret = catalogue.runs.count;
	if (is_dry)
		return NULL;
	TRY(require_all_servers(client));
	TRY(vec_append(&uploads, catalogue.repeats.at, catalogue.repeats.count));
	vec_for_each(run, &catalogue.runs)
		TRY(vec_push(&uploads, run->upload));
	if (uploads.count)
		TRY(drop_from_catalogue(client, &uploads));
	TRY(find_abandoned(client, &uploads));
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		TRY(delete_from(client, tables[i], &uploads));
	return NULL;
}
