/* Where functions start, from a file's unwind table, which stripping leaves in place. */
#include <elf.h>

#include "tool.h"

enum {
	LARGEST_SECTION = 1 << 30
};

/* With a NUL after it; NULL if the file does not hold it. */
static void *load(Int fd, uint64_t offset, uint64_t size)
{
	struct vg_stat status;
	if (VG_(fstat)(fd, &status) || size > LARGEST_SECTION || offset > (uint64_t)status.size ||
	    size > (uint64_t)status.size - offset)
		return NULL;
	char *bytes = VG_(malloc)("perun", size + 1);
	bytes[size] = '\0';
	if (VG_(lseek)(fd, (Off64T)offset, VKI_SEEK_SET) >= 0 &&
	    VG_(read)(fd, bytes, (Int)size) == (Int)size)
		return bytes;
	VG_(free)(bytes);
	return NULL;
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;
	__builtin_memcpy(&word, bytes, sizeof(word));
	return word;
}

static Int compare_ranges(const void *first, const void *second)
{
	const struct range *a = first, *b = second;
	return (a->start > b->start) - (a->start < b->start);
}

/* On x86-64, each entry gives its start as 32 bits from that very field, and then its size. */
static void read_unwind_table(struct object *object, Int fd, const Elf64_Shdr *table,
			      const Elf64_Shdr *text)
{
	uint8_t *bytes = load(fd, table->sh_offset, table->sh_size);
	size_t capacity = 0;
	bool is_sorted = true;
	for (uint64_t at = 0; bytes && at + 16 <= table->sh_size;
	     at += 4 + (uint64_t)word_at(bytes + at)) {
		if (word_at(bytes + at) < 12 || !word_at(bytes + at + 4) ||
		    !word_at(bytes + at + 12))
			continue;
		uint64_t start = table->sh_addr + at + 8 +
				 (uint64_t)(int32_t)word_at(bytes + at + 8) - text->sh_addr +
				 text->sh_offset;
		GROW(object->functions, object->function_count, capacity);
		is_sorted &= !object->function_count ||
			     object->functions[object->function_count - 1].start <= start;
		object->functions[object->function_count++] =
			(struct range){ start, start + word_at(bytes + at + 12) };
	}
	if (!is_sorted)
		(void)VG_(ssort)(object->functions, object->function_count, sizeof(struct range),
				 compare_ranges);
	VG_(free)(bytes);
}

static void read_build_id(struct object *object, Int fd, const Elf64_Shdr *section)
{
	enum {
		ID_OFFSET = 16
	};
	uint8_t *note = load(fd, section->sh_offset, section->sh_size);
	for (size_t i = 0; note && ID_OFFSET + i < section->sh_size && i < word_at(note + 4) &&
			   i < sizeof(object->build_id) / 2;
	     i++)
		VG_(sprintf)(object->build_id + 2 * i, "%02x", note[ID_OFFSET + i]);
	VG_(free)(note);
}

static void read_sections(struct object *object, Int fd, const Elf64_Ehdr *header,
			  const Elf64_Shdr *sections)
{
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got" };
	const Elf64_Shdr *table = NULL, *text = NULL, *strings = &sections[header->e_shstrndx];
	char *names = load(fd, strings->sh_offset, strings->sh_size);
	for (const Elf64_Shdr *section = sections; names && section < sections + header->e_shnum;
	     section++) {
		const char *name =
			section->sh_name < strings->sh_size ? names + section->sh_name : "";
		if (!VG_(strcmp)(name, ".eh_frame"))
			table = section;
		else if (!VG_(strcmp)(name, ".text"))
			text = section;
		else if (!VG_(strcmp)(name, ".note.gnu.build-id"))
			read_build_id(object, fd, section);
		for (size_t i = 0; i < COUNT_OF(stubs); i++)
			if (!VG_(strcmp)(name, stubs[i]))
				object->stubs[i] =
					(struct range){ section->sh_offset,
							section->sh_offset + section->sh_size };
	}
	if (table && text)
		read_unwind_table(object, fd, table, text);
	VG_(free)(names);
}

static bool is_elf(const Elf64_Ehdr *header)
{
	return header && !VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG);
}

void read_elf(struct object *object)
{
	Int fd = VG_(fd_open)(object->path, VKI_O_RDONLY, 0);
	if (fd < 0)
		return;
	Elf64_Ehdr *header = load(fd, 0, sizeof(*header));
	Elf64_Shdr *sections =
		is_elf(header) && header->e_shstrndx < header->e_shnum
			? load(fd, header->e_shoff, header->e_shnum * sizeof(*sections))
			: NULL;
	if (sections)
		read_sections(object, fd, header, sections);
	VG_(free)(sections);
	VG_(free)(header);
	VG_(close)(fd);
}

bool is_traceable(const char *path)
{
	struct vg_stat status;
	if (sr_isError(VG_(stat)(path, &status)) || !VKI_S_ISREG(status.mode))
		return true;
	Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
	if (fd < 0)
		return false;
	Elf64_Ehdr *header = load(fd, 0, sizeof(*header));
	bool is_foreign = is_elf(header) && header->e_machine != EM_X86_64;
	VG_(free)(header);
	VG_(close)(fd);
	return !is_foreign && !(status.mode & (VKI_S_ISUID | VKI_S_ISGID));
}
