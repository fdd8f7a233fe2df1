/* The order of executions, and the way from each into the store. */
#include "access/open.h"

#include "cli/console.h"
#include "cli/record.h"
#include "cli/record_summary.h"
#include "engine/comparison.h"
#include "record/outcome.h"
#include "views/messages.h"
#include <sys/statvfs.h>

struct recorder {
	const struct series_request *request;
	struct batch *batch;
	struct signals signals;
	struct summary summaries[2];
	off_t input_offset; /* where standard input began, or -1 if it cannot be read again */
	int failure;	    /* the exit status of a program that failed, or 0 */
};

static void recorder_release(struct recorder *recorder)
{
	summary_release(&recorder->summaries[0]);
	summary_release(&recorder->summaries[1]);
	signals_release(&recorder->signals);
}

static bool has_stopped(struct recorder *recorder)
{
	return recorder->failure || signals_poll(&recorder->signals);
}

static bool has_many_runs(const struct series_request *request)
{
	return recording_is_series(request->recording) || request->plan->steps.count > 1;
}

static const char *process_name(const struct recording *recording,
				const struct perun_profile *profile)
{
	const char *process = vec_last(&profile->threads)->process;
	return (recording->pids || recording->others) && *process ? process : "system";
}

/* Few tools say that they could not write: they leave a file that is empty, or cut short. */
static bool has_filled_disk(const struct execution *execution)
{
	enum {
		NEXT_TO_NOTHING = 1 << 20
	};
	struct statvfs disk;
	return !statvfs(execution->directory, &disk) && disk.f_blocks &&
	       (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < NEXT_TO_NOTHING;
}

static struct perun_error *blame_disk(const struct execution *execution, struct perun_error *error)
{
	if (!error || !has_filled_disk(execution))
		return error;
	AUTO(perun_error) *symptom = error;
	return fail("the disk of '%s' is full; free some space, or set TMPDIR (%.*s)",
		    temporary_directory(), (int)strcspn(symptom->message, ";"), symptom->message);
}

static struct perun_error *read_profiles(struct execution *execution, struct profile_list *harvest)
{
	vec_for_each(member, &execution->step->members) {
		if (member->collector->amend && harvest->all.count) {
			TRY(member->collector->amend(member->state, execution, harvest->all.at));
			continue;
		}
		if (!member->collector->read)
			continue;
		TRY(vec_push(&harvest->all, NULL));
		TRY(member->collector->read(member->state, execution, vec_last(&harvest->all)));
	}
	if (!harvest->all.count) {
		TRY(vec_push(&harvest->all, NULL));
		TRY(bare_profile(harvest->all.at));
	}
	vec_for_each(profile, &harvest->all) {
		TRY(describe_outcome(*profile, execution));
		if (has_filled_disk(execution))
			TRY(run_add_loss(
				(*profile)->runs.at, &(*profile)->strings, "full_disk", 1,
				"the disk of '%s' was full, so data may be missing; set TMPDIR",
				temporary_directory()));
	}
	return NULL;
}

static struct perun_error *store(struct recorder *recorder, size_t side,
				 struct profile_list *harvest)
{
	struct batch *batch = recorder->batch;
	const char *other = recorder->request->names[!side];
	batch->name = recorder->request->names[side];
	if (recorder->request->heads)
		batch->head = recorder->request->heads[side];
	vec_for_each(profile, &harvest->all) {
		if (other)
			TRY(run_set_label((*profile)->runs.at, &(*profile)->strings,
					  span_of(VERSUS_LABEL), span_of(other)));
		const char *fallback = process_name(recorder->request->recording, *profile);
		TRY(batch_add(batch, TAKE(*profile), span_of(fallback)));
	}
	return batch_commit(batch);
}

static struct perun_error *keep(struct recorder *recorder, size_t side, struct execution *execution,
				struct figure_watch *watch)
{
	const struct series_request *request = recorder->request;
	SCOPED(profile_list) harvest = { 0 };
	TRY(blame_disk(execution, read_profiles(execution, &harvest)));
	struct perun_profile *first = harvest.all.at[0];
	bool is_timed = execution->step->is_timed;
	if (is_timed && execution->command)
		TRY(add_usage(first, execution));
	/* A program that was cut short has not reported its figures. */
	if (is_timed && !first->runs.at->failed)
		TRY(figure_watch_finish(watch, execution));
	if (!first->runs.at->failed && (is_timed || (!plan_is_timed(request->plan) &&
						     execution->step == request->plan->steps.at)))
		TRY(add_figures(first, &watch->figures));

	AUTO(perun_error) *error = store(recorder, side, &harvest);
	if (error && !execution->raw_file)
		return TAKE(error);
	if (error) {
		execution->keeps_directory =
			span_starts(span_of(execution->raw_file), execution->directory);
		return fail("%s; the recording is kept for 'perun import %s'", error->message,
			    execution->raw_file);
	}
	console_clear_progress();
	if (has_many_runs(request))
		TRY(summary_add(&recorder->summaries[side], recorder->batch));
	else
		print_stored(stderr, recorder->batch);
	batch_clear(recorder->batch);
	return NULL;
}

/* A warm-up has a @step without members. */
static struct perun_error *execute(struct recorder *recorder, size_t side, const struct step *step)
{
	const struct series_request *request = recorder->request;
	SCOPED(execution) execution = { .recording = request->recording,
					.step = step,
					.command = request->recording->commands[side],
					.signals = &recorder->signals };
	SCOPED(figure_watch) watch = { 0 };
	TRY(execution_prepare(&execution));
	TRY(figure_watch_start(&watch, request->figures, &execution));
	if (recorder->input_offset >= 0)
		lseek(STDIN_FILENO, recorder->input_offset, SEEK_SET);
	AUTO(perun_error) *error = blame_disk(&execution, execution_run(&execution));
	/* An interrupt while a collector attaches only ends a series. */
	if (error)
		return recorder->signals.received && has_many_runs(request) ? NULL : TAKE(error);
	recorder->failure = MAX(execution.exit_status, 0);
	if (step->members.count)
		return keep(recorder, side, &execution, &watch);
	if (recorder->failure && !execution.interrupted)
		say("'%s' failed with status %d while warming up, so nothing was stored",
		    execution.command[0], recorder->failure);
	return NULL;
}

/* Every other round is reversed (ABBA), so that a steady drift costs both commands the same. */
static struct perun_error *run_round(struct recorder *recorder, uint32_t round,
				     const struct step *step)
{
	size_t sides = MAX(recorder->request->recording->command_count, 1);
	for (size_t i = 0; i < sides && !has_stopped(recorder); i++)
		TRY(execute(recorder, (i + round) % sides, step));
	return NULL;
}

static struct perun_error *run_rounds(struct recorder *recorder)
{
	const struct recording *recording = recorder->request->recording;
	for (uint32_t round = 0; round < recording->warmups && !has_stopped(recorder); round++)
		TRY(run_round(recorder, round, &(struct step){ 0 }));
	for (uint32_t round = 0; round < recording->repeats && !has_stopped(recorder); round++)
		vec_for_each(step, &recorder->request->plan->steps)
			TRY(run_round(recorder, round, step));
	return NULL;
}

struct perun_error *record_series(const struct series_request *request, struct batch *batch,
				  int *status)
{
	SCOPED(recorder) recorder = { request, batch,
				      .input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR) };
	TRY(signals_hold(&recorder.signals));
	struct perun_error *error = run_rounds(&recorder);
	for (size_t side = 0; side < COUNT_OF(recorder.summaries); side++)
		summary_say(&recorder.summaries[side]);
	*status = recorder.failure;
	/* A single run may be meant to end by a signal. */
	if (!*status && recorder.signals.received &&
	    (has_many_runs(request) || request->recording->warmups))
		*status = 128 + recorder.signals.received;
	return error;
}
