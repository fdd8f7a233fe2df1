/* From requests to the places that they mean on this machine. */
#pragma once

#include "bpf/probes.h"
#include "symbols/binary.h"
#include "symbols/inlined_sites.h"
#include "symbols/kallsyms.h"

struct kernel_function {
	uint64_t address;
	const char *name, *module; /* the latter is like "[ext4]", or NULL */
	uint32_t next_of_stem;	   /* another function, or NONE */
	uint32_t btf_id;	   /* if fentry can take it by this name */
	bool is_listed;		   /* ftrace offers a function of this name */
	bool is_taken;
};

struct address_range {
	uint64_t start, end;
};

struct kernel_functions {
	struct kallsyms kallsyms;
	VEC(struct kernel_function) all; /* by address */
	struct id_table by_stem;
	VEC(struct address_range) blacklist;
};

struct finder {
	struct probe_list *probes;
	const char *tracefs;
	struct kernel_functions kernel; /* empty until it is needed */
	struct binary_set binaries;
	/** The owner of each is a binary, or the name of a module or of the kernel. */
	VEC(struct inlined_sites) inlined;
	size_t matches; /* of the current request */
};

void finder_release(struct finder *finder);

/** Add its places to the probes. One of the user's that matches nothing is an error. */
struct perun_error *find_probes(struct finder *finder, const struct request *request) MUST_CHECK;

/** Add a probe for the current request. */
struct perun_error *finder_add(struct finder *finder, struct probe probe) MUST_CHECK;

static inline bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?");
}

/* kernel_functions.c */

struct perun_error *kernel_functions_read(struct kernel_functions *kernel,
					  const char *tracefs) MUST_CHECK;
void kernel_functions_release(struct kernel_functions *kernel);

/** The first of those with @stem, or NONE. */
uint32_t kernel_function_of_stem(const struct kernel_functions *kernel, struct span stem);

/** The first name of the function that holds @address, or NULL. */
struct kernel_function *kernel_function_at(const struct kernel_functions *kernel, uint64_t address);

#define for_each_alias(alias, kernel, first)                                                       \
	for (struct kernel_function *alias = (first);                                              \
	     alias < (kernel)->all.at + (kernel)->all.count && alias->address == (first)->address; \
	     alias++)

/** Why there must be no probe at @address in the function @first; or NULL. */
const char *kernel_function_hazard(const struct kernel_functions *kernel,
				   struct kernel_function *first, uint64_t address);

/* kernel.c */

bool is_in_module(const struct kernel_function *function, const char *module);
struct perun_error *find_kernel_functions(struct finder *finder,
					  const struct request *request) MUST_CHECK;
struct perun_error *find_tracepoints(struct finder *finder,
				     const struct request *request) MUST_CHECK;

/* user.c */

struct perun_error *find_in_binary(struct finder *finder, const struct request *request) MUST_CHECK;

/* inlined.c */

/** The sites of @owner; *@ret is new and empty if its owner is still NULL. */
struct perun_error *inlined_sites_of(struct finder *finder, const void *owner,
				     struct inlined_sites **ret) MUST_CHECK;

/** Unless it @is_needed, missing debug information is no error. */
struct perun_error *find_kernel_sites(struct finder *finder, const struct request *request,
				      bool is_needed) MUST_CHECK;
