/* Shared by work.c and the code that layers.awk generates. */
#pragma once

typedef unsigned long long u64;
void bottom(u64 *s);

/* Burn n steps of the generator and return a number from 0 to 99. */
static inline __attribute__((always_inline)) unsigned spin(u64 *s, int n)
{
	u64 x = *s;
	while (n--)
		x = x * 6364136223846793005ULL + 1442695040888963407ULL;
	*s = x;
	return (x >> 33) % 100;
}
