/*
 * Mapping pieces of a file that several processes extend. It is for code that runs inside the
 * profiled program: it keeps no descriptor, and calls nothing at which a thread can be cancelled.
 */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/common.h"

enum {
	SHARED_FILE_PAGE = 4096
};

/** How every such file begins. The rest of its first page is the collector's own. */
struct shared_head {
	char magic[8];
	uint32_t version;
};

static inline struct shared_head shared_head_of(const char *magic, uint32_t version)
{
	struct shared_head head = { .version = version };
	memcpy(head.magic, magic, sizeof(head.magic));
	return head;
}

static inline bool shared_head_has_magic(const struct shared_head *head, const char *magic)
{
	return !memcmp(head->magic, magic, sizeof(head->magic));
}

static inline bool shared_head_is(const struct shared_head *head, const char *magic,
				  uint32_t version)
{
	return shared_head_has_magic(head, magic) && head->version == version;
}

/** Writing past the limit would end the program with SIGXFSZ. */
static inline bool file_may_reach(uint64_t size)
{
	struct rlimit limit;
	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

/* The disk space is claimed first, as a full disk would otherwise end the program with SIGBUS. */
static inline bool shared_file_extend(int fd, uint64_t offset, size_t size)
{
	if (!file_may_reach(offset + size))
		return false;
	if (!syscall(SYS_fallocate, fd, 0, offset, size))
		return true;
	for (size_t at = SHARED_FILE_PAGE; at <= size; at += SHARED_FILE_PAGE)
		if (syscall(SYS_pwrite64, fd, "", 1, offset + at - 1) != 1)
			return false;
	return true;
}

/** The file's head, at offset 0, has to exist. Other pieces are made. NULL on failure. */
static inline void *shared_file_map(const char *path, uint64_t offset, size_t size)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	void *memory =
		(offset ? shared_file_extend(fd, offset, size)
			: lseek(fd, 0, SEEK_END) >= (off_t)size)
			? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset)
			: MAP_FAILED;
	syscall(SYS_close, fd);
	return memory == MAP_FAILED ? NULL : memory;
}
