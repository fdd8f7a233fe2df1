/* Finds and reads the source files that a profile names, also where they have moved. */
#pragma once

#include "base/files.h"
#include "engine/filter.h"

struct source_search {
	pattern_vec prefix_maps; /* OLD=NEW */
	pattern_vec directories;
};

struct source_file {
	char *path; /* where it was found, or NULL */
	int64_t date;
	byte_vec content;
	VEC(struct span) lines;
};

struct perun_error *source_search_check(const struct source_search *search) MUST_CHECK;

/** Try the prefix maps, then ever shorter ends of @path in each directory, then @path itself. */
struct perun_error *source_file_open(const struct source_search *search, const char *path,
				     struct source_file *ret) MUST_CHECK;
void source_file_release(struct source_file *file);

/** Replace its text with @content, which is left empty. */
struct perun_error *source_file_set(struct source_file *file, byte_vec *content) MUST_CHECK;

/** Replace @text with that line, counted from 1, with spaces for tabs and a NUL; "" if there is
 * none. */
struct perun_error *source_line_text(const struct source_file *file, uint32_t number,
				     byte_vec *text) MUST_CHECK;
