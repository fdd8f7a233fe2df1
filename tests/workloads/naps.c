/* Sleeps for known times in known places, and makes a system call that fails. */
#include <fcntl.h>
#include <unistd.h>

#include "burn.h"

SEPARATE void short_nap(void)
{
	usleep(20000);
}

SEPARATE void long_nap(void)
{
	usleep(100000);
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		short_nap();
		long_nap();
	}
	return open("/no/such/file", O_RDONLY) >= 0;
}
