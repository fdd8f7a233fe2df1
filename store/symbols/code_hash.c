#include "symbols/code_hash.h"

#include "base/cursor.h"

enum {
	SHORTEST = 16,
	LONGEST_READ = 512
};

/* "cmp $N, %eax" before a branch is the bound of many a loop, and looks like a distance. */
static bool is_loop_bound(const uint8_t *code, size_t i, size_t size)
{
	static const uint8_t with_operand[] = { 0x39, 0x3b, 0x80, 0x81, 0x83, 0x89, 0x8b, 0x8d };
	return code[i] == 0x3d && i && i + 7 <= size &&
	       (code[i + 5] >> 4 == 7 || (code[i + 5] == 0x0f && code[i + 6] >> 4 == 8)) &&
	       !memchr(with_operand, code[i - 1], sizeof(with_operand));
}

/*
 * Decoding all sampled code would slow an import by a twentieth. So blank out whatever looks like
 * the 32-bit distance of a call, a jump or an operand; a wrong guess is the same in both builds.
 */
static void blank_x86(uint8_t *code, size_t size)
{
	for (size_t i = 0; i + 5 <= size; i++) {
		bool takes_distance = (code[i] & 0xfe) == 0xe8 || (code[i] & 0xc7) == 0x05 ||
				      (i && code[i - 1] == 0x0f && code[i] >> 4 == 8);
		if (takes_distance && (uint8_t)(code[i + 4] + 8) < 16) {
			if (!is_loop_bound(code, i, size))
				memset(code + i + 1, 0, 4);
			i += 4;
		}
	}
}

/* Keep the operation and the target register of each instruction; offsets lie between those. */
static void blank_aarch64(uint8_t *code, size_t size)
{
	for (size_t i = 0; i + 4 <= size; i += 4) {
		uint32_t word = load_u32(code + i);
		word &= (word & 0x7c000000) == 0x14000000 ? 0xfc000000 : 0x9f00001f;
		memcpy(code + i, &word, sizeof(word));
	}
}

uint32_t code_hash(const struct binary *binary, const struct symbol *symbol)
{
	uint64_t size = symbol->end - symbol->start;
	const uint8_t *bytes = size < SHORTEST || symbol->open_ended || binary->jit
				       ? NULL
				       : binary_code(binary, symbol);
	if (!bytes)
		return 0;
	uint8_t code[LONGEST_READ];
	size_t length = MIN(size, sizeof(code));
	memcpy(code, bytes, length);
	if (binary->code.header.e_machine == EM_AARCH64)
		blank_aarch64(code, length);
	else
		blank_x86(code, length);
	return hash_pair(hash_bytes(code, length), size) | 1;
}
