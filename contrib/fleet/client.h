/* Statements for ClickHouse, over HTTP. */
#pragma once

#include "base/string_pool.h"
#include "contrib/fleet/wire.h"

enum {
	MOST_TRIES = 3
};

struct client {
	struct string_pool servers;
	struct http *http;
	/** Of the last request: another try might succeed. */
	bool may_recover;
	uint64_t error_code; /* likewise; ClickHouse's, or 0 */
};

struct perun_error *client_open(struct client *client) MUST_CHECK;
void client_release(struct client *client);

/** Rows that a query can name as a table. */
struct side_table {
	const char *name, *columns;
	const struct wire *rows;
};

/** Reads one row. If the row turns out to be cut short, it must do nothing: it is given again. */
typedef struct perun_error *row_reader(void *context, struct cursor *row);

struct request {
	const char *sql;
	size_t server; /* the first speaks for the whole cluster */
	const struct wire *inserted;
	struct side_table tables[2];
	row_reader *read;
	void *context;
	bool reads_whole;   /* no row is cut short, as all are kept until the last has come */
	bool is_shard_wise; /* the shards' groups come as they are, and are not merged */
	bool is_only_once;  /* a second try might repeat its rows */
};

struct perun_error *client_run(struct client *client, const struct request *request) MUST_CHECK;

/** After a failure of try number @tries, from 1: wait, and tell whether to try again. */
bool client_tries_again(const struct client *client, int tries);

typedef VEC(uint64_t) number_vec;

/** Run a query whose rows have nothing but numbers, and append those. */
struct perun_error *client_numbers(struct client *client, struct request request,
				   number_vec *ret) MUST_CHECK;
/** Send @rows, if there are any, and empty them. */
struct perun_error *client_insert(struct client *client, const char *table, struct wire *rows,
				  bool is_only_once) MUST_CHECK;

/** An expression for @text, whatever is in it. The caller frees it. */
struct perun_error *sql_literal(struct span text, char **ret) MUST_CHECK;

/** For an answer that cannot be right. */
struct perun_error *fleet_damaged(const char *what) ERROR_MAKER;
/** For a metric whose values overflow at the scale that all runs share. */
struct perun_error *fleet_too_large(const char *metric) ERROR_MAKER;
