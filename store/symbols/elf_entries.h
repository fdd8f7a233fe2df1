/* Places in a binary's code that its symbol table does not tell of. Lists are appended to. */
#pragma once

#include "symbols/elf_file.h"

typedef VEC(uint64_t) address_vec;

/** The symbols, such as strlen, whose code only picks an implementation. */
struct perun_error *elf_read_indirect(const struct elf_file *file, address_vec *ret) MUST_CHECK;

/** The start of each unwind entry. Even a stripped file has one for each function. */
struct perun_error *elf_read_unwind_starts(const struct elf_file *file,
					   address_vec *ret) MUST_CHECK;

/** Entry @index of a section, if it is one of relocations. With SHT_REL, the addend is 0. */
bool elf_read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *ret);

/** A site of a USDT probe. The texts are in the file. */
struct usdt_note {
	const char *provider, *name;
};
typedef VEC(struct usdt_note) usdt_vec;

struct perun_error *elf_read_usdt(const struct elf_file *file, usdt_vec *ret) MUST_CHECK;
