/* A program with ITT annotations. Its first argument chooses what it does, and its second how much.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stub.h"

static __itt_domain *domain;
static __itt_string_handle *early;
static const char *program;
static long amount;

static void begin(const char *name)
{
	__itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
}

static void end(void)
{
	__itt_task_end(domain);
}

static void task(const char *name, void (*work)(void))
{
	begin(name);
	if (work)
		work();
	end();
}

#define WORK(name)                                         \
	static void name(void)                             \
	{                                                  \
		for (volatile long i = 0; i < amount; i++) \
			;                                  \
	}
WORK(start_up)
WORK(solve)
WORK(refine)
WORK(untasked)
WORK(clean_up)

static void *volatile blocks[3];

static void phases(void)
{
	for (int i = 0; i < 1000; i++)
		task("loading", NULL);
	blocks[0] = malloc(1111);
	begin("whole");
	start_up();
	__itt_resume();
	blocks[1] = malloc(2222);
	begin("solving");
	solve();
	task("refining", refine);
	end();
	end();
	untasked();
	__itt_pause();
	blocks[2] = malloc(4444);
	free(blocks[1]);
	task("cleaning", clean_up);
}

static void detached(void)
{
	task("solving", solve);
	__itt_detach();
	__itt_resume();
	task("cleaning", clean_up);
}

static void read_microseconds(__itt_clock_info *info, void *unused)
{
	(void)unused;
	*info = (__itt_clock_info){ 1000000, 500 };
}

static void everything(void)
{
	const __itt_id first = { 1 }, second = { 2 };
	__itt_string_handle *request = __itt_string_handle_create("request");
	__itt_thread_set_name("the main <thread>");
	__itt_task_begin(domain, __itt_null, __itt_null, early);
	__itt_metadata_add(domain, __itt_null, __itt_string_handle_create("rows"),
			   __itt_metadata_s32, 1, &(int){ -7 });
	begin("inner");
	__itt_metadata_str_add(domain, __itt_null, __itt_string_handle_create("file"), "a.txt!", 5);
	__itt_marker(domain, __itt_null, __itt_string_handle_create("here"), __itt_scope_global);
	end();
	end();
	__itt_metadata_add(domain, __itt_null, __itt_string_handle_create("shape"),
			   __itt_metadata_s32, 3, ((int[]){ 1, -2, 3 }));

	__itt_task_begin_overlapped(domain, first, __itt_null, request);
	usleep(20000);
	__itt_task_begin_overlapped(domain, second, __itt_null, request);
	__itt_task_end_overlapped(domain, first);
	usleep(20000);
	__itt_task_end_overlapped(domain, second);

	void *clock = __itt_clock_domain_create(read_microseconds, NULL);
	__itt_task_begin_ex(domain, clock, 600, __itt_null, __itt_null,
			    __itt_string_handle_create("on the device"));
	__itt_task_end_ex(domain, clock, 850);

	__itt_domain *frames = __itt_domain_create("frames");
	__itt_frame_begin_v3(frames, NULL);
	__itt_frame_end_v3(frames, NULL);
	uint64_t now = __itt_get_timestamp();
	__itt_frame_submit_v3(frames, NULL, now - 1234, now);

	int tick = __itt_event_create("tick tock", 4), wait = __itt_event_create("wait", 4);
	__itt_event_start(tick);
	__itt_event_start(wait);
	__itt_event_end(wait);

	__itt_counter queued = __itt_counter_create("queued", "app");
	__itt_counter_inc_delta(queued, 5);
	__itt_counter_dec(__itt_counter_create("queued", "app"));
	__itt_counter_set_value(__itt_counter_create_typed("load", "app", __itt_metadata_double),
				&(double){ 0.25 });
}

static void *leave_open(void *unused)
{
	begin("left by a thread");
	return unused;
}

static void mistakes(void)
{
	pthread_t thread;
	dlopen("no such library", RTLD_NOW);
	__itt_pause();
	__itt_resume();
	if (!dlerror())
		abort();
	errno = EDOM;
	end();
	end();
	__itt_task_end_overlapped(domain, (__itt_id){ 9 });
	__itt_task_begin(domain, __itt_null, __itt_null, NULL);
	end();
	__itt_set_track(NULL);
	if (errno != EDOM)
		abort();
	iJIT_NotifyEvent(99, NULL);
	pthread_create(&thread, NULL, leave_open, NULL);
	pthread_join(thread, NULL);
	for (int i = 0; i < 1005; i++)
		begin("left at exit");
}

static void killed(void)
{
	task("done", NULL);
	begin("cut off");
	usleep(20000);
	raise(SIGKILL);
}

static void killed_child(void)
{
	if (!fork()) {
		begin("cut off");
		solve();
		raise(SIGKILL);
	}
	wait(NULL);
}

static void exec_next(void)
{
	execl(program, program, "untasked", "1000", NULL);
}

static void resume_and_exec(void)
{
	__itt_resume();
	exec_next();
}

static void pause_and_exec(void)
{
	solve();
	__itt_pause();
	exec_next();
}

static void launch_in_pause(void)
{
	__itt_pause();
	if (!fork())
		execl(program, program, "phases", "40000000", NULL);
	wait(NULL);
}

static void *many_tasks(void *name)
{
	if (name)
		__itt_thread_set_name(name);
	for (long i = 0; i < amount; i++)
		task("step", NULL);
	return NULL;
}

static void family(void)
{
	static char names[][8] = { "one", "two", "three" };
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, many_tasks, names[i]);
	begin("forking");
	for (int i = 0; i < 2; i++) {
		if (fork())
			continue;
		many_tasks(NULL);
		end();
		_exit(0);
	}
	end();
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	while (wait(NULL) > 0)
		;
}

/* Two loops of "dec; jnz", which count down rdi and then rsi. */
static void compiled(void)
{
	static const unsigned char code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x48,
					      0xff, 0xce, 0x75, 0xfb, 0xc3 };
	static char names[][16] = { "first_method", "second_method" }, file[] = "script.toy";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	for (unsigned i = 0; i < 2; i++) {
		LineNumberInfo lines[] = { { 5, 10 + 10 * i }, { sizeof(code), 11 + 10 * i } };
		iJIT_Method_Load method = {
			1 + i, names[i], page, sizeof(code), 2, lines, .source_file_name = file
		};
		iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &method);
		((void (*)(long, long))page)(amount, 2 * amount);
	}
}

static double nanoseconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Prints what a task costs, and what the two readings of the clock in it do. */
static void timed(void)
{
	struct timespec time;
	double start = nanoseconds();
	for (long i = 0; i < amount; i++) {
		__itt_task_begin(domain, __itt_null, __itt_null, early);
		__itt_task_end(domain);
	}
	double middle = nanoseconds();
	for (long i = 0; i < 2 * amount; i++)
		clock_gettime(CLOCK_MONOTONIC, &time);
	printf("%f %f\n", (middle - start) / (double)amount,
	       (nanoseconds() - middle) / (double)amount);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "phases", phases },
		      { "detached", detached },
		      { "everything", everything },
		      { "mistakes", mistakes },
		      { "killed", killed },
		      { "family", family },
		      { "compiled", compiled },
		      { "timed", timed },
		      { "killed-child", killed_child },
		      { "untasked", untasked },
		      { "launch-in-pause", launch_in_pause },
		      { "resume-and-exec", resume_and_exec },
		      { "pause-and-exec", pause_and_exec } };
	program = argv[0];
	domain = __itt_domain_create("app");
	early = __itt_string_handle_create("outer");
	amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	start_stub();
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	return 0;
}
