#include "collect/namer.h"

#include "formats/perf_names.h"

struct perun_error *namer_init(struct namer *namer, struct perun_builder *builder,
			       const struct symbol_paths *paths)
{
	*namer = (struct namer){ .builder = builder,
				 .binaries.paths = *paths,
				 .batch.builder = builder };
	/* The builder has no function yet, so this one is UNMAPPED_FRAME. */
	struct place unmapped = { .binary = NONE };
	TRY(builder_function(builder, span_of(UNKNOWN_FUNCTION), builder->empty_string,
			     builder->empty_string, &unmapped.frame));
	return vec_push(&namer->places, unmapped);
}

void namer_release(struct namer *namer)
{
	binary_set_release(&namer->binaries);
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
		TRY(symbol_display_name(symbol->name, &name));
		TRY(builder_function(builder, span_of(name), object, file, &symbol->memo));
	}
	*ret = symbol->memo;
	return NULL;
}

void namer_prefetch(const struct namer *namer, const struct binary *binary, uint64_t offset)
{
	uint32_t likely = id_table_find(&namer->index, place_hash(binary, offset), id, true);
	if (likely != NONE)
		__builtin_prefetch(&namer->places.at[likely]);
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
	if (place.frame >> FRAME_FUNCTION_BITS)
		return fail("more functions than the limit of 2^%d", FRAME_FUNCTION_BITS);
	place.frame |= (frame_code)match.problem << FRAME_FUNCTION_BITS;
	*ret = (uint32_t)namer->places.count;
	TRY(vec_push(&namer->places, place));
	return id_table_add(&namer->index, hash, *ret);
}

static uint32_t function_in(frame_code frame)
{
	return frame & ((1U << FRAME_FUNCTION_BITS) - 1);
}

static void count_problems(struct namer *namer, const struct named_stack *stack)
{
	unsigned problems = 0, of_leaf = stack->frames.at[0] >> FRAME_FUNCTION_BITS;
	vec_for_each(frame, &stack->frames) {
		problems |= 1U << (*frame >> FRAME_FUNCTION_BITS);
		*frame = function_in(*frame);
	}
	/* A stripped library lacks a name in nearly every stack; that matters if it has the cost.
	 */
	if (of_leaf != PROBLEM_NO_SYMBOL)
		problems &= ~(1U << PROBLEM_NO_SYMBOL);
	for (int problem = NO_PROBLEM + 1; problem < SYMBOL_PROBLEMS; problem++)
		namer->affected[problem] += problems >> problem & 1;
	if (of_leaf)
		namer->uses.at[namer->places.at[stack->leaf].binary].unnamed_leaves++;
}

struct perun_error *namer_finish_stack(struct namer *namer, struct named_stack *stack)
{
	frame_code any = 0;
	for (size_t i = 0; i < stack->frames.count; i++)
		any |= stack->frames.at[i];
	if (any >> FRAME_FUNCTION_BITS)
		count_problems(namer, stack);
	namer->stacks++;
	namer->unmapped_leaves += stack->leaf == UNMAPPED_PLACE;

	struct place *leaf = &namer->places.at[stack->leaf];
	if (leaf->site || stack->leaf == UNMAPPED_PLACE)
		return NULL;
	struct site site = { .address = leaf->address, .function = function_in(leaf->frame) };
	return builder_site(namer->builder, &site, &leaf->site);
}

struct perun_error *namer_add_sample(struct namer *namer, const struct named_stack *stack,
				     struct sample sample, bool timed)
{
	sample.site = namer->places.at[stack->leaf].site;
	return stack_batch_add(&namer->batch, stack->frames.at, stack->frames.count, &sample,
			       timed);
}

/* Without frame pointers the kernel finds the leaf, and then nothing or stray numbers. */
struct perun_error *namer_check_chain(struct namer *namer, const frame_code *frames, size_t depth)
{
	if (!depth || frames[0] == UNMAPPED_FRAME || (depth > 1 && frames[1] != UNMAPPED_FRAME))
		return NULL;
	uint32_t id = function_in(frames[0]);
	const struct function *function = &namer->builder->profile->functions.at[id];
	/* These have no caller to miss, and the loader is brief. */
	if (!strcmp(function->name, "main") || !strcmp(function->name, "_start") ||
	    span_starts(span_of(function->object), "ld-"))
		return NULL;
	if (id >= namer->cut_in.count)
		TRY(vec_resize(&namer->cut_in, id + 1));
	namer->cut_in.at[id]++;
	namer->cut_stacks++;
	return NULL;
}
