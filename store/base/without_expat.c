#include "base/without.h"
#include "base/xml_input.h"

struct perun_error *xml_read(struct input *input, xml_handler *handler, void *context,
			     bool *is_cut_short)
{
	return fail(WITHOUT("XML", "libexpat1-dev"));
}
