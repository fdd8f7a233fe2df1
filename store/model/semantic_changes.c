#include "model/semantic_changes.h"

void diffkemp_release(struct diffkemp *diffkemp)
{
	vec_release(&diffkemp->changes);
	string_pool_release(&diffkemp->strings);
}

struct semantic_changes diffkemp_find(const struct diffkemp *diffkemp, const char *name)
{
	if (!diffkemp || !diffkemp->changes.count)
		return (struct semantic_changes){ 0 };
	const struct semantic_change *all = diffkemp->changes.at;
	struct span bare = { name, strcspn(name, ".") };
	size_t first = 0, end = diffkemp->changes.count;
	while (first < end) {
		size_t middle = first + (end - first) / 2;
		if (strncmp(all[middle].function, name, bare.length) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < diffkemp->changes.count && span_is(bare, all[end].function))
		end++;
	return (struct semantic_changes){ all + first, end - first };
}
