/* Subcommands and their options. One table gives the parser, --help, man pages and completion. */
#pragma once

#include "access/open.h"
#include "views/views.h"

enum exit_status {
	EXIT_FINE = 0,
	EXIT_FINDING = 1,
	EXIT_ERROR = 2,
	EXIT_INCONCLUSIVE = 3,
};

/** The values of an option group that has a struct of its own. */
struct group_values {
	const struct own_options *options;
	void *values;
	const char *given; /* the name of an option that was given, or NULL */
};

/** Everything that any command can be given. An option that was not given is zero. */
struct arguments {
	char **operands; /* NULL-terminated */
	size_t operand_count;

	const char *store, *name, *format, *metric, *output;
	const char *result_file; /* takes the place of standard output */
	pattern_vec labels, figures;
	struct open_options open;
	const char *time;
	struct annotate_options annotate;

	const char *function, *commit, *older_than, *build, *min_runs;
	bool inclusive, dry_run;
	const char *with, *frequency,
		*call_graph; /* these and the events are passed on to "record" */
	pattern_vec events;

	bool json, stacks, top_down, bottom_up, thread_frames, runs, all, no_lines;
	bool exact, shares, latency, csv, write;
	bool exact_target; /* no ancestor stands in for the target's revision */
	const char *threshold;
	const char *sort, *limit, *min_percent, *colour;
	const char *html, *max_frames, *diffkemp;
	bool no_source, blocks, edges;

	const char *cluster, *by;

	VEC(struct group_values) groups;
};

enum option_type {
	OPTION_FLAG, /* a bool */
	OPTION_TEXT, /* a string */
	OPTION_LIST, /* a pattern_vec; it may be given again */
};

struct option_spec {
	const char *name; /* NULL ends a table */
	char letter;
	const char *value; /* its name in the help */
	const char *help;
	enum option_type type;
	size_t offset;
};

/* clang-format off */
#define OPTION_IN(owner, name, letter, value, field, help)      \
	{ name, letter, value, help,                            \
	  _Generic(((struct owner *)0)->field,                  \
		   bool: OPTION_FLAG,                           \
		   const char *: OPTION_TEXT,                   \
		   pattern_vec: OPTION_LIST),                   \
	  offsetof(struct owner, field) }
/* clang-format on */
#define OPTION(...) OPTION_IN(arguments, __VA_ARGS__)

/* These are spelt alike in every command that has them. */
#define JSON_OPTION OPTION("json", 0, NULL, json, "write JSON")
#define RESULT_FILE_OPTION \
	OPTION("output", 'o', "FILE", result_file, "write there, not to standard output")
#define OUTPUT_OPTIONS JSON_OPTION, RESULT_FILE_OPTION
#define METRIC_OPTION(help) OPTION("metric", 'm', "METRIC", metric, help)
#define LIMIT_OPTIONS(help) \
	OPTION("limit", 0, "N", limit, help), OPTION("top", 0, "N", limit, "the same as --limit")

#define STACK_FILTER_OPTIONS                                                               \
	OPTION("focus", 0, "GLOB", open.filter.focus, "only stacks with such a function"), \
		OPTION("exclude", 0, "GLOB", open.filter.exclude,                          \
		       "no stacks with such a function"),                                  \
		OPTION("hide", 0, "GLOB", open.filter.hide,                                \
		       "give such a function's cost to its caller"),                       \
		OPTION("fold-recursion", 0, NULL, open.filter.fold_recursion,              \
		       "show a recursive call as the first call of its function"),         \
		OPTION("hide-templates", 0, NULL, open.filter.hide_templates,              \
		       "leave out template arguments")

struct option_group {
	const char *title;
	const struct option_spec *options;
};

/** A group whose options, made with OPTION_IN(), go into a struct of @size bytes. */
struct own_options {
	struct option_group group;
	size_t size;
};

struct command {
	const char *name, *operands, *summary;
	const char *description;
	size_t min_operands, max_operands;
	/** Its operands are a command line, so options end at the first. */
	bool runs_program;
	/** It shows files without storing them, so source lines would be looked up in vain. */
	bool needs_no_lines;
	const struct option_group *groups[8];
	/** If set, gives the groups that come before those, and NULL after the last. */
	const struct own_options *(*own_options)(size_t index);
	/** If set, it only stands for these, up to one without a name. Their names begin with its
	 * own. */
	const struct command *subcommands;
	/** *@status starts as EXIT_FINE. An error gives EXIT_ERROR. */
	struct perun_error *(*run)(struct arguments *arguments, struct perun_store *store,
				   int *status);
	/** In place of run(), for a command that reads its words by itself, and has no store. */
	struct perun_error *(*run_words)(char **words);
};

extern const struct command record_command, ktrace_command, import_command, list_command,
	log_command, bisect_command, rm_command, report_command, diff_command, check_command,
	explain_command, verify_command, query_command, sql_command, merge_command, loops_command,
	paths_command, export_command, fleet_command, gdb_command, callgraph_command,
	reconstruct_command, cc_command, cxx_command, predict_command, advise_command, fsck_command,
	doctor_command, completion_command, manual_command;

#define FIRST_STEPS                               \
	"  perun record --name before -- ./app\n" \
	"  perun record --name after -- ./app\n"  \
	"  perun diff before after\n"

/* commands.c */

/** In the order of --help, and ended by NULL. */
extern const struct command *const commands[];
/** Counts subcommands too, each after its command. NULL after the last. */
const struct command *nth_command(size_t index);
/** All of a command's groups of options, in the order of --help. NULL after the last. */
const struct option_group *nth_group(const struct command *command, size_t index);
/** "push" for "fleet push". */
const char *last_word(const struct command *command);

/* options.c */

extern const struct option_group common_options, filter_options, symbol_options;
/** For a command that has no more to say about its output. */
extern const struct option_group plain_output_options;

/** Parse @argv, which starts with the command's name. Sets *@wants_help in place of failing. */
struct perun_error *parse_arguments(const struct command *command, int argc, char **argv,
				    struct arguments *arguments, bool *wants_help) MUST_CHECK;
/** What was given of @options, which are among the command's. */
const struct group_values *values_of(const struct arguments *arguments,
				     const struct own_options *options);
void arguments_release(struct arguments *arguments);
void print_command_help(const struct command *command);
