#include "base/child.h"
#include "base/escape.h"
#include "cli/bisect_trial.h"
#include "cli/console.h"
#include "engine/selection.h"
#include "views/amounts.h"

enum {
	DEFAULT_PAIRS = 3,
	MAX_PAIRS = 20, /* or four times --repeat */
	MAX_REPEAT = 10000,
};

struct search {
	struct bisector bisector;
	struct repository *repository;
	struct commit_id good, bad; /* @bad moves back */
	struct trial bad_trial;
	VEC(const char *) excluded; /* "^" and each good commit */
	struct string_pool skipped;
	struct string_pool suspects; /* the one that best halves them comes first */
};

static void search_release(struct search *search)
{
	repository_close(search->repository);
	vec_release(&search->excluded);
	string_pool_release(&search->skipped);
	string_pool_release(&search->suspects);
	bisector_release(&search->bisector);
}

static struct commit_id id_of(struct span hex)
{
	struct commit_id id = { 0 };
	memcpy(id.hex, hex.at, MIN(hex.length, sizeof(id.hex) - 1));
	return id;
}

static struct perun_error *mark_good(struct search *search, const struct commit_id *commit)
{
	const char *word;
	TRY(string_format(&search->bisector.strings, &word, "^%s", commit->hex));
	return vec_push(&search->excluded, word);
}

static struct perun_error *list_suspects(struct search *search)
{
	const char *start[] = { "git",	    "--git-dir",    search->bisector.workshop.git_directory,
				"rev-list", "--bisect-all", search->bad.hex };
	SCOPED_VEC VEC(const char *) argv = { 0 };
	SCOPED_VEC byte_vec output = { 0 };
	TRY(vec_append(&argv, start, COUNT_OF(start)));
	TRY(vec_append(&argv, search->excluded.at, search->excluded.count));
	TRY(vec_push(&argv, NULL));
	TRY(child_capture(argv.at, &output));
	string_pool_release(&search->suspects);
	search->suspects = (struct string_pool){ 0 };
	uint32_t id;
	for (char *rest = output.at, *line; (line = strsep(&rest, "\n")) && *line;)
		TRY(string_id(&search->suspects, (struct span){ line, strcspn(line, " ") }, &id));
	return NULL;
}

static void say_trial(const struct search *search, const struct commit_id *commit,
		      const struct trial *trial, const char *outcome)
{
	const char *unit = search->bisector.unit;
	say("%.*s: %s against %s (%s) in %u runs each: %s", SHORT_COMMIT, commit->hex,
	    format_amount(trial->good + trial->change, unit).text,
	    format_amount(trial->good, unit).text, format_growth(trial->good, trial->change).text,
	    trial->pairs, outcome);
}

/* Runs are added until the commit's standing is clear. */
static struct perun_error *try_commit(struct bisector *bisector, const struct commit_id *commit,
				      struct trial *trial, enum standing *ret, char **failure)
{
	const struct bisection *bisection = &bisector->bisection;
	*ret = STANDING_UNCLEAR;
	TRY(bisector_build(bisector, TREE_TRIED, commit, failure));
	while (!*failure && *ret == STANDING_UNCLEAR && trial->pairs < bisector->max_pairs) {
		TRY(bisector_run_pair(bisector, trial, failure));
		if (*failure || trial->pairs < bisector->min_pairs)
			continue;
		*ret = trial == &bisection->ends
			       ? judge_ends(bisection)
			       : judge_trial(bisection, trial, trial->pairs == bisector->max_pairs);
	}
	bisection_learn_noise(&bisector->bisection, trial);
	return NULL;
}

