#include "contrib/fleet/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdio.h>

#include "contrib/fleet/servers.h"

/* Linking them would add the start of libcurl and its TLS libraries to every command. */
/* clang-format off */
#define FUNCTIONS(X)                                                                    \
	X(easy_cleanup) X(easy_getinfo) X(easy_init) X(easy_perform) X(easy_reset)      \
	X(easy_setopt) X(easy_strerror) X(mime_addpart) X(mime_data) X(mime_filename)   \
	X(mime_free) X(mime_init) X(mime_name)
/* clang-format on */

enum {
	CONNECT_SECONDS = 5,
	SILENT_SECONDS = 300,
	MAX_ROW_BYTES = 1 << 30,
	/* Among ClickHouse's codes. */
	UNKNOWN_TABLE = 60,
	NO_SHARD_ANSWERS = 279,
};

struct http {
#define DECLARE(name) __typeof__(curl_##name) *(name);
	FUNCTIONS(DECLARE)
#undef DECLARE
	CURL *handle;
};

struct perun_error *http_open(struct http **ret)
{
	TRY(ALLOCATE(*ret, 1));
	struct http *http = *ret;
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);
	bool whole = library;
#define FIND(name) whole = whole && (http->name = dlsym(library, "curl_" #name));
	FUNCTIONS(FIND)
#undef FIND
	if (!whole)
		return fail("a fleet needs libcurl (%s); install libcurl4", dlerror());
	return (http->handle = http->easy_init()) ? NULL : &out_of_memory;
}

void http_close(struct http *http)
{
	if (http && http->handle)
		http->easy_cleanup(http->handle);
	free(http);
}

struct exchange {
	struct http *http;
	const struct request *request;
	byte_vec url, pending;
	curl_mime *form;
	long status;
	bool has_given_rows;
	struct perun_error *error;
};

static void exchange_release(struct exchange *exchange)
{
	exchange->http->easy_reset(exchange->http->handle);
	exchange->http->mime_free(exchange->form);
	vec_release(&exchange->url);
	vec_release(&exchange->pending);
	perun_error_free(exchange->error);
}

static struct perun_error *read_rows(struct exchange *exchange)
{
	const struct request *request = exchange->request;
	byte_vec *pending = &exchange->pending;
	size_t done = 0;
	while (done < pending->count) {
		struct cursor row = cursor_over(pending->at + done, pending->count - done);
		TRY(request->read(request->context, &row));
		if (row.overrun)
			break;
		exchange->has_given_rows = true;
		done = pending->count - cursor_left(&row);
	}
	if (done)
		memmove(pending->at, pending->at + done, pending->count -= done);
	return pending->count > MAX_ROW_BYTES ? fleet_damaged("a row never ends") : NULL;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
	struct exchange *exchange = context;
	const struct request *request = exchange->request;
	exchange->http->easy_getinfo(exchange->http->handle, CURLINFO_RESPONSE_CODE,
				     &exchange->status);
	bool has_rows = exchange->status == 200 && request->read;
	if (has_rows || !exchange->pending.count)
		exchange->error = vec_append(&exchange->pending, bytes, size * count);
	if (has_rows && !request->reads_whole && !exchange->error)
		exchange->error = read_rows(exchange);
	return exchange->error ? 0 : size * count;
}

static struct perun_error *add_parameter(byte_vec *url, const char *key, const char *suffix,
					 const char *value)
{
	char escaped[64];
	TRY(vec_append(url, escaped,
		       (size_t)snprintf(escaped, sizeof(escaped), "&%s%s=", key, suffix)));
	for (; *value; value++) {
		bool is_plain = is_digit(*value) || is_letter(*value);
		TRY(vec_append(url, escaped,
			       (size_t)snprintf(escaped, sizeof(escaped),
						is_plain ? "%c" : "%%%02X", (uint8_t)*value)));
	}
	return NULL;
}

static struct perun_error *add_table(struct exchange *exchange, const struct side_table *table)
{
	struct http *http = exchange->http;
	const byte_vec *bytes = &table->rows->bytes;
	exchange->form = exchange->form ? exchange->form : http->mime_init(http->handle);
	curl_mimepart *part = http->mime_addpart(exchange->form);
	if (table->rows->has_failed || !part || http->mime_name(part, table->name) ||
	    http->mime_filename(part, table->name) ||
	    http->mime_data(part, bytes->count ? bytes->at : "", bytes->count))
		return &out_of_memory;
	TRY(add_parameter(&exchange->url, table->name, "_format", "RowBinary"));
	return add_parameter(&exchange->url, table->name, "_structure", table->columns);
}

