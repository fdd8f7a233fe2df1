/* Loops whose work is known, for "perun cc". */
#define APART __attribute__((noinline))

double x[1003], y[1003], grid[20][30];
_Atomic long shared;
volatile int size = 1003, seven = 7;

APART void axpy(int n, double a)
{
	for (int i = 0; i < n; i++) /* axpy */
		y[i] += a * x[i];
}

APART double sum_rows(int rows, int columns)
{
	double sum = 0;
#pragma clang loop unroll(disable)
	for (int i = 0; i < rows; i++) { /* rows */
#pragma clang loop unroll(disable)
		for (int j = 0; j < columns; j++) /* columns */
			sum += grid[i][j];
	}
	return sum;
}

APART double chain(int n)
{
	double value = 1;
#pragma clang loop unroll_count(4)
	for (int i = 0; i < n; i++) /* chain */
		value = value / x[i] + 1;
	return value;
}

APART int count_down(int n)
{
	int steps = 0;
	do { /* count_down */
		steps += n / seven;
		shared++;
	} while (--n > seven);
	return steps;
}

int main(void)
{
	for (int round = 0; round < seven + 3; round++) /* rounds */
		axpy(size, round);
	y[0] = sum_rows(seven + 13, seven + 23) + chain(size) + count_down(size - 896);
	return 0;
}
