/* Some bindings make their handles anew for each task, so finding one takes no lock. */
#include "contrib/itt/collector/collector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	BUCKETS = 1 << 16,
	OWN_WORDS = 1 << 20
};

static struct name *buckets[BUCKETS];

/* The program's heap comes last, as the heap collector would count what we take from it. */
void *keep(size_t size)
{
	static uint64_t own[OWN_WORDS];
	static size_t used;
	size_t words = (size + sizeof(*own) - 1) / sizeof(*own);
	size_t end = __atomic_add_fetch(&used, words, __ATOMIC_RELAXED);
	if (end <= OWN_WORDS)
		return own + end - words;
	KEEP_ERRNO;
	return calloc(1, size);
}

static struct name *find(struct name *name, uint64_t hash, const char *text, size_t length)
{
	while (name &&
	       (name->hash != hash || strncmp(name->text, text, length) != 0 || name->text[length]))
		name = name->next;
	return name;
}

static struct name *add(struct name **bucket, struct name *first, uint64_t hash, const char *text,
			size_t length)
{
	struct name *name = keep(sizeof(*name) + length + 1);
	if (!name)
		return NULL;
	name->next = first;
	name->hash = hash;
	name->string.text = name->domain.name = memcpy(name->text, text, length);
	name->domain.is_enabled = 1;
	while (!__atomic_compare_exchange_n(bucket, &name->next, name, false, __ATOMIC_RELEASE,
					    __ATOMIC_ACQUIRE)) {
		struct name *rival = find(name->next, hash, text, length);
		if (rival)
			return rival;
	}
	return name;
}

struct name *intern(const char *text, size_t length)
{
	if (!text)
		return NULL;
	length = strnlen(text, MIN(length, ITT_MAX_TEXT_BYTES));
	uint64_t hash = XXH3_64bits(text, length);
	struct name **bucket = &buckets[hash % BUCKETS];
	struct name *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	struct name *name = find(first, hash, text, length);
	return name ? name : add(bucket, first, hash, text, length);
}

struct api_string *string_handle_create(const char *text)
{
	struct name *name = intern(text, SIZE_MAX);
	return name ? &name->string : NULL;
}

/* The stub's macros read a domain's flag without a check. */
struct api_domain *domain_create(const char *text)
{
	static struct api_domain disabled;
	struct name *name = intern(text, SIZE_MAX);
	return name ? &name->domain : &disabled;
}

uint32_t learn_text(const char *text, uint32_t *memo)
{
	struct name *name = intern(text, SIZE_MAX);
	if (!name)
		return 0;
	uint32_t id = __atomic_load_n(&name->string.spare_number, __ATOMIC_RELAXED);
	if (!id) {
		uint32_t fresh = put_text(name->text, SIZE_MAX);
		if (__atomic_compare_exchange_n(&name->string.spare_number, &id, fresh, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			id = fresh;
	}
	__atomic_store_n(memo, id, __ATOMIC_RELAXED);
	return id;
}
