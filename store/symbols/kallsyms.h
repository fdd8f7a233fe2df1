/* The kernel's list of its symbols: "ADDRESS TYPE NAME", and "[MODULE]" for those of a module. */
#pragma once

#include "base/input.h"
#include "base/string_pool.h"
#include "symbols/symbol_table.h"

struct kallsyms {
	struct symbol_table table; /* the kernel's own functions, unsorted, and the names of all */
	VEC(struct symbol) in_modules; /* the file of each is its module, such as "[ext4]" */
	struct string_pool modules;
	uint64_t anchor_address; /* 0 if it is absent, or if addresses are hidden */
	bool live;		 /* it is that of the running kernel */
};

/** Fill the empty @ret, noting the address of the symbol named @anchor. */
struct perun_error *kallsyms_read(struct input *input, const char *anchor,
				  struct kallsyms *ret) MUST_CHECK;
void kallsyms_release(struct kallsyms *kallsyms);
