/* For the loader. Each build names its work differently, with -DWORK=name. */
#include "burn.h"

SEPARATE void WORK(void)
{
	burn(30);
}

void entry(void)
{
	WORK();
}
