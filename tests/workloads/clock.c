/* Spends its time in the vdso. */
#include "burn.h"

int main(void)
{
	for (long end = thread_milliseconds() + 150; thread_milliseconds() < end;)
		for (int i = 0; i < 100000; i++)
			time(NULL);
	return 0;
}
