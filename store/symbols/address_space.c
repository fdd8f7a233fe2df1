#include "symbols/address_space.h"

struct address_space *address_space_share(struct address_space *space)
{
	if (space)
		space->owners++;
	return space;
}

void address_space_drop(struct address_space *space)
{
	if (!space || --space->owners)
		return;
	vec_release(&space->mappings);
	free(space);
}
DEFINE_AUTO(address_space, address_space_drop)

static struct perun_error *make_private(struct address_space **space)
{
	if (*space && (*space)->owners == 1)
		return NULL;
	AUTO(address_space) *copy = NULL;
	TRY(ALLOCATE(copy, 1));
	copy->owners = 1;
	if (*space)
		TRY(vec_append(&copy->mappings, (*space)->mappings.at, (*space)->mappings.count));
	address_space_drop(*space);
	*space = TAKE(copy);
	return NULL;
}

struct perun_error *address_space_map(struct address_space **space, struct mapping mapping)
{
	TRY(make_private(space));
	if (mapping.end <= mapping.start)
		return NULL;
	__auto_type all = &(*space)->mappings;
	TRY(vec_reserve(all, 2));
	size_t first = vec_upper_bound(all, end, mapping.start);
	size_t after = vec_upper_bound(all, start, mapping.end - 1);

	struct mapping pieces[3];
	size_t count = 0;
	if (first < after && all->at[first].start < mapping.start) {
		pieces[count] = all->at[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < after && all->at[after - 1].end > mapping.end) {
		struct mapping tail = all->at[after - 1];
		tail.offset += mapping.end - tail.start;
		tail.start = mapping.end;
		pieces[count++] = tail;
	}
	memmove(all->at + first + count, all->at + after, (all->count - after) * sizeof(mapping));
	memcpy(all->at + first, pieces, count * sizeof(mapping));
	all->count += count - (after - first);
	return NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t after = space ? vec_upper_bound(&space->mappings, start, address) : 0;
	return after && address < space->mappings.at[after - 1].end ? &space->mappings.at[after - 1]
								    : NULL;
}
