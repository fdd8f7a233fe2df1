/*
 * A tail call leaves no frame, so a site is said to call all that its target may jump to, and so
 * on. The PLT and the cold parts of functions are reached by such jumps too.
 */
#include "contrib/heap/graph/extract.h"

#include <errno.h>

/* Types of our own. clang's are 64-bit hashes. */
enum {
	ANY_TARGET = 1,
	UNTYPED_TARGET = 2
};

enum {
	MAX_EDGES = 100000000
};

struct builder {
	struct extraction *extraction;
	struct call_graph *graph;
	VEC(uint32_t) reached;
	uint32_t visit;
	uint64_t edges;
};

static void builder_release(struct builder *builder)
{
	vec_release(&builder->reached);
}

void extraction_release(struct extraction *extraction)
{
	vec_release(&extraction->routines);
	vec_release(&extraction->image);
	vec_release(&extraction->section_addresses);
	vec_release(&extraction->slots);
	vec_release(&extraction->calls);
	vec_release(&extraction->jumps);
	vec_release(&extraction->called_types);
}

static struct perun_error *count_edge(struct builder *builder)
{
	return ++builder->edges > MAX_EDGES
		       ? fail("its graph passes the limit of %d edges", MAX_EDGES)
		       : NULL;
}

static struct perun_error *reach(struct builder *builder, uint32_t index)
{
	struct routine *routine = &builder->extraction->routines.at[index];
	if (routine->visit == builder->visit)
		return NULL;
	routine->visit = builder->visit;
	TRY(count_edge(builder));
	return vec_push(&builder->reached, index);
}

static struct perun_error *follow_jumps(struct builder *builder, uint32_t start)
{
	builder->reached.count = 0;
	builder->visit++;
	TRY(reach(builder, start));
	for (size_t i = 0; i < builder->reached.count; i++)
		range_for_each(jump,
			       pairs_with(&builder->extraction->jumps, builder->reached.at[i]))
			TRY(reach(builder, (uint32_t)jump->payload));
	return NULL;
}

/* Let @site reach what the routine @index calls through pointers. */
static struct perun_error *add_types(struct builder *builder, uint64_t site, uint32_t index)
{
	pair_vec *call_types = &builder->graph->call_types;
	struct pair_range types = pairs_with(&builder->extraction->called_types, index);
	range_for_each(type, types) {
		TRY(count_edge(builder));
		TRY(vec_push(call_types, (struct keyed){ type->payload, site }));
	}
	return vec_push(
		call_types,
		(struct keyed){ types.at == types.end ? ANY_TARGET : UNTYPED_TARGET, site });
}

/* Where clang knows of no call through a pointer, such a jump stays within the function. */
static bool makes_indirect_tail_call(const struct extraction *extraction, uint32_t index)
{
	const struct routine *routine = &extraction->routines.at[index];
	struct pair_range types = pairs_with(&extraction->called_types, index);
	return routine->jumps_indirectly && (!routine->is_described || types.at != types.end);
}

static struct perun_error *add_call(struct builder *builder, const struct call_site *call)
{
	const struct routine *all = builder->extraction->routines.at;
	struct call_graph *graph = builder->graph;
	struct keyed place = { all[call->caller].entry, call->site };
	if (call->callee == INDIRECT) {
		TRY(vec_push(&graph->indirect_sites, place));
		return add_types(builder, call->site, call->caller);
	}
	TRY(follow_jumps(builder, call->callee));
	vec_for_each(index, &builder->reached) {
		/* A stub stands for its import. */
		if (!all[*index].is_import || *index == call->callee)
			TRY(vec_push(
				&graph->direct_calls,
				(struct direct_call){ place.key, call->site, all[*index].entry }));
		if (makes_indirect_tail_call(builder->extraction, *index)) {
			TRY(vec_push(&graph->indirect_sites, place));
			TRY(add_types(builder, call->site, *index));
		}
	}
	return NULL;
}

static bool is_target(const struct routine *routine)
{
	return routine->is_address_taken && (!routine->is_described || routine->may_be_target);
}

static struct perun_error *add_target(struct builder *builder, uint32_t index, pair_vec *onward)
{
	const struct extraction *extraction = builder->extraction;
	const struct routine *all = extraction->routines.at;
	uint64_t type = all[index].type ? all[index].type : UNTYPED_TARGET;
	TRY(follow_jumps(builder, index));
	vec_for_each(reached, &builder->reached) {
		pair_vec *types = &builder->graph->target_types;
		TRY(vec_push(types, (struct keyed){ ANY_TARGET, all[*reached].entry }));
		if (!extraction->called_types.count)
			continue;
		TRY(vec_push(types, (struct keyed){ type, all[*reached].entry }));
		if (!makes_indirect_tail_call(extraction, *reached))
			continue;
		struct pair_range called = pairs_with(&extraction->called_types, *reached);
		range_for_each(next, called)
			TRY(vec_push(onward, (struct keyed){ type, next->payload }));
		/* An untyped function, such as a stub, would else make every site reach all. */
		if (called.at == called.end && type != UNTYPED_TARGET)
			TRY(vec_push(onward, (struct keyed){ type, ANY_TARGET }));
	}
	return NULL;
}

