/* What operators and functions compute. Null goes through arithmetic, and equals only itself. */
#include <math.h>

#include "base/escape.h"
#include "engine/query/expression.h"

static struct value operand(const struct expression *expression, size_t index, size_t row)
{
	return evaluate(expression->operands.at[index], row);
}

struct value evaluate_comparison(const struct expression *expression, size_t row)
{
	struct value a = operand(expression, 0, row);
	return boolean_value(values_are(a, operand(expression, 1, row), expression->variant));
}

/* False if the result is no integer of 64 bits. */
static bool calculate_exactly(int sign, int64_t a, int64_t b, int64_t *ret)
{
	if (sign == '+')
		return !__builtin_add_overflow(a, b, ret);
	if (sign == '-')
		return !__builtin_sub_overflow(a, b, ret);
	if (sign == '*')
		return !__builtin_mul_overflow(a, b, ret);
	if (b <= 0)
		return false;
	*ret = sign == '%' ? a % b : a / b;
	return sign == '%' || a % b == 0;
}

struct value value_calculate(int sign, struct value a, struct value b)
{
	int64_t exact;
	if (!value_is_number(a) || !value_is_number(b))
		return NULL_VALUE;
	if (a.type == PERUN_INTEGER && b.type == PERUN_INTEGER &&
	    calculate_exactly(sign, a.integer, b.integer, &exact))
		return integer_value(exact);
	double x = value_as_real(a), y = value_as_real(b);
	if (sign == '/' || sign == '%')
		return y == 0 ? NULL_VALUE : real_value(sign == '/' ? x / y : fmod(x, y));
	return real_value(sign == '+' ? x + y : sign == '-' ? x - y : x * y);
}

struct value evaluate_arithmetic(const struct expression *expression, size_t row)
{
	struct value a = operand(expression, 0, row);
	return value_calculate(expression->variant, a, operand(expression, 1, row));
}

struct value evaluate_and(const struct expression *expression, size_t row)
{
	for (size_t i = 0; i < expression->operands.count; i++)
		if (!value_is_true(operand(expression, i, row)))
			return boolean_value(false);
	return boolean_value(true);
}

struct value evaluate_or(const struct expression *expression, size_t row)
{
	for (size_t i = 0; i < expression->operands.count; i++)
		if (value_is_true(operand(expression, i, row)))
			return boolean_value(true);
	return boolean_value(false);
}

struct value evaluate_not(const struct expression *expression, size_t row)
{
	return boolean_value(!value_is_true(operand(expression, 0, row)));
}

struct value evaluate_in(const struct expression *expression, size_t row)
{
	struct value wanted = operand(expression, 0, row);
	for (size_t i = 1; i < expression->operands.count; i++)
		if (!value_compare(wanted, operand(expression, i, row)))
			return boolean_value(true);
	return boolean_value(false);
}

struct value evaluate_match(const struct expression *expression, size_t row)
{
	struct value text = operand(expression, 0, row);
	bool matches = false;
	if (text.type == PERUN_TEXT && !expression->source->error)
		source_check(expression->source, pattern_test(expression->pattern, text.text,
							      !text.is_transient, &matches));
	return boolean_value(matches);
}

static struct value evaluate_abs(const struct expression *expression, size_t row)
{
	struct value number = operand(expression, 0, row);
	bool is_negative = value_is_number(number) && value_as_real(number) < 0;
	return value_calculate('*', number, integer_value(is_negative ? -1 : 1));
}

static struct value evaluate_round(const struct expression *expression, size_t row)
{
	struct value number = operand(expression, 0, row);
	struct value digits =
		expression->operands.count > 1 ? operand(expression, 1, row) : integer_value(0);
	if (!value_is_number(number) || digits.type != PERUN_INTEGER)
		return NULL_VALUE;
	if (number.type == PERUN_INTEGER && digits.integer >= 0)
		return number;
	double factor = pow(10, fabs(value_as_real(digits))), real = value_as_real(number);
	return real_value(digits.integer < 0 ? round(real / factor) * factor
					     : round(real * factor) / factor);
}

static struct value evaluate_bucket(const struct expression *expression, size_t row)
{
	struct value number = operand(expression, 0, row), size = operand(expression, 1, row);
	struct value rest = value_calculate('%', number, size);
	if (value_is_number(rest) && value_as_real(rest) < 0)
		rest = value_calculate('+', rest, size);
	return value_calculate('-', number, rest);
}

static struct value evaluate_length(const struct expression *expression, size_t row)
{
	struct value text = operand(expression, 0, row);
	if (text.type != PERUN_TEXT)
		return NULL_VALUE;
	int64_t length = 0;
	for (struct span rest = span_of(text.text); rest.length; length++)
		rest = span_from(rest, (size_t)glyph_at(rest).size);
	return integer_value(length);
}

static struct value evaluate_if(const struct expression *expression, size_t row)
{
	return operand(expression, value_is_true(operand(expression, 0, row)) ? 1 : 2, row);
}

static struct value evaluate_coalesce(const struct expression *expression, size_t row)
{
	struct value first = operand(expression, 0, row);
	return first.type == PERUN_NULL ? operand(expression, 1, row) : first;
}

static struct value evaluate_frame(const struct expression *expression, size_t row)
{
	if (expression->frames)
		return source_found_frame(expression->source, row, expression->frames);
	struct value index = operand(expression, 0, row);
	return index.type == PERUN_INTEGER ? source_frame(expression->source, row, index.integer)
					   : NULL_VALUE;
}

const struct builtin builtins[] = {
	{ "abs", evaluate_abs, "a", 1, DOMAIN_NUMBER },
	{ "round", evaluate_round, "an", 1, DOMAIN_NUMBER },
	{ "bucket", evaluate_bucket, "aa", 2, DOMAIN_NUMBER },
	{ "length", evaluate_length, "t", 1, DOMAIN_NUMBER },
	{ "if", evaluate_if, "baa", 3, DOMAIN_ANY },
	{ "coalesce", evaluate_coalesce, "aa", 2, DOMAIN_ANY },
	{ "frame", evaluate_frame, "n", 1, DOMAIN_TEXT, .needs_stacks = true },
	{ 0 },
};
