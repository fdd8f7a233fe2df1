/* Any text is a selector and a list of servers, and any bytes are a catalogue; or they get an
 * error. */
#include "contrib/fleet/selector.h"
#include "contrib/fleet/servers.h"
#include "contrib/fleet/views.h"
#include "tests/fuzz/fuzz.h"

static struct perun_error *read_catalogue(const uint8_t *data, size_t size, FILE *out)
{
	SCOPED(catalogue) catalogue = { 0 };
	AUTO(perun_builder) *builder = NULL;
	for (struct cursor rows = cursor_over(data, size); cursor_left(&rows);)
		TRY(catalogue_read_row(&catalogue, &rows));
	catalogue_json(&catalogue, out);
	TRY(catalogue_print(&catalogue, size % 2, &(struct terminal){ out, 80 }));
	TRY(builder_create(&builder));
	vec_for_each(run, &catalogue.runs)
		TRY(builder_add_fleet_run(builder, run, NULL));
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	if (!size)
		return 0;
	AUTO_FREE char *text = strndup((const char *)data, size), *sql = NULL;
	/* Quotes come only from our own literals, which hold nothing but hex digits. */
	if (succeeds(selector_to_sql(text, 1800000000, &sql)))
		for (const char *at = sql; (at = strchr(at, '\'')); at++)
			if (*(at += 1 + strspn(at + 1, "0123456789abcdef")) != '\'')
				abort();
	AUTO(input) *input = NULL;
	SCOPED(string_pool) servers = { 0 };
	must(input_from_memory("fuzz", data, size, &input));
	succeeds(read_servers(&input, &servers));
	succeeds(read_catalogue(data, size, nowhere));
	return 0;
}
