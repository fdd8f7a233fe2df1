/* The Gecko reader; and the writer, which has to make valid JSON of whatever was read. */
#include "formats/gecko.h"
#include "base/json_input.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_format("gecko", data, size);

	AUTO(input) *input = NULL;
	AUTO(perun_profile) *profile = NULL;
	must(input_from_memory("input", data, size, &input));
	if (!succeeds(read_profile_from(&input, &(struct read_options){ .format = "gecko" },
					&profile)))
		return 0;
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	must(gecko_write(out, &profile, &(struct write_options){ 0 }));
	fclose(out);

	AUTO(input) *written = NULL;
	SCOPED(json_memory) memory = { 0 };
	struct json_value document;
	must(input_from_memory("output", text, length, &written));
	must(json_read(written, &memory, &document));
	return 0;
}
