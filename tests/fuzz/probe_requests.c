#include "bpf/request.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(requests) requests = { 0 };
	must(input_from_memory("plan", data, size, &input));
	if (succeeds(requests_read(&requests, input, FROM_PLAN)))
		vec_for_each(request, &requests.all)
			if (!*request->pattern || !strstr(request->text, request->pattern))
				abort();
	return 0;
}
