#include "cli/workshop.h"

#include <fcntl.h>

#include "base/child.h"
#include "base/git.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
static volatile sig_atomic_t received, running_group;

static void stop(int signal)
{
	if (running_group)
		kill(-running_group, received ? SIGKILL : SIGTERM);
	received = signal;
}

/* A tool's last line is often its summary, such as make's, so the first error is preferred. */
static struct perun_error *describe_failure(const struct workshop *workshop, int status, char **ret)
{
	SCOPED_VEC byte_vec output = { 0 };
	const char *shown = "";
	TRY(read_whole_file(workshop->log, &output));
	for (char *rest = output.at, *line;
	     !strstr(shown, "error") && (line = strsep(&rest, "\n"));)
		if (*line)
			shown = line;
	return format_string(ret, "status %d%s%.200s", status, *shown ? ": " : "", shown);
}

/* A job has a process group of its own, so that all that it starts can be ended. */
static struct perun_error *run_job(const struct workshop *workshop, const char *directory,
				   const char *const *argv, bool stoppable, char **failure)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int log = open(workshop->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (null < 0)
		return fail("cannot open /dev/null: %m");
	if (log < 0 && stoppable)
		return fail("cannot write '%s': %m", workshop->log);
	struct child_options options = { .input = null,
					 .output = MAX(log, 0),
					 .errors = MAX(log, 0),
					 .helper = true,
					 .directory = directory };
	SCOPED(child) child = { 0 };
	TRY(child_start(argv, &options, &child));
	pid_t group = child.pid;
	running_group = stoppable ? group : 0;
	if (stoppable && received)
		kill(-group, SIGTERM);
	int status = child_wait(&child);
	running_group = 0;
	if (stoppable && received) {
		kill(-group, SIGKILL);
		return fail("interrupted");
	}
	return status ? describe_failure(workshop, status, failure) : NULL;
}

/* git is never cut short, as it would leave half a worktree. */
static struct perun_error *run_git(const struct workshop *workshop, const char *const *argv)
{
	AUTO_FREE char *failure = NULL;
	TRY(run_job(workshop, workshop->directory, argv, false, &failure));
	return failure ? fail("git failed with %s", failure) : NULL;
}

#define GIT(workshop, ...) \
	run_git(workshop,  \
		(const char *[]){ "git", "-c", "core.hooksPath=/dev/null", __VA_ARGS__, NULL })

struct perun_error *workshop_open(struct workshop *workshop)
{
	TRY(git_common_directory(&workshop->git_directory));
	TRY(child_capture((const char *[]){ "git", "rev-parse", "--show-prefix", NULL },
			  &workshop->prefix));
	workshop->prefix.at[strcspn(workshop->prefix.at, "\n")] = '\0';
	/* Git's hooks set these, and they would lead every job back to the user's checkout. */
	unsetenv("GIT_DIR");
	unsetenv("GIT_WORK_TREE");
	unsetenv("GIT_INDEX_FILE");

	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		if (signal(stop_signals[i], stop) == SIG_IGN)
			signal(stop_signals[i], SIG_IGN);
	TRY(make_temporary_directory("perun-bisect", &workshop->directory));
	return format_string(&workshop->log, "%s/log", workshop->directory);
}

void workshop_release(struct workshop *workshop)
{
	for (int tree = 0; tree < TREES; tree++) {
		if (workshop->trees[tree])
			perun_error_free(GIT(workshop, "--git-dir", workshop->git_directory,
					     "worktree", "remove", "--force", "--force",
					     workshop->trees[tree]));
		free(workshop->trees[tree]);
	}
	if (workshop->directory)
		remove_tree(workshop->directory);
	free(workshop->directory);
	free(workshop->git_directory);
	free(workshop->log);
	vec_release(&workshop->prefix);
	if (received) {
		signal(received, SIG_DFL);
		raise(received);
	}
}

struct perun_error *workshop_check_out(struct workshop *workshop, enum tree tree,
				       const struct commit_id *commit)
{
	char **path = &workshop->trees[tree];
	if (*path)
		return GIT(workshop, "-C", *path, "checkout", "--quiet", "--force", "--detach",
			   commit->hex);
	/* Of equal length, as paths end up in binaries and on the stack. */
	TRY(format_string(path, "%s/%s", workshop->directory, tree == TREE_GOOD ? "good" : "test"));
	return GIT(workshop, "--git-dir", workshop->git_directory, "worktree", "add", "--quiet",
		   "--detach", *path, commit->hex);
}

struct perun_error *workshop_run(const struct workshop *workshop, enum tree tree,
				 const char *const *argv, char **failure)
{
	AUTO_FREE char *directory = NULL;
	TRY(format_string(&directory, "%s/%s", workshop->trees[tree], workshop->prefix.at));
	/* The user may be in a directory that git does not track, such as one for builds. */
	TRY(make_parents(directory));
	return run_job(workshop, directory, argv, true, failure);
}
