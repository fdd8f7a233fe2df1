/* Has a static function of the same name as one in names.c. */
#include <stdio.h>

static void twin(void)
{
	puts("in twin.c");
}

void call_other_twin(void)
{
	twin();
}
