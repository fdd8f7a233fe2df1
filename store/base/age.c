#include "base/age.h"

#include "base/span.h"

struct perun_error *parse_age(const char *text, int64_t *seconds)
{
	static const struct {
		const char *suffix;
		uint64_t hours;
	} units[] = { { "h", 1 }, { "d", 24 }, { "w", 168 }, { "y", 8766 } };
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		struct span digits = span_of(text);
		uint64_t count;
		if (span_drop_suffix(&digits, units[i].suffix) && span_to_decimal(digits, &count) &&
		    count <= INT32_MAX) {
			*seconds = (int64_t)(count * units[i].hours * 3600);
			return NULL;
		}
	}
	return fail("'%s' is not an age; write it like 12h, 90d, 6w or 1y", text);
}
