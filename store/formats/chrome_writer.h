/* What the parts of the Chrome writer share. */
#pragma once

#include "formats/chrome.h"
#include "formats/json_export.h"

/** How a thread appears. Ids are made up where its own are missing or taken. */
struct chrome_track {
	int64_t pid;
	int64_t last_time;
	uint32_t event_thread;	/* who gets its events, so that a slice can outlast a name */
	uint32_t sample_thread; /* who gets its samples, so that they lie below their tasks */
	bool used;
	char ids[56]; /* "pid":1,"tid":2 */
};

struct chrome_writer {
	FILE *out;
	const struct perun_profile *profile;
	const struct metric *metric;
	struct chrome_track *tracks; /* by thread */
	bool is_sampled;	     /* samples hold all of the metric */
	bool has_event;

	/* Weights are whole numbers, in units of 10^-decimals of the mean over the runs. */
	int decimals;
	int64_t factor, remainder;
};

struct chrome_branch {
	uint32_t node;
	uint32_t parent; /* an entry */
};

/** The part of the tree that one thread uses. Parents come first, and entry 0 is the root. */
struct chrome_subtree {
	VEC(struct chrome_branch) entries;
	uint32_t *entry_of; /* by node: 0 if it has none */
	uint32_t *path;
};

static inline const struct function *chrome_function_of(const struct perun_profile *profile,
							uint32_t node)
{
	return &profile->functions.at[profile->nodes.at[node].function];
}

/* chrome_tracks.c */

/** Fill in the tracks, and write their names. */
struct perun_error *chrome_write_tracks(struct chrome_writer *writer) MUST_CHECK;

/* chrome_subtree.c */

struct perun_error *chrome_subtree_init(struct chrome_subtree *tree,
					const struct perun_profile *profile) MUST_CHECK;
void chrome_subtree_release(struct chrome_subtree *tree);
/** Leave only the root. */
void chrome_subtree_clear(struct chrome_subtree *tree);
/** Find or add the entry of @node, and those above it. */
struct perun_error *chrome_subtree_add(struct chrome_subtree *tree,
				       const struct perun_profile *profile, uint32_t node,
				       uint32_t *ret) MUST_CHECK;

/* chrome_write.c */

struct chrome_head {
	char phase;
	uint32_t thread;
	int64_t time;
	const char *name, *category;
};

/** Start an event. The caller adds members, each after a comma, and the closing brace. */
void chrome_begin_event(struct chrome_writer *writer, struct chrome_head head);
struct number_text chrome_microseconds(int64_t nanoseconds);
struct number_text chrome_timestamp(int64_t time);
/** What rounding takes from one weight goes to the next, so that the total stays. */
int64_t chrome_weigh(struct chrome_writer *writer, int64_t value);

/* chrome_write_events.c */

void chrome_write_events(struct chrome_writer *writer);
struct perun_error *chrome_write_counters(struct chrome_writer *writer) MUST_CHECK;

/* chrome_write_samples.c */

struct perun_error *chrome_write_samples(struct chrome_writer *writer) MUST_CHECK;

/* chrome_write_costs.c. @costs are the metric's, by thread. */

/** Draw them as slices, where there is no timeline to show. */
struct perun_error *chrome_draw_costs(struct chrome_writer *writer,
				      const cost_vec *costs) MUST_CHECK;
/** Write the member from which our reader takes them. */
void chrome_list_costs(struct chrome_writer *writer, const cost_vec *costs);
/** Write the member with the stacks of the events and of @costs. */
struct perun_error *chrome_write_frames(const struct chrome_writer *writer,
					const cost_vec *costs) MUST_CHECK;
