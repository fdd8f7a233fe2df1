/* One ELF file, mapped into memory. Its content is untrusted. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/error.h"
#include "symbols/build_id.h"
#include "symbols/symbol_table.h"

struct elf_file {
	Elf *elf; /* NULL if it is not open */
	GElf_Ehdr header;
	struct build_id id;
	struct stat status;
	uint64_t inode_generation; /* 0 if the file system has none */
	void *image;		   /* if it was opened from memory */
};

/** False, with errno set, if @path is not an ELF file. It may be compressed, as modules are. */
bool elf_file_open(const char *path, struct elf_file *ret);

/** Fails if, since this was last asked, a file did not open for want of memory. */
struct perun_error *elf_file_starvation(void) MUST_CHECK;

/** Open a copy of this process's vdso. */
bool elf_file_open_vdso(struct elf_file *ret);

/** Open the symbols that some distributions keep compressed in .gnu_debugdata. */
bool elf_file_open_mini_debug(const struct elf_file *file, struct elf_file *ret);

void elf_file_release(struct elf_file *file);

/** NULL if there is none of that name. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *ret);

/** The address that the linker gave to the byte at @offset in the file. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *ret);

/** The reverse of that. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *ret);

/** The segment of code that holds the byte at @offset in the file. */
bool elf_file_segment(const struct elf_file *file, uint64_t offset, GElf_Phdr *ret);

/** Its first segment of code. */
bool elf_file_first_code(const struct elf_file *file, GElf_Phdr *ret);

/** Whether it is a program that runs without the dynamic loader. */
bool elf_file_is_static(const struct elf_file *file);

/** The @size bytes at @address, or NULL if the file does not hold them. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, uint64_t size);

/** Add the functions in the tables of @type, SHT_SYMTAB or SHT_DYNSYM. @file must stay open. */
struct perun_error *elf_read_symbols(const struct elf_file *file, uint32_t type,
				     struct symbol_table *table) MUST_CHECK;

/** Add NAME@plt for each stub that calls into another library. */
struct perun_error *elf_read_plt(const struct elf_file *file,
				 struct symbol_table *table) MUST_CHECK;
