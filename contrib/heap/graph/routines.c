#include "contrib/heap/graph/extract.h"
#include "symbols/elf_entries.h"

Elf_Scn *next_section(const struct extraction *extraction, Elf_Scn *section, GElf_Shdr *ret)
{
	section = elf_nextscn(extraction->file->elf, section);
	if (!section || !gelf_getshdr(section, ret))
		return NULL;
	if (elf_ndxscn(section) < extraction->section_addresses.count)
		ret->sh_addr = extraction->section_addresses.at[elf_ndxscn(section)];
	return section;
}

struct span section_name(const struct extraction *extraction, const GElf_Shdr *header)
{
	size_t names = 0;
	elf_getshdrstrndx(extraction->file->elf, &names);
	return span_of(elf_strptr(extraction->file->elf, names, header->sh_name));
}

const uint8_t *bytes_at(const struct extraction *extraction, uint64_t address, uint64_t size)
{
	if (!is_object_file(extraction))
		return elf_file_bytes(extraction->file, address, size);
	uint64_t offset = address - OBJECT_BASE, total = extraction->image.count;
	return offset < total && size <= total - offset
		       ? (const uint8_t *)extraction->image.at + offset
		       : NULL;
}

uint32_t routine_at(const struct extraction *extraction, uint64_t address)
{
	size_t after = vec_upper_bound(&extraction->routines, entry, address);
	const struct routine *routine = after ? &extraction->routines.at[after - 1] : NULL;
	return routine && address - routine->entry < MAX(routine->size, 1) ? (uint32_t)after - 1
									   : NONE;
}

struct routine *routine_entered_at(const struct extraction *extraction, uint64_t address)
{
	uint32_t index = routine_at(extraction, address);
	return index != NONE && extraction->routines.at[index].entry == address
		       ? &extraction->routines.at[index]
		       : NULL;
}

static struct perun_error *split_section(struct extraction *extraction, const struct binary *binary,
					 const pair_vec *starts, const GElf_Shdr *header)
{
	const uint8_t *code = bytes_at(extraction, header->sh_addr, header->sh_size);
	bool has_stubs = span_starts(section_name(extraction, header), ".plt");
	size_t next = vec_upper_bound(starts, key, header->sh_addr);
	for (uint64_t at = 0, end; code && at < header->sh_size; at = end, next++) {
		end = next < starts->count
			      ? MIN(starts->at[next].key - header->sh_addr, header->sh_size)
			      : header->sh_size;
		struct routine routine = { header->sh_addr + at, end - at, .code = code + at,
					   .is_stub = has_stubs };
		const struct symbol *symbol = symbol_table_find(&binary->table, routine.entry);
		routine.name = symbol && symbol->start == routine.entry ? symbol->name : NULL;
		TRY(vec_push(&extraction->routines, routine));
	}
	return NULL;
}

_Static_assert(R_386_JMP_SLOT == R_X86_64_JUMP_SLOT && R_386_GLOB_DAT == R_X86_64_GLOB_DAT,
	       "one test serves both");

static struct perun_error *add_slot(struct extraction *extraction, const GElf_Rela *relocation,
				    Elf_Scn *symbols)
{
	int type = GELF_R_TYPE(relocation->r_info);
	struct keyed slot = { relocation->r_offset, 0 };
	GElf_Shdr header;
	GElf_Sym symbol;
	if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
	    !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	int kind = GELF_ST_TYPE(symbol.st_info);
	if (kind != STT_FUNC && kind != STT_NOTYPE)
		return NULL;
	slot.payload = symbol.st_shndx == SHN_UNDEF ? slot.key : symbol.st_value;
	TRY(vec_push(&extraction->slots, slot));
	if (symbol.st_shndx != SHN_UNDEF)
		return NULL;
	return vec_push(&extraction->routines,
			(struct routine){ slot.key, .is_import = true,
					  .name = elf_strptr(extraction->file->elf, header.sh_link,
							     symbol.st_name) });
}

static uint64_t entry_of(const void *routine)
{
	return ((const struct routine *)routine)->entry;
}

static struct perun_error *list_starts(struct extraction *extraction, const struct binary *binary,
				       pair_vec *starts)
{
	GElf_Shdr header;
	if (elf_file_section(extraction->file, ".got.plt", &header) ||
	    elf_file_section(extraction->file, ".got", &header))
		extraction->got = header.sh_addr;
	TRY(vec_push(starts, (struct keyed){ extraction->file->header.e_entry, 0 }));
	vec_for_each(symbol, &binary->table.symbols)
		TRY(vec_push(starts, (struct keyed){ symbol->start, 0 }));
	SCOPED_VEC address_vec unwound = { 0 };
	TRY(elf_read_unwind_starts(extraction->file, &unwound));
	vec_for_each(start, &unwound)
		TRY(vec_push(starts, (struct keyed){ *start, 0 }));
	return NULL;
}

struct perun_error *find_routines(struct extraction *extraction, const struct binary *binary)
{
	Elf *elf = extraction->file->elf;
	SCOPED_VEC pair_vec starts = { 0 };
	TRY(is_object_file(extraction) ? link_object_file(extraction, &starts)
				       : list_starts(extraction, binary, &starts));
	TRY(pairs_sort(&starts));

	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));) {
		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			TRY(split_section(extraction, binary, &starts, &header));
		Elf_Data *data = is_object_file(extraction) ? NULL : elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; data && elf_read_relocation(data, &header, i, &relocation); i++)
			TRY(add_slot(extraction, &relocation, elf_getscn(elf, header.sh_link)));
	}
	TRY(pairs_sort(&extraction->slots));
	TRY(vec_sort_by_key(&extraction->routines, entry_of));
	if (is_object_file(extraction))
		name_object_routines(extraction);
	return NULL;
}