static struct perun_error *try_ends(struct search *search, bool *differ)
{
	struct bisector *bisector = &search->bisector;
	struct trial *ends = &bisector->bisection.ends;
	AUTO_FREE char *failure = NULL;
	enum standing standing;
	TRY(bisector_build(bisector, TREE_GOOD, &search->good, &failure));
	if (failure)
		return fail("cannot measure GOOD: %s", failure);
	TRY(try_commit(bisector, &search->bad, ends, &standing, &failure));
	if (failure)
		return fail("cannot measure BAD: %s", failure);
	if (bisector->quantity.function && ends->good == 0 && ends->change == 0)
		return fail("no function with cost matches '%s'; a pattern must match a whole name",
			    bisector->quantity.function);
	*differ = standing == STANDING_BAD;
	search->bad_trial = *ends;
	say_trial(search, &search->bad, ends, *differ ? "bad" : "not clearly worse");
	return NULL;
}

static struct perun_error *step(struct search *search, const struct commit_id *commit)
{
	struct trial trial = { 0 };
	AUTO_FREE char *failure = NULL;
	enum standing standing;
	TRY(try_commit(&search->bisector, commit, &trial, &standing, &failure));
	if (failure)
		say("%.*s: skipped, as %s", SHORT_COMMIT, commit->hex, failure);
	else
		say_trial(search, commit, &trial,
			  standing == STANDING_BAD    ? "bad"
			  : standing == STANDING_GOOD ? "good"
						      : "unclear, so skipped");
	if (standing == STANDING_GOOD)
		return mark_good(search, commit);
	uint32_t id;
	if (standing == STANDING_UNCLEAR)
		return string_id(&search->skipped, span_of(commit->hex), &id);
	search->bad = *commit;
	search->bad_trial = trial;
	return NULL;
}

static struct perun_error *narrow(struct search *search)
{
	for (;;) {
		TRY(list_suspects(search));
		struct commit_id next = { 0 };
		vec_for_each(suspect, &search->suspects.strings)
			if (!*next.hex && !span_is(*suspect, search->bad.hex) &&
			    !string_is_known(&search->skipped, *suspect))
				next = id_of(*suspect);
		if (!*next.hex)
			return NULL;
		TRY(step(search, &next));
	}
}

static struct perun_error *print_suspects(struct search *search)
{
	const struct bisector *bisector = &search->bisector;
	const struct trial *trial = &search->bad_trial;
	bool found = search->suspects.strings.count == 1;
	puts(found ? "The first bad commit:"
		   : "Commits were skipped, so the first bad one is among:");
	vec_for_each(suspect, &search->suspects.strings) {
		struct commit_id id = id_of(*suspect);
		struct commit commit;
		TRY(repository_read_commit(search->repository, &id, &commit));
		printf("%s ", id.hex);
		write_printable(stdout, commit.subject);
		putchar('\n');
	}
	write_printable(stdout, span_of(bisector->metric));
	printf(": %s against GOOD's %s (%s)\n",
	       format_amount(trial->good + trial->change, bisector->unit).text,
	       format_amount(trial->good, bisector->unit).text,
	       format_growth(trial->good, trial->change).text);
	return NULL;
}

