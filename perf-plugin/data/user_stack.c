/* The callers in user space, from whichever of three records a sample has of them. */
#include "perf-plugin/data/reader.h"

/** perf's numbers for the registers of a machine, by their DWARF numbers. */
struct register_map {
	const struct unwind_machine *machine;
	int8_t perf_number[UNWIND_REGISTERS];
};

static const struct register_map x86_64 = { &unwind_x86_64,
					    { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22,
					      23, 8 } },
				 i386_map = { &unwind_i386, { 0, 2, 3, 1, 7, 6, 4, 5, 8 } },
				 aarch64 = { &unwind_aarch64,
					     { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 } };

/* An unfinished recording names no architecture, but perf asks for other registers on each. */
static const struct register_map *map_for(const struct perf_reader *reader, uint64_t recorded,
					  uint64_t abi)
{
	struct span name = span_of(builder_run(reader->builder)->facts[RUN_ARCHITECTURE]);
	bool is_wide = abi == PERF_SAMPLE_REGS_ABI_64;
	if (name.length ? span_is(name, "aarch64") : recorded >> 24 == 0x1ff && (recorded & 0xf000))
		return is_wide ? &aarch64 : NULL;
	if (name.length ? span_is(name, "x86_64") || span_ends(name, "86")
			: (recorded & 0xffff) == 0x0fff)
		return is_wide ? &x86_64 : &i386_map;
	return NULL;
}

static bool load_registers(const struct perf_reader *reader, const struct perf_event *event,
			   const struct perf_sample *sample, struct unwind_state *state)
{
	uint64_t recorded = event->attr.sample_regs_user;
	const struct register_map *map = map_for(reader, recorded, sample->register_abi);
	if (!map)
		return false;
	const struct unwind_machine *machine = map->machine;
	*state = (struct unwind_state){ machine, .stack = sample->stack.at,
					.stack_size = cursor_left(&sample->stack) };
	for (int i = 0; i < machine->registers; i++) {
		uint64_t bit = UINT64_C(1) << map->perf_number[i];
		if (!(recorded & bit))
			continue;
		size_t position = (size_t)__builtin_popcountll(recorded & (bit - 1));
		state->registers[i] = load_u64(sample->registers.at + 8 * position);
		state->known |= UINT64_C(1) << i;
	}
	state->stack_address = state->registers[machine->stack_pointer];
	return state->known >> machine->stack_pointer & state->known >> machine->program_counter &
	       1;
}

static struct perun_error *unwind(struct perf_reader *reader, struct locator *locator,
				  struct unwind_state *state, bool has_first)
{
	struct namer *namer = &reader->namer;
	enum unwind_result result = UNWIND_STEPPED;
	bool lacked_rule = false;
	for (bool first = true; result == UNWIND_STEPPED; first = false) {
		uint32_t id = UNMAPPED_PLACE, rule = NONE;
		TRY(find_place(reader, locator, unwind_address(state), &id));
		if (id == UNMAPPED_PLACE && !first) {
			result = UNWIND_FAILED;
			break;
		}
		TRY(namer_rule(namer, id, &rule));
		const struct place *place = &namer->places.at[id];
		if (!first || !has_first)
			TRY(vec_push(&reader->stack.frames, place->frame));
		result = unwind_step(&namer->unwinder, rule, state);
		if (result == UNWIND_STEPPED && rule != NONE)
			continue;
		if (namer_is_entry_point(namer, place->frame) &&
		    (rule == NONE || result == UNWIND_FAILED))
			result = UNWIND_OUTERMOST;
		/* JITs keep frame pointers in place of tables. */
		else if (id != UNMAPPED_PLACE && (result == UNWIND_FAILED ||
						  (rule == NONE && !locator->known.binary->jit))) {
			namer->uses.at[place->binary].without_rule++;
			lacked_rule = true;
		}
	}
	namer->without_rule += lacked_rule || result == UNWIND_FAILED;
	namer->short_copies += result == UNWIND_STACK_ENDED;
	return result == UNWIND_OUTERMOST ? NULL : namer_truncate(namer, &reader->stack);
}

