#include "tests/unit/unit.h"

#include "base/decimal.h"

TEST(parses_at_the_smallest_exact_scale)
{
	static const struct {
		const char *text;
		struct decimal number;
	} cases[] = {
		{ "0", { 0, 0, false } },
		{ "007", { 7, 0, false } },
		{ "19.0", { 19, 0, false } },
		{ "0.50", { 5, 1, false } },
		{ ".25", { 25, 2, false } },
		{ "1e+06", { 1000000, 0, false } },
		{ "1.5E-3", { 15, 4, false } },
		{ "0e400", { 0, 0, false } },
		{ "1e-400", { 0, 0, true } },
		{ "0.1234567894", { 123456789, 9, true } },
		{ "0.9999999995", { 1, 0, true } },
		{ "0.30000000000000004", { 3, 1, true } },
		{ "9223372036854775807", { INT64_MAX, 0, false } },
		{ "9223372036854775807.000", { INT64_MAX, 0, false } },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct decimal number;
		assert_true(decimal_parse(span_of(cases[i].text), &number));
		assert_int_equal(number.digits, cases[i].number.digits);
		assert_int_equal(number.scale, cases[i].number.scale);
		assert_int_equal(number.rounded, cases[i].number.rounded);
	}
}

TEST(refuses_all_else)
{
	static const char *const texts[] = {
		"",   ".",   "-1",  "+1", "1,5",  "1.2.3", "1e",
		"e5", "0x1", "nan", "1 ", "1e19", "1e1.5", "9223372036854775808",
	};
	struct decimal number;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_false(decimal_parse(span_of(texts[i]), &number));
}

TEST(parses_durations)
{
	static const struct {
		const char *text;
		int64_t nanoseconds; /* -1 if it is refused */
	} cases[] = {
		{ "7ns", 7 },	     { "3us", 3000 },	       { "20ms", 20000000 },
		{ "2", 2000000000 }, { "1.5s", 1500000000 },   { "0.5m", 30000000000 },
		{ "s", -1 },	     { "1h", 3600000000000 },  { "-1s", -1 },
		{ "1d", -1 },	     { "9999999999999s", -1 }, { "9999999h", -1 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int64_t parsed;
		assert_int_equal(duration_parse(span_of(cases[i].text), &parsed) ? parsed : -1,
				 cases[i].nanoseconds);
	}
}

TEST(formats_quotients)
{
	assert_string_equal(quotient_format(0, 7).text, "0");
	assert_string_equal(quotient_format(12, 4).text, "3");
	assert_string_equal(quotient_format(-1, 20).text, "-0.05");
	assert_string_equal(quotient_format(2, 3).text, "0.666666667");
	assert_string_equal(quotient_format(19999999999, 10000000000).text, "2");
	assert_string_equal(quotient_format(INT64_MAX, 2).text, "4611686018427387903.5");
	assert_string_equal(quotient_format(INT64_MIN, 1).text, "-9223372036854775808");
}

TEST(what_is_formatted_parses_back)
{
	uint64_t seed = 4;
	for (int i = 0; i < 10000; i++) {
		int64_t digits = (int64_t)(random_next(&seed) >> (1 + i % 63));
		int scale = (int)random_below(&seed, MAX_SCALE + 1);
		struct number_text text = quotient_format(digits, power_of_ten(scale));
		struct decimal number;
		assert_true(decimal_parse(span_of(text.text), &number));
		assert_true(decimal_rescale(&number, scale));
		assert_int_equal(number.digits, digits);
		assert_false(number.rounded);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parses_at_the_smallest_exact_scale),
		cmocka_unit_test(refuses_all_else),
		cmocka_unit_test(parses_durations),
		cmocka_unit_test(formats_quotients),
		cmocka_unit_test(what_is_formatted_parses_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
