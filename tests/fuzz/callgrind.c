#include "formats/callgrind.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format("callgrind", data, size);
	AUTO(input) *input = NULL;
	AUTO(perun_profile) *profile = NULL;
	must(input_from_memory("input", data, size, &input));
	if (!succeeds(read_profile_from(&input, &(struct read_options){ .format = "callgrind" },
					&profile)))
		return 0;
	/* The tree must hold all the cost of the lines, whatever the calls claim. */
	vec_for_each(metric, &profile->metrics) {
		int64_t sum = 0;
		vec_for_each(cost, &metric->site_costs)
			sum += cost->value;
		if (metric->site_costs.count && sum != metric->total)
			abort();
	}
	FILE *nowhere = fopen("/dev/null", "we");
	if (!nowhere)
		abort();
	must(callgrind_write(nowhere, &profile, &(struct write_options){ 0 }));
	fclose(nowhere);
	return 0;
}
