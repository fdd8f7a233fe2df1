/*
 * Code that a process compiled as it ran, from its jitdump or its perf map. Each piece becomes a
 * symbol of the process's BINARY_JIT binary, whose offsets stay the same when the code moves.
 */
#pragma once

#include "base/input.h"
#include "symbols/debug_info.h"

/** Where one piece of code was, from some time on. */
struct jit_placement {
	uint64_t start, end;
	uint64_t time;	 /* 0 if it is not known */
	uint64_t offset; /* of its symbol */
	uint64_t reach;	 /* the largest end up to here, once they are sorted */
	uint32_t order;	 /* in its file; those of a dump come after those of a map */
};

struct jit_line {
	uint64_t offset;
	const char *file; /* NULL where lines end */
	uint32_t line;
};

struct jit_body {
	uint64_t offset;
	size_t first_byte;
};

struct jit {
	VEC(const char *) dump_paths; /* as the process mapped them */
	bool loaded;
	uint16_t machine; /* of its code, as in an ELF header */
	VEC(struct jit_placement) placements;
	VEC(struct jit_line) lines;  /* by offset */
	VEC(struct jit_body) bodies; /* likewise */
	VEC(uint8_t) bytes;
	struct string_pool strings;

	const char *damage; /* what was wrong with one of its files, or NULL */
	/** Addresses at which other code was at other times, found without a time to go by. */
	uint64_t ambiguous;
};

void jit_free(struct jit *jit);

/** The binary for the code of process @pid. */
struct perun_error *jit_binary(struct binary_set *set, int32_t pid, struct binary **ret) MUST_CHECK;

/** Say that the process has mapped @path, if that is a jitdump: it is how runtimes tell perf. */
struct perun_error *jit_notice_file(struct binary_set *set, int32_t pid,
				    struct span path) MUST_CHECK;

/** The offset of the code that was at @address at @time, or 0. */
struct perun_error *jit_find(struct binary_set *set, struct binary *binary, uint64_t address,
			     uint64_t time, uint64_t *ret) MUST_CHECK;

void jit_find_line(const struct binary *binary, uint64_t offset, struct source_line *ret);
const uint8_t *jit_code(const struct binary *binary, const struct symbol *symbol);

/* The readers. They keep what comes before any damage, and then fail. */
struct perun_error *jitdump_read(struct input *input, struct binary *binary, bool timed) MUST_CHECK;
struct perun_error *perf_map_read(struct input *input, struct binary *binary) MUST_CHECK;

struct perun_error *jit_place(struct jit *jit, struct jit_placement placement) MUST_CHECK;
