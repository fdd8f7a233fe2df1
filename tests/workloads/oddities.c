/* What a compiler pass must leave working: an allocator, an ifunc, asm goto, musttail, signals. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

static _Alignas(16) char pool[1 << 20];
static size_t used;
static volatile sig_atomic_t signals;

APART void *malloc(size_t size)
{
	used += (size + 15) / 16 * 16;
	return pool + used - (size + 15) / 16 * 16;
}

APART void free(void *memory)
{
	(void)memory;
}

static APART int twice(int value)
{
	return 2 * value;
}

static __attribute__((used)) int (*resolve(void))(int)
{
	return twice;
}

int resolved(int value) __attribute__((ifunc("resolve")));

APART int jump(int value)
{
	if (value > 5)
		goto done;
	__asm__ goto("" : : : : done);
	value += signals;
done:
	return value + 1;
}

APART int count_down(int left)
{
	if (!left)
		return 7;
	__attribute__((musttail)) return count_down(left - 1);
}

static void handle(int number)
{
	signals += number == SIGUSR1;
}

int main(int argc, char **argv)
{
	char copy[strlen(*argv) + argc];
	memcpy(copy, *argv, sizeof(copy));
	signal(SIGUSR1, handle);
	for (int i = 0; i < 3; i++)
		raise(SIGUSR1);
	printf("%d %d %d %d\n", resolved(argc), jump(argc), count_down(1000000 * argc),
	       strcmp(copy, *argv));
	return 0;
}
