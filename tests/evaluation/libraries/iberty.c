/* Demangling: first plain functions, then methods of templates. */
#include <libiberty/demangle.h>

#include "driver.h"

bool work(bool is_second)
{
	for (int i = 0; i < 3000; i++) {
		char symbol[200];
		const char *outer = word(), *inner = word();
		sprintf(symbol,
			is_second ? "_ZNK%zu%sISt6vectorIiSaIiEELi4EE%zu%sIdEEvRKT_PS2_"
				  : "_ZN%zu%s%zu%sEiPKcd",
			strlen(outer), outer, strlen(inner), inner);
		char *name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS);
		if (!name)
			return false;
		free(name);
	}
	return true;
}
