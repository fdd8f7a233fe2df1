#include "contrib/advise/flow.h"

#include <Zydis/Zydis.h>

void flow_release(struct flow *flow)
{
	vec_release(&flow->steps);
	vec_release(&flow->path);
	vec_release(&flow->open);
}

static struct step describe(const ZydisDecodedInstruction *instruction, uint64_t address,
			    uint32_t index)
{
	ZydisInstructionCategory category = instruction->meta.category;
	ZydisMnemonic mnemonic = instruction->mnemonic;
	bool is_relative = instruction->raw.imm[0].is_relative;
	bool is_jump = category == ZYDIS_CATEGORY_UNCOND_BR;
	bool ends = is_jump || category == ZYDIS_CATEGORY_RET || mnemonic == ZYDIS_MNEMONIC_UD2 ||
		    mnemonic == ZYDIS_MNEMONIC_INT3;
	uint64_t end = address + instruction->length;
	return (struct step){
		.address = address,
		.target = is_relative ? end + (uint64_t)instruction->raw.imm[0].value.s : 0,
		.next = { ends ? NONE : index + 1, NONE },
		.is_code = mnemonic != ZYDIS_MNEMONIC_NOP && mnemonic != ZYDIS_MNEMONIC_INT3,
		.is_call = category == ZYDIS_CATEGORY_CALL,
		.is_branch = category == ZYDIS_CATEGORY_COND_BR,
		.is_push = mnemonic == ZYDIS_MNEMONIC_PUSH,
		.is_indirect = is_jump && !is_relative,
	};
}

static struct perun_error *decode(struct flow *flow, bool is_32_bit, const struct routine *routine)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 is_32_bit ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	flow->steps.count = 0;
	for (uint64_t offset = 0; offset < routine->size;) {
		ZydisDecodedInstruction instruction;
		if (!ZYAN_SUCCESS(
			    ZydisDecoderDecodeInstruction(&decoder, NULL, routine->code + offset,
							  routine->size - offset, &instruction))) {
			offset++;
			continue;
		}
		TRY(vec_push(&flow->steps, describe(&instruction, routine->entry + offset,
						    (uint32_t)flow->steps.count)));
		offset += instruction.length;
	}
	flow->instructions = flow->steps.count;
	if (flow->instructions)
		vec_last(&flow->steps)->next[0] = NONE;
	return NULL;
}

static void link_jumps(struct flow *flow)
{
	vec_for_each(step, &flow->steps) {
		size_t after = vec_upper_bound(&flow->steps, address, step->target);
		if (step->target && !step->is_call && after &&
		    flow->steps.at[after - 1].address == step->target)
			step->next[1] = (uint32_t)after - 1;
	}
	vec_for_each(step, &flow->steps)
		for (size_t i = 0; i < 2; i++)
			if (step->next[i] != NONE && (step->is_code || step->is_reached))
				flow->steps.at[step->next[i]].is_reached = true;
}

/* Tables are not read: a jump through one may lead to any code that nothing else leads to. */
static struct perun_error *link_switches(struct flow *flow)
{
	uint32_t choice = NONE;
	for (uint32_t i = 1; i < flow->instructions; i++) {
		if (!flow->steps.at[i].is_code || flow->steps.at[i].is_reached)
			continue;
		TRY(vec_push(&flow->steps, (struct step){ .next = { i, choice } }));
		choice = (uint32_t)flow->steps.count - 1;
	}
	vec_for_each(step, &flow->steps)
		if (step->is_indirect)
			step->next[1] = choice;
	return NULL;
}

static void close_component(struct flow *flow, uint32_t root)
{
	bool is_loop = *vec_last(&flow->open) != root;
	for (uint32_t member = NONE; member != root;) {
		member = flow->open.at[--flow->open.count];
		flow->steps.at[member].is_open = false;
		flow->steps.at[member].in_loop = is_loop;
	}
}

/* Tarjan's strong components. A jump backwards is no sign, as compilers put rare code last. */
static struct perun_error *find_loops(struct flow *flow)
{
	struct step *steps = flow->steps.at;
	uint32_t visited = 0;
	TRY(vec_push(&flow->path, 0));
	while (flow->path.count) {
		uint32_t index = *vec_last(&flow->path);
		struct step *step = &steps[index];
		if (!step->order) {
			step->order = step->lowest = ++visited;
			step->is_open = true;
			TRY(vec_push(&flow->open, index));
		}
		if (step->tried == 2) {
			flow->path.count--;
			if (step->lowest == step->order)
				close_component(flow, index);
			continue;
		}
		uint32_t next = step->next[step->tried];
		if (next != NONE && !steps[next].order) {
			TRY(vec_push(&flow->path, next));
			continue;
		}
		if (next != NONE && steps[next].is_open)
			step->lowest = MIN(step->lowest, steps[next].lowest);
		step->tried++;
	}
	return NULL;
}

static void spread_chance(struct flow *flow)
{
	struct step *steps = flow->steps.at;
	steps[0].chance = 1;
	for (size_t i = 0; i < flow->instructions; i++) {
		bool goes_back = steps[i].next[1] <= i;
		double share = steps[i].is_branch && !goes_back ? 0.5 : 1;
		for (size_t way = 0; way < 2; way++)
			if (steps[i].next[way] > i && steps[i].next[way] < flow->instructions)
				steps[steps[i].next[way]].chance += share * steps[i].chance;
	}
}

struct perun_error *flow_trace(struct flow *flow, const struct extraction *extraction,
			       const struct routine *routine)
{
	TRY(decode(flow, extraction->is_32_bit, routine));
	if (!flow->instructions)
		return NULL;
	link_jumps(flow);
	TRY(link_switches(flow));
	spread_chance(flow);
	return find_loops(flow);
}
