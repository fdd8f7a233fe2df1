/*
 * The program is our child and not a collector's: it waits before its exec until they have
 * attached. So it keeps our standard streams, and its exit status and resource usage are its own.
 */
#include "record/execution.h"

#include <malloc.h>
#include <poll.h>
#include <time.h>

#define NEVER INT64_MAX

int64_t monotonic_time(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

struct perun_error *execution_prepare(struct execution *execution)
{
	TRY(make_temporary_directory("perun", &execution->directory));
	if (execution->recording->as_sudo_user)
		give_to_sudo_user(execution->directory);
	for (const char *const *word = execution->command; word && *word; word++)
		TRY(vec_push(&execution->words, *word));
	return NULL;
}

void execution_release(struct execution *execution)
{
	child_release(&execution->program);
	for (size_t i = 0; i < COUNT_OF(execution->streams); i++)
		relay_release(&execution->streams[i]);
	if (execution->directory && !execution->keeps_directory)
		remove_tree(execution->directory);
	free(execution->directory);
	vec_release(&execution->words);
	vec_release(&execution->environment);
	string_pool_release(&execution->strings);
}

struct perun_error *execution_wrap(struct execution *execution, const char *const *words,
				   size_t count)
{
	word_vec *all = &execution->words;
	TRY(vec_resize(all, all->count + count));
	memmove(all->at + count, all->at, (all->count - count) * sizeof(*all->at));
	for (size_t i = 0; i < count; i++)
		TRY(string_keep(&execution->strings, span_of(words[i]), &all->at[i]));
	return NULL;
}

struct perun_error *execution_set_variable(struct execution *execution, const char *name,
					   const char *value)
{
	const char *setting;
	TRY(string_format(&execution->strings, &setting, "%s=%s", name, value));
	return vec_push(&execution->environment, setting);
}

struct perun_error *execution_file(struct execution *execution, const char *name, const char **ret)
{
	return string_format(&execution->strings, ret, "%s/%s", execution->directory, name);
}

struct perun_error *execution_share_file(struct execution *execution, const char *variable,
					 const char *path, const char **ret)
{
	AUTO_FREE char *absolute = realpath(path, NULL);
	TRY(string_keep(&execution->strings, span_of(absolute ? absolute : path), ret));
	return execution_set_variable(execution, variable, *ret);
}

struct perun_error *execution_read(const struct execution *execution, struct perun_profile **ret)
{
	struct read_options reading = execution->recording->reading;
	reading.allow_empty = execution->exit_status > 0;
	return read_profile(execution->raw_file, &reading, ret);
}

static struct perun_error *start_held(struct execution *execution)
{
	struct relay *errors = &execution->streams[0], *output = &execution->streams[1];
	if (execution->copies_output) {
		TRY(relay_open(errors, STDERR_FILENO, execution->directory));
		TRY(relay_open(output, STDOUT_FILENO, execution->directory));
	}
	TRY(vec_push(&execution->words, NULL));
	TRY(vec_push(&execution->environment, NULL));
	struct child_options options = { .output = output->program_end,
					 .errors = errors->program_end,
					 .held = true,
					 .as_sudo_user = execution->recording->as_sudo_user,
					 .mask = &execution->signals->original,
					 .environment = execution->environment.at };
	/* Linux counts what a process held before its exec towards its peak. */
	malloc_trim(0);
	TRY(child_start(execution->words.at, &options, &execution->program));
	execution->pid = execution->program.pid;
	relay_hand_over(errors);
	relay_hand_over(output);
	return NULL;
}

static bool is_over(struct execution *execution)
{
	bool collectors_ended = true;
	vec_for_each(member, &execution->step->members)
		collectors_ended &=
			member->collector->has_ended && member->collector->has_ended(member->state);
	return execution->command ? child_poll(&execution->program) : collectors_ended;
}

/* Pass output on until the end or @deadline, or until the first signal if that is @heeded. */
static struct perun_error *supervise(struct execution *execution, int64_t deadline, bool heeded)
{
	for (;;) {
		bool interrupted = signals_poll(execution->signals), over = is_over(execution);
		struct pollfd sources[1 + COUNT_OF(execution->streams)] = {
			{ execution->signals->fd, POLLIN, 0 }
		};
		for (size_t i = 0; i < COUNT_OF(execution->streams); i++) {
			struct relay *stream = &execution->streams[i];
			TRY(relay_pump(stream));
			sources[i + 1] = (struct pollfd){ stream->our_end ? stream->our_end : -1,
							  POLLIN, 0 };
		}
		int64_t left = deadline - monotonic_time();
		if (over || left <= 0 || (interrupted && heeded))
			return NULL;
		left = execution->tick ? MIN(left, execution->tick) : left;
		ppoll(sources, COUNT_OF(sources),
		      &(struct timespec){ MIN(left / SECOND, 3600), left % SECOND }, NULL);
	}
}

/* Give the program time to end after @signal, which is 0 if it has had one already. */
static struct perun_error *ask_to_end(struct execution *execution, int signal)
{
	if (!execution->program.pid)
		return NULL;
	kill(execution->program.pid, signal);
	return supervise(execution, monotonic_time() + 2 * SECOND, false);
}

static struct perun_error *end_program(struct execution *execution)
{
	const struct signals *signals = execution->signals;
	if (execution->interrupted)
		TRY(ask_to_end(execution, signals->from_terminal ? 0 : signals->received));
	TRY(ask_to_end(execution, SIGTERM));
	child_release(&execution->program);
	return NULL;
}

struct perun_error *execution_run(struct execution *execution)
{
	vec_for_each(member, &execution->step->members)
		if (member->collector->prepare)
			TRY(member->collector->prepare(member->state, execution));
	if (execution->command)
		TRY(start_held(execution));
	vec_for_each(member, &execution->step->members)
		if (member->collector->attach)
			TRY(member->collector->attach(member->state, execution));

	int64_t start = monotonic_time(), limit = execution->recording->duration;
	if (execution->command)
		TRY(child_proceed(&execution->program));
	TRY(supervise(execution, limit ? start + MIN(limit, NEVER / 2) : NEVER, true));
	execution->wall_time = monotonic_time() - start;

	execution->interrupted = signals_poll(execution->signals);
	execution->out_of_time = !execution->interrupted && execution->program.pid;
	vec_for_each(member, &execution->step->members)
		if (member->collector->stop)
			member->collector->stop(member->state);
	TRY(end_program(execution));
	execution->exit_status = execution->command && !execution->out_of_time
					 ? execution->program.status
					 : NO_EXIT_STATUS;
	return NULL;
}
