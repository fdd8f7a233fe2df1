/* Says when it has done some work, and goes on until it is stopped. */
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

SEPARATE void keep_busy(void)
{
	burn(50);
}

int main(void)
{
	/* It must not outlive a test that fails. */
	alarm(120);
	for (;;) {
		keep_busy();
		printf("%d\n", getpid());
		fflush(stdout);
	}
}
