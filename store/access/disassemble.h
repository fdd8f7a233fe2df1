/* Instructions with their cost, from the code that a run keeps, or else from the very binary. */
#pragma once

#include "engine/annotate.h"

disassembler disassemble;
