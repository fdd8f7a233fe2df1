/* Allocations behind tail calls, a switch, a library call, and pointers of two types. */
#include <stdlib.h>

#define FUNCTION __attribute__((noinline))

void *volatile kept;

FUNCTION long grab(long size)
{
	kept = malloc((size_t)size);
	return size + !kept;
}

FUNCTION long jumper(long size)
{
	return grab(size + 1);
}

FUNCTION long by_number(long size)
{
	return jumper(size) * 3;
}

FUNCTION int by_text(const char *text)
{
	return (int)grab(*text) * 5;
}

long (*volatile number_hook)(long) = by_number;
int (*volatile text_hook)(const char *);

FUNCTION long pointer_jumper(long size)
{
	return number_hook(size + 2);
}

FUNCTION long call_number(long size)
{
	return number_hook(size) * 7;
}

FUNCTION int call_text(const char *text)
{
	return text_hook(text) * 11;
}

FUNCTION long choose(int which)
{
	switch (which) {
	case 0:
		return call_number(1) * 13;
	case 1:
		return call_text("a") * 17;
	case 2:
		return pointer_jumper(3) * 19;
	case 3:
		return jumper(4) * 23;
	case 4:
		return grab(5) * 29;
	default:
		return 0;
	}
}

int main(int count, char **words)
{
	(void)words;
	text_hook = by_text;
	long sum = 0;
	for (int which = 0; which < 4 + count; which++)
		sum += choose(which);
	return !sum;
}
