/* A small call tree with recursion, page faults and a sleep. Usage: stacks [MILLISECONDS] */
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

/* Another name of the same length gives another build with the same addresses. */
#ifndef HOT
#define HOT hot_one
#endif

SEPARATE void HOT(long milliseconds)
{
	burn(milliseconds);
}

SEPARATE void outer(long milliseconds)
{
	burn(milliseconds);
	HOT(2 * milliseconds);
}

/* NOLINTNEXTLINE(misc-no-recursion): the recursion is what gets measured */
SEPARATE void recurse(int depth, long milliseconds)
{
	if (depth)
		recurse(depth - 1, milliseconds);
	else
		HOT(milliseconds);
}

SEPARATE void touch_pages(void)
{
	static volatile char pages[256][4096];
	for (int i = 0; i < 256; i++)
		pages[i][0] = 1;
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 30;
	outer(milliseconds);
	usleep(1000);
	touch_pages();
	recurse(3, milliseconds);
	return 0;
}
