/* Any file has properties that get verdicts, or gets an error. */
#include "tests/fuzz/small_profile.h"
#include "views/messages.h"
#include "views/verify_view.h"

static struct perun_error *verify(const uint8_t *data, size_t size,
				  const struct perun_profile *profile, FILE *out)
{
	SCOPED(properties) properties = { 0 };
	SCOPED(verification) verification = { 0 };
	AUTO(input) *input = NULL;
	TRY(input_from_memory("fuzz", data, size, &input));
	TRY(properties_read(&properties, &input));
	TRY(verification_init(&verification, &properties));
	TRY(verify_profiles(&verification, NULL,
			    (const struct perun_profile *[]){ profile, profile },
			    &(struct filter){ 0 }));
	verification_json(&(struct json){ .out = out }, &verification);
	return verification_print(&verification, &(struct terminal){ out, 80 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct perun_profile *profile;
	static FILE *nowhere;
	if (!profile) {
		profile = small_profile();
		nowhere = fopen("/dev/null", "we");
	}
	AUTO(perun_error) *error = verify(data, size, profile, nowhere);
	if (error)
		print_error(nowhere, error);
	return 0;
}
