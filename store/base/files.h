/* Small jobs on files and directories. */
#pragma once

#include "base/span.h"
#include "base/vec.h"

typedef VEC(char) byte_vec;

static inline struct span span_of_bytes(const byte_vec *bytes)
{
	return bytes->count ? (struct span){ bytes->at, bytes->count } : span_of("");
}

struct perun_error *write_all(int fd, const void *bytes, size_t size) MUST_CHECK;

/** Append the rest of @fd to @content, and put a NUL after it that is not counted. */
struct perun_error *read_all(int fd, byte_vec *content) MUST_CHECK;
struct perun_error *read_whole_file(const char *path, byte_vec *content) MUST_CHECK;

/** Open a regular file for reading, or give -1. A path from a profile may name a FIFO. */
int open_regular(const char *path);

/** $TMPDIR, else /var/tmp, which unlike /tmp is seldom held in memory. */
const char *temporary_directory(void);

/** A file that has no name, and vanishes when it is closed. */
struct perun_error *temporary_file(int *ret) MUST_CHECK;

/** A new directory that only the user can enter. The path is absolute. */
struct perun_error *make_temporary_directory(const char *prefix, char **ret) MUST_CHECK;

/** Make the directories above @path. Under sudo they go to the user who called it. */
struct perun_error *make_parents(const char *path) MUST_CHECK;

/** Remove @path and all below it, as far as that is possible. Links are not followed. */
void remove_tree(const char *path);

/** False unless this runs as root under sudo. */
bool sudo_caller(uid_t *user, gid_t *group);

/** Under sudo, give @path, which this process has just made, to the user who called it. */
void give_to_sudo_user(const char *path);
