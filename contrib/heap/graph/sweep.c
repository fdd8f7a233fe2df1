#include <Zydis/Zydis.h>

#include "contrib/heap/graph/extract.h"

struct decoded {
	ZydisDecodedInstruction instruction;
	uint64_t end;
};

static uint64_t wrapped(const struct extraction *extraction, uint64_t address)
{
	return extraction->is_32_bit ? (uint32_t)address : address;
}

/* That of its memory operand, or 0. In 32-bit code, any base register may be the GOT's. */
static uint64_t operand_address(const struct extraction *extraction, const struct decoded *at)
{
	const ZydisDecodedInstructionRaw *raw = &at->instruction.raw;
	uint64_t displacement = (uint64_t)raw->disp.value;
	if (!(at->instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM))
		return 0;
	if (raw->modrm.mod == 0 && raw->modrm.rm == 5)
		return wrapped(extraction, displacement + (extraction->is_32_bit ? 0 : at->end));
	return extraction->is_32_bit && raw->modrm.mod == 2
		       ? wrapped(extraction, extraction->got + displacement)
		       : 0;
}

static void take_address_of(struct extraction *extraction, uint64_t address)
{
	struct routine *routine = routine_entered_at(extraction, address);
	if (routine)
		routine->is_address_taken = true;
}

/* Whether it is known, directly or through a GOT slot. */
static bool find_target(const struct extraction *extraction, const struct decoded *at,
			uint64_t *ret)
{
	const ZydisDecodedInstruction *instruction = &at->instruction;
	if (instruction->raw.imm[0].is_relative) {
		*ret = wrapped(extraction, at->end + (uint64_t)instruction->raw.imm[0].value.s);
		return true;
	}
	struct pair_range slot = pairs_with(&extraction->slots, operand_address(extraction, at));
	*ret = slot.at != slot.end ? slot.at->payload : 0;
	return slot.at != slot.end;
}

/* A switch is "notrack jmp", or "add %base,%reg; jmp *%reg". 32-bit code may add from its table. */
static bool is_switch(const ZydisDecodedInstruction *jump, const ZydisDecodedInstruction *previous)
{
	if (jump->attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return true;
	if (jump->raw.modrm.mod != 3 || previous->mnemonic != ZYDIS_MNEMONIC_ADD)
		return false;
	if (previous->opcode == 0x03 && jump->machine_mode != ZYDIS_MACHINE_MODE_LONG_64)
		return previous->raw.modrm.reg == jump->raw.modrm.rm;
	return previous->opcode == 0x01 && previous->raw.modrm.mod == 3 &&
	       previous->raw.modrm.rm == jump->raw.modrm.rm &&
	       previous->raw.rex.B == jump->raw.rex.B;
}

/* "jmp *table(,%reg,8)" is a switch too, unless the table is one of functions. */
static bool is_table_of_labels(const struct extraction *extraction, uint32_t index,
			       const ZydisDecodedInstruction *jump)
{
	if (jump->raw.modrm.mod || jump->raw.modrm.rm != 4 || jump->raw.sib.base != 5)
		return false;
	size_t size = pointer_size(extraction);
	const uint8_t *first =
		bytes_at(extraction, wrapped(extraction, (uint64_t)jump->raw.disp.value), size);
	return first && routine_at(extraction, load_pointer(first, size)) == index &&
	       !routine_entered_at(extraction, load_pointer(first, size));
}

static struct perun_error *note_jump(struct extraction *extraction, uint32_t index,
				     const struct decoded *at, const struct decoded *previous)
{
	uint64_t address = 0;
	if (!find_target(extraction, at, &address)) {
		extraction->routines.at[index].jumps_indirectly |=
			!is_switch(&at->instruction, &previous->instruction) &&
			!is_table_of_labels(extraction, index, &at->instruction);
		return NULL;
	}
	const struct routine *own = &extraction->routines.at[index];
	uint32_t target = address - own->entry < own->size ? NONE : routine_at(extraction, address);
	if (target == NONE)
		return NULL;
	/* Only a part that was split off jumps into the middle. A table may have led to it. */
	if (extraction->routines.at[target].entry != address)
		TRY(vec_push(&extraction->jumps, (struct keyed){ target, index }));
	return vec_push(&extraction->jumps, (struct keyed){ index, target });
}

static struct perun_error *note_instruction(struct extraction *extraction, uint32_t index,
					    const struct decoded *at,
					    const struct decoded *previous)
{
	const ZydisDecodedInstruction *instruction = &at->instruction;
	uint64_t address = 0;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL) {
		struct call_site call = { at->end, index, INDIRECT };
		if (find_target(extraction, at, &address))
			call.callee = routine_at(extraction, address);
		/* 32-bit code learns where it is by a call of the next instruction. */
		bool is_sham = address == at->end && call.callee == index;
		return call.callee == NONE || is_sham ? NULL : vec_push(&extraction->calls, call);
	}
	if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP || instruction->raw.imm[0].is_relative)
		return note_jump(extraction, index, at, previous);
	uint64_t operand = operand_address(extraction, at);
	if (operand)
		take_address_of(extraction, operand);
	if (extraction->file->header.e_type != ET_DYN && instruction->raw.imm[0].size >= 32)
		take_address_of(extraction, wrapped(extraction, instruction->raw.imm[0].value.u));
	return NULL;
}

