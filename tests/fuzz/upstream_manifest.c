/* The CSV of a manifest. The files that it names are never opened. */
#include "formats/upstream_manifest.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	SCOPED(manifest) manifest = { 0 };
	must(input_from_memory("input", data, size, &input));
	if (!succeeds(manifest_parse(input, &manifest)))
		return 0;
	AUTO(perun_builder) *builder = NULL;
	AUTO(perun_profile) *profile = NULL;
	uint32_t metric;
	must(perun_builder_create("folded", &builder));
	must(perun_builder_metric(builder, "weight", "count", PERUN_SAMPLED, &metric));
	must(perun_builder_finish(TAKE(builder), &profile));
	if (succeeds(upstream_stats_apply(&manifest.stats, manifest.rows.count - 1, profile)))
		use_profile(profile);
	return 0;
}
