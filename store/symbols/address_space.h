/* What code a process has mapped where. Forked processes share one until either changes it. */
#pragma once

#include "symbols/binary.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* that of start, as binary_find() takes it */
	struct binary *binary;
};

struct address_space {
	VEC(struct mapping) mappings; /* sorted, and never overlapping */
	uint32_t owners;
};

/* NULL is an empty address space. */
struct address_space *address_space_share(struct address_space *space);
void address_space_drop(struct address_space *space);

/** Add @mapping, which replaces what it overlaps. This may replace *@space with a copy. */
struct perun_error *address_space_map(struct address_space **space,
				      struct mapping mapping) MUST_CHECK;

const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
