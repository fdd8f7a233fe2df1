/* Exact decimal numbers, whatever the locale. */
#pragma once

#include "base/span.h"

enum {
	MAX_SCALE = 9
};

/** The number digits / 10^scale. */
struct decimal {
	int64_t digits;
	int scale;
	bool rounded;
};

/** @exponent is from 0 to 18. */
int64_t power_of_ten(int exponent);

/**
 * Parse "12", "0.50" or "1e+06" at the smallest scale that is exact, rounding past MAX_SCALE.
 * False for anything else, a sign included, and for a number beyond 63 bits.
 */
bool decimal_parse(struct span text, struct decimal *ret);

/** Bring @number to @scale, rounding if that is smaller. False if it does not fit. */
bool decimal_rescale(struct decimal *number, int scale);

/** Parse "1.5s", "20ms", "3us", "7ns", "2m" or plain seconds into nanoseconds. */
bool duration_parse(struct span text, int64_t *ret);

struct number_text {
	char text[48];
};

/** @dividend / @divisor in plain digits: no decimals if it is whole, else up to MAX_SCALE. */
struct number_text quotient_format(int64_t dividend, int64_t divisor);

/** "2.5" and "2.5%" both give 0.025. */
bool percent_parse(struct span text, double *ret);
