#include "collect/namer.h"

#include "base/demangle.h"
#include "formats/perf_names.h"
#include "symbols/code_hash.h"
#include "symbols/debug_info.h"

struct perun_error *namer_init(struct namer *namer, struct perun_builder *builder,
			       const struct symbol_paths *paths)
{
	*namer = (struct namer){ .builder = builder,
				 .binaries.paths = *paths,
				 .noun = "samples",
				 .batch.builder = builder };
	/* The builder has no function yet, so this one is UNMAPPED_FRAME. */
	struct place unmapped = { .binary = NONE };
	TRY(builder_function(builder, span_of(UNKNOWN_FUNCTION), builder->empty_string,
			     builder->empty_string, &unmapped.frame));
	return vec_push(&namer->places, unmapped);
}

void namer_release(struct namer *namer)
{
	unwinder_release(&namer->unwinder);
	binary_set_release(&namer->binaries);
	vec_release(&namer->links);
	vec_release(&namer->expanded);
	vec_release(&namer->places);
	vec_release(&namer->uses);
	vec_release(&namer->cut_in);
	stack_batch_release(&namer->batch);
	id_table_release(&namer->index);
}

static uint32_t place_hash(const struct binary *binary, uint64_t offset)
{
	return hash_pair(offset, binary->index);
}

static struct perun_error *object_of(struct namer *namer, const struct binary *binary,
				     uint32_t *ret)
{
	if (binary->index >= namer->uses.count)
		TRY(vec_resize(&namer->uses, binary->index + 1));
	struct binary_use *use = &namer->uses.at[binary->index];
	if (!use->used) {
		AUTO_FREE char *module = NULL;
		if (binary->identity.kind == BINARY_MODULE)
			TRY(module_name(binary->identity.path, &module));
		TRY(builder_string(
			namer->builder,
			perf_object_name(span_of(module ? module : binary->identity.path)),
			&use->object));
		use->used = true;
	}
	*ret = use->object;
	return NULL;
}

static struct perun_error *function_of(struct namer *namer, const struct binary *binary,
				       struct symbol *symbol, uint32_t *ret)
{
	struct perun_builder *builder = namer->builder;
	uint32_t object = 0, file;
	TRY(object_of(namer, binary, &object));
	if (!symbol)
		return builder_function(builder, span_of(UNKNOWN_FUNCTION), object,
					builder->empty_string, ret);
	if (!symbol->memo) {
		AUTO_FREE char *name = NULL;
		TRY(builder_string(builder, span_basename(span_of(symbol->file)), &file));
		/* What runtimes call their code may hold anything, such as the '@' of a version. */
		if (!binary->jit || span_starts(span_of(symbol->name), "_Z"))
			TRY(symbol_display_name(symbol->name, &name));
		TRY(builder_function(builder, span_of(name ? name : symbol->name), object, file,
				     &symbol->memo));
		builder_note_code(builder, symbol->memo, code_hash(binary, symbol));
	}
	*ret = symbol->memo;
	return NULL;
}

static uint32_t function_in(frame_code frame)
{
	return frame & ((1U << FRAME_FUNCTION_BITS) - 1);
}

static struct perun_error *check_room(size_t id)
{
	return id >> FRAME_FUNCTION_BITS
		       ? fail("more functions than the limit of 2^%d", FRAME_FUNCTION_BITS)
		       : NULL;
}