/* The CPU's own record of the calls that have not returned, newest first. */
static struct perun_error *add_branches(struct perf_reader *reader, struct locator *locator,
					struct cursor branches, size_t user_start)
{
	enum {
		ENTRY_BYTES = 24,
		USUAL_DEPTH = 32
	};
	frame_vec *frames = &reader->stack.frames;
	uint64_t depth = cursor_left(&branches) / ENTRY_BYTES;
	/* Of the chain, which follows frame pointers, only the first user address is sound. */
	frames->count = MIN(frames->count, user_start + 1);
	for (const uint8_t *entry; (entry = cursor_take(&branches, 1, ENTRY_BYTES));) {
		uint32_t place = UNMAPPED_PLACE;
		if (frames->count == user_start) {
			TRY(find_place(reader, locator, load_u64(entry + 8), &place));
			TRY(vec_push(frames, reader->namer.places.at[place].frame));
		}
		TRY(find_place(reader, locator, load_u64(entry), &place));
		TRY(vec_push(frames, reader->namer.places.at[place].frame));
	}
	if (depth < (reader->branch_depth ? reader->branch_depth : USUAL_DEPTH))
		return NULL;
	reader->namer.too_deep++;
	return namer_truncate(&reader->namer, &reader->stack);
}

/* perf's unwinder does not say why it stopped. */
static struct perun_error *check_outermost(struct perf_reader *reader, struct locator *locator,
					   struct cursor chain)
{
	struct namer *namer = &reader->namer;
	uint32_t place = UNMAPPED_PLACE, rule = NONE;
	TRY(find_place(reader, locator, load_u64(chain.end - 8) - (reader->stack.frames.count > 1),
		       &place));
	TRY(namer_rule(namer, place, &rule));
	if ((rule != NONE && namer->unwinder.rules.at[rule].is_outermost) ||
	    namer_is_entry_point(namer, namer->places.at[place].frame))
		return NULL;
	namer->short_copies++;
	return namer_truncate(namer, &reader->stack);
}

struct perun_error *check_chain_depth(struct perf_reader *reader, const struct perf_event *event,
				      size_t depth)
{
	/* Without a limit of its own, an event has the kernel's, which is mostly the default. */
	if (depth !=
	    (event->attr.sample_max_stack ? event->attr.sample_max_stack : PERF_MAX_STACK_DEPTH))
		return NULL;
	reader->namer.too_deep++;
	return namer_truncate(&reader->namer, &reader->stack);
}

struct perun_error *complete_user_stack(struct perf_reader *reader, const struct perf_event *event,
					const struct perf_sample *sample, struct locator *locator,
					const struct chain_summary *chain)
{
	frame_vec *frames = &reader->stack.frames;
	const struct perf_event_attr *attr = &event->attr;
	locator_enter(locator, PERF_RECORD_MISC_USER);
	if (sample->is_unwound)
		return chain->user_start < frames->count && cursor_left(&sample->chain)
			       ? check_outermost(reader, locator, sample->chain)
			       : NULL;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER && cursor_left(&sample->registers)) {
		struct unwind_state state;
		if (!load_registers(reader, event, sample, &state)) {
			reader->losses.not_unwound++;
			return NULL;
		}
		frames->count = MIN(frames->count, chain->user_start + 1);
		return unwind(reader, locator, &state, frames->count > chain->user_start);
	}
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
	    cursor_left(&sample->branches))
		return add_branches(reader, locator, sample->branches, chain->user_start);
	if (!cursor_left(&sample->chain) || attr->exclude_callchain_user)
		return NULL;
	TRY(namer_check_chain(&reader->namer, frames->at + chain->user_start,
			      frames->count - chain->user_start));
	return check_chain_depth(reader, event, chain->addresses);
}
