#include "formats/diffkemp.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(diffkemp) diffkemp = { 0 };
	must(input_from_memory("input", data, size, &input));
	if (!succeeds(diffkemp_read(&input, &diffkemp)))
		return 0;
	vec_for_each(change, &diffkemp.changes)
		if (!strchr(change->function, '.') &&
		    !diffkemp_find(&diffkemp, change->function).count)
			abort();
	return 0;
}