/* Turn *@frame, that of the function which holds @call, into that of the call. */
/* NOLINTNEXTLINE(misc-no-recursion): debug_info.c limits how deeply calls nest */
static struct perun_error *link_inlined(struct namer *namer, const struct binary *binary,
					uint32_t id, frame_code *frame)
{
	if (id == NONE)
		return NULL;
	struct inlined_call *call = binary_inlined_call(binary, id);
	if (!call->memo) {
		struct inlined_link link = { .outer = *frame };
		TRY(link_inlined(namer, binary, call->outer, &link.outer));
		AUTO_FREE char *name = NULL;
		uint32_t file;
		TRY(symbol_display_name(call->name ? call->name : "", &name));
		TRY(builder_string(namer->builder, span_basename(span_of(call->file)), &file));
		TRY(builder_inlined_function(namer->builder, span_of(name),
					     namer->uses.at[binary->index].object, file,
					     &link.function));
		TRY(check_room(MAX(link.function, namer->links.count)));
		call->memo = FRAME_INLINED | (uint32_t)namer->links.count;
		TRY(vec_push(&namer->links, link));
	}
	*frame = call->memo;
	return NULL;
}

uint32_t namer_function(const struct namer *namer, frame_code frame)
{
	while (frame & FRAME_INLINED)
		frame = namer->links.at[function_in(frame)].outer;
	return function_in(frame);
}

void namer_prefetch(const struct namer *namer, const struct binary *binary, uint64_t offset)
{
	id_table_prefetch(&namer->index, place_hash(binary, offset));
}

struct perun_error *namer_place(struct namer *namer, struct binary *binary, uint64_t offset,
				uint32_t *ret)
{
	uint32_t hash = place_hash(binary, offset);
	*ret = id_table_find(&namer->index, hash, id,
			     namer->places.at[id].offset == offset &&
				     namer->places.at[id].binary == binary->index);
	if (*ret != NONE)
		return NULL;

	struct symbol_match match;
	TRY(binary_find(&namer->binaries, binary, offset, &match));
	struct place place = { .offset = offset,
			       .address = match.address,
			       .binary = binary->index };
	TRY(function_of(namer, binary, match.symbol, &place.frame));
	TRY(check_room(place.frame));
	place.frame |= (frame_code)match.problem << FRAME_FUNCTION_BITS;
	uint32_t call = NONE;
	if (match.symbol)
		TRY(binary_find_inlined(&namer->binaries, binary, match.symbol, match.address,
					&call));
	TRY(link_inlined(namer, binary, call, &place.frame));
	*ret = (uint32_t)namer->places.count;
	TRY(vec_push(&namer->places, place));
	return id_table_add(&namer->index, hash, *ret);
}

struct perun_error *namer_leaf(struct namer *namer, uint32_t place, struct leaf *ret)
{
	struct perun_profile *profile = namer->builder->profile;
	struct place *known = &namer->places.at[place];
	if (!known->site && place != UNMAPPED_PLACE) {
		uint32_t own = function_in(known->frame);
		struct site site = { known->address, namer_function(namer, known->frame),
				     .innermost = known->frame & FRAME_INLINED
							  ? namer->links.at[own].function
							  : own };
		/* Places are distinct already, so builder_site() need not look. */
		known->site = (uint32_t)profile->sites.count;
		TRY(vec_push(&profile->sites, site));
	}
	*ret = (struct leaf){ place, known->site, known->frame };
	return NULL;
}

static struct perun_error *expand_inlined(struct namer *namer, frame_vec *frames)
{
	frame_vec *expanded = &namer->expanded;
	expanded->count = 0;
	TRY(vec_reserve(expanded, frames->count));
	frame_code *next = expanded->at;
	for (const frame_code *at = frames->at, *end = at + frames->count; at < end; at++) {
		frame_code code = *at;
		for (; UNLIKELY(code & FRAME_INLINED);
		     code = namer->links.at[function_in(code)].outer) {
			expanded->count = (size_t)(next - expanded->at);
			TRY(vec_reserve(expanded, end - at + 1));
			next = expanded->at + expanded->count;
			*next++ = namer->links.at[function_in(code)].function;
		}
		*next++ = code;
	}
	expanded->count = (size_t)(next - expanded->at);
	frame_vec spare = *frames;
	*frames = *expanded;
	*expanded = spare;
	return NULL;
}

