/* Numbers of seven bits to the byte, the lowest first, as in DWARF and in ClickHouse's rows. */
#pragma once

#include "base/cursor.h"

/** Bits beyond the 64th are dropped. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		number |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
		if (byte & 0x80)
			continue;
		return is_signed && byte & 0x40 && shift < 57 ? number | UINT64_MAX << (shift + 7)
							      : number;
	}
}
