/* What "record" needs from a collector. docs/extending.md tells how to add one. */
#pragma once

#include "formats/formats.h"

struct execution;
struct own_options;

typedef VEC(const char *) word_vec;

/** What the user wants recorded. */
struct recording {
	const char *const *commands[2]; /* each ends with NULL */
	size_t command_count;		/* 0 to record what runs already */
	const char *pids;		/* "12,34", or NULL */
	bool all_cpus, start_paused;
	const char *others; /* names tasks that the collector picks by itself, or NULL */
	bool as_sudo_user;
	int64_t duration; /* of each execution, in nanoseconds; 0 for no limit */
	const char *duration_text;
	uint32_t repeats, warmups;
	struct read_options reading;
};

static inline bool recording_is_series(const struct recording *recording)
{
	return recording->repeats > 1 || recording->command_count > 1;
}

/** Any of the functions may be NULL. @state lasts for all executions of a recording. */
struct collector {
	const char *name;
	/** Those that it may share an execution with, up to a NULL. It is enough if one names the
	 * other. */
	const char *const *shares_with;
	/** Under it, the program's time and memory say little about the program. */
	bool distorts;
	/** It needs an execution that nothing distorts. */
	bool needs_true_time;
	/** It can record running processes and the whole system. */
	bool attaches;
	/** It can start paused. */
	bool pauses;
	/** Through it the program pauses the others, so it joins every execution that it may. */
	bool steers;
	const struct own_options *options;
	size_t state_size;

	/** Check the @values of its options before anything runs. @state is zeroed. */
	struct perun_error *(*configure)(void *state, const void *values,
					 const struct recording *recording);
	/** Whether, as configured, it takes one look and ends without being told to. */
	bool (*is_brief)(const void *state);
	/** Before the program starts: change its words, and add to its environment. */
	struct perun_error *(*prepare)(void *state, struct execution *execution);
	/** While the program waits before its exec. This is not counted as its time. */
	struct perun_error *(*attach)(void *state, struct execution *execution);
	/** Whether it has stopped by itself. Asked whenever a child ends. */
	bool (*has_ended)(void *state);
	/** The program has ended, or is about to be told to. */
	void (*stop)(void *state);
	/** Turn its output into a profile of one run. */
	struct perun_error *(*read)(void *state, struct execution *execution,
				    struct perun_profile **ret);
	/** In place of read(), add to the profile that another has made of this execution. */
	struct perun_error *(*amend)(void *state, struct execution *execution,
				     struct perun_profile **profile);
	/** Also after a failure at any step. */
	void (*release)(void *state);
};

/** A collector in use. */
struct collection {
	const struct collector *collector;
	void *state;
};
