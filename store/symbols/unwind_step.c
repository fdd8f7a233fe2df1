/* Applies a rule. The stack and the tables may both hold anything. */
#include <dwarf.h>

#include "base/cursor.h"
#include "symbols/unwind.h"

/* A frame pointer that is further away is taken for some other number. */
enum {
	USUAL_STACK_BYTES = 8 << 20
};

struct step {
	const struct unwind_state *state;
	uint64_t frame_address;
	bool ran_off; /* a load was beyond the copy of the stack */
};

static bool load(struct step *step, uint64_t address, uint64_t *ret)
{
	const struct unwind_state *state = step->state;
	uint64_t offset = address - state->stack_address;
	size_t size = state->machine->word_size;
	if (state->stack_size < size || offset > state->stack_size - size) {
		step->ran_off = address >= state->stack_address;
		return false;
	}
	*ret = size == 8 ? load_u64(state->stack + offset) : load_u32(state->stack + offset);
	return true;
}

static bool fetch(const struct step *step, uint64_t number, uint64_t *ret)
{
	if (number >= UNWIND_REGISTERS || !(step->state->known >> number & 1))
		return false;
	*ret = step->state->registers[number];
	return true;
}

static bool combine(unsigned atom, uint64_t a, uint64_t b, uint64_t *ret)
{
	switch (atom) {
	/* clang-format off */
	case DW_OP_plus:  *ret = a + b; return true;
	case DW_OP_minus: *ret = a - b; return true;
	case DW_OP_mul:   *ret = a * b; return true;
	case DW_OP_and:   *ret = a & b; return true;
	case DW_OP_or:    *ret = a | b; return true;
	case DW_OP_shl:   *ret = b < 64 ? a << b : 0; return true;
	case DW_OP_shr:   *ret = b < 64 ? a >> b : 0; return true;
	case DW_OP_ge:    *ret = (int64_t)a >= (int64_t)b; return true;
	case DW_OP_lt:    *ret = (int64_t)a < (int64_t)b; return true;
	default:          return false;
		/* clang-format on */
	}
}

/* The value of an operation that takes nothing from the stack; false for any other. */
static bool operand(const struct step *step, const Dwarf_Op *operation, uint64_t *ret)
{
	unsigned atom = operation->atom;
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		if (!fetch(step, atom - DW_OP_breg0, ret))
			return false;
		*ret += operation->number;
	} else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		*ret = atom - DW_OP_lit0;
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		*ret = operation->number;
	} else {
		*ret = step->frame_address;
		return atom == DW_OP_call_frame_cfa;
	}
	return true;
}

/* What PLTs, signal frames and realigned stacks use. There are no jumps, so it ends. */
static bool evaluate(struct step *step, const Dwarf_Op *operations, size_t count, uint64_t *ret)
{
	uint64_t stack[16] = { 0 };
	size_t depth = 0;
	for (const Dwarf_Op *operation = operations; operation < operations + count; operation++) {
		uint64_t *top = &stack[depth];
		if (depth + 1 < COUNT_OF(stack) && operand(step, operation, top + 1))
			depth++;
		else if (depth && operation->atom == DW_OP_plus_uconst)
			*top += operation->number;
		else if (depth && (operation->atom == DW_OP_drop ||
				   (depth > 1 && combine(operation->atom, top[-1], *top, top - 1))))
			depth--;
		else if (!depth || operation->atom != DW_OP_deref || !load(step, *top, top))
			return false;
	}
	*ret = stack[depth];
	return depth;
}

static bool follow(const struct unwinder *unwinder, struct step *step,
		   const struct unwind_recipe *recipe, uint64_t *ret)
{
	uint64_t value = step->frame_address;
	if (recipe->how >= RECIPE_EXPRESSION) {
		if (!evaluate(step, unwinder->operations.at + recipe->offset,
			      recipe->operation_count, &value))
			return false;
	} else {
		if (recipe->base != UNWIND_FRAME_ADDRESS && !fetch(step, recipe->base, &value))
			return false;
		value += (uint64_t)recipe->offset;
	}
	if (recipe->how == RECIPE_LOAD || recipe->how == RECIPE_EXPRESSION_LOAD)
		return load(step, value, ret);
	*ret = value;
	return true;
}

static enum unwind_result failure(const struct step *step)
{
	return step->ran_off ? UNWIND_STACK_ENDED : UNWIND_FAILED;
}

static enum unwind_result arrive(struct unwind_state *state, uint64_t stack_pointer, uint64_t code,
				 bool after_call)
{
	const struct unwind_machine *machine = state->machine;
	if (machine->has_link_register)
		code &= (UINT64_C(1) << 48) - 1;
	state->registers[machine->stack_pointer] = stack_pointer;
	state->registers[machine->program_counter] = code;
	state->after_call = after_call;
	return code ? UNWIND_STEPPED : UNWIND_OUTERMOST;
}

static enum unwind_result follow_frame_pointer(struct unwind_state *state)
{
	const struct unwind_machine *machine = state->machine;
	struct step step = { .state = state };
	uint64_t frame, saved, code;
	if (!fetch(&step, machine->frame_pointer, &frame) || frame % machine->word_size ||
	    frame < state->registers[machine->stack_pointer])
		return UNWIND_FAILED;
	if (!load(&step, frame, &saved) || !load(&step, frame + machine->word_size, &code))
		return frame - state->stack_address < USUAL_STACK_BYTES ? failure(&step)
									: UNWIND_FAILED;
	if (!code)
		return UNWIND_FAILED;
	state->registers[machine->frame_pointer] = saved;
	return arrive(state, frame + 2 * (uint64_t)machine->word_size, code, true);
}

enum unwind_result unwind_step(const struct unwinder *unwinder, uint32_t id,
			       struct unwind_state *state)
{
	if (id == NONE)
		return follow_frame_pointer(state);
	const struct unwind_rule *rule = &unwinder->rules.at[id];
	const struct unwind_recipe *recipes = &unwinder->recipes.at[rule->first_recipe];
	const struct unwind_machine *machine = state->machine;
	struct step step = { .state = state };
	if (rule->is_outermost)
		return UNWIND_OUTERMOST;
	if (!follow(unwinder, &step, recipes, &step.frame_address))
		return failure(&step);

	/* Recipes read the callee's registers, so none is written until all are worked out. */
	uint64_t values[UNWIND_REGISTERS + 1], found = 0;
	for (int i = 1; i < rule->recipe_count; i++)
		found |= (uint64_t)follow(unwinder, &step, &recipes[i], &values[i]) << i;
	uint64_t old_stack_pointer = state->registers[machine->stack_pointer];
	state->registers[machine->stack_pointer] = step.frame_address;
	bool has_return = machine->has_link_register && !state->after_call;
	for (int i = 1; i < rule->recipe_count; i++) {
		uint8_t target = recipes[i].target;
		if (target == rule->return_register)
			has_return = found >> i & 1;
		/* A slot below the stack pointer was popped in an epilogue: the register has it. */
		if (found >> i & 1)
			state->registers[target] = values[i];
	}
	if (!has_return)
		return failure(&step);

	/* The stack must shrink, or a wrong table could go round for ever. */
	uint64_t stack_pointer = state->registers[machine->stack_pointer];
	bool may_stay = !state->after_call && machine->has_link_register;
	if (stack_pointer + may_stay <= old_stack_pointer)
		return rule->is_signal_frame ? UNWIND_STACK_ENDED : UNWIND_FAILED;
	return arrive(state, stack_pointer, state->registers[rule->return_register],
		      !rule->is_signal_frame);
}
