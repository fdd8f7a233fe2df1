/*
 * How to find the caller of x86-64 code, from the .eh_frame in memory. The unwinder in
 * store/symbols cannot run inside malloc(): libdw allocates, and would bring five libraries along.
 */
#pragma once

#include "base/cursor.h"

struct frame_rule {
	/** What the caller's stack pointer is. The return address is the word below that. */
	enum {
		FRAME_UNKNOWN,
		FRAME_OUTERMOST,
		FRAME_SIGNAL,
		FRAME_FROM_SP,
		FRAME_FROM_BP,
		FRAME_BEHIND_BP, /* it is loaded from there, as the frame was realigned */
	} kind : 8;
	/** Where the caller's frame pointer is. */
	enum {
		BP_KEPT,
		BP_IN_FRAME, /* from the caller's stack pointer */
		BP_BEHIND_BP,
	} bp_place : 8;
	int32_t offset, bp_offset;
};

/** @index is the .eh_frame_hdr. Nothing outside @segment is read. */
struct frame_rule frame_rule_at(struct cursor segment, uintptr_t index, uintptr_t address);
