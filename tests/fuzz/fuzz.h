/* What the libFuzzer targets share. test_fuzzers.py gives each of them its seeds. */
#pragma once

#include "db/store.h"
#include "formats/formats.h"
#include "views/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** For a call that has no reason to fail, whatever the input. */
static inline void must(struct perun_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", error->message);
	abort();
}

/** For a call that may refuse the input. */
static inline bool succeeds(struct perun_error *error)
{
	perun_error_free(error);
	return !error;
}

/** Do what commands do with a profile, as one that was accepted must be safe to use. */
static inline void use_profile(const struct perun_profile *profile)
{
	static FILE *nowhere;
	if (!nowhere)
		nowhere = fopen("/dev/null", "we");
	SCOPED(overlay) overlay = { 0 };
	must(overlay_init(&overlay, profile, profile, NULL));
	struct view view = { .overlay = &overlay, .names = { "a", "b" }, .limit = 10 };
	must(view_json(&view, nowhere));
	view.min_share = 0.05;
	must(view_flame_graph(&view, nowhere));
}

static inline int fuzz_format(const char *format, const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	AUTO(perun_profile) *profile = NULL;
	must(input_from_memory("input", data, size, &input));
	/* Half of the inputs go through the sniffers. */
	struct read_options options = { .format = size % 2 ? format : NULL };
	if (!succeeds(read_profile_from(&input, &options, &profile)))
		return 0;
	use_profile(profile);
	AUTO(packed_run) *packed = NULL;
	if (profile->runs.count == 1)
		must(packed_run_create(profile, &packed));
	return 0;
}

/** The whole target for the reader of @format. */
#define FUZZ_FORMAT(format)                                          \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) \
	{                                                            \
		return fuzz_format(format, data, size);              \
	}