static void count_problems(struct namer *namer, const struct named_stack *stack)
{
	unsigned problems = 0, of_leaf = stack->frames.at[0] >> FRAME_FUNCTION_BITS;
	vec_for_each(frame, &stack->frames) {
		problems |= 1U << (*frame >> FRAME_FUNCTION_BITS);
		*frame = function_in(*frame);
	}
	/* A stripped library lacks a name in most stacks; that matters if it has the cost. */
	if (of_leaf != PROBLEM_NO_SYMBOL)
		problems &= ~(1U << PROBLEM_NO_SYMBOL);
	for (int problem = NO_PROBLEM + 1; problem < SYMBOL_PROBLEMS; problem++)
		namer->affected[problem] += problems >> problem & 1;
	if (of_leaf)
		namer->uses.at[namer->places.at[stack->leaf.place].binary].unnamed_leaves++;
}

struct perun_error *namer_finish_stack(struct namer *namer, struct named_stack *stack)
{
	frame_code any = 0;
	for (size_t i = 0; i < stack->frames.count; i++)
		any |= stack->frames.at[i];
	if (any & FRAME_INLINED)
		TRY(expand_inlined(namer, &stack->frames));
	if ((any & ~FRAME_INLINED) >> FRAME_FUNCTION_BITS)
		count_problems(namer, stack);
	namer->stacks++;
	namer->unmapped_leaves += stack->leaf.place == UNMAPPED_PLACE;
	return NULL;
}

struct perun_error *namer_node(struct namer *namer, const struct named_stack *stack, uint32_t *ret)
{
	return builder_stack(namer->builder, stack->frames.at, stack->frames.count, ret);
}

struct perun_error *namer_truncate(struct namer *namer, struct named_stack *stack)
{
	uint32_t mark;
	TRY(builder_copy_function(namer->builder, &(struct function){ .name = TRUNCATED_STACK },
				  &mark));
	return vec_push(&stack->frames, mark);
}

struct perun_error *namer_rule(struct namer *namer, uint32_t id, uint32_t *ret)
{
	struct place *place = &namer->places.at[id];
	*ret = place->rule - 2;
	if (place->rule)
		return NULL;
	*ret = NONE;
	if (id != UNMAPPED_PLACE)
		TRY(unwind_compile(&namer->unwinder, namer->binaries.binaries.at[place->binary],
				   place->address, ret));
	place->rule = *ret + 2;
	return NULL;
}

bool namer_is_entry_point(const struct namer *namer, frame_code frame)
{
	static const char *const names[] = { "_start",
					     "runtime.goexit.abi0",
					     "runtime.goexit",
					     "runtime.mstart.abi0",
					     "runtime.rt0_go.abi0",
					     NULL };
	const struct function *function =
		&namer->builder->profile->functions.at[namer_function(namer, frame)];
	/* The loader's own start has neither a frame nor, mostly, a name. */
	return span_starts(span_of(function->object), "ld-") ||
	       span_is_among(span_of(function->name), names);
}

struct perun_error *namer_add_sample(struct namer *namer, const struct named_stack *stack,
				     struct sample sample, bool timed)
{
	sample.site = stack->leaf.site;
	return stack_batch_add(&namer->batch, stack->frames.at, stack->frames.count, &sample,
			       timed);
}

/* Without frame pointers the kernel finds the leaf, and then nothing or stray numbers. */
struct perun_error *namer_check_chain(struct namer *namer, const frame_code *frames, size_t depth)
{
	if (!depth || frames[0] == UNMAPPED_FRAME || (depth > 1 && frames[1] != UNMAPPED_FRAME))
		return NULL;
	uint32_t id = namer_function(namer, frames[0]);
	if (namer_is_entry_point(namer, frames[0]) ||
	    !strcmp(namer->builder->profile->functions.at[id].name, "main"))
		return NULL;
	if (id >= namer->cut_in.count)
		TRY(vec_resize(&namer->cut_in, id + 1));
	namer->cut_in.at[id]++;
	namer->cut_stacks++;
	return NULL;
}
