/* Cuts a profile's costs into what pprof's samples hold: a stack, a line, a thread and a time. */
#pragma once

#include "model/profile.h"

#define UNTIMED INT64_MIN

/** A part of one metric. Those that differ only in the metric may share a sample. */
struct pprof_share {
	int64_t time, value, samples;
	uint32_t node, thread, site;
	uint16_t metric;
	int16_t cpu;
};
typedef VEC(struct pprof_share) pprof_share_vec;

/**
 * The shares of all metrics, sorted by node, thread, site and time. A derived metric has none, as
 * the samples of the others make it up.
 */
struct perun_error *pprof_find_shares(struct perun_profile *profile,
				      pprof_share_vec *ret) MUST_CHECK;
