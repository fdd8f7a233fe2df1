#include "symbols/instruction.h"

#include <Zydis/Zydis.h>

#include "base/span.h"

static int x87_flop(struct span name)
{
	static const char *const arithmetic[] = { "add", "sub",	 "subr", "mul",
						  "div", "divr", "sqrt", NULL };
	span_drop_suffix(&name, "p");
	return (span_drop_prefix(&name, "fi") || span_drop_prefix(&name, "f")) &&
	       span_is_among(name, arithmetic);
}

/* The mnemonic says it all: the operation, then scalar or packed, then single or double. */
static int vector_flop(struct span name, int bits)
{
	static const char *const arithmetic[] = { "add", "sub",	  "mul",    "div",  "sqrt",
						  "min", "max",	  "addsub", "hadd", "hsub",
						  "rcp", "rsqrt", NULL };
	int lanes = span_drop_suffix(&name, "ps") ? bits / 32
		    : span_drop_suffix(&name, "pd")
			    ? bits / 64
			    : span_drop_suffix(&name, "ss") || span_drop_suffix(&name, "sd");
	span_drop_prefix(&name, "v");
	bool is_fused = span_starts(name, "fm") || span_starts(name, "fnm") || span_is(name, "dp");
	return is_fused ? 2 * lanes : span_is_among(name, arithmetic) ? lanes : 0;
}

struct perun_error *decode_instruction(const void *code, size_t size, struct instruction *ret)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction found;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	*ret = (struct instruction){ 1, 0 };
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &found)))
		return NULL;
	struct span name = span_of(ZydisMnemonicGetString(found.mnemonic));
	int flop = found.meta.category == ZYDIS_CATEGORY_X87_ALU
			   ? x87_flop(name)
			   : vector_flop(name, MAX(found.avx.vector_length, 128));
	*ret = (struct instruction){ found.length, (uint8_t)flop };
	return NULL;
}
