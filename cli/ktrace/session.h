/* One "ktrace": its probes stay attached for all executions. */
#pragma once

#include "bpf/load/tracer.h"
#include "cli/ktrace.h"
#include "cli/ktrace/watch.h"

struct ktrace_session {
	const struct ktrace_choices *choices;
	const struct recording *recording;
	struct probe_list probes;
	struct finder finder;
	struct tracer tracer;
	struct task_choice choice;
	VEC(int) processes;   /* descriptors of those of --pid */
	int64_t sampled_time; /* the CPU time of the command under perf, or 0 */
	bool has_warned_of_correction;
	struct watch watch;
	int64_t stopped_at;
};

/* collector.c. Its state is a session. */

extern const struct collector ktrace_collector;

/** Turn --pid, --comm and the like into the session's choice. */
struct perun_error *choose_tasks(struct ktrace_session *session) MUST_CHECK;

/* rehearsal.c: executions that are not stored. *@status becomes that of one that fails. */

struct perun_error *sample_for_probes(struct ktrace_session *session, struct requests *requests,
				      int *status) MUST_CHECK;
struct perun_error *weigh_probes(struct ktrace_session *session, double budget,
				 int *status) MUST_CHECK;
