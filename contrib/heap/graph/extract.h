/*
 * From an ELF file to its call graph.
 *
 *   routines.c       where its functions are, and what its GOT slots stand for
 *   sweep.c          their calls and jumps, and whose address is taken
 *   clang_section.c  the types that clang states
 *   extract.c        the graph of all that
 */
#pragma once

#include "base/cursor.h"
#include "contrib/heap/graph/call_graph.h"
#include "symbols/binary.h"

struct routine {
	uint64_t entry;
	uint64_t size;	     /* up to the next one; 0 for an import that is known by its slot */
	const uint8_t *code; /* NULL if the size is 0 */
	const char *name;    /* or NULL */
	bool is_import, is_stub, is_address_taken, jumps_indirectly;
	/** What clang says, if it has a record. */
	bool is_described, may_be_target;
	uint64_t type;
	uint32_t visit;
};

/** A call or jump to what is known only at run time. */
#define INDIRECT (NONE - 1)

struct extraction {
	const struct elf_file *file;
	VEC(struct routine) routines; /* by entry */
	pair_vec slots;		      /* address, the entry of the routine that it leads to */
	/** Routines go by their indexes here. */
	VEC(struct call_site {
		uint64_t site;
		uint32_t caller;
		uint32_t callee; /* or INDIRECT */
	}) calls;
	pair_vec jumps;	       /* from, to */
	pair_vec called_types; /* caller, type */
	size_t undecoded_bytes;
};

struct perun_error *find_routines(struct extraction *extraction,
				  const struct binary *binary) MUST_CHECK;

/** The index of the one that holds @address, or NONE. */
uint32_t routine_at(const struct extraction *extraction, uint64_t address);

/** NULL unless one starts exactly there. */
struct routine *routine_entered_at(const struct extraction *extraction, uint64_t address);

struct perun_error *sweep_routines(struct extraction *extraction) MUST_CHECK;

struct perun_error *read_clang_section(struct extraction *extraction,
				       struct cursor section) MUST_CHECK;
