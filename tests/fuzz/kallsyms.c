#include "tests/fuzz/symbols.h"

#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(kallsyms) kallsyms = { 0 };
	must(input_from_memory("kallsyms", data, size, &input));
	if (succeeds(kallsyms_read(input, "_text", &kallsyms)))
		use_symbols(&kallsyms.table);
	return 0;
}
