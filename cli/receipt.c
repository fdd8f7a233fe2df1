#include "cli/receipt.h"

#include "base/memory_output.h"

void catalog_keep_runs(struct catalog *catalog, const run_id_vec *runs)
{
	size_t kept = 0;
	vec_for_each(entry, &catalog->entries)
		if (runs->count &&
		    bsearch(&entry->id, runs->at, runs->count, sizeof(*runs->at), run_id_compare))
			catalog->entries.at[kept++] = *entry;
	catalog->entries.count = kept;
}

struct perun_error *gather_catalog_json(const struct catalog *catalog, struct perun_store *store,
					const char *count_key, char **ret)
{
	SCOPED(memory_output) text = { 0 };
	TRY(memory_output_open(&text));
	struct json json = { .out = text.stream };
	json_open(&json, NULL, '{');
	if (count_key)
		json_integer(&json, count_key, (int64_t)catalog->entries.count);
	TRY(catalog_json(&json, catalog, store));
	json_close(&json, '}');
	TRY(memory_output_close(&text));
	*ret = TAKE(text.bytes.at);
	return NULL;
}

static struct perun_error *gather_added(struct perun_store *store, const run_id_vec *runs,
					char **ret)
{
	SCOPED(catalog) catalog = { 0 };
	TRY(store_catalog(store, &catalog));
	catalog_keep_runs(&catalog, runs);
	return gather_catalog_json(&catalog, store, "added", ret);
}

struct perun_error *print_added(const struct arguments *arguments, struct perun_store *store,
				const run_id_vec *runs)
{
	if (!arguments->json)
		return NULL;
	AUTO_FREE char *json = NULL;
	TRY(store_begin_read(store));
	TRY(store_end(store, gather_added(store, runs, &json)));
	if (json)
		fputs(json, stdout);
	return NULL;
}

struct perun_error *print_written(const struct arguments *arguments, struct perun_store *store,
				  const struct addition *additions, size_t count)
{
	SCOPED_VEC run_id_vec runs = { 0 };
	for (size_t i = 0; arguments->json && i < count; i++)
		if (additions[i].id)
			TRY(vec_push(&runs, additions[i].id));
	return print_added(arguments, store, &runs);
}

void print_copied(const struct arguments *arguments, size_t added, size_t known)
{
	if (!arguments->json)
		return;
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_integer(&json, "added", (int64_t)added);
	json_integer(&json, "known", (int64_t)known);
	json_close(&json, '}');
}

void print_removed(const struct arguments *arguments, size_t count)
{
	if (!arguments->json)
		return;
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_integer(&json, arguments->dry_run ? "would_remove" : "removed", (int64_t)count);
	json_close(&json, '}');
}
