/* Work whose amounts are known. Usage: counted heap|loops|control|memory|fork|wait|crash|abort */
#include <immintrin.h>
#include <malloc.h>
#include <perun_valgrind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static void *volatile kept;
static volatile double numbers[64], sum;

SEPARATE void leak(size_t size)
{
	kept = malloc(size);
}

SEPARATE void spike(void)
{
	void *blocks[4] = { calloc(1000, 10), memalign(64, 2000), aligned_alloc(64, 640) };
	if (posix_memalign(&blocks[3], 64, 360))
		abort();
	for (int i = 0; i < 4; i++)
		free(kept = blocks[i]);
}

SEPARATE void grow(void)
{
	kept = NULL;
	for (size_t size = 1000; size <= 3000; size += 1000)
		kept = realloc(kept, size);
	free(kept);
}

SEPARATE void nested(int rows, int columns)
{
	for (int row = 0; row < rows; row++)			 /* outer */
		for (int column = 0; column < columns; column++) /* inner */
			sum = sum + numbers[column] * numbers[row];
}

SEPARATE void packed(int count)
{
	volatile __m128 vector = _mm_set1_ps(1);
	for (int i = 0; i < count; i++) /* packed */
		vector = _mm_add_ps(vector, vector);
}

SEPARATE void inside(void)
{
	nested(2, 2);
}

SEPARATE void control(void)
{
	static char pool[100];
	packed(1);
	PERUN_RESUME();
	PERUN_REGION_BEGIN("my region");
	inside();
	PERUN_ALLOCATED(pool, 60);
	PERUN_REGION_END();
	inside();
	PERUN_FREED(pool);
	PERUN_PAUSE();
	packed(1);
}

/* Far more than the last cache holds, in an order that no predictor follows. */
SEPARATE void wander(void)
{
	static volatile char field[32 << 20];
	for (unsigned i = 0, at = 1; i < 300000; i++) {
		at = at * 1103515245 + 12345;
		if (at & 0x10000)
			field[at >> 7]++;
	}
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";
	leak(100);
	if (!strcmp(what, "heap")) {
		spike();
		grow();
	} else if (!strcmp(what, "loops")) {
		nested(argc * 5, argc * 10);
		nested(argc, argc * 3);
		packed(argc * 50);
	} else if (!strcmp(what, "control")) {
		control();
	} else if (!strcmp(what, "memory")) {
		wander();
	} else if (!strcmp(what, "fork")) {
		if (!fork())
			spike();
		else if (wait(NULL) > 0)
			execl(argv[0], argv[0], "loops", NULL);
	} else if (!strcmp(what, "wait")) {
		PERUN_CHECKPOINT();
		dprintf(STDOUT_FILENO, "%d\n", getpid());
		while (getchar() != EOF)
			inside();
	} else if (!strcmp(what, "abort")) {
		abort();
	} else if (!strcmp(what, "crash")) {
		kept = NULL;
		return *(volatile int *)kept; /* NOLINT: it is meant to crash */
	}
	return 0;
}
