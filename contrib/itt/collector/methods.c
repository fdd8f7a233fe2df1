/*
 * The JIT profiling API. Methods go into a jitdump, which is then mapped as runtimes do it: so perf
 * and the Valgrind tool find it, and nothing else has to know where the names came from.
 */
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/shared_file.h"
#include "contrib/itt/collector/collector.h"

enum {
	JITDUMP_MAGIC = 0x4A695444,
	CODE_LOAD = 0,
	CODE_LINES = 2,
	MAX_PART_BYTES = 128 << 20,
#ifdef __aarch64__
	MACHINE = EM_AARCH64,
#else
	MACHINE = EM_X86_64,
#endif
};

struct dump_head {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct dump_prefix {
	uint32_t kind, size;
	uint64_t time;
};

struct dump_lines {
	struct dump_prefix prefix;
	uint64_t address, count;
};

struct dump_line {
	uint64_t address;
	uint32_t line, column;
};

struct dump_load {
	struct dump_prefix prefix;
	uint32_t pid, tid;
	uint64_t mapped_at, address, size, index;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_announced;

static void start_afresh(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	is_announced = false;
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh);
}

/* All or nothing. The kernel does the reading, so code that is not readable harms nobody. */
static bool append(int fd, const struct iovec *parts, int count)
{
	off_t start = lseek(fd, 0, SEEK_END);
	size_t size = 0;
	for (int i = 0; i < count; i++)
		size += parts[i].iov_len;
	if (start < 0 || !file_may_reach((uint64_t)start + size))
		return false;
	if (writev(fd, parts, count) == (ssize_t)size)
		return true;
	while (ftruncate(fd, start) && errno == EINTR)
		;
	return false;
}

/* After an exec, the file has its head already. */
static bool announce(int fd, uint64_t time)
{
	struct dump_head head = {
		JITDUMP_MAGIC, 1, sizeof(head), MACHINE, .pid = (uint32_t)getpid(), .time = time
	};
	return (lseek(fd, 0, SEEK_END) > 0 ||
		append(fd, &(struct iovec){ &head, sizeof(head) }, 1)) &&
	       mmap(NULL, sizeof(head), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED;
}

static char *put_line(char *at, uint64_t address, uint32_t line, const char *file)
{
	struct dump_line entry = { address, line };
	return stpcpy(mempcpy(at, &entry, sizeof(entry)), file) + 1;
}

/* ITT gives the end of each line's code, and a jitdump its start. The caller frees the bytes. */
static struct iovec describe_lines(const struct api_method *method, const char *file, uint64_t time)
{
	if (!file || !method->lines || !method->line_count)
		return (struct iovec){ 0 };
	uint64_t address = (uintptr_t)method->address, start = 0;
	struct dump_lines lines = { { CODE_LINES, .time = time },
				    address,
				    method->line_count + 1UL };
	size_t most = sizeof(lines) + lines.count * (sizeof(struct dump_line) + strlen(file) + 1);
	char *bytes = most > MAX_PART_BYTES ? NULL : malloc(most);
	if (!bytes) {
		COUNT_LOSS(lost_methods);
		return (struct iovec){ 0 };
	}
	char *at = bytes + sizeof(lines);
	for (uint32_t i = 0; i < method->line_count; start = method->lines[i++].end)
		at = put_line(at, address + MIN(start, method->size), method->lines[i].line, file);
	at = put_line(at, address + MIN(start, method->size), 0, "");
	lines.prefix.size = (uint32_t)(at - bytes);
	memcpy(bytes, &lines, sizeof(lines));
	return (struct iovec){ bytes, lines.prefix.size };
}

static bool dump(const struct api_method *method, const char *file)
{
	char path[PATH_MAX], number[32];
	uint64_t time = log_head->start + log_time();
	snprintf(path, sizeof(path), "%.*s/jit-%d.dump", (int)sizeof(log_head->directory),
		 log_head->directory, getpid());
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
	if (fd < 0 || method->size > MAX_PART_BYTES ||
	    !(is_announced = is_announced || announce(fd, time)))
		return false;
	snprintf(number, sizeof(number), "method %" PRIu32, method->id);
	const char *name = method->name ? method->name : number;
	struct dump_load load = {
		.prefix = { CODE_LOAD, (uint32_t)(sizeof(load) + strlen(name) + 1 + method->size),
			    time },
		.pid = (uint32_t)getpid(),
		.tid = (uint32_t)gettid(),
		.mapped_at = (uintptr_t)method->address,
		.address = (uintptr_t)method->address,
		.size = method->size,
		.index = (uint64_t)lseek(fd, 0, SEEK_END),
	};
	const struct iovec parts[] = { describe_lines(method, file, time),
				       { &load, sizeof(load) },
				       { (void *)name, strlen(name) + 1 },
				       { (void *)method->address, method->size } };
	bool is_written = append(fd, parts, COUNT_OF(parts));
	free(parts[0].iov_base);
	return is_written;
}

static void load_method(const struct api_method *method, const char *file)
{
	KEEP_ERRNO;
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	if (!dump(method, file))
		COUNT_LOSS(lost_methods);
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	/* Or code that takes the place of equal code would run under the old name. */
	VALGRIND_DISCARD_TRANSLATIONS(method->address, method->size);
}

EXPORT unsigned Initialize(void);
EXPORT unsigned NotifyEvent(unsigned event, const struct api_method *method);

unsigned Initialize(void)
{
	return log_head != NULL;
}

unsigned NotifyEvent(unsigned event, const struct api_method *method)
{
	if (!log_head)
		return 0;
	switch (event) {
	case API_JIT_LOAD:
	case API_JIT_LOAD_V2:
	case API_JIT_LOAD_V3:
	case API_JIT_INLINE_LOAD:
		if (method)
			load_method(method, method->tail[event == API_JIT_LOAD ? 2 : 1]);
		return method != NULL;
	/* Code keeps its name until other code is loaded in its place. */
	case API_JIT_UNLOAD:
	case API_JIT_UPDATE:
	case API_JIT_UPDATE_V2:
	case API_JIT_SHUTDOWN:
		return 1;
	default:
		COUNT_LOSS(unknown_calls);
		return 0;
	}
}
