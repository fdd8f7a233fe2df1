/* GSL has these too, but loading it would take longer than most commands do. */
#include "base/student.h"

#include <math.h>

/* The regularised incomplete beta function, by its continued fraction and Lentz's method. */
static double incomplete_beta(double x, double a, double b)
{
	enum {
		MOST_TERMS = 2000
	};
	const double tiny = 1e-300;
	double fraction = 1, above = 1, below = 0;
	for (int term = 1; term < MOST_TERMS; term++) {
		int m = term / 2;
		double factor = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
		factor *= x / ((a + term - 1) * (a + term));
		below = 1 + factor * below;
		above = 1 + factor / above;
		below = 1 / (fabs(below) < tiny ? tiny : below);
		above = fabs(above) < tiny ? tiny : above;
		fraction *= above * below;
		if (fabs(above * below - 1) < 1e-12)
			break;
	}
	return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a /
	       fraction;
}

double student_p(double t, double freedom)
{
	if (freedom > 1e5 || t == 0 || isinf(t))
		return erfc(fabs(t) / M_SQRT2);
	double x = freedom / (freedom + t * t), a = freedom / 2, b = 0.5;
	/* The fraction converges quickly on one side of the mode only. */
	return x < (a + 1) / (a + b + 2) ? incomplete_beta(x, a, b)
					 : 1 - incomplete_beta(t * t / (freedom + t * t), b, a);
}

double student_t(double p, double freedom)
{
	double low = 1e-3, high = 1e15;
	while (high > low * (1 + 1e-6)) {
		double middle = sqrt(low * high);
		*(student_p(middle, freedom) > p ? &low : &high) = middle;
	}
	return high;
}
