/* The parts of "cc" and "c++". */
#pragma once

#include "base/files.h"
#include "cli/command.h"
#include "record/collector.h"

/** Their own options. Each is a list with commas, and has an environment variable too. */
struct cc_options {
	pattern_vec count, opcodes, only, only_from, skip, skip_from, loops, loops_from;
	const char *clang;
};

/* cc_choices.c */

/** Check @options, and write them as contrib/llvm/choices.h says. */
struct perun_error *encode_choices(const struct cc_options *options, byte_vec *ret) MUST_CHECK;

/* cc_compiler.c */

struct compiler {
	char *program;
	char *parts; /* the directory of the pass and the runtime */
	char *pass;
};

/** @wanted may be NULL. */
struct perun_error *find_compiler(const char *wanted, struct compiler *ret) MUST_CHECK;
void compiler_release(struct compiler *compiler);
