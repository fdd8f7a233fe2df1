#include "contrib/fleet/fleet.h"

enum {
	FLEET_VERSION = 1
};

static const unsigned char schema[] = {
#include "contrib/fleet/schema.sql.inc"
	0
};

void fleet_release(struct fleet *fleet)
{
	vec_for_each(side, &fleet->sides)
		merged_side_free(*side);
	vec_release(&fleet->sides);
	client_release(&fleet->client);
}

static struct perun_error *other_version(uint64_t version)
{
	return fail("the fleet has schema version %" PRIu64
		    ", and this Perun knows %d; upgrade Perun",
		    version, FLEET_VERSION);
}

/* It asks every shard, so one that is down or was left out shows at once. */
static struct perun_error *check_version(struct client *client)
{
	SCOPED_VEC number_vec versions = { 0 };
	TRY(client_numbers(
		client,
		(struct request){ "SELECT max(version) FROM perun.version FORMAT RowBinary",
				  .is_shard_wise = true },
		&versions));
	vec_for_each(version, &versions)
		if (*version > FLEET_VERSION)
			return other_version(*version);
	bool is_whole = versions.count;
	vec_for_each(version, &versions)
		is_whole &= *version != 0;
	return is_whole
		       ? NULL
		       : fail("a server of the fleet lacks Perun's tables; run 'perun fleet init' with the addresses of all");
}

struct perun_error *fleet_open(struct fleet *fleet)
{
	fleet->source.open = fleet_open_profile;
	TRY(client_open(&fleet->client));
	return check_version(&fleet->client);
}

static struct perun_error *PRINTF(3, 4)
	run_on(struct client *client, size_t server, const char *format, ...)
{
	SCOPED(string_pool) strings = { 0 };
	const char *sql = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(&strings, &sql, format, arguments);
	va_end(arguments);
	return error ? error : client_run(client, &(struct request){ sql, server });
}

static struct perun_error *count_on(struct client *client, size_t server, const char *sql,
				    uint64_t *ret)
{
	SCOPED_VEC number_vec numbers = { 0 };
	TRY(client_numbers(client, (struct request){ sql, server }, &numbers));
	*ret = numbers.count ? *numbers.at : 0;
	return NULL;
}

static struct perun_error *check_server(struct client *client, size_t server, const char *cluster)
{
	AUTO_FREE char *members = NULL, *others = NULL;
	uint64_t count;
	TRY(format_string(
		&members,
		"SELECT count() FROM system.clusters WHERE cluster = '%s' FORMAT RowBinary",
		cluster));
	TRY(count_on(client, server, members, &count));
	if (!count)
		return fail(
			"server %zu knows no cluster '%s'; give a name from its <remote_servers>",
			server + 1, cluster);
	TRY(format_string(
		&others,
		"SELECT count() FROM system.tables WHERE database = 'perun' AND engine = 'Distributed' AND position(engine_full, '''%s''') = 0 FORMAT RowBinary",
		cluster));
	TRY(count_on(client, server, others, &count));
	if (count)
		return fail(
			"server %zu has Perun's tables for another cluster; give that one's name",
			server + 1);
	TRY(count_on(
		client, server,
		"SELECT count() FROM system.tables WHERE database = 'perun' AND name = 'version_local' FORMAT RowBinary",
		&count));
	if (count)
		TRY(count_on(client, server,
			     "SELECT max(version) FROM perun.version_local FORMAT RowBinary",
			     &count));
	return count > FLEET_VERSION ? other_version(count) : NULL;
}

/* ON CLUSTER would need ZooKeeper, so each server is told by itself. */
static struct perun_error *make_tables(struct client *client, size_t server, const char *cluster)
{
	TRY(run_on(client, server, "CREATE DATABASE IF NOT EXISTS perun"));
	for (const char *at = strstr((const char *)schema, "\n\n"), *end; (end = strchr(at, ';'));
	     at = end + 1) {
		at += strspn(at, "\n");
		int name = (int)strcspn(at, " ");
		const char *key = at + name + strlen(" (");
		TRY(run_on(client, server, "CREATE TABLE IF NOT EXISTS perun.%.*s_local%.*s", name,
			   at, (int)(end - at) - name, at + name));
		TRY(run_on(
			client, server,
			"CREATE TABLE IF NOT EXISTS perun.%.*s AS perun.%.*s_local ENGINE = Distributed('%s', 'perun', '%.*s_local', %.*s)",
			name, at, name, at, cluster, name, at, (int)strcspn(key, " "), key));
	}
	return run_on(client, server, "INSERT INTO perun.version_local VALUES (%d)", FLEET_VERSION);
}

struct perun_error *fleet_init(struct fleet *fleet, const char *cluster)
{
	struct client *client = &fleet->client;
	if (!span_consists_of(span_of(cluster),
			      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"))
		return fail("a cluster's name has only letters, digits, '_' and '-'");
	TRY(client_open(client));
	for (size_t server = 0; server < client->servers.strings.count; server++)
		TRY(check_server(client, server, cluster));
	for (size_t server = 0; server < client->servers.strings.count; server++)
		TRY(make_tables(client, server, cluster));
	return check_version(client);
}
