/* Room in the tally file. No descriptor stays open, as programs close those they do not know. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "contrib/llvm/runtime/runtime.h"

enum {
	KEPT_AT_ONCE = 64 << 10,
	FIRST_CHUNK = 16 << 10,
	LARGEST_USUAL_CHUNK = 4 << 20,
	SPARE_DISK = 16 << 20,
};

struct tally_head *tally;
static char tally_path[PATH_MAX];

static void *map(void *at, size_t size, int fd, uint64_t offset)
{
	int flags = (at ? MAP_FIXED : 0) |
		    (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED);
	/* The program may have an mmap() of its own, which would come back to us. */
	void *memory =
		(void *)syscall(SYS_mmap, at, size, PROT_READ | PROT_WRITE, flags, fd, offset);
	if (memory == MAP_FAILED)
		return NULL;
	/* Or a fault would fill the holes around it. */
	if (fd >= 0)
		madvise(memory, size, MADV_RANDOM);
	return memory;
}

static void *map_private_at(void *at, size_t size)
{
	static const char message[] = "perun: no memory is left for the counters\n";
	void *memory = map(at, size, -1, 0);
	if (!memory) {
		syscall(SYS_write, STDERR_FILENO, message, sizeof(message) - 1);
		abort();
	}
	return memory;
}

void *map_private(size_t size)
{
	return map_private_at(NULL, size);
}

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

void *keep(size_t size)
{
	static char *spare;
	static size_t spare_size;
	size = round_up(size, 16);
	if (size > spare_size)
		spare = map_private(spare_size = MAX(size, KEPT_AT_ONCE));
	spare += size;
	spare_size -= size;
	return spare - size;
}

static int open_file(void)
{
	return (int)syscall(SYS_openat, AT_FDCWD, tally_path, O_RDWR | O_CLOEXEC);
}

void open_tally(void)
{
	const char *path = secure_getenv(TALLY_VARIABLE);
	int fd = path && memccpy(tally_path, path, '\0', sizeof(tally_path)) ? open_file() : -1;
	if (fd < 0)
		return;
	struct tally_head head;
	if (syscall(SYS_pread64, fd, &head, sizeof(head), 0) == sizeof(head) &&
	    shared_head_is(&head.shared, TALLY_MAGIC, TALLY_VERSION))
		tally = map(NULL, TALLY_PAGE, fd, 0);
	syscall(SYS_close, fd);
	if (tally)
		__atomic_fetch_add(&tally->processes, 1, __ATOMIC_RELAXED);
}

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	return syscall(SYS_pwrite64, fd, bytes, size, offset) == (long)size;
}

/*
 * Gives a descriptor, or -1. Most paths never run, so the room is left as a hole. A write to that
 * would end the program if the disk were full, so a disk that is nearly full gets none.
 */
static int claim(size_t size, uint64_t *offset)
{
	int fd = tally ? open_file() : -1;
	struct statfs disk;
	struct rlimit limit;
	if (fd >= 0 && !fstatfs(fd, &disk) && !getrlimit(RLIMIT_FSIZE, &limit) &&
	    (!disk.f_blocks || disk.f_bavail * (uint64_t)disk.f_bsize > size + SPARE_DISK)) {
		*offset = __atomic_fetch_add(&tally->size, size, __ATOMIC_RELAXED);
		if (*offset + size <= limit.rlim_cur && write_at(fd, "", 1, *offset + size - 1))
			return fd;
	}
	if (fd >= 0)
		syscall(SYS_close, fd);
	if (tally)
		__atomic_fetch_add(&tally->failures, 1, __ATOMIC_RELAXED);
	return -1;
}

static size_t whole_pages(size_t size)
{
	return round_up(size, (size_t)getpagesize());
}

uint32_t write_module(const struct tally_object *object, const struct module *module)
{
	if (!tally)
		return 0;
	struct {
		struct tally_chunk chunk;
		struct tally_record record;
		struct tally_object object;
	} start = { .object = *object };
	start.chunk.used = sizeof(start) + module->size;
	start.chunk.size = whole_pages(start.chunk.used);
	start.record =
		(struct tally_record){ TALLY_MODULE,
				       __atomic_add_fetch(&tally->modules, 1, __ATOMIC_RELAXED),
				       sizeof(*object) + module->size };
	uint64_t offset;
	int fd = claim(start.chunk.size, &offset);
	if (fd < 0)
		return start.record.module;
	/* The size comes first and what is used last, so that the process may die at any point. */
	if (!write_at(fd, &start.chunk.size, sizeof(start.chunk.size), offset) ||
	    !write_at(fd, module->description, module->size, offset + sizeof(start)) ||
	    !write_at(fd, &start, sizeof(start), offset))
		__atomic_fetch_add(&tally->failures, 1, __ATOMIC_RELAXED);
	syscall(SYS_close, fd);
	return start.record.module;
}

static void name_chunk(const struct thread_state *thread, struct tally_chunk *chunk)
{
	if (!thread->is_pooled)
		prctl(PR_GET_NAME, chunk->name);
}

