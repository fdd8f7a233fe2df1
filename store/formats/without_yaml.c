#include "base/without.h"
#include "formats/diffkemp.h"

struct perun_error *diffkemp_open(const char *path, struct diffkemp *ret)
{
	return fail(WITHOUT("DiffKemp's output", "libyaml-dev"));
}
