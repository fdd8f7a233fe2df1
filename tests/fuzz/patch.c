#include "learn/edits.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(patch) patch = { 0 };
	SCOPED(edits) edits = { 0 };
	if (!succeeds(patch_parse((struct span){ (const char *)data, size }, &patch)))
		return 0;
	must(edits_find(&patch, &edits));
	vec_for_each(function, &edits.functions) {
		if (!function->spots.count ||
		    function->last_line >= function->file->versions[OLD].partners.count)
			abort();
		vec_for_each(call, &function->calls)
			if (call->spot >= function->spots.count)
				abort();
	}
	return 0;
}
