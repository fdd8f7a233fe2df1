#include "cli/console.h"
#include "cli/ktrace/session.h"
#include "perf-plugin/record/record.h"

/* For running tasks, where no command sets the length. */
#define LONGEST_REHEARSAL (2 * SECOND)

struct rehearsal {
	struct recording recording;
	struct step step;
	struct signals signals;
	struct execution execution;
};

static void rehearsal_release(struct rehearsal *rehearsal)
{
	execution_release(&rehearsal->execution);
	signals_release(&rehearsal->signals);
	vec_release(&rehearsal->step.members);
}

static struct perun_error *rehearse(struct rehearsal *rehearsal, struct collection collection,
				    int *status)
{
	struct recording *recording = &rehearsal->recording;
	struct execution *execution = &rehearsal->execution;
	if (!recording->command_count)
		recording->duration = recording->duration
					      ? MIN(recording->duration, LONGEST_REHEARSAL)
					      : LONGEST_REHEARSAL;
	*execution = (struct execution){ recording, &rehearsal->step, recording->commands[0],
					 .signals = &rehearsal->signals };
	off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	TRY(vec_push(&rehearsal->step.members, collection));
	TRY(signals_hold(&rehearsal->signals));
	TRY(execution_prepare(execution));
	TRY(execution_run(execution));
	if (input_offset >= 0)
		lseek(STDIN_FILENO, input_offset, SEEK_SET);
	*status = execution->interrupted ? 128 + rehearsal->signals.received
					 : MAX(execution->exit_status, 0);
	if (execution->interrupted)
		say("interrupted before the trace, so nothing was stored");
	else if (*status)
		say("'%s' failed with status %d before the trace, so nothing was stored",
		    execution->command[0], *status);
	return NULL;
}

/* 0 without a command. */
static int64_t cpu_time_of(const struct execution *execution)
{
	const struct rusage *usage = &execution->program.usage;
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

static struct perun_error *attach_perf(void *state, struct execution *execution)
{
	struct perf_session *perf = state;
	TRY(execution_file(execution, "perf.data", &perf->output));
	return perf_attach(perf, execution);
}

static bool has_perf_ended(void *state)
{
	return perf_has_ended(state);
}

static void stop_perf(void *state)
{
	perf_stop(state);
}

struct perun_error *sample_for_probes(struct ktrace_session *session, struct requests *requests,
				      int *status)
{
	static const struct collector sampler = { .attach = attach_perf,
						  .has_ended = has_perf_ended,
						  .stop = stop_perf };
	const char *frequency = session->choices->frequency ? session->choices->frequency : "4000";
	const char *const words[] = { "-g", "-F", frequency, "--no-bpf-event",
				      "--kernel-callchains" };
	SCOPED(rehearsal) rehearsal = { .recording = *session->recording };
	SCOPED(perf_session) perf = { 0 };
	rehearsal.recording.all_cpus |= rehearsal.recording.others != NULL;
	TRY(vec_append(&perf.options, words, COUNT_OF(words)));
	say("sampling with perf, to find the probes");
	TRY(rehearse(&rehearsal, (struct collection){ &sampler, &perf }, status));
	if (*status)
		return NULL;
	session->sampled_time = cpu_time_of(&rehearsal.execution);
	AUTO(perun_profile) *profile = NULL;
	struct read_options reading = { .symbols.debug_depth = DEBUG_NONE, .allow_empty = true };
	TRY(perf_finish(&perf, &rehearsal.execution));
	TRY(read_profile(perf.output, &reading, &profile));
	TRY(requests_from_profile(requests, profile));
	return requests->all.count
		       ? NULL
		       : fail("perf found no kernel function; give the benchmark more work, "
			      "raise --frequency, or name them with --probe");
}

struct perun_error *weigh_probes(struct ktrace_session *session, double budget, int *status)
{
	SCOPED(rehearsal) rehearsal = { .recording = *session->recording };
	const struct execution *execution = &rehearsal.execution;
	say("weighing %zu probes", probe_list_count(&session->probes, ANY_KIND));
	TRY(rehearse(&rehearsal, (struct collection){ &ktrace_collector, session }, status));
	if (*status)
		return NULL;
	double overhead = 0;
	size_t before = probe_list_count(&session->probes, ANY_KIND);
	TRY(meet_budget(&session->tracer.harvest.tree, &session->probes, budget,
			execution->command ? cpu_time_of(execution) : execution->wall_time,
			session->sampled_time, &overhead));
	size_t dropped = before - probe_list_count(&session->probes, ANY_KIND);
	say("%sdropped %zu hot probes; the others add about %.0f%%%s",
	    overhead > budget ? "warning: the budget cannot be met: " : "", dropped, 100 * overhead,
	    dropped ? "; raise --overhead to keep more" : "");
	return dropped ? tracer_update(&session->tracer) : NULL;
}
