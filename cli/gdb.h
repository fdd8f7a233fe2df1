/* What "perun gdb" and the collector "gdb" share. */
#pragma once

#include "base/error.h"

/** The file that loads our commands into GDB; the caller frees it. Fails if either is missing. */
struct perun_error *find_gdb_extension(char **ret) MUST_CHECK;
