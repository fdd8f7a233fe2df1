/* What the reader and the writer of pprof files agree on. docs/pprof.md has the whole mapping. */
#pragma once

#include "formats/formats.h"
#include "store/formats/pprof.pb-c.h"

enum {
	PPROF_MAX_INLINED = 1024, /* the frames of one location */
	PPROF_MAX_LABEL_BYTES = 4096,
};

/* Comments that keep what the format has no field for. pprof shows none that starts with '#'. */
#define PPROF_METRIC_NOTE "#perun metric " /* NOISE sum|peak lower|higher PERIOD SOURCE TYPE */
#define PPROF_FACT_NOTE "#perun fact "	   /* NAME VALUE */
#define PPROF_LABEL_NOTE "#perun label "   /* KEY=VALUE */
/** The label of a run that holds the other comments, one to a line. */
#define PPROF_COMMENT_LABEL "comment"

/** Labels without a role make up the task: "key=value", sorted by key and joined with this. */
#define PPROF_LABEL_SEPARATOR ", "

/** What a sample's label stands for. */
enum pprof_role {
	ROLE_OTHER,
	ROLE_PID,
	ROLE_TID,
	ROLE_PROCESS,
	ROLE_THREAD,
	ROLE_TASK,
	ROLE_TIME,
	ROLE_TIME_NS,
	ROLE_CPU,
	PPROF_ROLES,
};

enum pprof_role pprof_role_of(struct span key);
/** The key that we write for @role. */
const char *pprof_key_of(enum pprof_role role);

struct perun_error *pprof_write(FILE *out, struct perun_profile **profile,
				const struct write_options *options) MUST_CHECK;
