/* What only the compiler knows of a loop: its place, its id, and what the optimiser did to it. */
#include "contrib/llvm/pass/pass.h"
#include "model/profile.h"

struct loop_facts {
	LLVMMetadataRef start; /* a DILocation, or NULL */
	bool was_transformed, latch_exits, has_inner;
	uint32_t key; /* its id, but for those that share it */
	uint32_t operations, repeated_operations;
	uint32_t instructions, vector_instructions, lanes; /* of those that could be vectors */
};

/* An instruction of a loop's own. Those that are equal are copies of one, or from one macro. */
struct operation {
	struct {
		uintptr_t scope, line, column, opcode;
	} source;
	uint32_t depth, loop, lanes;
};

typedef VEC(struct operation) operation_vec;

static void operands_of(LLVMValueRef node, value_vec *operands)
{
	must(vec_resize(operands, LLVMGetMDNodeNumOperands(node)));
	LLVMGetMDNodeOperands(node, operands->at);
}

static LLVMMetadataKind kind_of(LLVMValueRef node)
{
	return LLVMGetMetadataKind(LLVMValueAsMetadata(node));
}

static struct span text_of(LLVMValueRef string)
{
	unsigned length = 0;
	const char *text = string ? LLVMGetMDString(string, &length) : NULL;
	return text ? (struct span){ text, length } : span_of("");
}

/* Clang notes the start of a loop on the jump back. The optimiser adds what it has done. */
static void read_notes(const struct unit *unit, LLVMValueRef jump, struct loop_facts *facts)
{
	static const char kind[] = "llvm.loop";
	SCOPED_VEC value_vec notes = { 0 }, words = { 0 };
	LLVMValueRef node = LLVMGetMetadata(
		jump, LLVMGetMDKindIDInContext(unit->context, kind, sizeof(kind) - 1));
	if (node)
		operands_of(node, &notes);
	for (size_t i = 1; i < notes.count; i++) {
		if (!notes.at[i])
			continue;
		if (kind_of(notes.at[i]) == LLVMDILocationMetadataKind && !facts->start)
			facts->start = LLVMValueAsMetadata(notes.at[i]);
		if (kind_of(notes.at[i]) != LLVMMDTupleMetadataKind)
			continue;
		operands_of(notes.at[i], &words);
		facts->was_transformed |=
			words.count && span_is(text_of(*words.at), "llvm.loop.isvectorized");
	}
}

static LLVMMetadataRef known_location(LLVMValueRef instruction)
{
	LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
	return location && LLVMDILocationGetLine(location) ? location : NULL;
}

static bool leaves_loop(const struct cfg *cfg, uint32_t block, uint32_t loop)
{
	for_each_departure(edge, cfg, &cfg->blocks.at[block])
		if (!cfg_loop_holds(cfg, loop, edge->to))
			return true;
	return false;
}

static void find_start(const struct unit *unit, const struct unit_function *function, uint32_t loop,
		       struct loop_facts *facts)
{
	const struct cfg *cfg = &function->cfg;
	uint32_t header = cfg->loops.at[loop].header;
	LLVMMetadataRef fallback = NULL;
	for (uint32_t i = 0; i < cfg->blocks.at[header].arrival_count; i++) {
		const struct cfg_edge *edge = cfg_arrival(cfg, &cfg->blocks.at[header], i);
		LLVMValueRef jump = LLVMGetBasicBlockTerminator(function->blocks.at[edge->from].ir);
		if (!edge->is_back)
			continue;
		read_notes(unit, jump, facts);
		facts->latch_exits |= leaves_loop(cfg, edge->from, loop);
		fallback = fallback ? fallback : known_location(jump);
	}
	for_each_instruction(instruction, function->blocks.at[header].ir)
		if (!fallback && !is_free(instruction))
			fallback = known_location(instruction);
	facts->start = facts->start ? facts->start : fallback;
}

static bool is_same_spot(LLVMMetadataRef a, LLVMMetadataRef b)
{
	return a && b && LLVMDILocationGetLine(a) == LLVMDILocationGetLine(b) &&
	       LLVMDILocationGetColumn(a) == LLVMDILocationGetColumn(b) &&
	       LLVMDILocationGetInlinedAt(a) == LLVMDILocationGetInlinedAt(b);
}

