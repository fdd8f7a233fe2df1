/*
 * From an ELF file to its call graph.
 *
 *   routines.c       where its functions are, and what its GOT slots stand for
 *   sweep.c          their calls and jumps, and whose address is taken
 *   clang_section.c  the types that clang states
 *   object_file.c    addresses for a file that is not linked yet
 *   extract.c        the graph of all that
 */
#pragma once

#include "base/cursor.h"
#include "base/files.h"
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

#define CLANG_SECTION ".llvm.callgraph"

struct extraction {
	const struct elf_file *file;
	bool is_32_bit;
	uint64_t got; /* what 32-bit code that can be moved counts its addresses from */
	/** Only of an object file: its sections as if linked, and where each is. */
	byte_vec image;
	VEC(uint64_t) section_addresses;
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

/** Find and sweep the routines of the file at @path, which @set then holds. */
struct perun_error *extraction_open(struct extraction *extraction, struct binary_set *set,
				    const char *path) MUST_CHECK;
void extraction_release(struct extraction *extraction);

static inline size_t pointer_size(const struct extraction *extraction)
{
	return extraction->file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static inline uint64_t load_pointer(const void *bytes, size_t size)
{
	return size == 4 ? load_u32(bytes) : load_u64(bytes);
}

static inline bool is_object_file(const struct extraction *extraction)
{
	return extraction->file->header.e_type == ET_REL;
}

/** The next after @section, or NULL. In an object file, *@ret has the address that we gave it. */
Elf_Scn *next_section(const struct extraction *extraction, Elf_Scn *section, GElf_Shdr *ret);

struct span section_name(const struct extraction *extraction, const GElf_Shdr *header);

/** NULL if the file does not hold them. */
const uint8_t *bytes_at(const struct extraction *extraction, uint64_t address, uint64_t size);

/** Lay out and relocate its sections, add its imports and slots, and list its functions' starts. */
struct perun_error *link_object_file(struct extraction *extraction, pair_vec *starts) MUST_CHECK;
void name_object_routines(struct extraction *extraction);

struct perun_error *find_routines(struct extraction *extraction,
				  const struct binary *binary) MUST_CHECK;

/** The index of the one that holds @address, or NONE. */
uint32_t routine_at(const struct extraction *extraction, uint64_t address);

/** NULL unless one starts exactly there. */
struct routine *routine_entered_at(const struct extraction *extraction, uint64_t address);

struct perun_error *sweep_routines(struct extraction *extraction) MUST_CHECK;

struct perun_error *read_clang_section(struct extraction *extraction, struct cursor section,
				       size_t pointer_size) MUST_CHECK;

enum {
	OBJECT_BASE = 0x10000000 /* far from the small numbers in code and data */
};