static struct perun_error *print_json(struct search *search)
{
	const struct bisector *bisector = &search->bisector;
	const struct trial *trial = &search->bad_trial;
	bool found = search->suspects.strings.count == 1;
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	json_string(&json, "result", found ? "found" : "inconclusive");
	json_string(&json, "commit", found ? search->bad.hex : NULL);
	json_string(&json, "name", bisector->name);
	json_string(&json, "metric", bisector->metric);
	json_string(&json, "unit", bisector->unit);
	json_real(&json, "base", trial->good);
	json_real(&json, "target", trial->good + trial->change);
	json_open(&json, "suspects", '[');
	vec_for_each(suspect, &search->suspects.strings) {
		struct commit_id id = id_of(*suspect);
		struct commit commit;
		const char *subject;
		TRY(repository_read_commit(search->repository, &id, &commit));
		TRY(string_keep(&search->bisector.strings, commit.subject, &subject));
		json_open(&json, NULL, '{');
		json_string(&json, "commit", id.hex);
		json_string(&json, "subject", subject);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	return NULL;
}

static struct perun_error *find_ends(struct search *search, char *const *operands)
{
	TRY(repository_open(&search->repository));
	TRY(repository_resolve(search->repository, operands[0], &search->good));
	TRY(repository_resolve(search->repository, operands[1], &search->bad));
	if (!strcmp(search->good.hex, search->bad.hex))
		return fail("'%s' and '%s' are the same commit", operands[0], operands[1]);
	AUTO_FREE char *git = NULL;
	TRY(find_program("git", &git));
	if (!git)
		return fail("bisect needs git; install it");
	const char *argv[] = {
		git, "merge-base", "--is-ancestor", search->good.hex, search->bad.hex, NULL
	};
	SCOPED_VEC byte_vec output = { 0 };
	AUTO(perun_error) *error = child_capture(argv, &output);
	if (error)
		return fail("'%s' is no ancestor of '%s'; give the older, good commit first",
			    operands[0], operands[1]);
	return mark_good(search, &search->good);
}

static struct perun_error *configure(struct bisector *bisector)
{
	const struct arguments *arguments = bisector->arguments;
	uint64_t repeat = DEFAULT_PAIRS;
	if (arguments->min_runs && (!span_to_decimal(span_of(arguments->min_runs), &repeat) ||
				    !repeat || repeat > MAX_REPEAT))
		return fail("--repeat takes a number from 1 to %d, not '%s'", MAX_REPEAT,
			    arguments->min_runs);
	bisector->min_pairs = (uint32_t)repeat;
	bisector->max_pairs = MAX(4 * bisector->min_pairs, MAX_PAIRS);
	TRY(choose_quantity(arguments, &bisector->quantity));
	if (arguments->name)
		return format_string(&bisector->name, "%s", arguments->name);
	return format_string(&bisector->name, "%s" BISECT_SUFFIX,
			     span_basename(span_of(arguments->operands[2])).at);
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	SCOPED(search) search = { .bisector = { .arguments = arguments, .store = store } };
	bool differ = false;
	TRY(configure(&search.bisector));
	TRY(find_ends(&search, arguments->operands));
	TRY(bisector_open(&search.bisector));
	TRY(try_ends(&search, &differ));
	*status = EXIT_INCONCLUSIVE;
	if (!differ) {
		say("BAD is not clearly worse than GOOD, so there is nothing to search for; raise "
		    "--repeat, choose a --function, or check that COMMAND runs what --build makes");
		return arguments->json ? print_json(&search) : NULL;
	}
	TRY(narrow(&search));
	if (search.suspects.strings.count == 1)
		*status = EXIT_FINE;
	TRY((arguments->json ? print_json : print_suspects)(&search));
	fflush(stdout);
	say("for the cause, see 'perun explain %s@%.*s %s@%.*s', or 'perun diff' of those",
	    search.bisector.name, SHORT_COMMIT, search.good.hex, search.bisector.name, SHORT_COMMIT,
	    search.bad.hex);
	return NULL;
}

static const struct option_group options = {
	"Options",
	(const struct option_spec[]){
		OPTION("build", 0, "COMMAND", build,
		       "a shell command; commits where it fails are skipped"),
		OPTION("repeat", 'r', "K", min_runs, "at least K runs of each commit; else 3"),
		OPTION("name", 'n', "NAME", name,
		       "the profile to add to; else PROGRAM" BISECT_SUFFIX),
		OPTION("with", 0, "COLLECTOR", with, "as for 'perun record'"),
		OPTION("event", 'e', "EVENT", events, "likewise"),
		OPTION("frequency", 'F', "HZ", frequency, "likewise"),
		OPTION("call-graph", 0, "MODE", call_graph, "likewise"),
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct command bisect_command = {
	.name = "bisect",
	.operands = "GOOD BAD -- COMMAND [ARGUMENT...]",
	.summary = "find the commit that made a program slower",
	.description =
		"Build and record the commits between GOOD and BAD in temporary worktrees, until\n"
		"the first that is worse is found. The exit status is 3 if BAD is not clearly\n"
		"worse than GOOD, or if skipped commits leave several suspects.",
	.min_operands = 3,
	.max_operands = SIZE_MAX,
	.groups = { &options, &quantity_options, &common_options },
	.run = run,
};
