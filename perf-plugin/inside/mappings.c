/* perf shows no mappings, but one resolved address and the file's own segment give the whole. */
#include "formats/perf_names.h"
#include "perf-plugin/inside/session.h"
#include "symbols/jit.h"

struct known_symbol {
	uint64_t address, offset;
	struct binary *binary;
};

/** The kernel's symbols that perf has named so far, by address. */
static struct {
	VEC(struct known_symbol) all;
	struct id_table index;
} kernel;

/* Where the kernel was is not shown either, so its names are perf's. */
static struct perun_error *kernel_mapping(uint64_t address, const struct resolution *found,
					  struct mapping *ret)
{
	*ret = (struct mapping){ address, address + 1, address, session.reader.kernel };
	if (!found->symbol || !found->object)
		return NULL;
	struct known_symbol symbol = { .address = address - found->into_symbol };
	uint64_t size = MIN(MAX(found->symbol_size, found->into_symbol + 1), UINT32_MAX);
	uint32_t hash = hash_pair(symbol.address, size);
	uint32_t known =
		id_table_find(&kernel.index, hash, id, kernel.all.at[id].address == symbol.address);
	if (known == NONE) {
		AUTO_FREE char *module = NULL;
		struct span object = span_of(found->object);
		if (strstr(span_basename(object).at, ".ko"))
			TRY(module_name(found->object, &module));
		TRY(binary_set_add(&session.reader.namer.binaries,
				   module			 ? span_of(module)
				   : span_starts(object, "bpf_") ? span_of("[bpf]")
								 : perf_object_name(object),
				   (struct binary_identity){ .kind = BINARY_LISTED },
				   &symbol.binary));
		TRY(binary_list_symbol(symbol.binary, span_of(found->symbol), size,
				       &symbol.offset));
		known = (uint32_t)kernel.all.count;
		TRY(vec_push(&kernel.all, symbol));
		TRY(id_table_add(&kernel.index, hash, known));
	}
	symbol = kernel.all.at[known];
	*ret = (struct mapping){ symbol.address, symbol.address + size, symbol.offset,
				 symbol.binary };
	return NULL;
}

/** A file and the segment of it that was last asked about. */
struct known_file {
	struct binary *binary;
	GElf_Phdr segment;
};

static struct perun_error *open_file(const struct locator *locator, const struct resolution *found,
				     struct known_file *ret)
{
	struct binary_set *binaries = &session.reader.namer.binaries;
	struct span path = span_of(found->object);
	struct binary_identity identity = { .kind = span_starts(path, "[vdso") ? BINARY_VDSO
									       : BINARY_FILE };
	*ret = (struct known_file){ 0 };
	TRY(binary_set_add(binaries, path, identity, &ret->binary));
	if (ret->binary->opened)
		return NULL;
	ret->binary->first_mapped = locator->time;
	/* Where a pipe has no build id, perf reads one from the file as it is now. */
	if (session.has_header && found->id.size)
		TRY(binary_set_state_id(binaries, path, found->id));
	return binary_open(binaries, ret->binary);
}

/* Gives one outside the file if it cannot be told. */
static uint64_t file_offset(const struct binary *binary, uint64_t address,
			    const struct resolution *found)
{
	uint64_t page = (uint64_t)getpagesize();
	GElf_Phdr segment;
	GElf_Shdr text;
	if (found->offset_kind == OFFSET_IN_FILE)
		return found->offset;
	if (found->offset_kind == OFFSET_IN_CODE && elf_file_first_code(&binary->code, &segment))
		return found->offset + segment.p_offset / page * page;
	/* In code of at most a page, such as the vdso's, the place in the page is enough. */
	if (elf_file_section(&binary->code, ".text", &text) && text.sh_size <= page &&
	    binary->identity.kind == BINARY_VDSO)
		return text.sh_offset + (address - text.sh_offset) % page;
	return INT64_MAX;
}

struct perun_error *session_mapping(const struct locator *locator, uint64_t address,
				    const struct resolution *found, struct mapping *ret)
{
	if (locator->mode == PERF_RECORD_MISC_KERNEL)
		return kernel_mapping(address, found, ret);
	if (!found->object)
		return NULL;
	/* perf keeps each name in one place, which makes a cheap key. */
	static struct known_file recent[64];
	struct known_file *file =
		&recent[hash_pair((uintptr_t)found->object, 0) % COUNT_OF(recent)];
	if (!file->binary || strcmp(file->binary->identity.path, found->object) != 0) {
		if (span_is(perf_object_name(span_of(found->object)), "[jit]") ||
		    mapping_is_anonymous(span_of(found->object)))
			return jit_binary(&session.reader.namer.binaries, session.pid,
					  &ret->binary);
		TRY(open_file(locator, found, file));
	}
	GElf_Phdr *segment = &file->segment;
	uint64_t offset = file_offset(file->binary, address, found);
	*ret = (struct mapping){ address, address + 1, offset, file->binary };
	if (offset - segment->p_offset >= segment->p_filesz &&
	    !elf_file_segment(&file->binary->code, offset, segment)) {
		segment->p_filesz = 0;
		return NULL;
	}
	ret->start = address - (offset - segment->p_offset);
	ret->end = ret->start + segment->p_filesz;
	ret->offset = segment->p_offset;
	return NULL;
}
