/* The pprof reader; and the writer, whose file has to read back with the same totals. */
#include "formats/pprof.h"
#include "tests/fuzz/fuzz.h"

static struct perun_error *read_bytes(const void *bytes, size_t size, struct perun_profile **ret)
{
	AUTO(input) *input = NULL;
	TRY(input_from_memory("input", bytes, size, &input));
	return read_profile_from(
		&input, &(struct read_options){ .format = "pprof", .allow_empty = true }, ret);
}

/* Metrics may change places, and those in ns or bytes lose their decimals. */
static uint64_t sum_of_totals(const struct perun_profile *profile, bool *has_decimals)
{
	uint64_t sum = 0;
	vec_for_each(metric, &profile->metrics) {
		sum += (uint64_t)metric->total;
		*has_decimals |= metric->scale > 0;
	}
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format("pprof", data, size);

	AUTO(perun_profile) *profile = NULL;
	AUTO(perun_profile) *again = NULL;
	if (!succeeds(read_bytes(data, size, &profile)))
		return 0;
	AUTO_FREE char *bytes = NULL;
	size_t length;
	FILE *out = open_memstream(&bytes, &length);
	must(pprof_write(out, &profile, &(struct write_options){ 0 }));
	fclose(out);
	must(read_bytes(bytes, length, &again));
	bool has_decimals = false;
	if (sum_of_totals(profile, &has_decimals) != sum_of_totals(again, &has_decimals) &&
	    !has_decimals)
		abort();
	return 0;
}
