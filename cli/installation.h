/* Perun's parts lie at fixed places relative to the program, whether built or installed. */
#pragma once

#include "base/error.h"

/** The absolute path of this program. The caller frees it. */
struct perun_error *own_program(char **ret) MUST_CHECK;

/** Where @part, such as "lib/perun/gdb", belongs; it may be missing. The caller frees it. */
struct perun_error *own_part(const char *part, char **ret) MUST_CHECK;
