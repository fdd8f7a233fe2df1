/* Both versions of each source file that differs between two commits, paired line by line. */
#pragma once

#include "base/files.h"
#include "base/span.h"

enum version {
	OLD,
	NEW,
	VERSIONS
};

struct file_version {
	/** Terminated, and from the top of the work tree; empty if there is no file. */
	byte_vec path;
	byte_vec text; /* empty in both versions of a file that was only renamed */
	/** By line, from 1: its number in the other version, or 0 if it was changed. */
	VEC(uint32_t) partners;
};

struct patch_file {
	struct file_version versions[VERSIONS];
};

struct patch {
	VEC(struct patch_file) files;
};

void patch_release(struct patch *patch);

/** Read git's unified diff, in which each file has one hunk with all of its lines. */
struct perun_error *patch_parse(struct span text, struct patch *ret) MUST_CHECK;

/** Of the C and C++ files, from commit @base to @target, or to the work tree for NULL. */
struct perun_error *patch_from_git(const char *base, const char *target,
				   struct patch *ret) MUST_CHECK;

/** How many other files differ. */
struct perun_error *count_other_files(const char *base, const char *target, size_t *ret) MUST_CHECK;

/** How many C and C++ files git neither tracks nor ignores. */
struct perun_error *count_untracked_sources(size_t *ret) MUST_CHECK;

static inline uint32_t partner_of(const struct file_version *version, uint32_t line)
{
	return line < version->partners.count ? version->partners.at[line] : 0;
}
