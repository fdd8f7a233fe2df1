#include "symbols/elf_entries.h"

#include <elfutils/libdw.h>

#include "base/cursor.h"

static struct perun_error *add_indirect(const struct elf_file *file, const char *table,
					address_vec *addresses)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data = elf_getdata(elf_file_section(file, table, &header), NULL);
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			TRY(vec_push(addresses, symbol.st_value));
	return NULL;
}

struct perun_error *elf_read_indirect(const struct elf_file *file, address_vec *ret)
{
	TRY(add_indirect(file, ".symtab", ret));
	return add_indirect(file, ".dynsym", ret);
}

/* Linkers write a start as its offset from the field that holds it. */
struct perun_error *elf_read_unwind_starts(const struct elf_file *file, address_vec *ret)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".eh_frame", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next;
	     data && data->d_buf &&
	     !dwarf_next_cfi(file->header.e_ident, data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 4)
			continue;
		uint64_t field =
			header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf);
		TRY(vec_push(ret, field + (uint64_t)(int32_t)load_u32(entry.fde.start)));
	}
	return NULL;
}

bool elf_read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *ret)
{
	if (header->sh_type == SHT_RELA)
		return gelf_getrela(data, index, ret);
	GElf_Rel plain;
	if (header->sh_type != SHT_REL || !gelf_getrel(data, index, &plain))
		return false;
	*ret = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* A note has three addresses, the provider and the name. */
struct perun_error *elf_read_usdt(const struct elf_file *file, usdt_vec *ret)
{
	GElf_Shdr section;
	GElf_Nhdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, ".note.stapsdt", &section), NULL);
	for (size_t next = 0, owner, content;
	     data && (next = gelf_getnote(data, next, &header, &owner, &content));) {
		struct cursor fields =
			cursor_over((const char *)data->d_buf + content, header.n_descsz);
		cursor_take(&fields, 3, sizeof(uint64_t));
		struct usdt_note note = { .provider = cursor_string(&fields).at };
		note.name = cursor_string(&fields).at;
		if (!fields.overrun)
			TRY(vec_push(ret, note));
	}
	return NULL;
}
