/* PLT stubs have no symbols. Each jumps through a GOT slot, whose relocation names its target. */
#include "base/cursor.h"
#include "base/sort.h"
#include "symbols/elf_entries.h"

struct slot {
	uint64_t address;
	const char *name; /* NULL for a slot that an ifunc resolver in this file fills */
	uint64_t resolver;
};
typedef VEC(struct slot) slot_vec;

static struct perun_error *read_slots(const struct elf_file *file, const char *section_name,
				      bool named_only, slot_vec *slots)
{
	GElf_Shdr header, symbols_header;
	Elf_Scn *section = elf_file_section(file, section_name, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	Elf_Scn *symbols = data ? elf_getscn(file->elf, header.sh_link) : NULL;
	if (!symbols || !gelf_getshdr(symbols, &symbols_header))
		return NULL;
	Elf_Data *symbol_data = elf_getdata(symbols, NULL);
	GElf_Rela relocation;
	for (int i = 0; elf_read_relocation(data, &header, i, &relocation); i++) {
		struct slot slot = { relocation.r_offset, NULL, (uint64_t)relocation.r_addend };
		int index = (int)GELF_R_SYM(relocation.r_info);
		GElf_Sym symbol;
		if (index && symbol_data && gelf_getsym(symbol_data, index, &symbol))
			slot.name = elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name);
		if (slot.name || !named_only)
			TRY(vec_push(slots, slot));
	}
	return NULL;
}

static struct perun_error *add_stub(struct symbol_table *table, struct symbol_table *stubs,
				    const struct slot *slot, uint64_t start, uint64_t size)
{
	const struct symbol *resolver =
		slot->name ? NULL : symbol_table_find(table, slot->resolver);
	const char *target = resolver ? resolver->name : slot->name;
	if (!target)
		return NULL;
	AUTO_FREE char *name = NULL;
	TRY(format_string(&name, "%.*s@plt", (int)strcspn(target, "@"), target));
	struct symbol stub = { .start = start, .end = start + size, .preference = UINT32_MAX };
	TRY(arena_copy(&table->names, span_of(name), &stub.name));
	return vec_push(&stubs->symbols, stub);
}

/* The slot of "[endbr64] [bnd] jmp *slot(%rip)", or 0. */
static uint64_t x86_64_slot(struct span stub, uint64_t address)
{
	const char *start = stub.at;
	span_drop_prefix(&stub, "\xf3\x0f\x1e\xfa");
	span_drop_prefix(&stub, "\xf2");
	if (!span_drop_prefix(&stub, "\xff\x25") || stub.length < 4)
		return 0;
	return address + (uint64_t)(stub.at + 4 - start) + (uint64_t)(int32_t)load_u32(stub.at);
}

static uint64_t slot_key(const void *slot)
{
	return ((const struct slot *)slot)->address;
}

static struct perun_error *decode_stubs(const struct elf_file *file, slot_vec *slots,
					struct symbol_table *table, struct symbol_table *stubs)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	TRY(read_slots(file, ".rela.dyn", true, slots));
	TRY(vec_sort_by_key(slots, slot_key));
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		GElf_Shdr header;
		Elf_Scn *section = elf_file_section(file, sections[i], &header);
		Elf_Data *code = section ? elf_getdata(section, NULL) : NULL;
		if (!code || !code->d_buf)
			continue;
		size_t size = header.sh_entsize == 8 ? 8 : 16;
		for (size_t at = 0; at + size <= code->d_size; at += size) {
			uint64_t start = header.sh_addr + at;
			uint64_t slot =
				x86_64_slot((struct span){ (char *)code->d_buf + at, size }, start);
			size_t after = vec_upper_bound(slots, address, slot);
			if (after && slots->at[after - 1].address == slot)
				TRY(add_stub(table, stubs, &slots->at[after - 1], start, size));
		}
	}
	return NULL;
}

/* Elsewhere stubs are of one size, in the order of their relocations. */
static struct perun_error *count_stubs(const struct elf_file *file, const slot_vec *slots,
				       struct symbol_table *table, struct symbol_table *stubs)
{
	uint64_t lead = 0;
	GElf_Shdr header;
	if (!elf_file_section(file, ".plt.sec", &header)) {
		int machine = file->header.e_machine;
		lead = machine == EM_386 ? 16 : machine == EM_ARM ? 20 : 32;
		if (!elf_file_section(file, ".plt", &header))
			return NULL;
	}
	if (!slots->count || !(header.sh_flags & SHF_EXECINSTR) || header.sh_size < lead ||
	    (header.sh_size - lead) % slots->count)
		return NULL;
	uint64_t size = (header.sh_size - lead) / slots->count;
	for (size_t i = 0; i < slots->count; i++)
		TRY(add_stub(table, stubs, &slots->at[i], header.sh_addr + lead + i * size, size));
	return NULL;
}

struct perun_error *elf_read_plt(const struct elf_file *file, struct symbol_table *table)
{
	SCOPED_VEC slot_vec slots = { 0 };
	SCOPED(symbol_table) stubs = { 0 };
	TRY(read_slots(file, ".rela.plt", false, &slots));
	TRY(read_slots(file, ".rel.plt", false, &slots));
	TRY(symbol_table_finish(table));
	TRY(file->header.e_machine == EM_X86_64 ? decode_stubs(file, &slots, table, &stubs)
						: count_stubs(file, &slots, table, &stubs));
	return vec_append(&table->symbols, stubs.symbols.at, stubs.symbols.count);
}
