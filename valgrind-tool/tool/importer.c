/* There is no SQLite without a C library, so the run goes into the store through "perun import". */
#include "tool.h"

enum {
	WAIT_FOR_ANY_KIND = 0x40000000,
	CLOSE_RANGE = 436,
	EXEC_FAILED = 127
};

static const char **environment;

long system_call(long number, long a, long b, long c, long d)
{
	long result;
	register long r10 __asm__("r10") = d;
	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return result;
}

static char *joined(const char *first, const char *second)
{
	return VG_(strcat)(VG_(strcpy)(keep(VG_(strlen)(first) + VG_(strlen)(second) + 1), first),
			   second);
}

/* Programs that this one starts run under the same options, with these added. */
static void pass_on(const char *option, const char *value)
{
	char *word = joined(option, value);
	VG_(addToXA)(VG_(args_for_valgrind), &word);
}

/* The tool is PREFIX/lib/perun/valgrind/FILE, also when Valgrind finds it through a link. */
static const char *find_perun(void)
{
	static char own[VKI_PATH_MAX];
	struct vg_stat status;
	VG_(readlink)("/proc/self/exe", own, sizeof(own) - 1);
	const char *beside = joined(VG_(dirname)(own), "/../../../bin/perun");
	return sr_isError(VG_(stat)(beside, &status)) ? "perun" : beside;
}

static void choose_places(void)
{
	char text[64];
	const char *temporary = VG_(getenv)("TMPDIR");
	options.directory = VG_(get_startup_wd)() ? VG_(get_startup_wd)() : "/";
	VG_(sprintf)(text, "/perun-%d-%llx.part", VG_(getpid)(), (ULong)monotonic_time());
	options.part = options.part
			       ? options.part
			       : joined(temporary && *temporary ? temporary : "/var/tmp", text);
	if (*options.part != '/')
		options.part = joined(joined(options.directory, "/"), options.part);
	if (!options.store && VG_(getenv)("PERUN_STORE") && *VG_(getenv)("PERUN_STORE"))
		pass_on("--perun-store=", options.store = joined(VG_(getenv)("PERUN_STORE"), ""));
	pass_on("--perun-part=", options.part);
	pass_on("--perun-directory=", options.directory);
	VG_(sprintf)(text, "%d", VG_(getpid)());
	pass_on("--perun-root=", text);
}

void importer_prepare(void)
{
	if (!options.root_pid)
		choose_places();
	if (!options.importer)
		options.importer = find_perun();
	/* The program may write over its own. */
	size_t count = 0, kept = 0;
	while (VG_(client_envp)[count])
		count++;
	NEW(environment, count + 1);
	for (size_t i = 0; i < count; i++)
		if (!starts_with(VG_(client_envp)[i], "LD_PRELOAD="))
			environment[kept++] = joined(VG_(client_envp)[i], "");
}

/*
 * The first child sends no signal when it ends, so the program notices nothing. But exec would undo
 * that, so it only waits for a second one.
 */
static __attribute__((noreturn)) void run_in_child(const char **words, int output)
{
	static const uint64_t nothing[4];
	int status = 0;
	system_call(__NR_setsid, 0, 0, 0, 0);
	system_call(__NR_rt_sigaction, VKI_SIGCHLD, (long)nothing, 0, sizeof(uint64_t));
	long child = system_call(__NR_fork, 0, 0, 0, 0);
	if (!child) {
		system_call(__NR_rt_sigprocmask, VKI_SIG_SETMASK, (long)nothing, 0,
			    sizeof(uint64_t));
		system_call(__NR_dup2, output, 1, 0, 0);
		system_call(__NR_dup2, output, 2, 0, 0);
		system_call(CLOSE_RANGE, 3, INT32_MAX, 0, 0);
		system_call(__NR_chdir, (long)options.directory, 0, 0, 0);
		system_call(__NR_execve, (long)words[0], (long)words, (long)environment, 0);
	}
	bool has_ended = child > 0 && system_call(__NR_wait4, child, (long)&status, 0, 0) == child;
	for (;;)
		system_call(__NR_exit_group, has_ended ? !!status : EXEC_FAILED, 0, 0, 0);
}

/* Gives whether it succeeded, and what it printed. */
static bool run(const char **words, char *output, size_t room)
{
	Int ends[2], status = 1;
	if (VG_(pipe)(ends))
		return false;
	long child = system_call(__NR_clone, 0, 0, 0, 0);
	if (!child)
		run_in_child(words, ends[1]);
	VG_(close)(ends[1]);
	char buffer[1024];
	for (Int got, used = 0; (got = VG_(read)(ends[0], buffer, sizeof(buffer))) > 0;)
		for (Int i = 0; i < got && (size_t)used < room - 1; i++)
			output[used++] = buffer[i];
	VG_(close)(ends[0]);
	return child > 0 &&
	       system_call(__NR_wait4, child, (long)&status, WAIT_FOR_ANY_KIND, 0) == child &&
	       !status;
}

static void print_quoted(const char *word)
{
	VG_(printf)(" '");
	for (; *word; word++)
		VG_(printf)(*word == '\'' ? "'\\''" : "%c", *word);
	VG_(printf)("'");
}

void importer_run(void)
{
	static char output[1 << 16];
	const char *words[COUNT_OF(options.labels) + 8] = { "/usr/bin/env", options.importer,
							    "import" };
	size_t count = 3;
	if (options.name)
		words[count++] = joined("--name=", options.name);
	if (options.store)
		words[count++] = joined("--store=", options.store);
	for (size_t i = 0; i < options.label_count; i++)
		words[count++] = joined("--label=", options.labels[i]);
	words[count++] = options.part;
	bool is_stored = run(words, output, sizeof(output));
	if (is_stored)
		VG_(unlink)(options.part);
	if (is_stored && VG_(clo_verbosity))
		VG_(umsg)("%s", output);
	if (is_stored)
		return;
	(void)VG_(printf)(
		"%sperun: the run was not stored, but its counts are kept. To store it, run:\n  perun import",
		output);
	for (size_t i = 3; i < count; i++)
		print_quoted(words[i]);
	VG_(printf)("\n");
}
