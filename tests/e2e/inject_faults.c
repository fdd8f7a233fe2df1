/*
 * Preload this to make calls fail. INJECT is "KIND FIRST LAST", and picks the calls of that kind
 * by number, from 1. Each fault is noted in the file $INJECT_LOG. Children are left alone.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind {
	NO_FAULT,
	CENSUS,	     /* fails nothing, and logs a hash of the program's frames at each allocation */
	ALLOCATION,  /* logs the library that asked, and the program's frames */
	FULL,	     /* writes find the disk full */
	BROKEN,	     /* writes, syncs and deletions give EIO */
	SHORT,	     /* reads and writes move half of their bytes */
	INTERRUPTED, /* every other read and write gives EINTR */
	STOP,	     /* the process stops before a write, a sync or a deletion */
	KINDS
};
static const char *const kind_names[KINDS] = { "",	 "census", "allocation",  "full",
					       "broken", "short",  "interrupted", "stop" };

enum {
	MOST_FRAMES = 64,
	LOG_FD = 900 /* out of the program's way */
};

static enum kind kind;
static unsigned long first, last, calls;
static uintptr_t program_start, program_end;
static bool is_tracing;

static void note(const char *text)
{
	syscall(SYS_write, LOG_FD, text, strlen(text));
}

static bool is_due(enum kind wanted)
{
	return kind == wanted && ++calls >= first && calls <= last;
}

static bool strikes(enum kind wanted)
{
	if (!is_due(wanted))
		return false;
	note("fault\n");
	return true;
}

static bool in_program(const void *address)
{
	return (uintptr_t)address >= program_start && (uintptr_t)address < program_end;
}

/* The outermost library, besides the C library, below the program's innermost frame. */
static const char *asker(void *const *frames, int count)
{
	const char *name = "program";
	for (int i = 0; i < count && !in_program(frames[i]); i++) {
		Dl_info object;
		if (dladdr(frames[i], &object) && !strstr(object.dli_fname, "inject_faults") &&
		    !strstr(object.dli_fname, "/libc.so"))
			name = basename(object.dli_fname);
	}
	return name;
}

static void note_stack(void)
{
	void *frames[MOST_FRAMES];
	char word[32];
	is_tracing = true;
	int count = backtrace(frames, MOST_FRAMES);
	if (kind == ALLOCATION)
		note(asker(frames, count));
	uint64_t hash = 0;
	for (int i = 0; i < count; i++) {
		if (!in_program(frames[i]))
			continue;
		uintptr_t offset = (uintptr_t)frames[i] - program_start - 1;
		hash = (hash ^ offset) * UINT64_C(0x100000001b3);
		snprintf(word, sizeof(word), " %jx", (uintmax_t)offset);
		if (kind == ALLOCATION)
			note(word);
	}
	snprintf(word, sizeof(word), "%jx\n", (uintmax_t)hash);
	note(kind == CENSUS ? word : "\n");
	is_tracing = false;
}

static bool allocation_fails(void)
{
	if (is_tracing)
		return false;
	if (kind == CENSUS)
		note_stack();
	if (!is_due(ALLOCATION))
		return false;
	if (calls == first)
		note_stack();
	errno = ENOMEM;
	return true;
}

/* glibc's own names for its allocator, which need no dlsym(), as that allocates. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc has reserved ones */
void *malloc(size_t size)
{
	return allocation_fails() ? NULL : real_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return allocation_fails() ? NULL : real_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return size && allocation_fails() ? NULL : real_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return allocation_fails() ? NULL : real_memalign(alignment, size);
}

static bool fails_with(int code)
{
	errno = code;
	return true;
}

static bool transfer_fails(size_t *size)
{
	if (*size > 1 && strikes(SHORT))
		*size /= 2;
	return strikes(INTERRUPTED) && calls % 2 && fails_with(EINTR);
}

static bool change_fails(void)
{
	if (strikes(STOP))
		raise(SIGSTOP);
	return strikes(BROKEN) && fails_with(EIO);
}

static bool write_fails(size_t *size)
{
	return change_fails() || (strikes(FULL) && fails_with(ENOSPC)) || transfer_fails(size);
}

/* The C library's streams call the kernel directly, so they are out of reach. */
ssize_t read(int fd, void *bytes, size_t size)
{
	return transfer_fails(&size) ? -1 : syscall(SYS_read, fd, bytes, size);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	return write_fails(&size) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	return write_fails(&size) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

/* No test cuts the power, so none has to wait for the disk. */
int fsync(int fd)
{
	(void)fd;
	return change_fails() ? -1 : 0;
}

int fdatasync(int fd)
{
	return fsync(fd);
}

int statvfs64(const char *path, struct statvfs64 *disk)
{
	(void)path;
	*disk = (struct statvfs64){ .f_frsize = 4096, .f_blocks = 1000 };
	disk->f_bfree = disk->f_bavail = kind == FULL ? 0 : disk->f_blocks;
	return 0;
}

int unlink(const char *path)
{
	/* Only the first, so that the program can still tidy up. */
	return (kind != BROKEN || calls < first) && change_fails() ? -1
								   : unlinkat(AT_FDCWD, path, 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int find_program(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size, (void)unused;
	program_start = object->dlpi_addr;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD)
			program_end = program_start + object->dlpi_phdr[i].p_vaddr +
				      object->dlpi_phdr[i].p_memsz;
	return 1;
}

__attribute__((constructor)) static void start(void)
{
	char *request = getenv("INJECT"), *log = getenv("INJECT_LOG");
	char *numbers = request ? strchr(request, ' ') : NULL;
	if (!numbers || !log)
		abort();
	unsetenv("LD_PRELOAD");
	int fd = open(log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || dup3(fd, LOG_FD, O_CLOEXEC) < 0 || close(fd))
		abort();
	dl_iterate_phdr(find_program, NULL);
	/* Its first call loads the unwinder, which cannot be done from within any allocation. */
	backtrace(&(void *){ NULL }, 1);
	size_t length = (size_t)(numbers - request);
	first = strtoul(numbers, &numbers, 10);
	last = strtoul(numbers, NULL, 10);
	for (enum kind named = CENSUS; named < KINDS; named++)
		if (!strncmp(request, kind_names[named], length))
			kind = named;
}
