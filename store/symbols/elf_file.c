#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/files.h"

void elf_file_release(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->image);
	*file = (struct elf_file){ 0 };
}

/* Files are sought in many places, and the failures there are not looked at one by one. */
static _Thread_local bool was_starved;

struct perun_error *elf_file_starvation(void)
{
	bool was = was_starved;
	was_starved = false;
	return was ? &out_of_memory : NULL;
}

static bool read_header(struct elf_file *file)
{
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header)) {
		int cause = errno == ENOMEM ? ENOMEM : ENOEXEC;
		was_starved |= cause == ENOMEM;
		elf_file_release(file);
		errno = cause;
		return false;
	}
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
	if (size > 0)
		file->id = build_id_from(bytes, (size_t)size);
	return true;
}

static bool open_descriptor(int fd, struct elf_file *ret)
{
	*ret = (struct elf_file){ 0 };
	if (fd < 0 || fstat(fd, &ret->status))
		return false;
	long generation = 0;
	if (!ioctl(fd, FS_IOC_GETVERSION, &generation))
		ret->inode_generation = (uint32_t)generation;
	elf_version(EV_CURRENT);
	errno = 0;
	ret->elf = dwelf_elf_begin(fd);
	/* A recording of a whole system can name more files than a process may keep open. */
	if (ret->elf && elf_cntl(ret->elf, ELF_C_FDREAD) && errno == ENOMEM)
		elf_end(TAKE(ret->elf));
	return read_header(ret);
}

bool elf_file_open(const char *path, struct elf_file *ret)
{
	AUTO_CLOSE int fd = open_regular(path);
	return open_descriptor(fd, ret);
}

bool elf_file_open_vdso(struct elf_file *ret)
{
	*ret = (struct elf_file){ 0 };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands it over as a number */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return false;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	elf_version(EV_CURRENT);
	errno = 0;
	ret->image = malloc(size);
	if (ret->image)
		ret->elf = elf_memory(memcpy(ret->image, header, size), size);
	return read_header(ret);
}

bool elf_file_open_mini_debug(const struct elf_file *file, struct elf_file *ret)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".gnu_debugdata", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return false;
	AUTO_CLOSE int fd = memfd_create("symbols", MFD_CLOEXEC);
	AUTO(perun_error) *error = write_all(fd, data->d_buf, data->d_size);
	return !error && open_descriptor(fd, ret);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *found = gelf_getshdr(section, ret)
					    ? elf_strptr(file->elf, names, ret->sh_name)
					    : NULL;
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

bool elf_file_segment(const struct elf_file *file, uint64_t offset, GElf_Phdr *ret)
{
	for (int i = 0; file->elf && gelf_getphdr(file->elf, i, ret); i++)
		if (ret->p_type == PT_LOAD && offset - ret->p_offset < ret->p_filesz)
			return true;
	return false;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *ret)
{
	GElf_Phdr segment;
	if (!elf_file_segment(file, offset, &segment))
		return false;
	*ret = offset - segment.p_offset + segment.p_vaddr;
	return true;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, uint64_t size)
{
	size_t file_size = 0;
	const char *bytes = file->elf ? elf_rawfile(file->elf, &file_size) : NULL;
	GElf_Phdr segment;
	for (int i = 0; bytes && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr, offset = segment.p_offset + into;
		if (segment.p_type == PT_LOAD && into < segment.p_filesz &&
		    size <= segment.p_filesz - into && offset <= file_size &&
		    size <= file_size - offset)
			return (const uint8_t *)bytes + offset;
	}
	return NULL;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *ret)
{
	const uint8_t *byte = elf_file_bytes(file, address, 1);
	if (byte)
		*ret = (uint64_t)(byte - (const uint8_t *)elf_rawfile(file->elf, NULL));
	return byte;
}

bool elf_file_first_code(const struct elf_file *file, GElf_Phdr *ret)
{
	for (int i = 0; file->elf && gelf_getphdr(file->elf, i, ret); i++)
		if (ret->p_type == PT_LOAD && ret->p_flags & PF_X)
			return true;
	return false;
}

/* A library with an entry point, such as the loader itself, has no interpreter either. */
bool elf_file_is_static(const struct elf_file *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return false;
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".dynamic", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_SONAME)
			return false;
	return true;
}
