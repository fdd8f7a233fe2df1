/* Each program here drives one of Debian's static libraries: PROGRAM first|second ROUNDS */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned noise = 1;

static inline unsigned below(unsigned limit)
{
	noise = noise * 1103515245 + 12345;
	return (noise >> 8) % limit;
}

static inline const char *word(void)
{
	static const char *const words[] = { "oak",   "river",	"thunder", "storm", "axe",
					     "eagle", "meadow", "hill",	   "iris",  "lightning" };
	return words[below(sizeof(words) / sizeof(*words))];
}

/** Whether it went well. */
bool work(bool is_second);

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--)
		if (!work(!strcmp(argv[1], "second")))
			return 1;
	return 0;
}
