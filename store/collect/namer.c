#include "collect/namer.h"

#include "formats/perf_names.h"

struct perun_error *namer_init(struct namer *namer, struct perun_builder *builder,
			       const struct symbol_paths *paths)
{
	*namer = (struct namer){ .builder = builder, .binaries.paths = *paths };
	struct place unmapped = { .binary = NONE };
	TRY(builder_function(builder, span_of(UNKNOWN_FUNCTION), builder->empty_string,
			     builder->empty_string, &unmapped.function));
	return vec_push(&namer->places, unmapped);
}

void namer_release(struct namer *namer)
{
	binary_set_release(&namer->binaries);
	vec_release(&namer->places);
	vec_release(&namer->uses);
	vec_release(&namer->functions);
	id_table_release(&namer->index);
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
				       const struct symbol *symbol, uint32_t *ret)
{
	uint32_t object = 0, file;
	AUTO_FREE char *name = NULL;
	TRY(object_of(namer, binary, &object));
	TRY(builder_string(namer->builder, span_basename(span_of(symbol ? symbol->file : NULL)),
			   &file));
	if (symbol)
		TRY(symbol_display_name(symbol->name, &name));
	return builder_function(namer->builder, span_of(name), object, file, ret);
}

struct perun_error *namer_place(struct namer *namer, struct binary *binary, uint64_t offset,
				uint32_t *ret)
{
	uint32_t hash = hash_pair(offset, binary->index);
	*ret = id_table_find(&namer->index, hash, id,
			     namer->places.at[id].offset == offset &&
				     namer->places.at[id].binary == binary->index);
	if (*ret != NONE)
		return NULL;

	struct symbol_match match;
	TRY(binary_find(&namer->binaries, binary, offset, &match));
	struct place place = {
		.binary = binary->index,
		.problem = match.problem,
		.offset = offset,
		.address = match.address,
	};
	TRY(function_of(namer, binary, match.symbol, &place.function));
	*ret = (uint32_t)namer->places.count;
	TRY(vec_push(&namer->places, place));
	return id_table_add(&namer->index, hash, *ret);
}

/* A stripped library lacks a name in nearly every stack; that matters when it holds the cost. */
static void count_problems(struct namer *namer, const struct place *leaf, unsigned problems)
{
	if (leaf->problem != PROBLEM_NO_SYMBOL)
		problems &= ~(1U << PROBLEM_NO_SYMBOL);
	for (int problem = NO_PROBLEM + 1; problem < SYMBOL_PROBLEMS; problem++)
		namer->affected[problem] += problems >> problem & 1;
	if (leaf->problem)
		namer->uses.at[leaf->binary].unnamed_leaves++;
}

struct perun_error *namer_stack(struct namer *namer, const uint32_t *places, size_t depth,
				struct sample *sample)
{
	TRY(vec_reserve(&namer->functions, depth));
	unsigned problems = 0;
	for (size_t i = 0; i < depth; i++) {
		const struct place *place = &namer->places.at[places[i]];
		namer->functions.at[i] = place->function;
		problems |= 1U << place->problem;
	}
	TRY(builder_stack(namer->builder, namer->functions.at, depth, &sample->node));

	struct place *leaf = &namer->places.at[places[0]];
	namer->stacks++;
	if (problems > 1U << NO_PROBLEM)
		count_problems(namer, leaf, problems);
	if (places[0] == UNMAPPED_PLACE)
		namer->unmapped_leaves++;
	else if (!leaf->site)
		TRY(builder_site(
			namer->builder,
			&(struct site){ .address = leaf->address, .function = leaf->function },
			&leaf->site));
	sample->site = leaf->site;
	return NULL;
}

/* Without frame pointers the kernel finds the leaf, and then nothing or stray numbers. */
void namer_check_chain(struct namer *namer, const uint32_t *places, size_t depth)
{
	if (!depth || places[0] == UNMAPPED_PLACE || (depth > 1 && places[1] != UNMAPPED_PLACE))
		return;
	const struct place *leaf = &namer->places.at[places[0]];
	const struct function *function = &namer->builder->profile->functions.at[leaf->function];
	/* These have no caller to miss, and the loader is brief. */
	if (!strcmp(function->name, "main") || !strcmp(function->name, "_start") ||
	    span_starts(span_of(function->object), "ld-"))
		return;
	namer->cut_stacks++;
	namer->uses.at[leaf->binary].cut_stacks++;
}
