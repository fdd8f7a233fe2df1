#include "tool.h"

void *keep(size_t size)
{
	enum {
		CHUNK = 1 << 20
	};
	static char *next;
	static size_t left;
	size = (size + 7) / 8 * 8;
	if (size > left) {
		left = size > CHUNK ? size : CHUNK;
		next = VG_(calloc)("perun.keep", 1, left);
	}
	left -= size;
	next += size;
	return next - size;
}

static size_t home_of(const struct map *map, uint64_t a, uint64_t b)
{
	return (size_t)((a + b * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U >> 32) & map->mask;
}

static struct map_slot *slot_of(const struct map *map, uint64_t a, uint64_t b)
{
	size_t at = home_of(map, a, b);
	while (map->slots[at].a && (map->slots[at].a != a || map->slots[at].b != b))
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->mask = old.slots ? 2 * old.mask + 1 : 1023;
	NEW(map->slots, map->mask + 1);
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].a)
			*slot_of(map, old.slots[i].a, old.slots[i].b) = old.slots[i];
	VG_(free)(old.slots);
}

void **map_place(struct map *map, uint64_t a, uint64_t b)
{
	if (UNLIKELY(map->count >= map->mask / 2))
		grow(map);
	struct map_slot *slot = slot_of(map, a, b);
	if (!slot->a) {
		*slot = (struct map_slot){ a, b, NULL };
		map->count++;
	}
	return &slot->value;
}

void *map_take(struct map *map, uint64_t a, uint64_t b)
{
	struct map_slot *slot = map->slots ? slot_of(map, a, b) : NULL;
	if (!slot || !slot->a)
		return NULL;
	void *value = slot->value;
	/* Close the gap with each later key that would not be found past it. */
	size_t gap = (size_t)(slot - map->slots);
	for (size_t at = (gap + 1) & map->mask; map->slots[at].a; at = (at + 1) & map->mask) {
		if (((at - home_of(map, map->slots[at].a, map->slots[at].b)) & map->mask) >=
		    ((at - gap) & map->mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap].a = 0;
	map->count--;
	return value;
}

void map_clear(struct map *map)
{
	VG_(free)(map->slots);
	*map = (struct map){ 0 };
}
