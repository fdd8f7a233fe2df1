/* Tiny functions that are called often, and others that do the work. */
#define KEPT_APART __attribute__((noinline))

enum {
	ROUNDS = 100,
	STEPS = 2000
};

static volatile unsigned sink;

KEPT_APART void tiny(unsigned i)
{
	sink = i;
}

/* As a glob, its name would match the next one too, and a part of it would be a comment. */
void odd(unsigned i) __asm__("odd* #[1]");
KEPT_APART void odd(unsigned i)
{
	sink = ~i;
}

KEPT_APART void odd_work(void)
{
	for (unsigned i = 0; i < 50 * STEPS; i++)
		sink = sink * 3 + i;
}

KEPT_APART void caller(void)
{
#pragma clang loop unroll(disable)
	for (unsigned i = 0; i < STEPS; i++) {
		tiny(i);
		odd(i);
	}
}

KEPT_APART void no_loop(void)
{
	if (__builtin_expect(sink == 1, 0))
		tiny(2);
	sink = 0;
}

int main(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		caller();
		odd_work();
	}
	no_loop();
	return 0;
}
