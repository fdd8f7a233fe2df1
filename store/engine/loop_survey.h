/* The loops of a profile, added up, with the time that a sampling run has spent in their lines. */
#pragma once

#include "model/profile.h"

struct surveyed_loop {
	struct loop sum;
	/**
	 * The mean nanoseconds in its lines; 0 if unknown. The parts of a split loop have the same
	 * lines, and a run without stacks all contexts, so each gets its share by iterations.
	 */
	double time;
};

struct loop_survey {
	const struct perun_profile *profile;
	VEC(struct surveyed_loop) loops; /* the most iterations first */
	int64_t runs;
	const struct metric *clock; /* the one that the times are from, or NULL */
};

/** Without @by_stack, all contexts of a loop are one. A profile without loops gives none. */
struct perun_error *loop_survey_build(const struct perun_profile *profile, bool by_stack,
				      struct loop_survey *ret) MUST_CHECK;
void loop_survey_release(struct loop_survey *survey);

/** FLOP for each byte that was moved; not finite if that is unknown. */
static inline double loop_intensity(const struct surveyed_loop *loop)
{
	return (double)loop->sum.flop / (double)loop->sum.bytes;
}

/** Likewise, for each second. */
static inline double loop_rate(const struct loop_survey *survey, const struct surveyed_loop *loop,
			       int64_t amount)
{
	return (double)amount / (double)survey->runs / loop->time * 1e9;
}
