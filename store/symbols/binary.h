/*
 * The binaries that a recording mentions, and the names of addresses in them. A name is given
 * only when the file that was found is the one that ran.
 */
#pragma once

#include "base/string_pool.h"
#include "base/symbol_paths.h"
#include "symbols/elf_file.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_JIT,    /* what one process compiled as it ran; its pid stands in for the inode */
	BINARY_LISTED, /* code with no file, whose symbols the collector supplies */
};

/** Why an address has no name. */
enum symbol_problem {
	NO_PROBLEM,
	PROBLEM_NO_SYMBOL,
	PROBLEM_MISSING,
	PROBLEM_REBUILT,
	PROBLEM_UNVERIFIED, /* it ran on another machine, and has no build id */
	PROBLEM_KERNEL_HIDDEN,
	PROBLEM_KERNEL_OTHER,
	PROBLEM_VDSO_OTHER,
	PROBLEM_VDSO_NARROW, /* that of a 32-bit process, which we cannot map */
	PROBLEM_GENERATED,
	SYMBOL_PROBLEMS,
};

/** What the recording says about a binary. Zeros are unknown. */
struct binary_identity {
	const char *path;
	uint64_t device, inode, inode_generation;
	enum binary_kind kind;
	struct build_id id; /* as the kernel read it, at the time of mapping */
};

struct binary {
	struct binary_identity identity;
	uint32_t index;
	/** Its build id from any source. perf reads most from the files once it has finished. */
	struct build_id id;

	uint64_t first_mapped; /* in nanoseconds since boot; 0 if unknown */

	bool opened;
	bool may_be_rebuilt; /* it has no build id, and changed about when it ran */
	enum symbol_problem problem;
	struct elf_file code, debug;
	struct symbol_table table;
	uint64_t bias; /* for the kernel and modules: symbol address minus offset */

	/* Each is made when it is first needed, by the file of that name. */
	struct debug_info *debug_info;
	struct jit *jit;
	bool debug_is_packaged; /* it is from /usr/lib/debug */
};

/** Where and when the recording was made. */
struct recording_origin {
	bool same_machine;
	bool monotonic_clock;	    /* its times compare with those in a jitdump */
	bool mappings_unseen;	    /* addresses come resolved to binaries by someone else */
	bool same_kernel;	    /* by its release */
	struct timespec start, end; /* wall clock; zero if unknown */
	/** A kernel symbol with its address, from which the kernel's random offset follows. */
	char kernel_anchor[32];
	uint64_t kernel_anchor_address;
};

struct stated_id {
	const char *path;
	struct build_id id;
};

struct binary_set {
	struct symbol_paths paths;
	struct recording_origin origin;
	VEC(struct binary *) binaries;
	VEC(struct stated_id) stated_ids;
	struct id_table by_identity, by_path;
	struct string_pool strings;
	struct kallsyms *kallsyms;
};

void binary_set_release(struct binary_set *set);

/** Note the build id that the file at @path should have. */
struct perun_error *binary_set_state_id(struct binary_set *set, struct span path,
					struct build_id id) MUST_CHECK;

/** Find or add a binary; identity.path is ignored. No file is touched yet. */
struct perun_error *binary_set_add(struct binary_set *set, struct span path,
				   struct binary_identity identity, struct binary **ret) MUST_CHECK;

/** Give a BINARY_JIT or BINARY_LISTED one a further symbol, and say at which offset it starts. */
struct perun_error *binary_list_symbol(struct binary *binary, struct span name, uint64_t size,
				       uint64_t *ret) MUST_CHECK;

/** The machine code of @symbol, or NULL if it is not at hand. */
const uint8_t *binary_code(const struct binary *binary, const struct symbol *symbol);

/** Find its files and read its symbols, unless that was done. Failing to is a problem, no error. */
struct perun_error *binary_open(struct binary_set *set, struct binary *binary) MUST_CHECK;

struct symbol_match {
	uint64_t address;      /* as the binary's own tables count; else the offset */
	struct symbol *symbol; /* NULL if there is a problem */
	enum symbol_problem problem;
};

/**
 * Name @offset: a file offset, an offset into a module, a whole address in the kernel, or one that
 * binary_list_symbol() or jit_find() gave.
 */
struct perun_error *binary_find(struct binary_set *set, struct binary *binary, uint64_t offset,
				struct symbol_match *ret) MUST_CHECK;

/** The name by which the kernel lists the module at @path, such as "[ext4]". The caller frees it.
 */
struct perun_error *module_name(const char *path, char **ret) MUST_CHECK;
