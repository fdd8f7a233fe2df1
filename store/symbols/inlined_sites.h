/* Where functions were inlined, by DWARF. A site is known by the instruction that enters it. */
#pragma once

#include "symbols/binary.h"

struct inlined_site {
	uint64_t address; /* as DWARF counts */
	const char *name;
};

/** All sites of one binary, which take a while to list. */
struct inlined_sites {
	const void *owner; /* free for the caller, to tell several apart */
	struct Dwfl *session;
	struct Dwfl_Module *module;
	VEC(struct inlined_site) all;
};

void inlined_sites_release(struct inlined_sites *sites);

/** Add those of an open @binary. */
struct perun_error *inlined_sites_read(struct inlined_sites *sites,
				       struct binary *binary) MUST_CHECK;

/**
 * Add those of a kernel or a module, and set the session. Does nothing if there is one already, or
 * if @path has no DWARF or another @id.
 */
struct perun_error *inlined_sites_open(struct inlined_sites *sites, const char *path,
				       const struct build_id *id) MUST_CHECK;

/** The symbol at @address in the file of the session, and the @offset in it; or NULL. */
const char *inlined_sites_symbol(const struct inlined_sites *sites, uint64_t address,
				 uint64_t *offset);
