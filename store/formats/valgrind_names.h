/* Valgrind's names of functions, cut down to what perf shows for the same symbols. */
#pragma once

#include "base/span.h"

/** The part of @name without symbol version, C++ parameters, return type and Rust's hash. */
struct span valgrind_function_name(struct span name);
