/*
 * Loads a run whose chunks hold wrong numbers under right checksums. The input is a list of
 * edits, each of which sets one value of one chunk, or one stream's length.
 */
#include "tests/fuzz/fuzz.h"

#include "base/files.h"
#include "db/chunk.h"
#include "db/connection.h"
#include "engine/filter.h"

struct edit {
	uint8_t chunk, row, shift;
	int8_t value;
};

enum {
	MAX_EDITS = 8,
	EDIT_LENGTH = UINT8_MAX /* as a row */
};

static struct perun_error *fill(struct perun_builder *builder)
{
	static const char *const names[] = { "main", "a", "b" };
	uint32_t metric, thread, contexts[8] = { PERUN_ROOT };
	TRY(perun_builder_metric(builder, "time", "ns", PERUN_SAMPLED, &metric));
	TRY(builder_tally(builder, metric));
	TRY(perun_builder_thread(builder, 1, 1, "app", "app", &thread));
	for (uint32_t i = 1; i < COUNT_OF(contexts); i++) {
		TRY(perun_builder_call(builder, contexts[i / 2], names[i % 3], "app", NULL,
				       &contexts[i]));
		struct site site = { .address = i,
				     .function = builder->profile->nodes.at[contexts[i]].function };
		struct sample sample = {
			.time = i, .value = i, .node = contexts[i], .thread = thread
		};
		TRY(builder_site(builder, &site, &sample.site));
		TRY(builder_sample(builder, &sample, true));
		TRY(perun_builder_event(builder, i, contexts[i], thread, PERUN_MARKER, "mark"));
		TRY(perun_builder_event_text(builder, "key", names[i % 3]));
		TRY(perun_builder_snapshot(builder, i, PERUN_HEAP));
		TRY(perun_builder_snapshot_entry(builder, contexts[i], thread, metric, i));
	}
	return NULL;
}

/* Its only run has id 1. The file has no name left, as edits are always rolled back. */
static struct perun_store *make_store(void)
{
	struct perun_builder *builder;
	struct perun_store *store;
	AUTO(perun_profile) *profile = NULL;
	AUTO_FREE char *path = NULL;
	must(perun_builder_create("fuzz", &builder));
	must(fill(builder));
	must(perun_builder_finish(builder, &profile));
	must(format_string(&path, "%s/perun-fuzz-%d.db", temporary_directory(), getpid()));
	must(perun_store_open(path, &store));
	must(perun_store_add(store, "run", profile, NULL));
	must(sql_run(store, "PRAGMA journal_mode = MEMORY"));
	unlink(path);
	return store;
}

static void rewrite(struct perun_store *store, const struct query *chunk, size_t new_length,
		    struct edit edit)
{
	static struct chunk_codec codec;
	size_t length = (size_t)query_int(chunk, 4);
	must(chunk_codec_prepare(&codec));
	memset(codec.values, 0, new_length * sizeof(*codec.values));
	must(chunk_decode(&codec, query_bytes(chunk, 3), length));
	if (edit.row != EDIT_LENGTH)
		codec.values[edit.row % length] = (uint64_t)edit.value << edit.shift % 64;

	SCOPED_VEC byte_vec data = { 0 };
	AUTO_FREE char *place = NULL;
	must(chunk_encode(&codec, new_length, PLAIN, &data));
	must(format_string(&place, "%s %s 0 %zu", query_text(chunk, 1).at, query_text(chunk, 2).at,
			   new_length));
	uint64_t checksum =
		XXH3_64bits_withSeed(data.at, data.count, XXH3_64bits(place, strlen(place)));
	must(sql_run(store, "UPDATE chunk SET data = ?, checksum = ? WHERE rowid = ?",
		     SQL_BLOB(data.at, data.count), SQL_INT(checksum),
		     SQL_INT(query_int(chunk, 0))));
}

static void apply(struct perun_store *store, struct edit edit)
{
	int64_t count = 0, length = 0;
	must(sql_int(store, &count, "SELECT count(*) FROM chunk"));
	int64_t chosen = 1 + edit.chunk % MAX(count, 1);
	SCOPED(query) chunks = query_start(
		store,
		"SELECT chunk.rowid, stream, field, data, length FROM chunk JOIN stream "
		"ON name = stream WHERE stream = (SELECT stream FROM chunk WHERE rowid = ?)",
		SQL_INT(chosen));
	while (query_next(&chunks)) {
		length = edit.row == EDIT_LENGTH ? 1 + edit.shift : query_int(&chunks, 4);
		if (edit.row == EDIT_LENGTH || query_int(&chunks, 0) == chosen)
			rewrite(store, &chunks, (size_t)length, edit);
	}
	must(query_error(&chunks));
	must(sql_run(store,
		     "UPDATE stream SET length = ? "
		     "WHERE name = (SELECT stream FROM chunk WHERE rowid = ?)",
		     SQL_INT(length), SQL_INT(chosen)));
}

static void use_filtered(const struct perun_profile *profile, const struct filter *filter)
{
	AUTO(perun_builder) *builder = NULL;
	AUTO(perun_profile) *copy = NULL;
	must(builder_create(&builder));
	if (succeeds(filter_add_profile(filter, builder, profile)) &&
	    succeeds(builder_finish_copy(TAKE(builder), &copy)))
		use_profile(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct perun_store *store;
	if (!store)
		store = make_store();
	must(store_begin_read(store));
	for (size_t i = 0; i < MIN(size / sizeof(struct edit), MAX_EDITS); i++)
		apply(store, ((const struct edit *)data)[i]);

	AUTO(perun_profile) *profile = NULL;
	AUTO(perun_error) *error = store_load_run(store, 1, LOAD_ALL, &profile);
	/* Then the edits above no longer follow the format, and reach nothing. */
	if (error && strstr(error->message, "checksum"))
		must(error);
	must(sql_run(store, "ROLLBACK"));
	if (error)
		return 0;
	use_profile(profile);
	use_filtered(profile, &(struct filter){ 0 });
	use_filtered(profile, &(struct filter){ .by_time = true, .until = 5 });
	return 0;
}