/* Lines count from the start of the function that they were written in, to outlast edits. */
static uint32_t hash_start(const struct unit *unit, LLVMMetadataRef start)
{
	enum {
		SCOPE_OPERAND = 1,
		NAME_OPERAND = 2
	};
	if (!start)
		return 0;
	SCOPED_VEC value_vec operands = { 0 };
	LLVMValueRef scope = LLVMMetadataAsValue(unit->context, LLVMDILocationGetScope(start));
	for (operands_of(scope, &operands); kind_of(scope) != LLVMDISubprogramMetadataKind;
	     operands_of(scope, &operands))
		scope = operands.at[SCOPE_OPERAND];
	struct span name = text_of(operands.at[NAME_OPERAND]);
	return hash_pair(hash_bytes(name.at, name.length),
			 LLVMDILocationGetLine(start) -
				 LLVMDISubprogramGetLine(LLVMValueAsMetadata(scope)));
}

static uint32_t hash_function(const struct unit *unit, LLVMValueRef function)
{
	struct span name = name_of(function), source = span_of("");
	if (is_static(function))
		source.at = LLVMGetSourceFileName(unit->ir, &source.length);
	source = span_basename(source);
	return hash_pair(hash_bytes(name.at, name.length), hash_bytes(source.at, source.length));
}

static bool has_effect(LLVMValueRef instruction)
{
	return LLVMIsAStoreInst(instruction) || (is_call(instruction) && !is_free(instruction));
}

/* Steps of an index are left out, as unrolling merges them. */
static bool is_operation(LLVMValueRef instruction)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
	if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMOr)
		return !LLVMIsAConstant(LLVMGetOperand(instruction, 1));
	return has_effect(instruction) || opcode == LLVMLoad || LLVMIsABinaryOperator(instruction);
}

static int compare_sources(const struct operation *a, const struct operation *b)
{
	return memcmp(&a->source, &b->source, sizeof(a->source));
}

/* Copies stand together, the deepest first. */
static int compare_operations(const void *left, const void *right)
{
	const struct operation *a = left, *b = right;
	int order = compare_sources(a, b);
	return order		      ? order
	       : a->depth != b->depth ? COMPARE(b->depth, a->depth)
				      : COMPARE(a->loop, b->loop);
}

/* An outer loop adds up the lanes of an inner one. */
static bool may_be_reduction(LLVMValueRef instruction, const struct loop_facts *facts)
{
	return facts->has_inner && lanes_of(instruction) > 1 && !LLVMIsALoadInst(instruction) &&
	       !LLVMIsAStoreInst(instruction);
}

static void list_operations(const struct unit_function *function, const struct loop_facts *facts,
			    operation_vec *operations)
{
	for (size_t i = 0; i < function->blocks.count; i++) {
		uint32_t loop = function->cfg.blocks.at[i].loop;
		if (loop == NONE)
			continue;
		for_each_instruction(instruction, function->blocks.at[i].ir) {
			if (may_be_reduction(instruction, &facts[loop]))
				continue;
			LLVMMetadataRef at = known_location(instruction);
			struct operation operation = { .depth = function->cfg.loops.at[loop].depth,
						       .loop = loop,
						       .lanes = lanes_of(instruction) };
			if (at && is_operation(instruction))
				operation.source = (typeof(operation.source)){
					(uintptr_t)LLVMDILocationGetInlinedAt(at),
					LLVMDILocationGetLine(at), LLVMDILocationGetColumn(at),
					LLVMGetInstructionOpcode(instruction)
				};
			if (operation.lanes > 1 || is_operation(instruction))
				push(operations, operation);
		}
	}
	vec_sort(operations, compare_operations);
}

static void look_at_bodies(const struct unit_function *function, struct loop_facts *facts)
{
	SCOPED_VEC operation_vec operations = { 0 };
	list_operations(function, facts, &operations);
	const struct operation *deepest = operations.at;
	for (size_t i = 0, end; i < operations.count; i = end) {
		const struct operation *first = &operations.at[i];
		for (end = i + 1;
		     end < operations.count && !compare_operations(first, &operations.at[end]);)
			end++;
		if (compare_sources(deepest, first))
			deepest = first;
		struct loop_facts *own = &facts[first->loop];
		/* What was peeled off an inner loop says nothing about the outer one. */
		if (own->has_inner && first->source.line && first->depth < deepest->depth)
			continue;
		own->operations += !!first->source.line;
		own->repeated_operations += first->source.line && end > i + 1;
		for (size_t copy = i; copy < end; copy++) {
			own->instructions++;
			own->vector_instructions += operations.at[copy].lanes > 1;
			own->lanes = MAX(own->lanes, operations.at[copy].lanes);
		}
	}
}

