/* One loop that waits for memory, and one that waits for its own arithmetic. */
#include <stdlib.h>

enum {
	LENGTH = 1 << 18
};

static double x[LENGTH], y[LENGTH];

static __attribute__((noinline)) void scale_and_add(double factor)
{
#pragma clang loop interleave(disable) unroll(disable)
	for (int i = 0; i < LENGTH; i++) /* streams */
		y[i] += factor * x[i];
}

static __attribute__((noinline)) double converge(double value)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < LENGTH; i++) /* chains */
		value = ((value * 0.5 + x[i]) * 0.5 + 1) * 0.5 + 2;
	return value;
}

int main(int count, char **words)
{
	double value = 0;
	for (int i = 0; i < LENGTH; i++)
		x[i] = i;
	for (long round = count > 1 ? strtol(words[1], NULL, 10) : 1; round > 0; round--) {
		for (int i = 0; i < 8; i++)
			scale_and_add(value);
		value = converge(value);
	}
	return y[count] < 0;
}
