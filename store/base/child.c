#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static bool leave_root(void)
{
	uid_t user;
	gid_t group;
	if (!sudo_caller(&user, &group))
		return true;
	const struct passwd *account = getpwuid(user);
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	return !(account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) &&
	       !setgid(group) && !setuid(user);
}

/* Runs after fork(). The gate carries one byte in, and errno out if the program cannot start. */
static _Noreturn void become(const char *const *argv, const struct child_options *options, int gate)
{
	const int streams[] = { options->input, options->output, options->errors };
	for (int fd = 0; fd < 3; fd++)
		if (streams[fd])
			dup2(streams[fd], fd);
	if (options->keep)
		fcntl(options->keep, F_SETFD, 0);
	if (options->helper) {
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	}
	if (options->mask)
		sigprocmask(SIG_SETMASK, options->mask, NULL);
	for (const char *const *setting = options->environment; setting && *setting; setting++)
		putenv((char *)*setting);

	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		if ((!options->as_sudo_user || leave_root()) &&
		    (!options->directory || !chdir(options->directory)))
			execvp(argv[0], (char *const *)argv);
		int cause = errno;
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(127);
}

struct perun_error *child_start(const char *const *argv, const struct child_options *options,
				struct child *ret)
{
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail("cannot start '%s': %m", argv[0]);
	pid_t pid = fork();
	if (!pid) {
		close(gate[0]);
		become(argv, options, gate[1]);
	}
	struct perun_error *error = pid < 0 ? fail("cannot start '%s': %m", argv[0]) : NULL;
	close(gate[1]);
	if (error) {
		close(gate[0]);
		return error;
	}
	*ret = (struct child){ .pid = pid, .gate = gate[0], .held = true, .program = argv[0] };
	return options->held ? NULL : child_proceed(ret);
}

struct perun_error *child_proceed(struct child *child)
{
	AUTO_CLOSE int gate = child->gate;
	child->held = false;
	int cause;
	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(gate, &cause, sizeof(cause))) != sizeof(cause))
		return NULL;
	child_wait(child);
	return fail("cannot run '%s': %s", child->program, strerror(cause));
}

static bool reap(struct child *child, int flags)
{
	if (!child->pid)
		return true;
	int status = W_EXITCODE(127, 0);
	if (!TEMP_FAILURE_RETRY(wait4(child->pid, &status, flags, &child->usage)))
		return false;
	child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	child->pid = 0;
	return true;
}

bool child_poll(struct child *child)
{
	return reap(child, WNOHANG);
}

int child_wait(struct child *child)
{
	reap(child, 0);
	return child->status;
}

void child_release(struct child *child)
{
	if (child->held)
		close(child->gate);
	child->held = false;
	if (child->pid)
		kill(child->pid, SIGKILL);
	child_wait(child);
}

struct perun_error *child_capture(const char *const *argv, byte_vec *output)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2];
	if (null < 0 || pipe2(ends, O_CLOEXEC))
		return fail("cannot start '%s': %m", argv[0]);
	AUTO_CLOSE int reader = ends[0];
	SCOPED(child) child = { 0 };
	struct child_options options = { .input = null, .output = ends[1], .errors = null };
	struct perun_error *error = child_start(argv, &options, &child);
	close(ends[1]);
	TRY(error);
	TRY(read_all(reader, output));
	return child_wait(&child) ? fail("'%s' exited with status %d", argv[0], child.status)
				  : NULL;
}

struct perun_error *find_program(const char *name, char **ret)
{
	const char *path = strchr(name, '/') ? "" : getenv("PATH");
	for (const char *at = path ? path : "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");
		struct stat status;
		TRY(format_string(ret, "%.*s%s%s", length, at, length ? "/" : "", name));
		if (!stat(*ret, &status) && S_ISREG(status.st_mode) && !access(*ret, X_OK))
			return NULL;
		free(TAKE(*ret));
		if (!*(at += length))
			return NULL;
	}
}
