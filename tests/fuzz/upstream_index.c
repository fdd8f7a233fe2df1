/* The index of a commit in a .perun directory. */
#include "formats/upstream.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(upstream_listing) listing = { 0 };
	struct span index = { (const char *)data, size };
	if (succeeds(upstream_read_index(index, "objects", "c", &listing)))
		vec_for_each(entry, &listing.entries)
			if (strlen(entry->path) != strlen("objects/") + 41)
				abort();
	return 0;
}