static struct perun_error *sweep(struct extraction *extraction, const ZydisDecoder *decoder,
				 uint32_t index)
{
	const struct routine *routine = &extraction->routines.at[index];
	struct decoded pair[2] = { 0 };
	for (uint64_t offset = 0, turn = 0; offset < routine->size; turn ^= 1) {
		struct decoded *at = &pair[turn];
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
			    decoder, NULL, routine->code + offset, routine->size - offset,
			    &at->instruction))) {
			extraction->undecoded_bytes += routine->code[offset++] != 0;
			continue;
		}
		offset += at->instruction.length;
		at->end = routine->entry + offset;
		TRY(note_instruction(extraction, index, at, &pair[!turn]));
		/* The rest of a stub leads to the loader, which binds it and is gone again. */
		if (routine->is_stub && at->instruction.mnemonic == ZYDIS_MNEMONIC_JMP)
			break;
	}
	return NULL;
}

/* This finds pointers in data, the addends of relocations, and exported symbols alike. */
static void scan_data(struct extraction *extraction)
{
	size_t size = pointer_size(extraction);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));) {
		const uint8_t *bytes = bytes_at(extraction, header.sh_addr, header.sh_size);
		if (!bytes || (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
			continue;
		for (uint64_t at = -header.sh_addr % size; at + size <= header.sh_size;
		     at += size) {
			struct routine *routine =
				routine_entered_at(extraction, load_pointer(bytes + at, size));
			/* Where it is linked, relocations hold the addresses of slots. */
			if (routine && (!routine->is_import || is_object_file(extraction)))
				routine->is_address_taken = true;
		}
	}
}

/* An exception's handler is in the cold part of its function, and no jump may connect the two. */
static struct perun_error *join_cold_parts(struct extraction *extraction)
{
	SCOPED_VEC pair_vec by_name = { 0 };
	const struct routine *all = extraction->routines.at;
	for (size_t i = 0; i < extraction->routines.count; i++)
		if (all[i].name)
			TRY(vec_push(&by_name,
				     (struct keyed){ XXH3_64bits(all[i].name, strlen(all[i].name)),
						     i }));
	TRY(pairs_sort(&by_name));
	for (size_t i = 0; i < extraction->routines.count; i++) {
		struct span name = span_of(all[i].name);
		if (span_drop_suffix(&name, ".cold"))
			range_for_each(whole,
				       pairs_with(&by_name, XXH3_64bits(name.at, name.length)))
				TRY(vec_push(&extraction->jumps,
					     (struct keyed){ whole->payload, i }));
	}
	return NULL;
}

struct perun_error *sweep_routines(struct extraction *extraction)
{
	ZydisDecoder decoder;
	if (extraction->is_32_bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t i = 0; i < extraction->routines.count; i++)
		TRY(sweep(extraction, &decoder, (uint32_t)i));
	scan_data(extraction);
	TRY(join_cold_parts(extraction));
	return pairs_sort(&extraction->jumps);
}
