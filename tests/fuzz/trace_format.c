#include <sanitizer/lsan_interface.h>

#include "formats/trace_fields.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span text = { (const char *)data, size };
	struct tep_handle *formats = NULL;
	struct tep_event *event;
	/* libtraceevent drops a few bytes of attributes, and of formats that it refuses. */
	__lsan_disable();
	must(trace_format_parse(&formats, "sched", text, &event));
	__lsan_enable();
	trace_formats_free(formats);
	return 0;
}
