#pragma once

#include "base/error.h"

struct instruction {
	uint8_t length;
	/** As Intel's counters have it: one for each lane, and two for a fused multiply and add. */
	uint8_t flop;
};

/** The x86-64 instruction that starts @code. What is none counts as one byte. */
struct perun_error *decode_instruction(const void *code, size_t size,
				       struct instruction *ret) MUST_CHECK;
