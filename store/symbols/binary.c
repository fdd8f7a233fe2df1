#include "symbols/binary.h"

#include "symbols/debug_info.h"
#include "symbols/jit.h"
#include "symbols/locate.h"

void binary_set_release(struct binary_set *set)
{
	vec_for_each(binary, &set->binaries) {
		debug_info_free((*binary)->debug_info);
		jit_free((*binary)->jit);
		symbol_table_release(&(*binary)->table);
		elf_file_release(&(*binary)->code);
		elf_file_release(&(*binary)->debug);
		free(*binary);
	}
	vec_release(&set->binaries);
	vec_release(&set->stated_ids);
	id_table_release(&set->by_identity);
	id_table_release(&set->by_path);
	string_pool_release(&set->strings);
	kallsyms_free(set->kallsyms);
}

static uint32_t find_stated(const struct binary_set *set, const char *path)
{
	return id_table_find(&set->by_path, hash_pair((uintptr_t)path, 0), id,
			     set->stated_ids.at[id].path == path);
}

struct perun_error *binary_set_state_id(struct binary_set *set, struct span path,
					struct build_id id)
{
	struct stated_id stated = { .id = id };
	TRY(string_keep(&set->strings, path, &stated.path));
	uint32_t known = find_stated(set, stated.path);
	if (known != NONE) {
		/* Two ids for one path, as from containers: neither can be told to be the right
		 * one. */
		if (!build_id_equal(&set->stated_ids.at[known].id, &id))
			set->stated_ids.at[known].id = (struct build_id){ 0 };
		return NULL;
	}
	TRY(vec_push(&set->stated_ids, stated));
	return id_table_add(&set->by_path, hash_pair((uintptr_t)stated.path, 0),
			    set->stated_ids.count - 1);
}

static bool same_identity(const struct binary_identity *a, const struct binary_identity *b)
{
	return a->path == b->path && a->kind == b->kind && a->device == b->device &&
	       a->inode == b->inode && a->inode_generation == b->inode_generation &&
	       build_id_equal(&a->id, &b->id);
}

struct perun_error *binary_set_add(struct binary_set *set, struct span path,
				   struct binary_identity identity, struct binary **ret)
{
	TRY(string_keep(&set->strings, path, &identity.path));
	uint32_t hash = hash_pair((uintptr_t)identity.path, identity.inode);
	uint32_t index = id_table_find(&set->by_identity, hash, id,
				       same_identity(&set->binaries.at[id]->identity, &identity));
	if (index == NONE) {
		index = (uint32_t)set->binaries.count;
		struct binary *binary;
		TRY(vec_reserve(&set->binaries, 1));
		TRY(ALLOCATE(binary, 1));
		*binary =
			(struct binary){ .identity = identity, .index = index, .id = identity.id };
		set->binaries.at[set->binaries.count++] = binary;
		TRY(id_table_add(&set->by_identity, hash, index));
	}
	*ret = set->binaries.at[index];
	return NULL;
}

static struct perun_error *file_open(struct binary_set *set, struct binary *binary)
{
	TRY(locate_code(set, binary));
	TRY(elf_file_starvation());
	if (binary->problem)
		return NULL;
	binary->id = binary->code.id;
	GElf_Shdr ignored;
	if (!elf_file_section(&binary->code, ".symtab", &ignored) ||
	    !elf_file_section(&binary->code, ".debug_info", &ignored))
		TRY(locate_debug(set, binary));
	TRY(elf_file_starvation());
	TRY(elf_read_symbols(&binary->code, SHT_SYMTAB, &binary->table));
	if (!binary->table.symbols.count)
		TRY(elf_read_symbols(&binary->debug, SHT_SYMTAB, &binary->table));
	TRY(elf_read_symbols(&binary->code, SHT_DYNSYM, &binary->table));
	return elf_read_plt(&binary->code, &binary->table);
}

struct perun_error *binary_open(struct binary_set *set, struct binary *binary)
{
	if (binary->opened)
		return NULL;
	binary->opened = true;
	uint32_t stated = find_stated(set, binary->identity.path);
	if (!binary->id.size && stated != NONE)
		binary->id = set->stated_ids.at[stated].id;

	switch (binary->identity.kind) {
	case BINARY_KERNEL:
		TRY(kernel_open(set, binary));
		break;
	case BINARY_MODULE:
		TRY(module_open(set, binary));
		break;
	case BINARY_JIT:
	case BINARY_LISTED:
		return NULL;
	default:
		TRY(file_open(set, binary));
	}
	return symbol_table_finish(&binary->table);
}

struct perun_error *binary_find(struct binary_set *set, struct binary *binary, uint64_t offset,
				struct symbol_match *ret)
{
	TRY(binary_open(set, binary));
	*ret = (struct symbol_match){ .address = offset + binary->bias,
				      .problem = binary->problem };
	if (binary->problem)
		return NULL;
	enum binary_kind kind = binary->identity.kind;
	bool is_file = kind == BINARY_FILE || kind == BINARY_VDSO;
	if (!is_file || elf_file_address(&binary->code, offset, &ret->address))
		ret->symbol = symbol_table_find(&binary->table, ret->address);
	if (!ret->symbol)
		ret->problem = kind == BINARY_JIT ? PROBLEM_GENERATED : PROBLEM_NO_SYMBOL;
	return NULL;
}

/* Symbols are laid end to end, wherever their code really is. Offset 0 is in none. */
struct perun_error *binary_list_symbol(struct binary *binary, struct span name, uint64_t size,
				       uint64_t *ret)
{
	struct symbol_table *table = &binary->table;
	struct symbol symbol = { .start = table->symbols.count ? vec_last(&table->symbols)->end
							       : 1 };
	symbol.end = symbol.start + MIN(size, UINT32_MAX);
	TRY(arena_copy(&table->names, name, &symbol.name));
	*ret = symbol.start;
	return vec_push(&table->symbols, symbol);
}

const uint8_t *binary_code(const struct binary *binary, const struct symbol *symbol)
{
	return binary->jit
		       ? jit_code(binary, symbol)
		       : elf_file_bytes(&binary->code, symbol->start, symbol->end - symbol->start);
}
