#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/span.h"

struct perun_error *write_all(int fd, const void *bytes, size_t size)
{
	for (const char *at = bytes; size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, size));
		if (written < 0)
			return fail("%m");
		at += written;
		size -= (size_t)written;
	}
	return NULL;
}

struct perun_error *read_all(int fd, byte_vec *content)
{
	for (;;) {
		TRY(vec_reserve(content, 4096));
		char *end = content->at + content->count;
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, end, content->capacity - content->count));
		if (got <= 0) {
			*end = '\0';
			return got ? fail("%m") : NULL;
		}
		content->count += (size_t)got;
	}
}

struct perun_error *read_whole_file(const char *path, byte_vec *content)
{
	AUTO_CLOSE int fd = open_regular(path);
	return error_wrap(fd < 0 ? fail("%m") : read_all(fd, content), "cannot read '%s'", path);
}

int open_regular(const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

const char *temporary_directory(void)
{
	const char *chosen = getenv("TMPDIR");
	if (chosen && *chosen)
		return chosen;
	return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

struct perun_error *make_temporary_directory(const char *prefix, char **ret)
{
	AUTO_FREE char *pattern = NULL;
	TRY(format_string(&pattern, "%s/%s-XXXXXX", temporary_directory(), prefix));
	if (!mkdtemp(pattern) || !(*ret = realpath(pattern, NULL)))
		return fail("cannot make a directory in '%s': %m; set TMPDIR",
			    temporary_directory());
	return NULL;
}

struct perun_error *temporary_file(int *ret)
{
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s/perun-XXXXXX", temporary_directory()));
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return fail("cannot make a file in '%s': %m; set TMPDIR", temporary_directory());
	unlink(path);
	*ret = fd;
	return NULL;
}

bool sudo_caller(uid_t *user, gid_t *group)
{
	uint64_t ids[2];
	if (geteuid() || !span_to_decimal(span_of(getenv("SUDO_UID")), &ids[0]) ||
	    !span_to_decimal(span_of(getenv("SUDO_GID")), &ids[1]))
		return false;
	*user = (uid_t)ids[0];
	*group = (gid_t)ids[1];
	return true;
}

void give_to_sudo_user(const char *path)
{
	uid_t user;
	gid_t group;
	if (!sudo_caller(&user, &group))
		return;
	/* Some file systems have no owners to change; the file is still usable. */
	if (lchown(path, user, group))
		return;
}

struct perun_error *make_parents(const char *path)
{
	AUTO_FREE char *prefix = strdup(path);
	if (!prefix)
		return &out_of_memory;
	for (char *slash = prefix + (*prefix == '/'); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		if (!mkdir(prefix, 0777))
			give_to_sudo_user(prefix);
		else if (errno != EEXIST)
			return fail("cannot make the directory '%s': %m", prefix);
		*slash = '/';
	}
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	remove(path);
	return 0;
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