static struct perun_error *prepare(struct exchange *exchange, struct span server)
{
	/* An answer is sent only once it is whole, all shards take part, and an insert waits for
	 * them. */
	static const char settings[] =
		"/?wait_end_of_query=1&skip_unavailable_shards=0&insert_distributed_sync=1";
	const struct request *request = exchange->request;
	struct http *http = exchange->http;
	byte_vec *url = &exchange->url;
	span_drop_suffix(&server, "/");
	TRY(vec_append(url, server.at, server.length));
	TRY(vec_append(url, settings, sizeof(settings) - 1));
	TRY(add_parameter(url, "distributed_group_by_no_merge", "",
			  request->is_shard_wise ? "1" : "0"));
	/* A URL has less room, so the statement is there only if the body is taken. */
	struct span body = span_of(request->sql);
	if (request->inserted)
		body = (struct span){ request->inserted->bytes.at, request->inserted->bytes.count };
	if (request->inserted || request->tables->name)
		TRY(add_parameter(url, "query", "", request->sql));
	for (size_t i = 0; i < COUNT_OF(request->tables) && request->tables[i].name; i++)
		TRY(add_table(exchange, &request->tables[i]));
	TRY(vec_push(url, '\0'));

	const char *authorities = getenv("PERUN_FLEET_CA");
#define SET(option, value) http->easy_setopt(http->handle, CURLOPT_##option, value)
	/* If a used connection turns out to be closed, libcurl would send it again by itself. */
	bool fails = SET(FRESH_CONNECT, (long)request->is_only_once) || SET(URL, url->at) ||
		     SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) || SET(LOW_SPEED_LIMIT, 1L) ||
		     SET(LOW_SPEED_TIME, (long)SILENT_SECONDS) || SET(WRITEFUNCTION, receive) ||
		     SET(WRITEDATA, exchange) || SET(BUFFERSIZE, (long)CURL_MAX_READ_SIZE / 32) ||
		     SET(EXPECT_100_TIMEOUT_MS, 1L) ||
		     (authorities && *authorities && SET(CAINFO, authorities)) ||
		     (exchange->form ? SET(MIMEPOST, exchange->form)
				     : SET(POSTFIELDSIZE_LARGE, (curl_off_t)body.length) ||
					       SET(POSTFIELDS, body.at));
#undef SET
	return fails || (request->inserted && request->inserted->has_failed) ? &out_of_memory
									     : NULL;
}

/* The server's own words may name hosts and users, so only its code is passed on. */
static struct perun_error *refusal(struct client *client, const struct exchange *exchange)
{
	static const struct {
		const char *message;
		bool may_recover;
		uint64_t codes[7];
	} causes[] = {
		{ "a shard of the fleet cannot be reached, so there is no result; start it, and try again",
		  true,
		  { 3, 32, 209, 210, 279, 319, 519 } },
		{ "the fleet is overloaded; try again later", true, { 159, 202, 252 } },
		{ "the fleet has too little memory for this; select fewer runs", false, { 241 } },
		{ "the fleet refuses this user, password or host; check them",
		  false,
		  { 192, 193, 194, 195, 516 } },
		{ "this user of the fleet may not do that; give it the right, or readonly=2 to read",
		  false,
		  { 164, 291, 497 } },
		{ "a server of the fleet lacks Perun's tables; run 'perun fleet init' with the addresses of all",
		  false,
		  { 60, 81 } },
	};
	struct span text = span_of_bytes(&exchange->pending);
	if (span_drop_prefix(&text, "Code: "))
		for (size_t i = 0; i < MIN(text.length, 6) && is_digit(text.at[i]); i++)
			client->error_code = 10 * client->error_code + (uint64_t)(text.at[i] - '0');
	/* A shard without the table is one that the query could not be sent to. */
	if (client->error_code == NO_SHARD_ANSWERS &&
	    memmem(text.at, text.length, "no table", strlen("no table")))
		client->error_code = UNKNOWN_TABLE;
	for (size_t i = 0; client->error_code && i < COUNT_OF(causes); i++) {
		for (size_t j = 0; j < COUNT_OF(causes[i].codes); j++) {
			if (causes[i].codes[j] != client->error_code)
				continue;
			client->may_recover = causes[i].may_recover;
			return fail("%s", causes[i].message);
		}
	}
	client->may_recover =
		client->error_code ? client->error_code == 1000 : exchange->status >= 502;
	return client->error_code
		       ? fail("the fleet answers with ClickHouse's error %" PRIu64
			      "; see the server's log",
			      client->error_code)
		       : fail("the fleet answers with HTTP status %ld; check its address and the credentials",
			      exchange->status);
}

struct perun_error *http_try(struct client *client, const struct request *request)
{
	struct http *http = client->http;
	SCOPED(exchange) exchange = { http, request };
	client->may_recover = false;
	client->error_code = 0;
	TRY(prepare(&exchange, client->servers.strings.at[request->server]));
	CURLcode code = http->easy_perform(http->handle);
	TRY(TAKE(exchange.error));
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return fail(
			"the fleet's certificate cannot be verified; name its authority's file in $PERUN_FLEET_CA");
	if (code) {
		client->may_recover = !exchange.has_given_rows && code != CURLE_URL_MALFORMAT;
		return fail(
			"cannot reach server %zu of the fleet (%s); check its address, and that it runs",
			request->server + 1, http->easy_strerror(code));
	}
	http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &exchange.status);
	if (exchange.status != 200)
		return refusal(client, &exchange);
	if (!request->read)
		return exchange.pending.count
			       ? fail("the fleet's address does not answer like ClickHouse; check it")
			       : NULL;
	TRY(read_rows(&exchange));
	return exchange.pending.count ? fleet_damaged("a row is cut short") : NULL;
}
