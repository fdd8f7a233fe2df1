/* Turns the lines of "perf stat" into one value per counter, thread and interval. */
#pragma once

#include "formats/perf_stat_line.h"
#include "model/builder.h"

struct stat_reading {
	uint32_t metric;
	uint32_t output; /* which of the outputs in the file */
	int64_t start;	 /* of its interval, or -1 */
	uint32_t place;	 /* a string */
	uint32_t thread;
	bool may_be_summary; /* it has no time, and follows intervals */
	long double value;
	double spread;
};

/** The lines that share one fault, and the events on them. */
struct stat_fault {
	uint64_t lines;
	struct string_pool events;
};

struct stat_counters {
	struct perun_builder *builder;
	VEC(struct stat_reading) readings;
	uint32_t output;
	VEC(uint32_t) last_output; /* by metric: 1 plus the last that had it */
	bool follows_intervals;
	int64_t interval_start, interval_end; /* the end is 0 before the output's first */
	struct stat_fault not_counted, not_supported, multiplexed;
	double least_running;
	const char *last_name; /* of the last reading, while later lines may add to it */
};

void stat_counters_release(struct stat_counters *counters);

/** What follows is of another execution of perf. */
void stat_start_output(struct stat_counters *counters);

struct perun_error *stat_add_line(struct stat_counters *counters,
				  const struct stat_line *line) MUST_CHECK;

/** Give the builder the costs, their spreads and the losses. */
struct perun_error *stat_finish(struct stat_counters *counters) MUST_CHECK;
