/* What the threads of an overlay did over time, coarse enough for a page. */
#pragma once

#include "base/sort.h"
#include "engine/frames.h"

/** A thread of one run. */
struct lane {
	enum side side;
	const struct thread *thread; /* under its last name */
};

/** Some of one metric's cost. */
struct timed_cost {
	uint64_t place; /* see place_in_time() */
	int64_t value;
	uint32_t metric; /* of the overlay */
};

enum {
	SLOT_BITS = 10,
	FRAME_BITS = 32,
	MAX_LANES = 1 << 22,
};

static inline uint64_t place_in_time(uint32_t lane, uint32_t frame, uint32_t slot)
{
	return ((uint64_t)lane << FRAME_BITS | frame) << SLOT_BITS | slot;
}

enum timing {
	TIMING_NONE,
	TIMING_SAMPLES,
	TIMING_EVENTS, /* each frame's cost is spread as its events are */
};

enum stretch_kind {
	STRETCH_CALL,
	STRETCH_MARKER,
	STRETCH_OFF_CPU,
};

struct stretch {
	int64_t start, length;
	const char *name;
	uint32_t lane;
	enum stretch_kind kind;
};
typedef VEC(struct stretch) stretch_vec;

struct activity {
	const struct overlay *overlay;
	int64_t duration;   /* of the longest run */
	int64_t slot_width; /* a round number of nanoseconds */
	VEC(struct lane) lanes;
	uint32_t *lane_of[SIDES];     /* by thread */
	VEC(enum timing) timings;     /* by the overlay's metrics */
	VEC(struct timed_cost) costs; /* by place; a metric has each place once */
	stretch_vec stretches;	      /* by lane and start, the longer first */
	size_t stretches_left_out;
};

/** Without times there are no lanes. */
struct perun_error *activity_build(const struct overlay *overlay, const struct frames *frames,
				   struct activity *ret) MUST_CHECK;
void activity_release(struct activity *activity);

static inline bool is_switch_out(const struct perun_profile *profile, const struct event *event)
{
	return event->kind == PERUN_SWITCH &&
	       span_is(profile->texts.strings.at[event->name], "switch out");
}

static inline uint32_t slot_at(const struct activity *activity, int64_t time)
{
	return (uint32_t)(MIN(MAX(time, 0), activity->duration) / activity->slot_width);
}

/* activity_events.c */

/** Add to the costs, if the metric is one that enter and exit events tell of. */
struct perun_error *spread_by_events(struct activity *activity, const struct frames *frames,
				     enum side side, uint32_t metric) MUST_CHECK;

/* activity_stretches.c */

struct perun_error *find_stretches(struct activity *activity) MUST_CHECK;
