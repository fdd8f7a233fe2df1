#include "access/disassemble.h"
#include "base/without.h"
#include "symbols/instruction.h"

struct perun_error *disassemble(struct perun_profile *profile,
				const struct annotate_options *options,
				const struct site_cost *costs, size_t count,
				struct string_pool *strings, struct annotation *annotation)
{
	return fail(WITHOUT("disassembly", "libzydis-dev"));
}

struct perun_error *decode_instruction(const void *code, size_t size, struct instruction *ret)
{
	return fail(WITHOUT("a survey of loops", "libzydis-dev"));
}
