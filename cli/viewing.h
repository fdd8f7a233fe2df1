/* What "report", "diff" and "export" share: opening one or two profiles, and showing them. */
#pragma once

#include "base/output_file.h"
#include "cli/command.h"

extern const struct option_group view_options, compare_options, diffkemp_options;

#define PROFILE_HELP "A profile is a stored name, a file, or run:ID; '-' is standard input."

#define SOURCE_OPTIONS                                                           \
	OPTION("source-dir", 0, "DIR", annotate.sources.directories,             \
	       "look for sources here; may be repeated"),                        \
		OPTION("prefix-map", 0, "OLD=NEW", annotate.sources.prefix_maps, \
		       "sources have moved like this; may be repeated")

#define ANNOTATE_OPTIONS                                        \
	OPTION("annotate", 0, "GLOB", annotate.pattern,         \
	       "show such functions' own cost by source line"), \
		OPTION("asm", 0, NULL, annotate.instructions, "show it by instruction")

#define COMPARE_OPTIONS                                                                      \
	OPTION("exact", 0, NULL, exact, "pair only functions and stacks that are the same"), \
		OPTION("threshold", 0, "P", threshold,                                       \
		       "the smallest change in percent that counts; else 5, if exact 1")

enum {
	ROWS_ON_A_TERMINAL = 25
};

/** *@limit has the default, or 0 for none. Without a limit it becomes SIZE_MAX. */
struct perun_error *parse_limit(const struct arguments *arguments, size_t *limit) MUST_CHECK;
struct perun_error *parse_comparison(const struct arguments *arguments,
				     struct comparison_options *ret) MUST_CHECK;

struct subject {
	struct perun_store *store; /* for an export that opens its profiles itself */
	struct perun_profile *profiles[SIDES];
	struct overlay overlay;
	struct matching matching;
	struct diffkemp diffkemp;
	struct view view;
};

/** Open the operands, and say their warnings. */
struct perun_error *subject_open(struct subject *subject, const struct arguments *arguments,
				 struct perun_store *store) MUST_CHECK;

/** Likewise with the streams, for a list that has its own view; on a terminal that is limited. */
struct perun_error *subject_open_whole(struct subject *subject, struct arguments *arguments,
				       struct perun_store *store) MUST_CHECK;

/** Make the view, once the profiles have their final shape. */
struct perun_error *subject_overlay(struct subject *subject,
				    const struct arguments *arguments) MUST_CHECK;
void subject_release(struct subject *subject);

/** All of "report" and "diff". */
struct perun_error *run_view(struct arguments *arguments, struct perun_store *store, int *status);

/** Whether both name one regular file. */
bool is_same_file(const char *a, const char *b);

/** Refuse the store as a collector's FILE, which is opened elsewhere. */
struct perun_error *check_collector_files(const struct arguments *arguments,
					  struct perun_store *store) MUST_CHECK;

/** Open the @path that @option gave, unless it is the store or one of the operands. */
struct perun_error *open_output(struct output_file *file, const char *path, const char *option,
				const struct arguments *arguments,
				struct perun_store *store) MUST_CHECK;

/* annotating.c */

struct perun_error *run_annotated(struct arguments *arguments,
				  struct perun_store *store) MUST_CHECK;

/* html.c */

extern const struct option_group html_options;

struct perun_error *check_html_options(const struct arguments *arguments) MUST_CHECK;
struct perun_error *run_html(struct arguments *arguments, struct perun_store *store) MUST_CHECK;
