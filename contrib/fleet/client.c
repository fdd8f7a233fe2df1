#include "contrib/fleet/client.h"

#include <stdio.h>

#include "contrib/fleet/http.h"
#include "contrib/fleet/servers.h"

struct perun_error *client_open(struct client *client)
{
	TRY(find_servers(&client->servers));
	return http_open(&client->http);
}

void client_release(struct client *client)
{
	http_close(client->http);
	string_pool_release(&client->servers);
}

bool client_tries_again(const struct client *client, int tries)
{
	enum {
		FIRST_WAIT_MICROSECONDS = 200000
	};
	if (!client->may_recover || tries >= MOST_TRIES)
		return false;
	usleep((useconds_t)(tries * tries) * FIRST_WAIT_MICROSECONDS);
	return true;
}

struct perun_error *client_run(struct client *client, const struct request *request)
{
	for (int tries = 1;; tries++) {
		struct perun_error *error = http_try(client, request);
		if (!error || request->is_only_once)
			return error;
		if (!client_tries_again(client, tries)) {
			client->may_recover = false;
			return error;
		}
		perun_error_free(error);
	}
}

static struct perun_error *read_number(void *numbers, struct cursor *row)
{
	uint64_t number = take_id(row);
	return row->overrun ? NULL : vec_push((number_vec *)numbers, number);
}

struct perun_error *client_numbers(struct client *client, struct request request, number_vec *ret)
{
	request.read = read_number;
	request.context = ret;
	return client_run(client, &request);
}

struct perun_error *client_insert(struct client *client, const char *table, struct wire *rows,
				  bool is_only_once)
{
	AUTO_FREE char *sql = NULL;
	TRY(format_string(&sql, "INSERT INTO perun.%s FORMAT RowBinary", table));
	if (rows->bytes.count || rows->has_failed)
		TRY(client_run(client, &(struct request){ sql, .inserted = rows,
							  .is_only_once = is_only_once }));
	rows->bytes.count = 0;
	return NULL;
}

struct perun_error *sql_literal(struct span text, char **ret)
{
	TRY(ALLOCATE(*ret, 2 * text.length + sizeof("unhex('')")));
	char *at = stpcpy(*ret, "unhex('");
	for (size_t i = 0; i < text.length; i++)
		at += snprintf(at, 3, "%02x", (uint8_t)text.at[i]);
	stpcpy(at, "')");
	return NULL;
}

struct perun_error *fleet_damaged(const char *what)
{
	return fail(
		"the fleet's answer cannot be right, as %s; if no runs were expiring just now, a shard has lost data",
		what);
}

struct perun_error *fleet_too_large(const char *metric)
{
	return fail("the values of '%s' are too large to add to those of another run", metric);
}
