/* The Chrome reader; and the writer, whose file has to read back with the same total. */
#include "formats/chrome.h"
#include "tests/fuzz/fuzz.h"

static struct perun_error *read_trace(const void *data, size_t size, struct perun_profile **ret)
{
	AUTO(input) *input = NULL;
	must(input_from_memory("input", data, size, &input));
	return read_profile_from(&input, &(struct read_options){ .format = "chrome" }, ret);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format("chrome", data, size);

	AUTO(perun_profile) *profile = NULL;
	if (!succeeds(read_trace(data, size, &profile)) ||
	    profile->runs.at->duration > CHROME_MAX_TIME / 2)
		return 0;
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	must(chrome_write(out, &profile, &(struct write_options){ 0 }));
	fclose(out);

	AUTO(perun_profile) *again = NULL;
	must(read_trace(text, length, &again));
	if (again->metrics.at->total != profile->metrics.at->total)
		abort();
	return 0;
}
