#include "base/without.h"
#include "formats/diffkemp.h"

void diffkemp_release(struct diffkemp *diffkemp)
{
}

struct perun_error *diffkemp_open(const char *path, struct diffkemp *ret)
{
	return fail(WITHOUT("DiffKemp's output", "libyaml-dev"));
}

struct semantic_changes diffkemp_find(const struct diffkemp *diffkemp, const char *name)
{
	return (struct semantic_changes){ 0 };
}
