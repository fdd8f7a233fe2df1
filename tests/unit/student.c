#include "base/student.h"

#include <math.h>

#include "tests/unit/unit.h"

/* Critical values as printed in tables, to their three decimals. */
TEST(agrees_with_the_tables)
{
	static const struct {
		double p, freedom, t;
	} table[] = {
		{ 0.05, 1, 12.706 },	    { 0.05, 4, 2.776 }, { 0.01, 8, 3.355 },
		{ 0.001, 16, 4.015 },	    { 0.5, 10, 0.700 }, { 0.05, 120, 1.980 },
		{ 0.001, INFINITY, 3.291 },
	};
	for (size_t i = 0; i < COUNT_OF(table); i++) {
		assert_true(fabs(student_t(table[i].p, table[i].freedom) - table[i].t) < 0.0006);
		assert_true(fabs(student_p(-table[i].t, table[i].freedom) / table[i].p - 1) <
			    0.003);
	}
}

/* With two degrees of freedom there is a closed form. */
TEST(is_exact_far_into_the_tail)
{
	for (int exponent = -3; exponent < 5; exponent++) {
		double t = pow(10, exponent), expected = 1 - t / sqrt(2 + t * t);
		assert_true(fabs(student_p(t, 2) / expected - 1) < 1e-6);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_the_tables),
					    cmocka_unit_test(is_exact_far_into_the_tail) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
