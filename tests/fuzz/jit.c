#include "symbols/jit.h"

#include "tests/fuzz/fuzz.h"

/* A jitdump if it starts like one, else a perf map. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(binary_set) set = { 0 };
	struct binary *binary = NULL;
	must(input_from_memory("jit", data, size, &input));
	must(jit_binary(&set, 1, &binary));
	succeeds(size && *data == 'D' ? jitdump_read(input, binary, true)
				      : perf_map_read(input, binary));
	vec_for_each(symbol, &binary->table.symbols) {
		struct source_line line = { 0 };
		jit_find_line(binary, symbol->start, &line);
		const volatile uint8_t *code = binary_code(binary, symbol);
		if (code)
			(void)code[symbol->end - symbol->start - 1];
	}
	return 0;
}
