#pragma once

#include "symbols/binary.h"

/**
 * A hash of the code of @symbol that mostly survives when it, or what it refers to, moves in the
 * binary. 0 if the code is not at hand, or too short to tell it from another's.
 */
uint32_t code_hash(const struct binary *binary, const struct symbol *symbol);
