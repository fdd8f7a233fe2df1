#include "engine/definitions.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span source = { (const char *)data, size };
	SCOPED_VEC definition_vec all = { 0 };
	must(find_definitions(source, &all));
	vec_for_each(definition, &all)
		if (definition->name.at < source.at ||
		    span_end(definition->body) > span_end(source))
			abort();
	return 0;
}
