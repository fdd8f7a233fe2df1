/* The function definitions in C or C++ source, found without a preprocessor or a grammar. */
#pragma once

#include "base/span.h"
#include "base/vec.h"

struct definition {
	struct span name; /* unqualified */
	struct span body; /* between the braces */
};
typedef VEC(struct definition) definition_vec;

enum {
	SOURCE_ENDINGS = 14
};

/** Of the names of C and C++ files, with the dot. */
extern const char *const source_endings[SOURCE_ENDINGS];

/** By the ending of its @path. */
bool is_source_file(const char *path);

/** Add those of @source, into which they point. Operators and destructors are left out. */
struct perun_error *find_definitions(struct span source, definition_vec *ret) MUST_CHECK;

/** Take a word, a literal, a directive or one sign off @source. It is empty at the end. */
struct span next_source_token(struct span *source);
