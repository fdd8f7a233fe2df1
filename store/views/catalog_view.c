/* "list": what a store holds. */

#include "views/amounts.h"
#include "views/views.h"

/** Entries that follow each other in the catalog. */
struct listed {
	const struct catalog_entry *first, *last;
};

struct listing {
	VEC(struct listed) rows;
	bool each_run;
	char *name; /* of the current row */
};

static void listing_release(struct listing *listing)
{
	vec_release(&listing->rows);
	free(listing->name);
}

static struct perun_error *group(const struct catalog *catalog, struct listing *listing)
{
	vec_for_each(entry, &catalog->entries) {
		if (!listing->each_run && listing->rows.count && entry[-1].name == entry->name &&
		    entry[-1].age == entry->age)
			vec_last(&listing->rows)->last = entry;
		else
			TRY(vec_push(&listing->rows, (struct listed){ entry, entry }));
	}
	return NULL;
}

/* As a command takes it: NAME, or NAME~N for an earlier generation. */
static struct perun_error *set_name(struct listing *listing, const struct catalog_entry *entry)
{
	free(TAKE(listing->name));
	return entry->age ? format_string(&listing->name, "%s~%" PRId64, entry->name, entry->age)
			  : format_string(&listing->name, "%s", entry->name);
}

static double mean_total(struct listed row)
{
	double sum = 0, runs = 0;
	for (const struct catalog_entry *entry = row.first; entry <= row.last; entry++) {
		if (!entry->failed && entry->metric == row.last->metric) {
			sum += entry->total;
			runs++;
		}
	}
	return runs > 0 ? sum / runs : row.last->total;
}

static struct perun_error *fill(void *context, size_t index, struct cell *cells)
{
	enum {
		RUN,
		NAME,
		RUNS,
		FAILED,
		DATE,
		TOTAL,
		METRIC,
		COMMAND
	};
	struct listing *listing = context;
	struct listed row = listing->rows.at[index];
	int64_t failed = 0;
	for (const struct catalog_entry *entry = row.first; entry <= row.last; entry++)
		failed += entry->failed;

	TRY(set_name(listing, row.last));
	cells[NAME].text = listing->name;
	if (listing->each_run)
		cells[RUN].number = quotient_format(row.last->id, 1);
	else
		cells[RUNS].number = quotient_format(row.last - row.first + 1, 1);
	if (failed)
		snprintf(cells[FAILED].number.text, sizeof(struct number_text),
			 listing->each_run ? "failed (%" PRId64 ")" : "%" PRId64 " failed",
			 listing->each_run ? row.last->exit_status : failed);
	cells[FAILED].style = STYLE_BAD;
	cells[DATE].number = format_date(row.last->date);
	cells[TOTAL].number = format_amount(mean_total(row), row.last->unit);
	cells[METRIC].text = row.last->metric;
	cells[COMMAND].text = row.last->command;
	return NULL;
}

struct perun_error *catalog_print(const struct catalog *catalog, bool each_run,
				  const struct terminal *terminal)
{
	static const struct table_column columns[] = {
		{ "Run", FIT_NUMBER, 0 },	 { "Name", FIT_KEEP_START, 0 },
		{ "Runs", FIT_NUMBER, 0 },	 { "", FIT_WORD, 0 },
		{ "Date", FIT_WORD, 1 },	 { "Total", FIT_NUMBER, 0 },
		{ "Metric", FIT_KEEP_START, 0 }, { "Command", FIT_KEEP_START, 2 },
	};
	SCOPED(listing) listing = { .each_run = each_run };
	TRY(group(catalog, &listing));
	return table_print(terminal, columns, COUNT_OF(columns), listing.rows.count, fill,
			   &listing);
}

static struct perun_error *entry_json(struct json *json, struct perun_store *store, int64_t id)
{
	AUTO(perun_profile) *summary = NULL;
	TRY(store_load_run(store, id, LOAD_SUMMARY, &summary));
	json_open(json, NULL, '{');
	run_json(json, summary->runs.at);
	json_open(json, "metrics", '[');
	vec_for_each(metric, &summary->metrics) {
		json_open(json, NULL, '{');
		json_string(json, "name", metric->label);
		json_string(json, "unit", metric->unit);
		json_quotient(json, "total", metric->total, metric_divisor(metric));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}

struct perun_error *catalog_json(struct json *json, const struct catalog *catalog,
				 struct perun_store *store)
{
	SCOPED(listing) listing = { 0 };
	TRY(group(catalog, &listing));
	json_string(json, "store", store_path(store));
	json_open(json, "profiles", '[');
	vec_for_each(row, &listing.rows) {
		TRY(set_name(&listing, row->last));
		json_open(json, NULL, '{');
		json_string(json, "name", listing.name);
		json_open(json, "runs", '[');
		for (const struct catalog_entry *entry = row->first; entry <= row->last; entry++)
			TRY(entry_json(json, store, entry->id));
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
	return NULL;
}
