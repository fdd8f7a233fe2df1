/* The input is an .eh_frame_hdr and what follows it. The parser is not in libperun. */
#include "contrib/heap/preload/eh_frame.c" /* NOLINT(bugprone-suspicious-include) */

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (uintptr_t before = 0; before < 0x1100; before += 0x11)
		frame_rule_at(cursor_over(data, size), (uintptr_t)data, (uintptr_t)data - before);
	return 0;
}
