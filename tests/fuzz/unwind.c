#include "symbols/unwind.h"

#include <sys/mman.h>

#include "base/files.h"
#include "symbols/debug_info.h"
#include "tests/fuzz/fuzz.h"

/* The input is both the binary and the stack. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum {
		STACK = 0x1000
	};
	AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	AUTO_FREE char *path = NULL;
	must(write_all(fd, data, size));
	must(format_string(&path, "/proc/self/fd/%d", fd));
	SCOPED(binary_set) set = { .origin.same_machine = true };
	SCOPED(unwinder) unwinder = { 0 };
	struct binary *binary = NULL;
	must(binary_set_add(&set, span_of(path), (struct binary_identity){ 0 }, &binary));
	must(binary_open(&set, binary));
	vec_for_each(symbol, &binary->table.symbols) {
		uint64_t address = symbol->start + (symbol->end - symbol->start) / 2;
		uint32_t rule = NONE, call = NONE;
		struct source_line line;
		must(binary_find_line(&set, binary, address, &line));
		must(binary_find_inlined(&set, binary, symbol, address, &call));
		must(unwind_compile(&unwinder, binary, address, &rule));
		struct unwind_state state = { &unwind_x86_64, .known = UINT64_MAX,
					      .stack_address = STACK, .stack = data,
					      .stack_size = size };
		for (int i = 0; i < UNWIND_REGISTERS; i++)
			state.registers[i] = STACK;
		for (int step = 0;
		     step < 4 && unwind_step(&unwinder, rule, &state) == UNWIND_STEPPED; step++)
			;
	}
	return 0;
}
