/* The parts of "record". */
#pragma once

#include "cli/command.h"
#include "engine/batch.h"
#include "record/execution.h"

/** Every collector, up to a NULL. */
extern const struct collector *const collectors[];

/** All executions of one "record". */
struct series_request {
	const struct recording *recording;
	const struct plan *plan;
	const char *names[2]; /* by command; NULL for what suits the process that was recorded */
	const pattern_vec *figures;
	const struct git_head *heads; /* by command; NULL for the checkout's */
};

/** Store each run as it ends. *@status becomes that of a program that fails. */
struct perun_error *record_series(const struct series_request *request, struct batch *batch,
				  int *status) MUST_CHECK;

/* record_target.c */

#define SEPARATOR ":::"

extern const struct own_options target_options;

/** Fill in what those options and the operands say. A pair is two commands. */
struct perun_error *describe_recording(struct arguments *arguments, bool is_pair,
				       struct recording *recording) MUST_CHECK;

/** Check its figures and names, and fill in a name that was left out. */
struct perun_error *check_series(struct series_request *request) MUST_CHECK;

/* record_figures.c */

/** The figures of one execution: from options, from its output and from $PERUN_FIGURES. */
struct figure_watch {
	struct figures figures;
	const char *file;
};

struct perun_error *figure_watch_start(struct figure_watch *watch, const pattern_vec *texts,
				       struct execution *execution) MUST_CHECK;
struct perun_error *figure_watch_finish(struct figure_watch *watch,
					const struct execution *execution) MUST_CHECK;
void figure_watch_release(struct figure_watch *watch);
