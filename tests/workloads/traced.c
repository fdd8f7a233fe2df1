/* Work for ktrace, with known counts. It is linked statically, so it reads only where it says so.
 */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, used))

static int zero, count;
static volatile int sink;

static void check(int is_fine)
{
	if (!is_fine)
		abort();
}

static void read_zeros(int times, size_t size)
{
	static char bytes[1 << 20];
	for (int i = 0; i < times; i++)
		check(read(zero, bytes, size) > 0);
}

static void in_children(int children, void (*work)(void))
{
	for (int i = 0; i < children; i++) {
		if (!fork()) {
			work();
			_exit(0);
		}
	}
}

static void reap(void)
{
	while (wait(NULL) > 0)
		;
}

static void reads(void)
{
	read_zeros(count, 1);
}

static void workers(void)
{
	in_children(8, reads);
	reap();
}

static void *named_thread(void *unused)
{
	reads();
	prctl(PR_SET_NAME, "late-name");
	return unused;
}

static void thread(void)
{
	pthread_t other;
	check(!pthread_create(&other, NULL, named_thread, NULL) && !pthread_join(other, NULL));
	read_zeros(1, 1);
}

static void nap(void)
{
	usleep(100000);
}

static void move_to(int cpu)
{
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(!sched_setaffinity(0, sizeof(set), &set));
}

static void long_reads(void)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		move_to(cpu);
		read_zeros(count, 1 << 20);
	}
}

static void rivals(void)
{
	in_children(3, long_reads);
	reap();
}

static int ends[2];

static void wait_for_a_byte(void)
{
	check(read(ends[0], &(char){ 0 }, 1) == 1);
	read_zeros(1, 1);
}

static int sleeps(pid_t pid)
{
	char path[32], name[16] = "";
	snprintf(path, sizeof(path), "/proc/%d/wchan", pid);
	ssize_t size = pread(sink = open(path, O_RDONLY), name, sizeof(name) - 1, 0);
	close(sink);
	return size > 0 && strstr(name, "pipe");
}

static void sleepers(void)
{
	static const char bytes[64];
	check(!pipe(ends));
	for (size_t i = 0; i < sizeof(bytes); i++) {
		pid_t child = fork();
		if (!child) {
			wait_for_a_byte();
			_exit(0);
		}
		while (!sleeps(child))
			usleep(1000);
	}
	check(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
	reap();
}

static void packets(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	check(!bind(fd, (void *)&address, size) && !getsockname(fd, (void *)&address, &size));
	for (int i = 0; i < count; i++)
		check(sendto(fd, "x", 1, 0, (void *)&address, size) == 1 &&
		      recv(fd, &(char){ 0 }, 1, 0) == 1);
}

static inline __attribute__((always_inline)) void folded_in(int value)
{
	sink = value;
	sink++;
}

SEPARATE static void user_leaf(int round)
{
	folded_in(round);
	read_zeros(2, 7);
	DTRACE_PROBE2(traced, round, round, 42);
}

SEPARATE static void user_outer(void)
{
	for (int i = 0; i < count; i++) {
		user_leaf(i);
		folded_in(i);
		sink = 0;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion) */
SEPARATE static void descend(int depth, jmp_buf escape)
{
	if (depth > 1)
		descend(depth - 1, escape);
	else if (escape)
		longjmp(escape, 1);
	sink = depth;
}

SEPARATE static void catcher(void)
{
	jmp_buf escape;
	if (!setjmp(escape))
		descend(10, escape);
}

static void deep(void)
{
	descend(count, NULL);
	catcher();
	read_zeros(1, 1);
}

/* The kernel refuses a probe on this instruction. In a plan, the name would be a glob. */
__asm__(".text\n.type locks, @function\nlocks: lock incl (%rdi)\n.size locks, 3\n"
	".type \"desc*\", @function\n\"desc*\": ret\n.size \"desc*\", 1");

/* It reads each time that it is told to. */
static void on_signal(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	check(write(STDOUT_FILENO, "ready\n", 6) == 6);
	while (sigwaitinfo(&set, NULL) == SIGUSR1) {
		reads();
		check(write(STDOUT_FILENO, "done\n", 5) == 5);
	}
}

static void bystander(void)
{
	for (;;) {
		read_zeros(1, 1);
		usleep(20000);
	}
}

/* In the guest, that is on a module's file system. */
static void opens(void)
{
	for (int i = 0; i < count; i++)
		check(!close(open("/etc/passwd", O_RDONLY)));
}

static void whoami(void)
{
	printf("%u\n", getuid());
}

/* Prints the nanoseconds of a round. */
static void files(void)
{
	struct timespec start, end;
	struct stat status;
	char byte = 0;
	check(write(creat("traced.tmp", 0666), &byte, 1) == 1);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < count; i++) {
		int fd = open("traced.tmp", O_RDONLY);
		check(!fstat(fd, &status) && read(fd, &byte, 1) == 1 && !close(fd));
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	unlink("traced.tmp");
	printf("%ld\n",
	       ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / count);
}

/* Each operand is JOB or JOB=COUNT. */
int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} jobs[] = {
		{ "reads", reads },	 { "workers", workers },     { "thread", thread },
		{ "nap", nap },		 { "rivals", rivals },	     { "sleepers", sleepers },
		{ "packets", packets },	 { "user", user_outer },     { "deep", deep },
		{ "signal", on_signal }, { "bystander", bystander }, { "files", files },
		{ "whoami", whoami },	 { "open", opens },
	};
	zero = open("/dev/zero", O_RDONLY);
	for (int i = 1; i < argc; i++) {
		const char *name = strsep(&argv[i], "=");
		count = argv[i] ? (int)strtol(argv[i], NULL, 10) : 1;
		for (size_t job = 0; job < sizeof(jobs) / sizeof(*jobs); job++)
			if (!strcmp(jobs[job].name, name))
				jobs[job].run();
	}
	return 0;
}
