/* The input is an ELF file, and also clang's section for one function. */
#include <sys/mman.h>

#include "base/files.h"
#include "contrib/heap/graph/extract.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	AUTO_FREE char *path = NULL;
	must(write_all(fd, data, size));
	must(format_string(&path, "/proc/self/fd/%d", fd));
	SCOPED(call_graph) graph = { 0 };
	struct extraction_counts counts;
	succeeds(call_graph_extract(&graph, path, &(struct symbol_paths){ 0 }, true, &counts));

	struct extraction extraction = { .routines = { &(struct routine){ 0 }, 1, 1 } };
	succeeds(read_clang_section(&extraction, cursor_over(data, size), 8));
	vec_release(&extraction.called_types);
	return 0;
}
