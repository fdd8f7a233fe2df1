#include <math.h>

#include "base/list_file.h"
#include "contrib/advise/advice.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/json.h"

enum {
	TRAITS_SAID = 3
};

static const char *const evidence_names[] = { "binary", "samples", "counts" };

static const struct phrase {
	const char *noun, *rest, *none;
} phrases[TRAITS] = {
	[TRAIT_INSTRUCTIONS] = { "instruction", "" },
	[TRAIT_PASS] = { "instruction", " in a pass" },
	[TRAIT_BRANCHES] = { "conditional jump", "", "no branch" },
	[TRAIT_PUSHES] = { "saved register", "" },
	[TRAIT_LOOPED] = { "instruction", " in loops", "no loop" },
	[TRAIT_LOOPED_PASS] = { "instruction", " of loops in a pass",
				"most passes miss its loops" },
	[TRAIT_CALLS] = { "call", " of others", "calls nothing" },
	[TRAIT_LOOPED_CALLS] = { "call", " of others in loops", "no loop calls others" },
	[TRAIT_SITES] = { "call site", "" },
	[TRAIT_LOOPED_SITES] = { "call site", " in loops", "no call site in a loop" },
	[TRAIT_ADDRESS_TAKEN] = { NULL, "its address is taken", "no pointer to it" },
};

struct reason {
	char text[256];
};

static void say_trait(struct reason *reason, const struct candidate *candidate, enum trait trait)
{
	size_t used = strlen(reason->text), room = sizeof(reason->text) - used;
	size_t count = (size_t)lround(candidate->traits[trait]);
	const char *comma = used ? ", " : "";
	const struct phrase *phrase = &phrases[trait];
	if (!count && phrase->none)
		snprintf(reason->text + used, room, "%s%s", comma, phrase->none);
	else if (!phrase->noun)
		snprintf(reason->text + used, room, "%s%s", comma, phrase->rest);
	else
		snprintf(reason->text + used, room, "%s%zu %s%s%s", comma, count, phrase->noun,
			 plural(count), phrase->rest);
}

/* Its size, and the traits that speak most for skipping it. */
static struct reason reason_in_code(const struct candidate *candidate,
				    const struct linear_model *model)
{
	struct reason reason = { "" };
	double values[TRAITS], terms[TRAITS];
	candidate_features(candidate, values);
	for (size_t i = 0; i < TRAITS; i++)
		terms[i] = linear_contribution(model, values, i);
	/* These would only repeat another. */
	if (candidate->traits[TRAIT_PASS] > candidate->traits[TRAIT_INSTRUCTIONS] - 1)
		terms[TRAIT_PASS] = 0;
	if (candidate->traits[TRAIT_LOOPED] <= 0)
		terms[TRAIT_LOOPED_PASS] = terms[TRAIT_LOOPED_CALLS] = 0;
	for (size_t said = 0, best = TRAIT_INSTRUCTIONS; said < TRAITS_SAID; said++) {
		say_trait(&reason, candidate, best);
		terms[best] = 0;
		for (size_t i = 0; i < TRAITS; i++)
			best = terms[i] > terms[best] ? i : best;
		if (terms[best] <= 0)
			break;
	}
	return reason;
}

static struct reason reason_for(const struct advice *advice, const struct candidate *candidate,
				const struct linear_model *model)
{
	struct reason reason;
	if (candidate->ground != SKIPPED_BY_COUNTS)
		return reason_in_code(candidate, model);
	const char *unit = advice->metric->unit;
	snprintf(reason.text, sizeof(reason.text), "%.60s per call: %s; the mean is %s",
		 advice->metric->name, format_amount(candidate->cost / candidate->calls, unit).text,
		 format_amount(advice->cost / advice->calls, unit).text);
	return reason;
}

struct listing {
	const struct advice *advice;
	const struct linear_model *model;
	struct reason reason;
};

