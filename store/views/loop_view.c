/* "loops": each loop with its trips, as text and as JSON. */
#include "base/sort.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/views.h"

struct survey {
	const struct perun_profile *profile;
	VEC(struct loop) loops; /* summed over the runs, the most iterations first */
	int64_t runs;
	char place[320];
};

static void survey_release(struct survey *survey)
{
	vec_release(&survey->loops);
}

static uint64_t site_key(const void *loop)
{
	return ((const struct loop *)loop)->site;
}

static uint64_t busiest_first(const void *loop)
{
	return ~signed_key(((const struct loop *)loop)->iterations);
}

static struct perun_error *survey_init(struct survey *survey, const struct perun_profile *profile)
{
	uint32_t metric = profile_find_metric(profile, "iterations");
	if (metric == NONE)
		return fail("this profile has no loops; record with '--with valgrind --loops'");
	*survey = (struct survey){ profile, .runs = profile->metrics.at[metric].runs };
	TRY(vec_append(&survey->loops, profile->loops.at, profile->loops.count));
	TRY(vec_sort_by_key(&survey->loops, site_key));
	size_t kept = 0;
	vec_for_each(loop, &survey->loops) {
		struct loop *sum = kept ? &survey->loops.at[kept - 1] : NULL;
		if (!sum || sum->site != loop->site) {
			survey->loops.at[kept] = *loop;
			kept += loop->site != 0;
		} else if (__builtin_add_overflow(sum->entries, loop->entries, &sum->entries) ||
			   __builtin_add_overflow(sum->iterations, loop->iterations,
						  &sum->iterations) ||
			   __builtin_add_overflow(sum->flop, loop->flop, &sum->flop)) {
			return fail("a loop's counts pass the limit of 2^63");
		}
	}
	survey->loops.count = kept;
	return vec_sort_by_key(&survey->loops, busiest_first);
}

static struct perun_error *fill_loop(void *context, size_t row, struct cell *cell)
{
	struct survey *survey = context;
	const struct loop *loop = &survey->loops.at[row];
	const struct site *site = &survey->profile->sites.at[loop->site];
	const struct function *function = &survey->profile->functions.at[site->function];
	double runs = (double)survey->runs;
	cell++->number = format_amount((double)loop->iterations / runs, "");
	cell++->number = format_amount((double)loop->entries / runs, "");
	if (loop->entries)
		cell->number = format_amount((double)loop->iterations / (double)loop->entries, "");
	cell++;
	if (loop->flop)
		cell->number = format_amount((double)loop->flop / runs, "");
	if (site->line)
		snprintf(survey->place, sizeof(survey->place), "%s:%u",
			 span_basename(span_of(string_at(&survey->profile->texts, site->file))).at,
			 site->line);
	else
		snprintf(survey->place, sizeof(survey->place), "0x%" PRIx64, site->address);
	cell = word_cell(cell + 1, survey->place, STYLE_PLAIN);
	word_cell(word_cell(cell, function->name, STYLE_PLAIN), function->object, STYLE_DIM);
	return NULL;
}

struct perun_error *loops_print(const struct perun_profile *profile, size_t limit,
				const struct terminal *terminal)
{
	static const struct table_column columns[] = {
		NUMBER("Iterations", 0), NUMBER("Entries", 1),	      NUMBER("Trips", 0),
		NUMBER("FLOP", 1),	 { "Loop", FIT_KEEP_END, 0 }, FUNCTION
	};
	SCOPED(survey) survey = { 0 };
	TRY(survey_init(&survey, profile));
	fprintf(terminal->out, "%zu loop%s ran.\n", survey.loops.count, plural(survey.loops.count));
	return print_limited(terminal, columns, COUNT_OF(columns), survey.loops.count, limit,
			     fill_loop, &survey);
}

struct perun_error *loops_json(const struct perun_profile *profile, size_t limit, FILE *out)
{
	SCOPED(survey) survey = { 0 };
	TRY(survey_init(&survey, profile));
	survey.loops.count = MIN(survey.loops.count, limit);
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_open(&json, "loops", '[');
	vec_for_each(loop, &survey.loops) {
		const struct site *site = &profile->sites.at[loop->site];
		char address[24];
		snprintf(address, sizeof(address), "0x%" PRIx64, site->address);
		json_open(&json, NULL, '{');
		json_string(&json, "function", profile->functions.at[site->function].name);
		json_string(&json, "object", profile->functions.at[site->function].object);
		json_string(&json, "file",
			    site->file ? string_at(&profile->texts, site->file) : NULL);
		json_raw(&json, "line", site->line ? quotient_format(site->line, 1).text : "null");
		json_string(&json, "address", address);
		json_quotient(&json, "entries", loop->entries, survey.runs);
		json_quotient(&json, "iterations", loop->iterations, survey.runs);
		json_quotient(&json, "flop", loop->flop, survey.runs);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	return NULL;
}