/* A site that reaches a type also reaches those that its targets make tail calls to. */
static struct perun_error *follow_types(struct builder *builder, const pair_vec *onward)
{
	pair_vec *call_types = &builder->graph->call_types;
	for (size_t known = 0; onward->count && known < call_types->count;) {
		known = call_types->count;
		for (size_t i = 0; i < known; i++) {
			range_for_each(next, pairs_with(onward, call_types->at[i].key)) {
				TRY(count_edge(builder));
				TRY(vec_push(call_types,
					     (struct keyed){ next->payload,
							     call_types->at[i].payload }));
			}
		}
		TRY(pairs_sort(call_types));
	}
	return NULL;
}

static struct perun_error *add_function(struct call_graph *graph, const struct routine *routine,
					bool has_got)
{
	AUTO_FREE char *name = NULL;
	uint32_t id;
	TRY(routine->name && *routine->name
		    ? format_string(&name, routine->is_import && has_got ? "%s@got" : "%s",
				    routine->name)
		    : format_string(&name, "sub_%" PRIx64, routine->entry));
	TRY(string_id(&graph->names, span_of(name), &id));
	return vec_push(&graph->functions, (struct keyed){ routine->entry, id });
}

static struct perun_error *build(struct extraction *extraction, struct call_graph *graph,
				 struct extraction_counts *counts)
{
	SCOPED(builder) builder = { .extraction = extraction, .graph = graph };
	SCOPED_VEC pair_vec onward = { 0 };
	*counts = (struct extraction_counts){ .undecoded_bytes = extraction->undecoded_bytes };
	vec_for_each(call, &extraction->calls) {
		TRY(add_call(&builder, call));
		struct pair_range types = pairs_with(&extraction->called_types, call->caller);
		++*(call->callee == INDIRECT ? &counts->indirect_sites : &counts->direct_sites);
		counts->typed_sites += call->callee == INDIRECT && types.at != types.end;
	}
	for (uint32_t i = 0; i < extraction->routines.count; i++) {
		TRY(add_function(graph, &extraction->routines.at[i], !is_object_file(extraction)));
		if (!is_target(&extraction->routines.at[i]))
			continue;
		TRY(add_target(&builder, i, &onward));
		counts->targets++;
	}
	TRY(pairs_sort(&graph->target_types));
	TRY(pairs_sort(&graph->call_types));
	TRY(pairs_sort(&graph->indirect_sites));
	TRY(pairs_sort(&onward));
	return follow_types(&builder, &onward);
}

static struct perun_error *check_kind(const char *path)
{
	SCOPED(elf_file) file = { 0 };
	if (!elf_file_open(path, &file))
		return errno == ENOEXEC ? fail("this is no ELF file") : fail("cannot read it: %m");
	if (file.header.e_machine != EM_X86_64 && file.header.e_machine != EM_386)
		return fail("only x86 code can be disassembled for a call graph");
	if (file.header.e_type != ET_EXEC && file.header.e_type != ET_DYN &&
	    file.header.e_type != ET_REL)
		return fail("this is no program, shared library or object file");
	return NULL;
}

/* An object file may have several. */
static struct perun_error *read_types(struct extraction *extraction)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = next_section(extraction, section, &header));) {
		Elf_Data *data = span_is(section_name(extraction, &header), CLANG_SECTION)
					 ? elf_getdata(section, NULL)
					 : NULL;
		const void *bytes = !data ? NULL
				    : is_object_file(extraction)
					    ? bytes_at(extraction, header.sh_addr, data->d_size)
					    : data->d_buf;
		if (bytes)
			TRY(read_clang_section(extraction, cursor_over(bytes, data->d_size),
					       pointer_size(extraction)));
	}
	return pairs_sort(&extraction->called_types);
}

struct perun_error *extraction_open(struct extraction *extraction, struct binary_set *set,
				    const char *path)
{
	TRY(check_kind(path));
	AUTO_FREE char *absolute = realpath(path, NULL);
	struct binary *binary = NULL;
	TRY(binary_set_add(set, span_of(absolute ? absolute : path), (struct binary_identity){ 0 },
			   &binary));
	TRY(binary_open(set, binary));
	extraction->file = &binary->code;
	extraction->is_32_bit = binary->code.header.e_machine == EM_386;
	if (!binary->problem)
		TRY(find_routines(extraction, binary));
	bool has_code = false;
	vec_for_each(routine, &extraction->routines)
		has_code |= routine->size > 0;
	if (!has_code)
		return fail(
			"it has no section of code; give the binary, not its debug file or an object file for LTO");
	return sweep_routines(extraction);
}

struct perun_error *call_graph_extract(struct call_graph *graph, const char *path,
				       const struct symbol_paths *paths, bool uses_types,
				       struct extraction_counts *ret)
{
	SCOPED(binary_set) set = { .paths = *paths, .origin.same_machine = true };
	SCOPED(extraction) extraction = { 0 };
	TRY(extraction_open(&extraction, &set, path));
	if (uses_types)
		TRY(read_types(&extraction));
	return build(&extraction, graph, ret);
}
