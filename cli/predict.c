#include "base/child.h"
#include "base/output_file.h"
#include "cli/command.h"
#include "cli/console.h"
#include "learn/risk_view.h"

/** After the store's path, for the model that was trained on it. */
#define MODEL_SUFFIX ".predict"
#define SHIPPED "shipped"

struct predict_choices {
	pattern_vec profiles;
	const char *model, *threshold;
	bool train;
};

static const struct own_options options = {
	{ "Prediction",
	  (const struct option_spec[]){
		  OPTION_IN(predict_choices, "profile", 0, "GLOB", profiles,
			    "only these stored names; may be repeated"),
		  OPTION_IN(predict_choices, "model", 0, "FILE", model,
			    "the weights, or '" SHIPPED "'; else the store's own, if it has any"),
		  OPTION_IN(predict_choices, "train", 0, NULL, train,
			    "learn the weights from the store's history, or that of REVISIONs"),
		  OPTION_IN(predict_choices, "threshold", 0, "P", threshold,
			    "in training, P percent more is a regression; else 2, or 10 if noisy"),
		  { 0 },
	  } },
	sizeof(struct predict_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *resolve_end(struct repository *git, struct span text,
				       struct commit_id *ret)
{
	AUTO_FREE char *revision = NULL;
	TRY(format_string(&revision, "%.*s", (int)text.length, text.at));
	return repository_resolve(git, text.length ? revision : "HEAD", ret);
}

static struct perun_error *find_fork(struct source_change *change, const char *range)
{
	const char *const argv[] = { "git", "merge-base", change->base.hex, change->target.hex,
				     NULL };
	SCOPED_VEC byte_vec output = { 0 };
	TRY(error_wrap(child_capture(argv, &output), "the ends of '%s' share no ancestor", range));
	sscanf(output.at, "%64[0-9a-f]", change->base.hex);
	return NULL;
}

/* As "git diff" reads it. */
static struct perun_error *resolve_range(const char *range, struct source_change *ret)
{
	AUTO(repository) *git = NULL;
	TRY(repository_open(&git));
	if (!git)
		return fail("predict takes the change from git, and this directory is in no "
			    "repository; to measure one instead, see 'perun diff'");
	const char *dots = strstr(range, "..");
	TRY(resolve_end(git, dots ? span_between(range, dots) : span_of(range), &ret->base));
	if (!dots)
		return NULL;
	bool from_fork = dots[2] == '.';
	TRY(resolve_end(git, span_of(dots + 2 + from_fork), &ret->target));
	return from_fork ? find_fork(ret, range) : NULL;
}

static struct perun_error *load_model(const char *path, struct linear_model *ret)
{
	if (!strcmp(path, SHIPPED))
		return shipped_risk_model(ret);
	SCOPED_VEC byte_vec text = { 0 };
	TRY(read_whole_file(path, &text));
	return error_wrap(linear_parse((struct span){ text.at, text.count }, exposure_names, ret),
			  "model '%s'", path);
}

static struct perun_error *save_model(const struct training *training, const char *path)
{
	SCOPED_VEC byte_vec text = { 0 };
	SCOPED(output_file) file = { 0 };
	TRY(linear_format(&training->model, &text));
	TRY(output_file_open(&file, path));
	fprintf(file.stream,
		"# From 'perun predict --train', on %zu changes with %zu regressions.\n"
		"# A feature has its weight, mean and deviation.\n%s",
		training->changes, training->regressions, text.at);
	return output_file_commit(&file);
}

static struct perun_error *train(const struct arguments *arguments, struct perun_store *store,
				 const char *path, int *status)
{
	const struct predict_choices *choices = values_of(arguments, &options)->values;
	struct training_request request = { { &choices->profiles, arguments->metric },
					    arguments->operands };
	if (!strcmp(path, SHIPPED))
		return fail("the shipped weights cannot be replaced; give --model a file");
	if (choices->threshold &&
	    (!percent_parse(span_of(choices->threshold), &request.threshold) ||
	     request.threshold <= 0))
		return fail("--threshold takes a percentage above 0, not '%s'", choices->threshold);
	struct training training;
	TRY(train_risk_model(store, &request, &training));
	if (training.trained) {
		TRY(save_model(&training, path));
	} else {
		say("too little history: of the measured changes to code with cost, %zu are "
		    "regressions and %zu are not, and training needs %d of each; the weights stay "
		    "as they are",
		    training.regressions, training.changes - training.regressions, MIN_EXAMPLES);
		*status = EXIT_INCONCLUSIVE;
	}
	(arguments->json ? training_json : training_print)(&training, path, stdout);
	return NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	const struct predict_choices *choices = values_of(arguments, &options)->values;
	AUTO_FREE char *own = NULL;
	TRY(format_string(&own, "%s" MODEL_SUFFIX, store_path(store)));
	const char *path = choices->model			  ? choices->model
			   : choices->train || !access(own, F_OK) ? own
								  : SHIPPED;
	if (choices->train)
		return train(arguments, store, path, status);
	if (choices->threshold)
		return fail("--threshold goes with --train");
	if (arguments->operand_count > 1)
		return fail("predict takes one range, such as '%s..%s'", arguments->operands[0],
			    arguments->operands[1]);

	struct linear_model model;
	struct benchmark_choice choice = { &choices->profiles, arguments->metric };
	SCOPED(prediction) prediction = { 0 };
	TRY(load_model(path, &model));
	TRY(resolve_range(arguments->operand_count ? arguments->operands[0] : "HEAD",
			  &prediction.change));
	TRY(predict_risk(store, &choice, &model, &prediction));
	vec_for_each(warning, &prediction.warnings)
		say("%s", *warning);
	if (!prediction.conclusive)
		*status = EXIT_INCONCLUSIVE;
	if (arguments->json)
		return prediction_json(&prediction, path, stdout);
	struct terminal terminal = console_terminal(arguments->colour);
	return prediction_print(&prediction, &terminal);
}

static const struct option_group output_options = {
	"Options",
	(const struct option_spec[]){
		METRIC_OPTION("the cost to judge by; else each profile's first"),
		OUTPUT_OPTIONS,
		{ 0 },
	},
};

const struct command predict_command = {
	.name = "predict",
	.operands = "[RANGE | --train [REVISION...]]",
	.summary = "give the risk that a source change slows the program",
	.description =
		"Judge a change to C or C++ source by the stored profiles from before it, without\n"
		"running anything, and name the profiles that are worth recording again. RANGE is\n"
		"A..B or A...B, as for 'git diff'. One revision, by default HEAD, is compared with\n"
		"the work tree.",
	.max_operands = SIZE_MAX,
	.own_options = own_options,
	.groups = { &output_options, &common_options },
	.run = run,
};
