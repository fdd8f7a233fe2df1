#include "contrib/heap/preload/eh_frame.h"

#include <dwarf.h>

#include "base/leb128.h"

enum {
	REGISTER_BP = 6,
	REGISTER_SP = 7,
	REGISTER_RETURN = 16,
	MAX_REMEMBERED = 8
};

struct row {
	uint64_t base;
	int64_t offset, bp_offset;
	int bp_place;
	bool base_is_loaded, lacks_bp, lacks_return, is_outermost;
};

struct program {
	uint64_t code_factor;
	int64_t data_factor;
	uint8_t encoding;
	bool has_augmentation, is_signal;
	uintptr_t location, target;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t remembered_count;
};

static uint64_t take_unsigned(struct cursor *code)
{
	return cursor_leb128(code, false);
}

static struct cursor take_block(struct cursor *code, uint64_t size)
{
	const uint8_t *bytes = cursor_take(code, size, 1);
	return bytes ? cursor_over(bytes, size) : *code;
}

static uintptr_t take_pointer(struct cursor *code, uint8_t encoding)
{
	uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)code->at : 0;
	switch (encoding & 0xf) {
	case DW_EH_PE_udata4:
		return base + cursor_u32(code);
	case DW_EH_PE_sdata4:
		return base + (uintptr_t)(int32_t)cursor_u32(code);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(code);
	default:
		code->overrun = true;
		return 0;
	}
}

static struct cursor seek(struct cursor segment, uintptr_t address)
{
	cursor_take(&segment, address - (uintptr_t)segment.at, 1);
	return segment;
}

static struct cursor entry_at(struct cursor segment, uintptr_t address)
{
	struct cursor rest = seek(segment, address);
	return take_block(&rest, cursor_u32(&rest));
}

/* Of all expressions, only the two that GCC writes for a realigned frame are understood. */
static bool take_bp_expression(struct cursor *code, bool is_loaded, int64_t *ret)
{
	struct cursor expression = take_block(code, take_unsigned(code));
	if (cursor_u8(&expression) != DW_OP_breg0 + REGISTER_BP)
		return false;
	*ret = (int64_t)cursor_leb128(&expression, true);
	return (!is_loaded || cursor_u8(&expression) == DW_OP_deref) && !cursor_left(&expression);
}

static int64_t take_factored(const struct program *program, struct cursor *code, bool is_signed)
{
	return (int64_t)(cursor_leb128(code, is_signed) * (uint64_t)program->data_factor);
}

static void set_saved(struct row *row, uint64_t number, int64_t offset)
{
	if (number == REGISTER_BP) {
		row->bp_place = BP_IN_FRAME;
		row->bp_offset = offset;
		row->lacks_bp = false;
	} else if (number == REGISTER_RETURN) {
		row->lacks_return = offset != -8;
		row->is_outermost = false;
	}
}

static void set_unknown(struct row *row, uint64_t number)
{
	row->lacks_bp |= number == REGISTER_BP;
	row->lacks_return |= number == REGISTER_RETURN;
}

static void restore(struct row *row, const struct row *from, uint64_t number)
{
	if (number == REGISTER_BP) {
		row->bp_place = from->bp_place;
		row->bp_offset = from->bp_offset;
		row->lacks_bp = from->lacks_bp;
	} else if (number == REGISTER_RETURN) {
		row->lacks_return = from->lacks_return;
		row->is_outermost = from->is_outermost;
	}
}

/* The instructions whose first operand is a register. */
static bool describe_register(struct program *program, uint8_t operation, struct cursor *code)
{
	struct row *row = &program->row;
	uint64_t number = take_unsigned(code);
	int64_t offset = 0;
	switch (operation) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_saved(row, number,
			  take_factored(program, code, operation == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(row, &program->initial, number);
		return true;
	case DW_CFA_same_value:
		restore(row, &(struct row){ .lacks_return = true }, number);
		return true;
	case DW_CFA_undefined:
		row->is_outermost |= number == REGISTER_RETURN;
		set_unknown(row, number);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		take_unsigned(code);
		set_unknown(row, number);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		if (take_bp_expression(code, false, &offset) && number == REGISTER_BP &&
		    operation == DW_CFA_expression) {
			set_saved(row, number, offset);
			row->bp_place = BP_BEHIND_BP;
		} else {
			set_unknown(row, number);
		}
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		row->offset = operation == DW_CFA_def_cfa ? (int64_t)take_unsigned(code)
							  : take_factored(program, code, true);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_register:
		row->base = number;
		row->base_is_loaded = false;
		return true;
	default:
		return false;
	}
}

static bool execute(struct program *program, uint8_t operation, struct cursor *code)
{
	struct row *row = &program->row;
	uint8_t operand = operation & 0x3f;
	switch (operation >= DW_CFA_advance_loc ? operation & 0xc0 : operation) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc:
		program->location += operand * program->code_factor;
		return true;
	case DW_CFA_advance_loc1:
		program->location += cursor_u8(code) * program->code_factor;
		return true;
	case DW_CFA_advance_loc2:
		program->location += cursor_u16(code) * program->code_factor;
		return true;
	case DW_CFA_advance_loc4:
		program->location += cursor_u32(code) * program->code_factor;
		return true;
	case DW_CFA_offset:
		set_saved(row, operand, take_factored(program, code, false));
		return true;
	case DW_CFA_restore:
		restore(row, &program->initial, operand);
		return true;
	case DW_CFA_remember_state:
		if (program->remembered_count == MAX_REMEMBERED)
			return false;
		program->remembered[program->remembered_count++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!program->remembered_count)
			return false;
		*row = program->remembered[--program->remembered_count];
		return true;
	case DW_CFA_def_cfa_offset:
		row->offset = (int64_t)take_unsigned(code);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->offset = take_factored(program, code, true);
		return true;
	case DW_CFA_def_cfa_expression:
		row->base = take_bp_expression(code, true, &row->offset) ? REGISTER_BP : NONE;
		row->base_is_loaded = true;
		return true;
	case DW_CFA_GNU_args_size:
		take_unsigned(code);
		return true;
	default:
		return describe_register(program, operation, code);
	}
}

