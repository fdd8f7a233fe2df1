#include <linux/magic.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "cli/console.h"
#include "cli/ktrace/session.h"
#include "views/amounts.h"

/* A cgroup's id is the number of its directory's inode. */
static struct perun_error *choose_cgroup(const char *name, uint64_t *ret)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		AUTO_FREE char *path = NULL;
		struct statfs system;
		struct stat directory;
		TRY(format_string(&path, "%s%s", roots[i], name));
		if (!statfs(path, &system) && system.f_type == CGROUP2_SUPER_MAGIC &&
		    !stat(path, &directory) && S_ISDIR(directory.st_mode)) {
			*ret = directory.st_ino;
			return NULL;
		}
	}
	return fail("'%s' is no cgroup of version 2; give a directory under /sys/fs/cgroup", name);
}

struct perun_error *choose_tasks(struct ktrace_session *session)
{
	const struct ktrace_choices *choices = session->choices;
	const char *pids = session->recording->pids;
	uint64_t cgroup = 0;
	if (choices->cgroup)
		TRY(choose_cgroup(choices->cgroup, &cgroup));
	session->choice = (struct task_choice){ .by_pid = pids != NULL,
						.all = session->recording->all_cpus,
						.cgroup = cgroup };
	/* The kernel keeps only the start of a name. */
	snprintf(session->choice.name, NAME_BYTES, "%s", choices->comm ? choices->comm : "");
	for (char *at = (char *)pids; at && *at; at += *at == ',') {
		long pid = strtol(at, &at, 10);
		TRY(vec_push(&session->processes, (int)syscall(SYS_pidfd_open, pid, 0)));
		if (*vec_last(&session->processes) < 0)
			return fail(
				"cannot follow %ld: %m; give the id of a process, not of a thread",
				pid);
	}
	return NULL;
}

static struct perun_error *attach(void *state, struct execution *execution)
{
	struct ktrace_session *session = state;
	for (char *at = (char *)session->recording->pids; at && *at; at += *at == ',')
		TRY(tracer_choose_process(&session->tracer, (uint32_t)strtol(at, &at, 10)));
	/* What it does before its exec is ours, and varies. */
	session->choice.at_exec = (uint32_t)execution->pid;
	execution->tick = session->tracer.ring_bytes ? SECOND / 200
			  : session->processes.count ? SECOND / 10
						     : 0;
	struct tracer *tracer = &session->tracer;
	TRY(tracer_start(tracer, &session->probes, &session->choice));
	return tracer->live ? watch_start(&session->watch, &tracer->harvest.tree) : NULL;
}

static bool has_ended(void *state)
{
	struct ktrace_session *session = state;
	struct tracer *tracer = &session->tracer;
	int64_t now = monotonic_time();
	tracer_drain(tracer);
	if (tracer->live && !tracer->ring_error)
		tracer->ring_error = watch_look(&session->watch, now);
	vec_for_each(process, &session->processes)
		if (!poll(&(struct pollfd){ *process, POLLIN, 0 }, 1, 0))
			return false;
	return session->processes.count;
}

static void stop(void *state)
{
	struct ktrace_session *session = state;
	session->stopped_at = monotonic_time();
	tracer_stop(&session->tracer);
}

static int64_t total_of(const struct perun_profile *profile, const char *metric)
{
	return profile->metrics.at[profile_find_metric(profile, metric)].total;
}

/* All repeats share one calibration, so their spread does not show its error. */
static void warn_of_correction(struct ktrace_session *session, const struct perun_profile *profile)
{
	const struct trace_tree *tree = &session->tracer.harvest.tree;
	int64_t subtracted = 0, left = total_of(profile, "on_cpu") + total_of(profile, "irq_time");
	for (uint32_t slot = 0; slot < tree->slots; slot++)
		if (tree->nodes[slot].key)
			subtracted += node_overhead(tree, &tree->nodes[slot]);
	if (subtracted <= left || session->has_warned_of_correction)
		return;
	session->has_warned_of_correction = true;
	say("warning: %s was subtracted for probes and %s of CPU time is left, so times are rougher than a diff's intervals say; drop hot probes with --overhead",
	    format_amount((double)subtracted, "ns").text, format_amount((double)left, "ns").text);
}

static struct perun_error *read_tree(void *state, struct execution *execution,
				     struct perun_profile **ret)
{
	(void)execution;
	struct ktrace_session *session = state;
	TRY(tracer_read(&session->tracer, ret));
	warn_of_correction(session, *ret);
	if (session->tracer.live)
		TRY(watch_finish(&session->watch, *ret, session->stopped_at));
	return total_of(*ret, "calls")
		       ? NULL
		       : run_add_loss((*ret)->runs.at, &(*ret)->strings, "no_calls", 1,
				      "no probe fired in the tasks that were followed");
}

const struct collector ktrace_collector = {
	.name = "ktrace",
	.distorts = true,
	.attaches = true,
	.attach = attach,
	.has_ended = has_ended,
	.stop = stop,
	.read = read_tree,
};
