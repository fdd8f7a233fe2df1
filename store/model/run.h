/* What is known about one execution, apart from its costs. */
#pragma once

#include "base/string_pool.h"

/** Indexes into run.facts. Each is "" when it is not known. */
enum run_fact {
	RUN_SOURCE,  /* the collector */
	RUN_COMMAND, /* what was run, quoted as for a shell */
	RUN_PROGRAM, /* the file name of its executable */
	RUN_MACHINE, /* the host name */
	RUN_CPU,
	RUN_ARCHITECTURE,
	RUN_KERNEL,
	RUN_COMMIT,
	RUN_FACTS,
};

/** Their names in JSON. */
extern const char *const run_fact_names[RUN_FACTS];

/** The kinds of probes that a traced run used. Runs with unlike kinds do not compare well. */
#define PROBE_KINDS_LABEL "probe_kinds"

/** Massif's --time-unit. */
#define TIME_UNIT_LABEL "time_unit"

struct label {
	const char *key, *value;
};

/** A binary that the run was seen in. */
struct object {
	const char *path;
	const char *build_id; /* in hex, or "" */
};

/** Something that the collector lost or could not resolve. Every report of the run shows it. */
struct loss {
	const char *kind; /* a stable word for scripts */
	int64_t count;
	const char *message; /* a sentence with the remedy */
};

enum {
	NO_EXIT_STATUS = -1
};

struct run {
	/* Set by the store; the id is 0 for a run that did not come from one. */
	int64_t id, generation;
	const char *name;

	const char *facts[RUN_FACTS];
	int64_t date; /* Unix time */
	int exit_status;
	bool failed, dirty;

	/** Whether times were recorded, and the collector's clock at time 0, in nanoseconds. */
	bool timed;
	int64_t clock_origin, duration;

	VEC(struct label) labels;
	VEC(struct object) objects;
	VEC(struct loss) losses;
};

void run_init(struct run *run);
void run_release(struct run *run);

/** The value of that label, or NULL. */
const char *run_label(const struct run *run, const char *key);

/** What its times count: "ns", or by Massif's default "instructions", or "bytes". */
const char *run_clock(const struct run *run);

/* These put the strings that they need into @pool. */
struct perun_error *run_set_label(struct run *run, struct string_pool *pool, struct span key,
				  struct span value) MUST_CHECK;
struct perun_error *run_add_object(struct run *run, struct string_pool *pool, const char *path,
				   const char *build_id) MUST_CHECK;
struct perun_error *run_add_loss(struct run *run, struct string_pool *pool, const char *kind,
				 int64_t count, const char *format, ...) PRINTF(5, 6) MUST_CHECK;
struct perun_error *run_set_command(struct run *run, struct string_pool *pool,
				    const char *const *words, size_t count) MUST_CHECK;

/** Fill @copy, which is as run_init() leaves it. */
struct perun_error *run_copy(struct run *copy, struct string_pool *pool,
			     const struct run *run) MUST_CHECK;

/** The file name of a binary that has another build id in @b than in @a, or the empty span. */
struct span run_rebuilt_object(const struct run *a, const struct run *b);