static bool run(struct program *program, struct cursor code)
{
	while (cursor_left(&code) && program->location <= program->target)
		if (!execute(program, cursor_u8(&code), &code))
			return false;
	return !code.overrun;
}

static bool read_common_entry(struct program *program, struct cursor entry)
{
	uint32_t id = cursor_u32(&entry);
	uint8_t version = cursor_u8(&entry);
	struct span letters = cursor_string(&entry);
	program->code_factor = take_unsigned(&entry);
	program->data_factor = (int64_t)cursor_leb128(&entry, true);
	program->has_augmentation = span_drop_prefix(&letters, "z");
	if (id || (version != 1 && version != 3) || take_unsigned(&entry) != REGISTER_RETURN)
		return false;
	struct cursor data =
		take_block(&entry, program->has_augmentation ? take_unsigned(&entry) : 0);
	for (const char *letter = letters.at; letter < span_end(letters); letter++) {
		if (*letter == 'R')
			program->encoding = cursor_u8(&data);
		else if (*letter == 'P')
			take_pointer(&data, cursor_u8(&data));
		else if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'S')
			program->is_signal = true;
		else
			return false;
	}
	return !data.overrun && run(program, entry);
}

/* The address of the last entry that starts at or before @address, or 0. */
static uintptr_t search_index(struct cursor segment, uintptr_t index, uintptr_t address)
{
	struct cursor head = seek(segment, index);
	uint8_t version = cursor_u8(&head), frames_encoding = cursor_u8(&head),
		count_encoding = cursor_u8(&head), table_encoding = cursor_u8(&head);
	take_pointer(&head, frames_encoding);
	size_t low = 0, high = take_pointer(&head, count_encoding);
	const uint8_t *table = cursor_take(&head, high, 8);
	if (head.overrun || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (index + (uintptr_t)(int32_t)load_u32(table + 8 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index + (uintptr_t)(int32_t)load_u32(table + 8 * low - 4) : 0;
}

static struct frame_rule rule_of(const struct row *row)
{
	struct frame_rule rule = { FRAME_UNKNOWN, row->bp_place, (int32_t)row->offset,
				   (int32_t)row->bp_offset };
	if (row->is_outermost)
		rule.kind = FRAME_OUTERMOST;
	else if (row->lacks_bp || row->lacks_return || rule.offset != row->offset)
		rule.kind = FRAME_UNKNOWN;
	else if (row->base == REGISTER_BP)
		rule.kind = row->base_is_loaded ? FRAME_BEHIND_BP : FRAME_FROM_BP;
	else if (row->base == REGISTER_SP && !row->base_is_loaded)
		rule.kind = FRAME_FROM_SP;
	return rule;
}

/* Leaves @entry at its instructions. Gives the size of its code, or UINT64_MAX if it is bad. */
static uint64_t start_entry(struct program *program, struct cursor segment, struct cursor *entry)
{
	uintptr_t common = (uintptr_t)entry->at;
	common -= cursor_u32(entry);
	if (entry->overrun || !read_common_entry(program, entry_at(segment, common)))
		return UINT64_MAX;
	program->initial = program->row;
	program->location = take_pointer(entry, program->encoding);
	uint64_t size = take_pointer(entry, program->encoding & 0xf);
	if (program->has_augmentation)
		take_block(entry, take_unsigned(entry));
	return entry->overrun ? UINT64_MAX : size;
}

struct frame_rule frame_rule_at(struct cursor segment, uintptr_t index, uintptr_t address)
{
	const struct frame_rule unknown = { .kind = FRAME_UNKNOWN };
	struct program program;
	struct cursor entry;
	uint64_t size = 0;
	/* An empty function has the address of the next, and the index may list only the first. */
	for (uintptr_t at = search_index(segment, index, address); !size;
	     at = (uintptr_t)entry.end) {
		program = (struct program){ .target = address,
					    .row = { NONE, .lacks_return = true } };
		entry = entry_at(segment, at);
		size = start_entry(&program, segment, &entry);
	}
	if (size == UINT64_MAX || address - program.location >= size)
		return unknown;
	if (program.is_signal)
		return (struct frame_rule){ .kind = FRAME_SIGNAL };
	return run(&program, entry) ? rule_of(&program.row) : unknown;
}
