/* It loads the collector as an ITT stub would, so its tasks nest with those of libraries. */
#include "contrib/itt/api/perun_itt.h"

#include <dlfcn.h>
#include <errno.h>

#include "contrib/itt/api/calls.h"
#include "contrib/itt/log.h"

static const struct itt_calls *calls;

static __attribute__((constructor)) void load_collector(void)
{
	const char *path = secure_getenv("INTEL_LIBITTNOTIFY64");
	if (!path || !secure_getenv(ITT_LOG_VARIABLE))
		return;
	int saved_errno = errno;
	void *library = dlopen(path, RTLD_NOW);
	const struct itt_calls *(*find)(void) = library ? dlsym(library, "perun_itt_calls") : NULL;
	calls = find ? find() : NULL;
	errno = saved_errno;
}

int perun_itt_is_recording(void)
{
	return calls != NULL;
}

void perun_itt_resume(void)
{
	if (calls)
		calls->resume();
}

void perun_itt_pause(void)
{
	if (calls)
		calls->pause();
}

void perun_itt_task_begin(const char *name)
{
	if (calls)
		calls->task_begin(name);
}

void perun_itt_task_end(void)
{
	if (calls)
		calls->task_end();
}

void perun_itt_marker(const char *name)
{
	if (calls)
		calls->marker(name);
}

void perun_itt_counter(const char *name, double value)
{
	if (calls)
		calls->counter(name, value);
}

void perun_itt_thread_name(const char *name)
{
	if (calls)
		calls->thread_name(name);
}
