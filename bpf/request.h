/* What the user, or a saved plan, asks to have probed. docs/ktrace.md has the syntax. */
#pragma once

#include "base/input.h"
#include "base/string_pool.h"
#include "bpf/kernel/shared.h"
#include "formats/perf_names.h"

/** A kernel function, with whichever kind of probe suits. */
#define ANY_KIND PROBE_KINDS

/** "fentry", "inline" and so on. */
const char *kind_name(enum probe_kind kind);

static inline bool kind_is_for_kernel_functions(enum probe_kind kind)
{
	return kind <= KIND_SESSION || kind == ANY_KIND;
}

enum request_origin {
	FROM_USER,
	/* What these name may be absent from this kernel. */
	FROM_PLAN,
	FROM_PROFILE,
};

struct request {
	const char *text; /* all of it, for messages */
	enum probe_kind kind;
	enum request_origin origin;
	const char *path;  /* of a user binary, or NULL */
	const char *group; /* a module, a tracepoint's system or a USDT's provider; or NULL */
	const char *pattern;
};

struct requests {
	VEC(struct request) all;
	VEC(const char *) skipped; /* globs, which win over the requests */
	struct string_pool strings;
};

void requests_release(struct requests *requests);

struct perun_error *requests_add(struct requests *requests, struct span text,
				 enum request_origin origin) MUST_CHECK;

/** A list_taker, whose state is a struct requests. */
struct perun_error *requests_skip(void *state, struct span glob) MUST_CHECK;

/** One a line; '#' starts a comment. */
struct perun_error *requests_read(struct requests *requests, struct input *input,
				  enum request_origin origin) MUST_CHECK;

/** The kernel's functions on the stacks of @profile outside interrupts, the costliest first. */
struct perun_error *requests_from_profile(struct requests *requests,
					  const struct perun_profile *profile) MUST_CHECK;

/** A kernel symbol without the compiler's suffixes, which change from build to build. */
static inline struct span symbol_stem(const char *name)
{
	return (struct span){ name, strcspn(name, ".") };
}
#define TRACEPOINT_OBJECT "[tracepoint]"
#define INTERRUPT_OBJECT "[interrupt]"
