// Exceptions, templates and overloads, for "perun c++".
#define APART __attribute__((noinline))

extern "C" int printf(const char *, ...);

static volatile long sink, cleaned;

namespace shop
{
struct Guard {
	~Guard()
	{
		cleaned = cleaned + 1;
	}
};

APART void check(int value)
{
	if (value % 4 == 0)
		throw value;
}

APART void unguarded(int value)
{
	check(value);
	if (sink >= 0)
		sink = sink + 1; // passed
}

template <typename Number> APART void guarded(Number value)
{
	Guard guard;
	if (value > 1000)
		check(0);
	unguarded(static_cast<int>(value));
}
}

int main()
{
	long caught = 0;
	for (int i = 0; i < 100; i++) {
		try {
			shop::guarded(i);
			shop::guarded(i + 1.0);
		} catch (int) {
			caught++;
		}
	}
	printf("%ld %ld %ld\n", caught, cleaned, sink);
}
