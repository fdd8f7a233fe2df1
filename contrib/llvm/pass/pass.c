#include "contrib/llvm/pass/pass.h"

#include <stdio.h>

/** A primitive other than blocks and paths, from whose counts the classes follow too. */
struct hooks {
	enum primitive primitive;
	/** Before the counters go in. It may add instructions, but no blocks or edges. */
	void (*before)(struct unit *unit, struct unit_function *function);
	/** After them, when the function's cfg is out of date. It may change anything. */
	void (*after)(struct unit *unit, struct unit_function *function);
};

static const struct hooks primitives[] = {
	/* First, so that what the others add runs in the function's own context. */
	{ PRIMITIVE_CALLS, trace_calls },
	{ PRIMITIVE_SHARING, watch_sharing },
	{ PRIMITIVE_COUNT },
};

void must(struct perun_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "perun: %s\n", error->message);
	exit(2);
}

static void unit_release(struct unit *unit)
{
	vec_for_each(function, &unit->functions) {
		vec_release(&function->instructions);
		cfg_release(&function->cfg);
		vec_release(&function->blocks);
		id_table_release(&function->block_index);
		vec_release(&function->work);
		vec_release(&function->loops);
	}
	vec_release(&unit->functions);
	choices_release(&unit->choices);
	id_table_release(&unit->function_index);
	id_table_release(&unit->place_index);
	id_table_release(&unit->text_index);
	vec_release(&unit->places);
	vec_release(&unit->texts);
	LLVMDisposeBuilder(unit->builder);
}

static void plan_counters(struct unit *unit, struct unit_function *function)
{
	uint32_t chosen = unit->choices.primitives;
	if (function->is_marked && chosen & BIT(PRIMITIVE_PATHS))
		plan_paths(function);
	else if (function->is_marked && chosen & BIT(PRIMITIVE_BLOCKS))
		plan_edges(function);
	function->described.first_counter = unit->counter_count;
	if (__builtin_add_overflow(unit->counter_count, function->described.counter_count,
				   &unit->counter_count))
		must(fail("this file needs more than 2^32 counters; use --count=blocks"));
}

/* It writes to memory now, which matters if it is optimised again when it is linked. */
static void drop_purity(const struct unit_function *function)
{
	static const char *const attributes[] = {
		"memory",	"readnone",
		"readonly",	"writeonly",
		"argmemonly",	"inaccessiblememonly",
		"speculatable", "inaccessiblemem_or_argmemonly",
	};
	for (size_t i = 0; i < COUNT_OF(attributes); i++) {
		unsigned kind =
			LLVMGetEnumAttributeKindForName(attributes[i], strlen(attributes[i]));
		if (!kind)
			continue;
		LLVMRemoveEnumAttributeAtIndex(function->ir, LLVMAttributeFunctionIndex, kind);
		for (LLVMUseRef use = LLVMGetFirstUse(function->ir); use; use = LLVMGetNextUse(use))
			if (callee_of(LLVMGetUser(use)) == function->ir)
				LLVMRemoveCallSiteEnumAttribute(LLVMGetUser(use),
								LLVMAttributeFunctionIndex, kind);
	}
}

static void prepare(struct unit *unit, struct unit_function *function)
{
	for (const struct hooks *row = primitives; row->primitive != PRIMITIVE_COUNT; row++)
		if (row->before && unit->choices.primitives & BIT(row->primitive))
			row->before(unit, function);
	unit->has_own_counters |= function->own_counters != NULL;
}

static void instrument(struct unit *unit, struct unit_function *function)
{
	if (function->described.counting == COUNT_PATHS)
		count_paths(unit, function);
	else if (function->described.counting == COUNT_EDGES)
		count_edges(unit, function);
	for (const struct hooks *row = primitives; row->primitive != PRIMITIVE_COUNT; row++)
		if (row->after && unit->choices.primitives & BIT(row->primitive))
			row->after(unit, function);
	drop_purity(function);
}

void instrument_module(LLVMModuleRef module)
{
	if (is_instrumented(module))
		return;
	LLVMContextRef context = LLVMGetModuleContext(module);
	SCOPED(unit) unit = {
		.ir = module,
		.context = context,
		.builder = LLVMCreateBuilderInContext(context),
		.i32 = LLVMInt32TypeInContext(context),
		.i64 = LLVMInt64TypeInContext(context),
		.nothing = LLVMVoidTypeInContext(context),
		.pointer = LLVMPointerType(LLVMInt64TypeInContext(context), 0),
	};
	read_choices(&unit.choices);
	for (LLVMValueRef ir = LLVMGetFirstFunction(module); ir; ir = LLVMGetNextFunction(ir)) {
		if (!is_chosen(&unit, ir))
			continue;
		must(id_table_add(&unit.function_index, hash_pair((uintptr_t)ir, 0),
				  unit.functions.count));
		push(&unit.functions, (struct unit_function){ .ir = ir });
	}
	if (!unit.functions.count)
		return;
	declare_module(&unit);
	vec_for_each(function, &unit.functions) {
		survey_function(&unit, function);
		plan_counters(&unit, function);
	}
	vec_for_each(function, &unit.functions)
		prepare(&unit, function);
	vec_for_each(function, &unit.functions)
		instrument(&unit, function);
	define_module(&unit);
}
