/*
 * Allocates at the ends of random call paths through frames of every kind, and prints each path
 * with its size. A path shares a random part with the one before, as real stacks do.
 */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION __attribute__((noinline)) void
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum {
	KINDS = 5,
	DEEPEST = 60
};

typedef void step_function(const char *path, size_t size);
step_function plain, twin, wide, growing, realigned, allocate;

static step_function *const steps[] = { allocate, plain, twin, wide, growing, realigned };
static const char *const names[] = { "allocate", "plain", "twin", "wide", "growing", "realigned" };

#define GO_ON() (steps[(int)*path](path + 1, size), ({ KEEP(path); }))

FUNCTION allocate(const char *path, size_t size)
{
	void *block = malloc(size);
	KEEP(block);
	free(block);
	KEEP(path);
}

FUNCTION plain(const char *path, size_t size)
{
	GO_ON();
}

/* Its frame has the size of that of plain(), so only a return address tells them apart. */
FUNCTION twin(const char *path, size_t size)
{
	GO_ON();
	__asm__ volatile("nop");
}

/* It leaves what earlier calls wrote, and has no frame pointer in that register. */
FUNCTION wide(const char *path, size_t size)
{
	char room[256];
	KEEP(room);
#ifdef __OPTIMIZE__
	__asm__ volatile("mov %0, %%rbp" : : "r"(size) : "rbp");
#endif
	GO_ON();
}

FUNCTION growing(const char *path, size_t size)
{
	KEEP(alloca(16 * (size % 4) + 16));
	GO_ON();
}

FUNCTION realigned(const char *path, size_t size)
{
	_Alignas(64) char aligned[64];
	KEEP(aligned);
	KEEP(alloca(16 * (size % 3) + 16));
	GO_ON();
}

int main(int count, char **words)
{
	char path[DEEPEST + 1] = "";
	for (long round = count > 1 ? strtol(words[1], NULL, 10) : 1; round--;) {
		size_t depth = strlen(path), size = (size_t)random() % 1000 + 1;
		if (depth && random() % 2) {
			path[(size_t)random() % depth] = (char)(random() % KINDS + 1);
		} else {
			depth = (size_t)random() % (depth + 1);
			for (long more = random() % 30; more-- && depth < DEEPEST;)
				path[depth++] = (char)(random() % KINDS + 1);
			path[depth] = 0;
		}
		steps[(int)*path](path + 1, size);
		for (const char *at = path; *at; at++)
			printf("%s;", names[(int)*at]);
		printf("allocate %zu\n", size);
	}
	return 0;
}
