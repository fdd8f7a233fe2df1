/* Loops that have vectors in them, of which only some are vectorised. */
#define APART __attribute__((noinline))

typedef double pair __attribute__((vector_size(16)));

double left[101 * 101], right[101 * 101], product[101 * 101];
pair pairs[101], kept;
volatile int size = 101, noise;

APART void multiply(int n)
{
	for (int i = 0; i < n; i++)		    /* outer */
		for (int k = 0; k < n; k++)	    /* middle */
			for (int j = 0; j < n; j++) /* inner */
				product[i * n + j] += left[i * n + k] * right[k * n + j];
}

APART double triangle(int n)
{
#pragma clang fp reassociate(on)
	double sum = 0;
#pragma clang loop unroll(disable)
	for (int i = 0; i < n; i++)	    /* sides */
		for (int j = 0; j < i; j++) /* reduced */
			sum += left[i * n + j];
	return sum;
}

APART void shuffle(int n)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < n; i++) { /* mostly scalar */
		noise = noise * noise + i;
		noise = noise / size ^ i;
		pairs[i] = (pair){ 1, 2 };
	}
#pragma clang loop unroll(disable)
	for (int i = 0; i < n; i++) /* by hand */
		kept += pairs[i];
}

int main(void)
{
	multiply(size);
	shuffle(size);
	return triangle(size) != 0;
}
