/*
 * A program that is static or setuid, or lacks our variables, never loads this library. So the
 * process that starts it leaves a note, and the reader misses the image that should follow.
 * All this may run in a child of vfork or in a signal handler.
 */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>

#include "contrib/heap/preload/preload.h"

/* popen is last, as it tells that all are known. */
/* clang-format off */
#define LAUNCHERS(X) \
	X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(system) X(popen)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(name) *name;
	LAUNCHERS(DECLARE)
} launchers;

/* The constructor of another library may start a program before this has run. */
static __attribute__((constructor)) void find_launchers(void)
{
#define FIND(name) launchers.name = dlsym(RTLD_NEXT, #name);
	LAUNCHERS(FIND)
}

#define REAL(name) (launchers.popen ? launchers.name : (find_launchers(), launchers.name))

static uint64_t note_launch(uint64_t offset, uint64_t time, pid_t pid, const char *program)
{
	int saved_errno = errno;
	struct ledger_launch launch = { time, pid, "" };
	memccpy(launch.program, program ? program : "", '\0', sizeof(launch.program) - 1);
	offset = is_recording() ? ledger_put_launch(offset, &launch) : 0;
	errno = saved_errno;
	return offset;
}

static uint64_t before_exec(const char *program)
{
	return note_launch(0, clock_now(), getpid(), program);
}

static int exec_failed(uint64_t note)
{
	if (note)
		note_launch(note, 0, 0, NULL);
	return -1;
}

/* A search of PATH tries many files that are not there. */
EXPORT int execve(const char *path, char *const words[], char *const settings[])
{
	uint64_t note = access(path, F_OK) && errno == ENOENT ? 0 : before_exec(path);
	REAL(execve)(path, words, settings);
	return exec_failed(note);
}

EXPORT int execvpe(const char *file, char *const words[], char *const settings[])
{
	uint64_t note = before_exec(file);
	REAL(execvpe)(file, words, settings);
	return exec_failed(note);
}

EXPORT int fexecve(int fd, char *const words[], char *const settings[])
{
	uint64_t note = before_exec(*words);
	REAL(fexecve)(fd, words, settings);
	return exec_failed(note);
}

EXPORT int execveat(int fd, const char *path, char *const words[], char *const settings[],
		    int flags)
{
	uint64_t note = before_exec(path);
	REAL(execveat)(fd, path, words, settings, flags);
	return exec_failed(note);
}

EXPORT int execv(const char *path, char *const words[])
{
	return execve(path, words, environ);
}

EXPORT int execvp(const char *file, char *const words[])
{
	return execvpe(file, words, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *file, const char *first, va_list *rest,
		     bool has_settings)
{
	size_t count = 1;
	va_list copy;
	va_copy(copy, *rest);
	for (const char *word = first; word; word = va_arg(copy, const char *))
		count++;
	va_end(copy);
	char **words = __builtin_alloca(count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		words[i] = i ? va_arg(*rest, char *) : (char *)first;
	return exec(file, words, has_settings ? va_arg(*rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_settings)                                     \
	EXPORT int name(const char *file, const char *first, ...)               \
	{                                                                       \
		va_list rest;                                                   \
		va_start(rest, first);                                          \
		int result = exec_list(exec, file, first, &rest, has_settings); \
		va_end(rest);                                                   \
		return result;                                                  \
	}
EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name)                                                                                \
	EXPORT int name(pid_t *ret, const char *file, const posix_spawn_file_actions_t *actions,   \
			const posix_spawnattr_t *how, char *const words[], char *const settings[]) \
	{                                                                                          \
		uint64_t time = clock_now();                                                       \
		pid_t own = 0, *pid = ret ? ret : &own;                                            \
		int error = REAL(name)(pid, file, actions, how, words, settings);                  \
		if (!error)                                                                        \
			note_launch(0, time, *pid, file);                                          \
		return error;                                                                      \
	}
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/* The C library hides the shell's pid, but the shell is watched if it has our variables. */
static void before_shell(void)
{
	bool has_ledger = false, has_library = false;
	for (char **setting = environ; setting && *setting; setting++) {
		has_ledger |= span_starts(span_of(*setting), LEDGER_VARIABLE "=");
		has_library |= span_starts(span_of(*setting), "LD_PRELOAD=") &&
			       strstr(*setting, LEDGER_LIBRARY);
	}
	if (!has_ledger || !has_library)
		note_launch(0, clock_now(), 0, "/bin/sh");
}

EXPORT int system(const char *command)
{
	before_shell();
	return REAL(system)(command);
}

/* A tail call, so the stack of what it allocates has no frame of ours. */
EXPORT FILE *popen(const char *command, const char *mode)
{
	before_shell();
	return REAL(popen)(command, mode);
}
