/* The index of a commit: "pidx", a version, a count, and an entry for each of its profiles. */
#include <endian.h>

#include "base/cursor.h"
#include "formats/upstream.h"

enum {
	HASH_BYTES = 20
};

struct index_entry {
	uint32_t date;
	const uint8_t *hash;
	struct span name;
};

/* The strings that follow the name are in the object too. */
static struct index_entry next_entry(struct cursor *cursor, int strings)
{
	struct index_entry entry;
	entry.date = le32toh(cursor_u32(cursor));
	entry.hash = cursor_take(cursor, HASH_BYTES, 1);
	entry.name = cursor_string(cursor);
	while (strings--)
		cursor_take(cursor, le32toh(cursor_u32(cursor)), 1);
	return entry;
}

static bool fits(struct cursor cursor, uint32_t count, int strings)
{
	while (count-- && !cursor.overrun)
		next_entry(&cursor, strings);
	return !cursor.overrun && !cursor_left(&cursor);
}

static struct perun_error *add_entry(struct upstream_listing *listing, const char *objects,
				     const char *commit, const struct index_entry *found)
{
	char hex[2 * HASH_BYTES + 1];
	for (size_t i = 0; i < HASH_BYTES; i++)
		snprintf(hex + 2 * i, 3, "%02x", found->hash[i]);
	struct upstream_entry entry = { .date = found->date };
	TRY(string_format(&listing->strings, &entry.path, "%s/%.2s/%s", objects, hex, hex + 2));
	TRY(string_keep(&listing->strings, span_basename(found->name), &entry.name));
	TRY(string_keep(&listing->strings, span_of(commit), &entry.commit));
	return vec_push(&listing->entries, entry);
}

struct perun_error *upstream_read_index(struct span index, const char *objects, const char *commit,
					struct upstream_listing *listing)
{
	struct cursor cursor = cursor_over(index.at, index.length);
	cursor_take(&cursor, strlen(UPSTREAM_INDEX_MAGIC), 1);
	uint32_t version = le32toh(cursor_u32(&cursor)), count = le32toh(cursor_u32(&cursor));
	if (!cursor.overrun && version != 1 && version != 2)
		return fail("this is version %" PRIu32 " of the index, and only 1 and 2 are read",
			    version);
	/* Three layouts say version 2, so the one that fits the file is the one. */
	int strings = version == 1 ? 0 : fits(cursor, count, 6) ? 6 : 5;
	if (!fits(cursor, count, strings))
		return fail("the index does not hold the %" PRIu32 " entries that it counts; "
			    "get a new copy, or move it away",
			    count);
	while (count--) {
		struct index_entry entry = next_entry(&cursor, strings);
		TRY(add_entry(listing, objects, commit, &entry));
	}
	return NULL;
}