static struct perun_error *fill_skipped(void *context, size_t row, struct cell *cells)
{
	struct listing *listing = context;
	const struct advice *advice = listing->advice;
	const struct candidate *candidate = &advice->all.at[row];
	listing->reason = reason_for(advice, candidate, listing->model);
	if (advice->evidence == EVIDENCE_COUNTS)
		cells[0].number = format_share(candidate->calls, advice->calls);
	if (advice->evidence != EVIDENCE_BINARY)
		cells[1].number = format_share(candidate->cost, advice->cost);
	cells[2].text = candidate->name;
	cells[3].text = listing->reason.text;
	return NULL;
}

static void print_summary(const struct advice *advice, FILE *out)
{
	struct number_text kept = format_share(advice->cost - advice->skipped_cost, advice->cost);
	fprintf(out, "Skip %zu of %zu function%s", advice->skipped, advice->all.count,
		plural(advice->all.count));
	if (advice->evidence == EVIDENCE_COUNTS)
		fprintf(out,
			": %s fewer probe hits, with %s of the cost still on its own function.\n",
			format_share(advice->skipped_calls, advice->calls).text, kept.text);
	else if (advice->evidence == EVIDENCE_SAMPLES)
		fprintf(out, ": %s of the cost stays on its own function; hits are not known.\n",
			kept.text);
	else
		fputs(", judged by their code alone.\n", out);
}

struct perun_error *advice_print(const struct advice *advice, const struct linear_model *model,
				 size_t limit, const struct terminal *terminal)
{
	static const struct table_column columns[] = { { "Hits", FIT_NUMBER, 0 },
						       { "Cost", FIT_NUMBER, 0 },
						       { "Function", FIT_KEEP_START, 0 },
						       { "Why", FIT_KEEP_START, 0 } };
	print_summary(advice, terminal->out);
	if (!advice->skipped)
		return NULL;
	return print_limited(terminal, columns, COUNT_OF(columns), advice->skipped, limit,
			     fill_skipped, &(struct listing){ advice, model });
}

static void json_measured(struct json *json, const char *key, bool is_known, double value)
{
	json_real(json, key, is_known ? value : NAN);
}

static void json_candidate(struct json *json, const struct advice *advice,
			   const struct candidate *candidate, const struct linear_model *model)
{
	json_open(json, NULL, '{');
	json_string(json, "name", candidate->name);
	json_boolean(json, "skip", candidate->ground != KEPT);
	json_string(json, "reason",
		    candidate->ground != KEPT ? reason_for(advice, candidate, model).text : NULL);
	json_measured(json, "calls", advice->evidence == EVIDENCE_COUNTS, candidate->calls);
	json_measured(json, "cost", advice->evidence != EVIDENCE_BINARY, candidate->cost);
	json_real(json, "score", candidate->score);
	json_open(json, "features", '{');
	for (size_t i = 0; candidate->has_code && i < TRAITS; i++)
		json_real(json, trait_names[i], candidate->traits[i]);
	json_close(json, '}');
	json_close(json, '}');
}

void advice_json(const struct advice *advice, const struct linear_model *model, size_t limit,
		 FILE *out)
{
	struct json json = { .out = out };
	bool has_cost = advice->evidence != EVIDENCE_BINARY;
	json_open(&json, NULL, '{');
	json_string(&json, "evidence", evidence_names[advice->evidence]);
	json_string(&json, "metric", has_cost ? advice->metric->label : NULL);
	json_measured(&json, "hits_saved", advice->evidence == EVIDENCE_COUNTS,
		      advice->skipped_calls / advice->calls);
	json_measured(&json, "cost_kept", has_cost, 1 - advice->skipped_cost / advice->cost);
	json_open(&json, "functions", '[');
	for (size_t i = 0; i < MIN(advice->all.count, limit); i++)
		json_candidate(&json, advice, &advice->all.at[i], model);
	json_close(&json, ']');
	json_close(&json, '}');
}

void advice_write_list(const struct advice *advice, FILE *out)
{
	fputs("# For --skip-from of 'perun cc' and 'perun ktrace'.\n# ", out);
	print_summary(advice, out);
	for (size_t i = 0; i < advice->skipped; i++) {
		list_file_write_name(out, advice->all.at[i].name);
		fputc('\n', out);
	}
}