/* A pair of pointers that is copied as one vector does not make a long body a vectorised one. */
static bool is_vectorised(const struct loop_facts *facts)
{
	return facts->was_transformed || 4 * facts->vector_instructions >= facts->instructions;
}

/* Nothing records unrolling, so it is told by the copies in the body. */
static bool is_unrolled(const struct loop_facts *facts, bool is_split)
{
	return facts->operations && 4 * facts->repeated_operations >= 3 * facts->operations &&
	       (facts->operations > 1 || is_split || facts->was_transformed);
}

/* The optimiser moves most tests to the end of their loop. */
static bool tests_first(const struct unit_function *function, uint32_t block,
			const struct loop_facts *facts)
{
	const struct cfg_block *node = &function->cfg.blocks.at[block];
	LLVMBasicBlockRef ir = function->blocks.at[block].ir;
	if (facts->latch_exits || !leaves_loop(&function->cfg, block, node->loop))
		return false;
	LLVMMetadataRef test = known_location(LLVMGetBasicBlockTerminator(ir));
	if (function_has(function->ir, "optnone") && test)
		return node->edge_count > 1 && is_same_spot(test, facts->start);
	for_each_instruction(instruction, ir)
		if (has_effect(instruction))
			return false;
	return node->is_header && (!test || is_same_spot(test, facts->start));
}

static bool is_wanted(const struct choices *choices, uint32_t id)
{
	vec_for_each(wanted, &choices->loops)
		if (*wanted == id)
			return true;
	return !choices->loops.count;
}

/* The loops within a chosen one are part of it. */
static void mark_chosen(const struct unit *unit, struct unit_function *function)
{
	for (size_t i = 0; i < function->loops.count; i++) {
		uint32_t parent = function->cfg.loops.at[i].parent;
		if (!is_wanted(&unit->choices, function->loops.at[i].id) &&
		    (parent == NONE || !function->loops.at[parent].id))
			function->loops.at[i].id = 0;
	}
	for (size_t i = 0; i < function->blocks.count; i++) {
		uint32_t loop = function->cfg.blocks.at[i].loop;
		function->blocks.at[i].is_marked =
			!unit->choices.loops.count || (loop != NONE && function->loops.at[loop].id);
		function->is_marked |= function->blocks.at[i].is_marked;
	}
}

void describe_loops(struct unit *unit, struct unit_function *function)
{
	size_t count = function->cfg.loops.count;
	AUTO_FREE struct loop_facts *facts = NULL;
	must(ALLOCATE(facts, count));
	must(vec_resize(&function->loops, count));
	for (uint32_t i = 0; i < count; i++) {
		if (function->cfg.loops.at[i].parent != NONE)
			facts[function->cfg.loops.at[i].parent].has_inner = true;
		find_start(unit, function, i, &facts[i]);
		facts[i].key = hash_pair(hash_function(unit, function->ir),
					 hash_start(unit, facts[i].start));
	}
	look_at_bodies(function, facts);
	for (size_t i = 0; i < count; i++) {
		struct described_loop *loop = &function->loops.at[i];
		uint32_t ordinal = 0;
		bool is_split = false;
		for (size_t other = 0; other < count; other++) {
			if (other == i || facts[other].key != facts[i].key)
				continue;
			ordinal += other < i;
			is_split |= is_same_spot(facts[other].start, facts[i].start);
		}
		loop->id = MAX(hash_pair(facts[i].key, ordinal), 1);
		loop->place = unit_place(unit, facts[i].start);
		loop->vector_width = is_vectorised(&facts[i]) ? (uint16_t)facts[i].lanes : 1;
		if (!function_has(function->ir, "optnone"))
			loop->marks = (is_split ? LOOP_SPLIT : 0) |
				      (is_unrolled(&facts[i], is_split) ? LOOP_UNROLLED : 0);
	}
	for (uint32_t i = 0; i < function->blocks.count; i++) {
		struct cfg_block *block = &function->cfg.blocks.at[i];
		if (block->loop != NONE && tests_first(function, i, &facts[block->loop]))
			block->flags |= BLOCK_TESTS_FIRST;
	}
	mark_chosen(unit, function);
}
