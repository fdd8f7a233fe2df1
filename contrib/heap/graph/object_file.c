/*
 * As much of a linker as a call graph needs. Sections follow each other from OBJECT_BASE, and then
 * each symbol has a GOT slot, whose address also stands for one that is undefined.
 */
#include "contrib/heap/graph/extract.h"
#include "symbols/elf_entries.h"

enum {
	SECTION_ALIGNMENT = 16,
	SLOT_SIZE = 8,
	MAX_IMAGE_SIZE = 1 << 30
};

struct object_symbols {
	Elf_Data *table, *section_indexes; /* the second is for files with very many sections */
	size_t names;
};

struct object_symbol {
	GElf_Sym entry;
	uint64_t address, slot; /* the first is 0 outside the sections that we keep */
	const char *name;
};

static struct object_symbols symbols_of(const struct extraction *extraction)
{
	struct object_symbols symbols = { 0 };
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));) {
		if (header.sh_type == SHT_SYMTAB_SHNDX)
			symbols.section_indexes = elf_getdata(section, NULL);
		if (header.sh_type == SHT_SYMTAB) {
			symbols.table = elf_getdata(section, NULL);
			symbols.names = header.sh_link;
		}
	}
	return symbols;
}

static uint64_t section_address(const struct extraction *extraction, size_t index)
{
	return index < extraction->section_addresses.count ? extraction->section_addresses.at[index]
							   : 0;
}

static bool read_symbol(const struct extraction *extraction, const struct object_symbols *symbols,
			int index, struct object_symbol *ret)
{
	Elf32_Word section = 0;
	if (!gelf_getsymshndx(symbols->table, symbols->section_indexes, index, &ret->entry,
			      &section))
		return false;
	if (ret->entry.st_shndx < SHN_LORESERVE)
		section = ret->entry.st_shndx;
	uint64_t base = section_address(extraction, section);
	ret->slot = extraction->got + (uint64_t)index * SLOT_SIZE;
	ret->address = ret->entry.st_shndx == SHN_UNDEF ? ret->slot
		       : base				? base + ret->entry.st_value
							: 0;
	ret->name = elf_strptr(extraction->file->elf, symbols->names, ret->entry.st_name);
	return true;
}

static bool may_be_function(const struct object_symbol *symbol)
{
	int kind = GELF_ST_TYPE(symbol->entry.st_info);
	return symbol->address && symbol->name && *symbol->name &&
	       (kind == STT_FUNC || kind == STT_GNU_IFUNC ||
		(kind == STT_NOTYPE && GELF_ST_BIND(symbol->entry.st_info) != STB_LOCAL));
}

static struct perun_error *lay_out(struct extraction *extraction)
{
	byte_vec *image = &extraction->image;
	GElf_Shdr header;
	TRY(vec_push(&extraction->section_addresses, 0));
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));) {
		bool is_kept = header.sh_flags & SHF_ALLOC ||
			       span_is(section_name(extraction, &header), CLANG_SECTION);
		const Elf_Data *data = is_kept ? elf_rawdata(section, NULL) : NULL;
		TRY(vec_push(&extraction->section_addresses,
			     data && data->d_buf ? OBJECT_BASE + image->count : 0));
		if (!data || !data->d_buf)
			continue;
		if (image->count + data->d_size > MAX_IMAGE_SIZE)
			return fail("its sections pass the limit of 1 GiB; link it first");
		TRY(vec_append(image, data->d_buf, data->d_size));
		TRY(vec_resize(image, image->count + -image->count % SECTION_ALIGNMENT));
	}
	extraction->got = OBJECT_BASE + image->count;
	return NULL;
}

/* What to add at @place, and in how many bytes; 0 if the relocation cannot name a function. */
static size_t resolve_64(int type, const struct object_symbol *symbol, uint64_t place,
			 uint64_t *ret)
{
	switch (type) {
	case R_X86_64_64:
	case R_X86_64_32:
	case R_X86_64_32S:
		*ret = symbol->address;
		return type == R_X86_64_64 ? 8 : 4;
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		*ret = symbol->address - place;
		return 4;
	case R_X86_64_GOTPCREL:
	case R_X86_64_GOTPCRELX:
	case R_X86_64_REX_GOTPCRELX:
		*ret = symbol->slot - place;
		return 4;
	default:
		return 0;
	}
}

static size_t resolve_32(int type, const struct object_symbol *symbol, uint64_t place, uint64_t got,
			 uint64_t *ret)
{
	switch (type) {
	case R_386_32:
		*ret = symbol->address;
		return 4;
	case R_386_PC32:
	case R_386_PLT32:
		*ret = symbol->address - place;
		return 4;
	case R_386_GOTOFF:
		*ret = symbol->address - got;
		return 4;
	case R_386_GOT32:
	case R_386_GOT32X:
		*ret = symbol->slot - got;
		return 4;
	default:
		return 0;
	}
}

static void relocate(struct extraction *extraction, const struct object_symbols *symbols,
		     Elf_Scn *section, const GElf_Shdr *header)
{
	uint64_t base = section_address(extraction, header->sh_info);
	Elf_Data *data = base ? elf_getdata(section, NULL) : NULL;
	GElf_Rela relocation;
	for (int i = 0; data && elf_read_relocation(data, header, i, &relocation); i++) {
		struct object_symbol symbol;
		if (!read_symbol(extraction, symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;
		int type = (int)GELF_R_TYPE(relocation.r_info);
		uint64_t place = base + relocation.r_offset, value = 0;
		size_t size = extraction->is_32_bit
				      ? resolve_32(type, &symbol, place, extraction->got, &value)
				      : resolve_64(type, &symbol, place, &value);
		uint8_t *bytes = size ? (uint8_t *)bytes_at(extraction, place, size) : NULL;
		if (!bytes)
			continue;
		value += header->sh_type == SHT_REL ? load_pointer(bytes, size)
						    : (uint64_t)relocation.r_addend;
		for (size_t at = 0; at < size; at++)
			bytes[at] = (uint8_t)(value >> 8 * at);
	}
}

struct perun_error *link_object_file(struct extraction *extraction, pair_vec *starts)
{
	TRY(lay_out(extraction));
	struct object_symbols symbols = symbols_of(extraction);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));)
		relocate(extraction, &symbols, section, &header);
	struct object_symbol symbol;
	for (int i = 1; read_symbol(extraction, &symbols, i, &symbol); i++) {
		if (!may_be_function(&symbol) || !strcmp(symbol.name, "_GLOBAL_OFFSET_TABLE_"))
			continue;
		TRY(vec_push(&extraction->slots, (struct keyed){ symbol.slot, symbol.address }));
		TRY(symbol.entry.st_shndx == SHN_UNDEF
			    ? vec_push(&extraction->routines,
				       (struct routine){ symbol.slot, .is_import = true })
			    : vec_push(starts, (struct keyed){ symbol.address, 0 }));
	}
	return NULL;
}

/* Global symbols come last, and so win. Another file may take the address of one. */
void name_object_routines(struct extraction *extraction)
{
	struct object_symbols symbols = symbols_of(extraction);
	struct object_symbol symbol;
	for (int i = 1; read_symbol(extraction, &symbols, i, &symbol); i++) {
		struct routine *routine = may_be_function(&symbol)
						  ? routine_entered_at(extraction, symbol.address)
						  : NULL;
		if (!routine)
			continue;
		routine->name = symbol.name;
		routine->is_address_taken |=
			!routine->is_import && GELF_ST_BIND(symbol.entry.st_info) != STB_LOCAL;
	}
}