void name_chunks(const struct thread_state *thread)
{
	if (thread->gated_chunks)
		name_chunk(thread, thread->gated_chunks->kept);
}

static void read_process_name(char *name)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/comm", O_RDONLY | O_CLOEXEC);
	long length = fd < 0 ? 0 : syscall(SYS_read, fd, name, TALLY_NAME_BYTES);
	if (length > 0)
		name[length - 1] = '\0';
	if (fd >= 0)
		syscall(SYS_close, fd);
}

static void map_chunk(const struct thread_state *thread, struct chunk *chunk)
{
	uint64_t offset;
	int fd = claim(chunk->size, &offset);
	chunk->kept = fd < 0 ? NULL : map(NULL, chunk->size, fd, offset);
	chunk->is_in_file = chunk->kept;
	if (fd >= 0 && !chunk->kept)
		__atomic_fetch_add(&tally->failures, 1, __ATOMIC_RELAXED);
	if (fd >= 0)
		syscall(SYS_close, fd);
	if (!chunk->is_in_file) {
		chunk->kept = map_private(chunk->size);
		return;
	}
	__atomic_store_n(&chunk->kept->size, chunk->size, __ATOMIC_RELEASE);
	chunk->kept->thread = thread->id;
	chunk->kept->pid = (int32_t)syscall(SYS_getpid);
	chunk->kept->tid = thread->is_pooled ? -1 : thread->tid;
	read_process_name(chunk->kept->process);
	name_chunk(thread, chunk->kept);
}

/* The kernel swaps a mapping at once for all threads, so the code that counts needs no test. */
static void gate_chunk(struct chunk *chunk)
{
	bool is_open = perun_llvm_collecting && chunk->is_in_file;
	if (!is_open || !chunk->gated)
		chunk->gated = map_private_at(chunk->gated, chunk->size);
	if (is_open && mremap(chunk->kept, 0, chunk->size, MREMAP_MAYMOVE | MREMAP_FIXED,
			      chunk->gated) == MAP_FAILED) {
		map_private_at(chunk->gated, chunk->size);
		__atomic_fetch_add(&tally->failures, 1, __ATOMIC_RELAXED);
	}
}

void gate_chunks(const struct thread_state *thread)
{
	for (struct chunk *chunk = thread->gated_chunks; chunk; chunk = chunk->next)
		gate_chunk(chunk);
}

static void publish(struct chunk *chunk)
{
	__atomic_store_n(&chunk->kept->used, chunk->used, __ATOMIC_RELEASE);
}

/* Gives the offset of its content in the first chunk of @list. */
static size_t append(const struct thread_state *thread, struct chunk **list,
		     struct tally_record record)
{
	record.size = round_up(record.size, 8);
	size_t needed = sizeof(record) + record.size;
	struct chunk *chunk = *list;
	if (!chunk || chunk->size - chunk->used < needed) {
		size_t usual = chunk ? MIN(2 * chunk->size, LARGEST_USUAL_CHUNK) : FIRST_CHUNK;
		chunk = keep(sizeof(*chunk));
		chunk->next = *list;
		chunk->used = sizeof(struct tally_chunk);
		chunk->size = whole_pages(MAX(usual, chunk->used + needed));
		map_chunk(thread, chunk);
		*list = chunk;
	}
	*(struct tally_record *)((char *)chunk->kept + chunk->used) = record;
	chunk->used += needed;
	publish(chunk);
	return chunk->used - record.size;
}

void *add_record(struct thread_state *thread, enum tally_kind kind, uint32_t module, size_t size)
{
	size_t at =
		append(thread, &thread->plain_chunks, (struct tally_record){ kind, module, size });
	return (char *)thread->plain_chunks->kept + at;
}

void *add_gated_record(struct thread_state *thread, enum tally_kind kind, uint32_t module,
		       size_t size)
{
	size_t at =
		append(thread, &thread->gated_chunks, (struct tally_record){ kind, module, size });
	if (!thread->gated_chunks->gated)
		gate_chunk(thread->gated_chunks);
	return thread->gated_chunks->gated + at;
}

/* Running functions hold addresses of counters, so the new ones take the place of the old. */
void renew_gated_chunks(const struct thread_state *thread)
{
	for (struct chunk *chunk = thread->gated_chunks; chunk; chunk = chunk->next) {
		char *old = (char *)chunk->kept;
		map_chunk(thread, chunk);
		for (size_t at = sizeof(struct tally_chunk); at < chunk->used;) {
			const struct tally_record *record = (const struct tally_record *)(old + at);
			*(struct tally_record *)((char *)chunk->kept + at) = *record;
			at += sizeof(*record) + record->size;
		}
		publish(chunk);
		munmap(old, chunk->size);
		gate_chunk(chunk);
	}
}

void unmap_chunks(struct chunk *first)
{
	for (const struct chunk *chunk = first; chunk; chunk = chunk->next) {
		munmap(chunk->kept, chunk->size);
		if (chunk->gated)
			munmap(chunk->gated, chunk->size);
	}
}
