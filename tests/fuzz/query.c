/* Any text is a query or gets an error, and so as a condition of --where. */
#include "tests/fuzz/small_profile.h"
#include "views/messages.h"
#include "views/result_view.h"

static struct perun_profile *profile;
static struct overlay overlay;

/* Every name means the one profile, so no file is opened. */
static struct perun_error *open_profile(struct query_host *host, struct origin origin,
					struct source *source)
{
	(void)host, (void)origin;
	source->profile = profile;
	source->overlay = source->kind->need == NEEDS_TARGET ? &overlay : NULL;
	return NULL;
}

static struct perun_error *run_query(const char *text, FILE *out)
{
	AUTO(perun_query) *query = NULL;
	SCOPED(result) result = { 0 };
	TRY(ALLOCATE(query, 1));
	query->host.open = open_profile;
	TRY(parse_query(&query->host, text, &query->pipeline));
	/* Joins multiply the rows, which is no fault. */
	if (query->host.stages > 8)
		return NULL;
	TRY(pipeline_run(query->pipeline));
	TRY(ALLOCATE(query->row, query->pipeline->columns.count));
	TRY(result_of_query(query, &result));
	size_t rows;
	return strlen(text) % 2 ? result_csv(&result, SIZE_MAX, out)
				: result_print(&result, &(struct terminal){ out, 80 }, 9, &rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	if (!profile) {
		profile = small_profile();
		nowhere = fopen("/dev/null", "we");
		must(overlay_init(&overlay, profile, profile, NULL));
	}
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	AUTO(perun_error) *error = run_query(text, nowhere);
	if (error)
		print_error(nowhere, error);
	AUTO(perun_builder) *builder = NULL;
	must(builder_create(&builder));
	succeeds(filter_add_profile(&(struct filter){ .where = text }, builder, profile));
	return 0;
}
