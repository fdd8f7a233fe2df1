#include "model/figures.h"

#include "record/outcome.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *input = NULL;
	AUTO(perun_profile) *profile = NULL;
	SCOPED(figures) figures = { 0 };
	must(input_from_memory("figures", data, size, &input));
	if (!succeeds(figures_read(&figures, &input)) || !figures.all.count)
		return 0;
	must(bare_profile(&profile));
	must(add_figures(profile, &figures));
	use_profile(profile);
	return 0;
}
