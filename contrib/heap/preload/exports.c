/*
 * Finds a symbol in the libraries that a program has opened. dlsym() would do, but it clears what
 * dlerror() is about to return, and waits for any constructor that another thread is running.
 */
#include <link.h>

#include "contrib/heap/preload/preload.h"

struct exports {
	uintptr_t bias;
	const Elf64_Dyn *dynamic;
	const Elf64_Sym *symbols;
	const char *strings;
	const uint32_t *gnu_hash, *plain_hash;
};

static struct exports exports_of(uintptr_t bias, const Elf64_Dyn *dynamic)
{
	struct exports exports = { bias, .dynamic = dynamic };
	for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		/* The loader has added the bias, unless the section is read-only. */
		const void *at =
			(const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
		if (entry->d_tag == DT_SYMTAB)
			exports.symbols = at;
		else if (entry->d_tag == DT_STRTAB)
			exports.strings = at;
		else if (entry->d_tag == DT_GNU_HASH)
			exports.gnu_hash = at;
		else if (entry->d_tag == DT_HASH)
			exports.plain_hash = at;
	}
	return exports;
}

static void *address_if_named(const struct exports *exports, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol = &exports->symbols[index];
	return symbol->st_shndx != SHN_UNDEF && !strcmp(exports->strings + symbol->st_name, name)
		       ? (void *)(exports->bias + symbol->st_value)
		       : NULL;
}

static void *find_export(const struct exports *exports, const char *name)
{
	const uint32_t *table = exports->gnu_hash;
	void *found = NULL;
	if (!table) {
		for (uint32_t i = 0; exports->plain_hash && i < exports->plain_hash[1] && !found;
		     i++)
			found = address_if_named(exports, i, name);
		return found;
	}
	uint32_t hash = 5381, bucket_count = table[0], first_symbol = table[1];
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	const uint32_t *buckets = table + 4 + 2 * table[2], *chains = buckets + bucket_count;
	for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && !found; i++) {
		found = address_if_named(exports, i, name);
		if (chains[i - first_symbol] & 1)
			break;
	}
	return found;
}

static bool is_needed(const struct exports *by, struct span library)
{
	for (const Elf64_Dyn *entry = by->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED && span_is(library, by->strings + entry->d_un.d_val))
			return true;
	return false;
}

struct export_search {
	const char *name;
	struct exports caller;
	void *best;
	int best_rank;
};

static int consider(struct dl_phdr_info *object, size_t size, void *data)
{
	(void)size;
	struct export_search *search = data;
	const Elf64_Dyn *dynamic = NULL;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			dynamic = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	struct exports exports = exports_of(object->dlpi_addr, dynamic);
	void *found = dynamic == _DYNAMIC ? NULL : find_export(&exports, search->name);
	const char *slash = strrchr(object->dlpi_name, '/');
	struct span file = span_of(slash ? slash + 1 : object->dlpi_name);
	/* After a tail call, the caller that we see may be one that has no C++ in it. */
	int rank = dynamic == search->caller.dynamic				   ? 4
		   : is_needed(&search->caller, file)				   ? 3
		   : span_starts(file, "libstdc++") || span_starts(file, "libc++") ? 2
										   : 1;
	if (found && rank > search->best_rank) {
		search->best = found;
		search->best_rank = rank;
	}
	return 0;
}

void *export_for(const struct link_map *caller, const char *name)
{
	struct export_search search = { .name = name };
	if (caller)
		search.caller = exports_of(caller->l_addr, caller->l_ld);
	dl_iterate_phdr(consider, &search);
	return search.best;
}
