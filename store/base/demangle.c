#include "base/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>

#include "base/span.h"

struct perun_error *symbol_display_name(const char *name, char **ret)
{
	const char *at = strchrnul(name, '@');
	AUTO_FREE char *plain = strndup(name, (size_t)(at - name));
	if (!plain)
		return &out_of_memory;
	AUTO_FREE char *readable = NULL;
	errno = 0;
	if (span_starts(span_of(plain), "_Z") || span_starts(span_of(plain), "_R"))
		readable = cplus_demangle(plain, DMGL_AUTO);
	if (!readable)
		TRY(error_if_starved());
	return format_string(ret, "%s%s", readable ? readable : plain,
			     strcmp(at, "@plt") ? "" : at);
}
