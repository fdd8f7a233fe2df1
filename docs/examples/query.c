/*
 * Prints the rows of a query, with tabs between the values.
 *
 *   cc query.c $(pkg-config --cflags --libs perun) -o query
 *   ./query app 'functions | take 5 | select name, self'
 */
#include <inttypes.h>
#include <perun.h>
#include <stdio.h>

static void print_value(const struct perun_query *query, size_t column)
{
	switch (perun_query_type(query, column)) {
	case PERUN_INTEGER:
	case PERUN_BOOLEAN:
		printf("%" PRId64, perun_query_integer(query, column));
		break;
	case PERUN_REAL:
		printf("%g", perun_query_real(query, column));
		break;
	case PERUN_TEXT:
		/* Names are untrusted: keep control characters from the terminal. */
		for (const char *at = perun_query_text(query, column); *at; at++)
			putchar((unsigned char)*at < ' ' ? '?' : *at);
		break;
	case PERUN_NULL:
		break;
	}
}

static struct perun_error *print_rows(struct perun_query *query)
{
	size_t count = perun_query_column_count(query);
	for (size_t i = 0; perun_query_warning(query, i); i++)
		fprintf(stderr, "warning: %s\n", perun_query_warning(query, i));
	for (size_t i = 0; i < count; i++)
		printf("%s%c", perun_query_column_name(query, i), i + 1 < count ? '\t' : '\n');
	for (;;) {
		int has_row;
		struct perun_error *error = perun_query_next(query, &has_row);
		if (error || !has_row)
			return error;
		for (size_t i = 0; i < count; i++) {
			print_value(query, i);
			putchar(i + 1 < count ? '\t' : '\n');
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: query PROFILE QUERY\n", stderr);
		return 2;
	}
	struct perun_store *store = NULL;
	struct perun_query *query = NULL;
	struct perun_error *error = perun_store_open(NULL, &store);
	if (!error)
		error = perun_store_query(store, argv[1], argv[2], &query);
	if (!error)
		error = print_rows(query);
	if (error && perun_error_offset(error) >= 0)
		fprintf(stderr, "at byte %td: ", perun_error_offset(error));
	if (error)
		fprintf(stderr, "%s\n", perun_error_message(error));
	int status = error ? 2 : 0;
	perun_error_free(error);
	perun_query_close(query);
	perun_store_close(store);
	return status;
}
