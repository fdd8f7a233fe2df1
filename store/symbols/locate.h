/* Finding the files of a binary. For use inside symbols/ alone. */
#pragma once

#include "symbols/binary.h"

/** Open binary->code, or set binary->problem. */
struct perun_error *locate_code(const struct binary_set *set, struct binary *binary) MUST_CHECK;

/** Open binary->debug if there is a separate debug file for its code. */
struct perun_error *locate_debug(const struct binary_set *set, struct binary *binary) MUST_CHECK;

/** The path of @file in perf's build-id cache, which the caller frees. */
struct perun_error *build_id_cache_path(const struct build_id *id, const char *file,
					char **ret) MUST_CHECK;

/* kernel.c: fill the table of the kernel or a module, or set its problem. */
struct perun_error *kernel_open(struct binary_set *set, struct binary *kernel) MUST_CHECK;
struct perun_error *module_open(struct binary_set *set, struct binary *module) MUST_CHECK;
void kallsyms_free(struct kallsyms *kallsyms);
