/* "report --latency": how long the calls of each function took, as text and as JSON. */
#include "base/sort.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/views.h"

enum {
	/* Histograms are drawn on one scale, with a column for each power of two. */
	FIRST_COLUMN_BITS = 5,
	HISTOGRAM_COLUMNS = 30,
};

/** The buckets of one function, by their start. */
struct histogram {
	const struct latency *first, *end;
	double calls, weight;
};

struct histograms {
	const struct perun_profile *profile;
	VEC(struct latency) buckets; /* summed over threads and runs */
	VEC(struct histogram) all;   /* the most time first */
	int64_t runs;
	char picture[HISTOGRAM_COLUMNS * sizeof("\u2588")];
};

static void histograms_release(struct histograms *histograms)
{
	vec_release(&histograms->buckets);
	vec_release(&histograms->all);
}

static int compare_buckets(const void *left, const void *right)
{
	const struct latency *a = left, *b = right;
	return a->function != b->function ? COMPARE(a->function, b->function)
					  : COMPARE(a->from, b->from);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct histogram *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->first, b->first);
}

static struct perun_error *histograms_init(struct histograms *ret,
					   const struct perun_profile *profile)
{
	uint32_t calls = profile_find_metric(profile, "ktrace:calls");
	if (!profile->latencies.count || calls == NONE)
		return fail(
			"this profile has no latencies; they come from 'perun ktrace', and go with "
			"no filter by stack or time");
	*ret = (struct histograms){ profile, .runs = profile->metrics.at[calls].runs };
	TRY(vec_append(&ret->buckets, profile->latencies.at, profile->latencies.count));
	vec_sort(&ret->buckets, compare_buckets);
	struct latency *kept = ret->buckets.at;
	for (size_t i = 1; i < ret->buckets.count; i++) {
		if (compare_buckets(kept, &ret->buckets.at[i]))
			*++kept = ret->buckets.at[i];
		else if (__builtin_add_overflow(kept->count, ret->buckets.at[i].count,
						&kept->count))
			return fail("a function's calls pass the limit of 2^63");
	}
	for (const struct latency *bucket = ret->buckets.at; bucket <= kept; bucket++) {
		if (!ret->all.count || bucket->function != bucket[-1].function)
			TRY(vec_push(&ret->all, (struct histogram){ .first = bucket }));
		struct histogram *histogram = vec_last(&ret->all);
		histogram->end = bucket + 1;
		histogram->calls += (double)bucket->count;
		histogram->weight +=
			(double)bucket->count * (double)MAX(bucket->from, bucket->until);
	}
	vec_sort(&ret->all, heaviest_first);
	return NULL;
}

static void percentile_cell(struct cell *cell, const struct histogram *histogram, double part)
{
	const struct latency *bucket = histogram->first;
	for (double seen = (double)bucket->count;
	     seen < part * histogram->calls && bucket + 1 < histogram->end;)
		seen += (double)(++bucket)->count;
	snprintf(cell->number.text, sizeof(cell->number.text), "%s %.20s",
		 bucket->until ? "<" : ">",
		 format_amount((double)(bucket->until ? bucket->until : bucket->from), "ns").text);
}

static void draw(const struct histogram *histogram, char *text)
{
	double columns[HISTOGRAM_COLUMNS] = { 0 }, highest = 1;
	for (const struct latency *bucket = histogram->first; bucket < histogram->end; bucket++) {
		int bits = 63 - __builtin_clzll((uint64_t)bucket->from | 1 << FIRST_COLUMN_BITS);
		double *column = &columns[MIN(bits - FIRST_COLUMN_BITS, HISTOGRAM_COLUMNS - 1)];
		*column += (double)bucket->count;
		highest = MAX(highest, *column);
	}
	for (size_t i = 0; i < HISTOGRAM_COLUMNS; i++)
		text = stpcpy(text, columns[i] > 0 ? bar_of_height(columns[i] / highest) : " ");
}

static struct perun_error *fill_histogram(void *context, size_t row, struct cell *cell)
{
	static const double parts[] = { 0.5, 0.9, 0.99, 1 };
	struct histograms *histograms = context;
	const struct histogram *histogram = &histograms->all.at[row];
	const struct function *function =
		&histograms->profile->functions.at[histogram->first->function];
	cell++->number = format_amount(histogram->calls / (double)histograms->runs, "");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		percentile_cell(cell++, histogram, parts[i]);
	draw(histogram, histograms->picture);
	cell = word_cell(cell, histograms->picture, STYLE_PLAIN);
	word_cell(word_cell(cell, function->name, STYLE_PLAIN), function->object, STYLE_DIM);
	return NULL;
}

struct perun_error *latencies_print(const struct perun_profile *profile, size_t limit,
				    const struct terminal *terminal)
{
	static const struct table_column columns[] = { NUMBER("Returns", 0),
						       NUMBER("Median", 0),
						       NUMBER("90%", 1),
						       NUMBER("99%", 0),
						       NUMBER("Longest", 0),
						       { "ns   us        ms        s", FIT_WORD,
							 3 },
						       FUNCTION };
	SCOPED(histograms) histograms = { 0 };
	TRY(histograms_init(&histograms, profile));
	fputs("From call to return, with callees, waits and interrupts; in powers of two.\n",
	      terminal->out);
	return print_limited(terminal, columns, COUNT_OF(columns), histograms.all.count, limit,
			     fill_histogram, &histograms);
}

struct perun_error *latencies_json(struct json *json, const struct perun_profile *profile,
				   size_t limit)
{
	SCOPED(histograms) histograms = { 0 };
	TRY(histograms_init(&histograms, profile));
	histograms.all.count = MIN(histograms.all.count, limit);
	json_open(json, NULL, '{');
	json_open(json, "latencies", '[');
	vec_for_each(histogram, &histograms.all) {
		const struct function *function =
			&profile->functions.at[histogram->first->function];
		json_open(json, NULL, '{');
		function_json(json, function);
		json_open(json, "buckets", '[');
		for (const struct latency *bucket = histogram->first; bucket < histogram->end;
		     bucket++) {
			json_open(json, NULL, '{');
			json_integer(json, "from", bucket->from);
			json_integer_if(json, "until", bucket->until, bucket->until);
			json_quotient(json, "count", bucket->count, histograms.runs);
			json_close(json, '}');
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	return NULL;
}
