#include "tests/fuzz/symbols.h"

#include <sys/mman.h>

#include "base/files.h"
#include "symbols/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	AUTO_FREE char *path = NULL;
	must(write_all(fd, data, size));
	must(format_string(&path, "/proc/self/fd/%d", fd));

	SCOPED(elf_file) file = { 0 };
	SCOPED(elf_file) mini_debug = { 0 };
	SCOPED(symbol_table) table = { 0 };
	if (!elf_file_open(path, &file))
		return 0;
	must(elf_read_symbols(&file, SHT_SYMTAB, &table));
	must(elf_read_symbols(&file, SHT_DYNSYM, &table));
	must(elf_read_plt(&file, &table));
	if (elf_file_open_mini_debug(&file, &mini_debug))
		must(elf_read_symbols(&mini_debug, SHT_SYMTAB, &table));
	uint64_t address;
	elf_file_address(&file, size / 2, &address);
	use_symbols(&table);
	return 0;
}
