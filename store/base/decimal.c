#include "base/decimal.h"

#include <stdio.h>

int64_t power_of_ten(int exponent)
{
	int64_t power = 1;
	while (exponent-- > 0)
		power *= 10;
	return power;
}

bool decimal_rescale(struct decimal *number, int scale)
{
	for (; number->scale < scale; number->scale++)
		if (__builtin_mul_overflow(number->digits, 10, &number->digits))
			return false;
	int64_t dropped = 0;
	for (; number->scale > scale; number->scale--) {
		dropped = number->digits % 10;
		number->digits /= 10;
		number->rounded |= dropped != 0;
	}
	number->digits += (dropped >= 5) - (dropped <= -5);
	return true;
}

static bool parse_exponent(struct span text, int *ret)
{
	bool negative = span_drop_prefix(&text, "-");
	if (!negative)
		span_drop_prefix(&text, "+");
	uint64_t size;
	if (!span_to_decimal(text, &size) || size > 400)
		return false;
	*ret = negative ? -(int)size : (int)size;
	return true;
}

bool decimal_parse(struct span text, struct decimal *ret)
{
	enum {
		MAX_LENGTH = 400
	};
	struct decimal number = { 0 };
	bool in_fraction = false, has_digits = false, full = false;
	size_t i = 0;
	if (text.length > MAX_LENGTH)
		return false;
	for (; i < text.length && (text.at[i] | 0x20) != 'e'; i++) {
		char c = text.at[i];
		if (c == '.' && !in_fraction) {
			in_fraction = true;
			continue;
		}
		if (!is_digit(c))
			return false;
		has_digits = true;
		full |= number.digits > (INT64_MAX - (c - '0')) / 10;
		if (full && !in_fraction)
			return false;
		if (full) {
			number.rounded |= c != '0';
		} else {
			number.digits = number.digits * 10 + (c - '0');
			number.scale += in_fraction;
		}
	}
	int exponent = 0;
	if (!has_digits || (i < text.length && !parse_exponent(span_from(text, i + 1), &exponent)))
		return false;
	number.scale -= exponent;
	if (!decimal_rescale(&number, MIN(MAX(number.scale, 0), MAX_SCALE)))
		return false;
	for (; number.scale && number.digits % 10 == 0; number.scale--)
		number.digits /= 10;
	*ret = number;
	return true;
}

bool duration_parse(struct span text, int64_t *ret)
{
	static const struct {
		const char *suffix;
		int exponent, factor;
	} units[] = {
		{ "ns", 0, 1 }, { "us", 3, 1 },	  { "ms", 6, 1 }, { "s", 9, 1 },
		{ "m", 9, 60 }, { "h", 9, 3600 }, { "", 9, 1 },
	};
	size_t unit = 0;
	while (!span_drop_suffix(&text, units[unit].suffix))
		unit++;
	struct decimal number;
	return decimal_parse(text, &number) && decimal_rescale(&number, units[unit].exponent) &&
	       !__builtin_mul_overflow(number.digits, units[unit].factor, ret);
}

struct number_text quotient_format(int64_t dividend, int64_t divisor)
{
	uint64_t whole = magnitude_of(dividend) / (uint64_t)divisor;
	uint64_t rest = magnitude_of(dividend) % (uint64_t)divisor, fraction = 0;
	uint64_t one = (uint64_t)power_of_ten(MAX_SCALE);
	if (rest)
		fraction = (uint64_t)((long double)rest / (long double)divisor * (long double)one +
				      0.5L);
	struct number_text number;
	int length = snprintf(number.text, sizeof(number.text), "%s%" PRIu64,
			      dividend < 0 ? "-" : "", whole + fraction / one);
	int decimals = MAX_SCALE;
	for (fraction %= one; fraction && fraction % 10 == 0; fraction /= 10)
		decimals--;
	if (fraction)
		snprintf(number.text + length, sizeof(number.text) - (size_t)length, ".%0*" PRIu64,
			 decimals, fraction);
	return number;
}

bool percent_parse(struct span text, double *ret)
{
	struct decimal number;
	span_drop_suffix(&text, "%");
	if (!decimal_parse(span_trim(text), &number))
		return false;
	*ret = (double)number.digits / (double)power_of_ten(number.scale + 2);
	return true;
}
