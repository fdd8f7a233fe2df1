/* Prints records as JSON, parses them and indexes their words, as many times as it is told. */
#include <stdio.h>
#include <stdlib.h>

#define JSMN_HEADER
#include <jsmn.h>
#include <stb/stb_ds.h>
#include <stb/stb_sprintf.h>

enum {
	DOCUMENTS = 150,
	RECORDS = 12,
	TOKENS = 256
};

static char document[4096];
static struct {
	char *key;
	int value;
} * words;
static struct {
	int key, value;
} * places;
static int *lengths;
static unsigned noise, sum;

static int print_document(void)
{
	char *end = document;
	for (int i = 0; i < RECORDS; i++) {
		noise = noise * 1103515245 + 12345;
		end += stbsp_sprintf(end,
				     "%c{\"identifier\": %u, \"name\": \"user_%06x\", "
				     "\"balance\": %.3f, \"tags\": [\"%-8s\", %d]}",
				     i ? ',' : '[', noise >> 12, noise >> 20, noise / 977.0,
				     noise & 256 ? "new" : "regular", i);
	}
	*end++ = ']';
	return (int)(end - document);
}

static void index_document(int size)
{
	jsmn_parser parser;
	jsmntok_t tokens[TOKENS];
	jsmn_init(&parser);
	int count = jsmn_parse(&parser, document, size, tokens, TOKENS);
	for (int i = 0; i < count; i++) {
		arrput(lengths, tokens[i].end - tokens[i].start);
		if (tokens[i].size)
			continue;
		char *word = document + tokens[i].start;
		document[tokens[i].end] = '\0';
		int seen = shget(words, word), place = tokens[i].start + size * 64;
		shput(words, word, seen + 1);
		hmput(places, place, i);
		sum = sum * 31 + seen + tokens[i].type;
	}
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		noise = 1;
		sh_new_arena(words);
		for (int i = 0; i < DOCUMENTS; i++)
			index_document(print_document());
		sum += shlen(words) + hmlen(places) + arrlen(lengths);
		shfree(words);
		hmfree(places);
		arrfree(lengths);
	}
	printf("%x\n", sum);
	return 0;
}
