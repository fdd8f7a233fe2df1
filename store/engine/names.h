/* Names without the parts that change from build to build. Each function replaces *@ret. */
#pragma once

#include "base/files.h"
#include "base/span.h"

/** Linux 6.10 has put this after the names of its allocators. */
#define ALLOCATOR_SUFFIX "_noprof"

/** Without compiler suffixes such as ".isra.0". */
struct perun_error *name_without_suffixes(const char *name, byte_vec *ret) MUST_CHECK;

/** Without compiler suffixes, Rust's hashes, build directories and V8's marks of its tiers. */
struct perun_error *name_without_build(const char *name, byte_vec *ret) MUST_CHECK;

/** Also without the numbers of lambdas and closures, and line numbers. */
struct perun_error *name_without_numbers(const char *name, byte_vec *ret) MUST_CHECK;

/** With nothing between the angle brackets of templates. */
struct perun_error *name_without_templates(const char *name, byte_vec *ret) MUST_CHECK;

/** A binary's file name without its version or hash. */
struct perun_error *object_without_version(const char *object, byte_vec *ret) MUST_CHECK;

/** The identifier at its end: "f" for "a::b<int>::f.cold". */
struct span name_identifier(const char *name);
