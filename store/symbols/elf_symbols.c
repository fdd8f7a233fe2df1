#include "symbols/elf_file.h"

/* Choose among aliases as perf does: sized, strong, global, few underscores, long. */
static uint32_t preference_of(const GElf_Sym *symbol, const char *name)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	return (uint32_t)(symbol->st_size > 0) << 30 | (uint32_t)(binding != STB_WEAK) << 29 |
	       (uint32_t)(binding == STB_GLOBAL) << 28 |
	       (uint32_t)(15 - MIN(strspn(name, "_"), 15)) << 24 | (uint32_t)strnlen(name, 0xffff);
}

/* The section of @symbol, if that holds code and the symbol can be a function. */
static bool find_code_section(const struct elf_file *file, const GElf_Sym *symbol, size_t index,
			      GElf_Shdr *ret)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return false;
	if (!gelf_getshdr(elf_getscn(file->elf, index), ret) || !(ret->sh_flags & SHF_EXECINSTR))
		return false;
	/* Each section of a module counts from 0, and its mapping starts at .text. */
	GElf_Shdr text;
	return file->header.e_type != ET_REL ||
	       elf_file_section(file, ".text", &text) == elf_getscn(file->elf, index);
}

/* Marks that assemblers and build tools leave, such as Arm's "$x". */
static bool is_marker(const GElf_Sym *symbol, const char *name)
{
	return !*name || (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE &&
			  (*name == '$' || *name == '.' ||
			   GELF_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN));
}

static struct perun_error *read_table(const struct elf_file *file, Elf_Scn *section,
				      const GElf_Shdr *header, struct symbol_table *table)
{
	Elf_Data *data = elf_getdata(section, NULL);
	const char *source = NULL;
	GElf_Sym entry;
	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		GElf_Shdr code;
		bool is_file = GELF_ST_TYPE(entry.st_info) == STT_FILE;
		if (!is_file && (entry.st_shndx >= SHN_LORESERVE ||
				 !find_code_section(file, &entry, entry.st_shndx, &code)))
			continue;
		const char *name = elf_strptr(file->elf, header->sh_link, entry.st_name);
		if (is_file)
			source = name;
		if (is_file || !name || is_marker(&entry, name))
			continue;

		/* The lowest bit marks Thumb code. */
		uint64_t start = entry.st_value &
				 (file->header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX);
		bool is_static = GELF_ST_BIND(entry.st_info) == STB_LOCAL &&
				 GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
		struct symbol symbol = {
			.start = start,
			.end = entry.st_size ? start + entry.st_size : code.sh_addr + code.sh_size,
			.name = name,
			.file = is_static ? source : NULL,
			.preference = preference_of(&entry, name),
			.open_ended = !entry.st_size,
		};
		TRY(vec_push(&table->symbols, symbol));
	}
	return NULL;
}

struct perun_error *elf_read_symbols(const struct elf_file *file, uint32_t type,
				     struct symbol_table *table)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			TRY(read_table(file, section, &header, table));
	return NULL;
}
