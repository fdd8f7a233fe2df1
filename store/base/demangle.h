/* Symbols as people read them, whether a binary or a profile has named them. */
#pragma once

#include "base/error.h"

/**
 * @name as people read it, which is also how perf shows it: C++ and Rust demangled, without
 * parameters, hash or symbol version. The caller frees it.
 */
struct perun_error *symbol_display_name(const char *name, char **ret) MUST_CHECK;
