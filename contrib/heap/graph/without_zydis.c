#include "base/without.h"
#include "contrib/heap/graph/extract.h"

struct perun_error *sweep_routines(struct extraction *extraction)
{
	return fail(WITHOUT("reading machine code", "libzydis-dev"));
}
