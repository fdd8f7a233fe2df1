/*
 * Count the words of a generated text and print the commonest.
 * With -DQUICK_HASH it carries the regression that the demo finds: a hash that looks cheaper.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	VOCABULARY = 10000,
	MAX_WORD = 12,
	PAGE_WORDS = 1000,
	PAGES = 10000,
	BUCKETS = 1 << 16
};

struct entry {
	struct entry *next;
	long count;
	char word[MAX_WORD + 1];
};

static char vocabulary[VOCABULARY][MAX_WORD + 1];
static struct entry entries[VOCABULARY], *buckets[BUCKETS];
static int entry_count;

static unsigned random_below(unsigned limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * limit >> 32;
}

static void invent_vocabulary(void)
{
	for (int i = 0; i < VOCABULARY; i++) {
		int length = 3 + random_below(MAX_WORD - 2);
		for (int k = 0; k < length; k++)
			vocabulary[i][k] = 'a' + random_below(26);
	}
}

/* As in real text, a few words are far more common than the rest. */
static void write_page(char *page)
{
	for (int i = 0; i < PAGE_WORDS; i++) {
		const char *word = vocabulary[random_below(1 + random_below(VOCABULARY))];
		while (*word)
			*page++ = *word++;
		*page++ = ' ';
	}
	*page = '\0';
}

static unsigned hash_word(const char *word)
{
#ifdef QUICK_HASH
	return word[0] * 256 + word[1];
#else
	unsigned hash = 2166136261u; /* FNV-1a */
	while (*word)
		hash = (hash ^ *word++) * 16777619u;
	return hash;
#endif
}

/* Not strcmp(): the C library keeps no frame pointers, so its callers would drop out of stacks. */
static bool same_word(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

static struct entry *find_entry(struct entry *chain, const char *word)
{
	while (chain && !same_word(chain->word, word))
		chain = chain->next;
	return chain;
}

static void count_word(const char *word)
{
	struct entry **bucket = &buckets[hash_word(word) % BUCKETS];
	struct entry *entry = find_entry(*bucket, word);

	if (!entry) {
		entry = &entries[entry_count++];
		snprintf(entry->word, sizeof entry->word, "%s", word);
		entry->next = *bucket;
		*bucket = entry;
	}
	entry->count++;
}

static void count_page(char *page)
{
	for (char *word = page; *page; page++) {
		if (*page == ' ') {
			*page = '\0';
			count_word(word);
			word = page + 1;
		}
	}
}

static void print_commonest(void)
{
	const struct entry *best = entries;

	for (int i = 1; i < entry_count; i++)
		if (entries[i].count > best->count)
			best = &entries[i];
	printf("%d different words; the commonest is \"%s\", %ld times\n", entry_count, best->word,
	       best->count);
}

int main(void)
{
	static char page[PAGE_WORDS * (MAX_WORD + 1) + 1];

	invent_vocabulary();
	for (int i = 0; i < PAGES; i++) {
		write_page(page);
		count_page(page);
	}
	print_commonest();
	return EXIT_SUCCESS;
}
