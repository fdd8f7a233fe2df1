/* The module's description, and the struct module of runtime.h that points at it. */
#include "contrib/llvm/pass/pass.h"

#define MODULE_VARIABLE "perun.module"

uint32_t unit_text(struct unit *unit, struct span text)
{
	uint32_t hash = hash_bytes(text.at, text.length);
	uint32_t offset =
		id_table_find(&unit->text_index, hash, id, span_is(text, unit->texts.at + id));
	if (offset != NONE)
		return offset;
	offset = (uint32_t)unit->texts.count;
	must(vec_append(&unit->texts, text.at, text.length));
	push(&unit->texts, '\0');
	must(id_table_add(&unit->text_index, hash, offset));
	return offset;
}

static uint32_t file_text(struct unit *unit, LLVMMetadataRef file)
{
	unsigned name_length, directory_length;
	const char *name = LLVMDIFileGetFilename(file, &name_length),
		   *directory = LLVMDIFileGetDirectory(file, &directory_length);
	struct span rest = { name ? name : "", name_length };
	if (!directory_length || span_starts(rest, "/"))
		return unit_text(unit, rest);
	span_drop_prefix(&rest, "./");
	SCOPED_VEC byte_vec path = { 0 };
	must(vec_append(&path, directory, directory_length));
	push(&path, '/');
	must(vec_append(&path, rest.at, rest.length));
	return unit_text(unit, (struct span){ path.at, path.count });
}

static uint32_t place_in(struct unit *unit, LLVMMetadataRef scope, uint32_t line)
{
	LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
	if (!file || !line)
		return 0;
	struct described_place place = { file_text(unit, file), line };
	uint32_t hash = hash_pair(place.file, line);
	uint32_t found = id_table_find(&unit->place_index, hash, id,
				       !memcmp(&unit->places.at[id], &place, sizeof(place)));
	if (found != NONE)
		return found;
	must(id_table_add(&unit->place_index, hash, unit->places.count));
	push(&unit->places, place);
	return (uint32_t)unit->places.count - 1;
}

uint32_t unit_place(struct unit *unit, LLVMMetadataRef location)
{
	return location ? place_in(unit, LLVMDILocationGetScope(location),
				   LLVMDILocationGetLine(location))
			: 0;
}

static bool is_system_header(const char *path)
{
	struct span text = span_of(path);
	return span_starts(text, "/usr/include/") || span_starts(text, "/usr/lib/") ||
	       span_starts(text, "/usr/bin/") || strstr(path, "/include/c++/");
}

uint32_t unit_own_place(struct unit *unit, LLVMMetadataRef location)
{
	for (LLVMMetadataRef at = location; at; at = LLVMDILocationGetInlinedAt(at)) {
		uint32_t place = unit_place(unit, at);
		if (place && !is_system_header(unit->texts.at + unit->places.at[place].file))
			return place;
	}
	return unit_place(unit, location);
}

uint32_t unit_function_place(struct unit *unit, LLVMValueRef function)
{
	LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
	return subprogram ? place_in(unit, subprogram, LLVMDISubprogramGetLine(subprogram)) : 0;
}

struct unit_function *unit_find(const struct unit *unit, LLVMValueRef function)
{
	uint32_t found = id_table_find(&unit->function_index, hash_pair((uintptr_t)function, 0), id,
				       unit->functions.at[id].ir == function);
	return found == NONE ? NULL : &unit->functions.at[found];
}

bool is_instrumented(LLVMModuleRef module)
{
	return LLVMGetNamedGlobal(module, MODULE_VARIABLE);
}

void declare_module(struct unit *unit)
{
	LLVMTypeRef fields[] = { unit->i32, unit->i32, unit->i32,    unit->i32,
				 unit->i64, unit->i64, unit->pointer };
	unit->module_variable = LLVMAddGlobal(
		unit->ir, LLVMStructTypeInContext(unit->context, fields, COUNT_OF(fields), false),
		MODULE_VARIABLE);
	LLVMSetLinkage(unit->module_variable, LLVMInternalLinkage);
	LLVMSetAlignment(unit->module_variable, 8);
	unit->module = LLVMConstBitCast(unit->module_variable, unit->pointer);
	unit_text(unit, span_of(""));
	push(&unit->places, (struct described_place){ 0 });
}

static void put(byte_vec *bytes, const void *from, size_t size)
{
	must(vec_append(bytes, from, size));
}
#define PUT(bytes, type, ...) put(bytes, &(type){ __VA_ARGS__ }, sizeof(type))
#define PUT_ALL(bytes, vec) put(bytes, (vec)->at, (vec)->count * sizeof(*(vec)->at))

static void put_functions(struct unit *unit, struct description *head, byte_vec *bytes)
{
	vec_for_each(function, &unit->functions) {
		struct described_function *described = &function->described;
		if (described->counting == COUNT_NOTHING) {
			function->blocks.count = function->cfg.edges.count = 0;
			function->work.count = function->loops.count = 0;
		}
		head->block_count += described->block_count = (uint32_t)function->blocks.count;
		head->edge_count += described->edge_count = (uint32_t)function->cfg.edges.count;
		head->work_count += described->work_count = (uint32_t)function->work.count;
		head->loop_count += described->loop_count = (uint32_t)function->loops.count;
		put(bytes, described, sizeof(*described));
	}
	vec_for_each(function, &unit->functions)
		for (size_t i = 0; i < function->blocks.count; i++)
			PUT(bytes, struct described_block, function->cfg.blocks.at[i].edge_count,
			    function->blocks.at[i].work_count, function->cfg.blocks.at[i].flags);
	vec_for_each(function, &unit->functions)
		vec_for_each(edge, &function->cfg.edges)
			PUT(bytes, struct described_edge, edge->to, edge->is_counted);
	vec_for_each(function, &unit->functions)
		PUT_ALL(bytes, &function->work);
}

static void put_description(struct unit *unit, byte_vec *bytes)
{
	struct description head = {
		.primitives = unit->choices.primitives,
		.counter_count = unit->counter_count,
		.function_count = (uint32_t)unit->functions.count,
		.place_count = (uint32_t)unit->places.count,
		.opcode_count = (uint32_t)unit->choices.opcode_names.count,
	};
	must(vec_resize(bytes, sizeof(head)));
	put_functions(unit, &head, bytes);
	PUT_ALL(bytes, &unit->places);
	vec_for_each(function, &unit->functions)
		PUT_ALL(bytes, &function->loops);
	vec_for_each(name, &unit->choices.opcode_names)
		PUT(bytes, uint32_t, unit_text(unit, span_of(*name)));
	PUT_ALL(bytes, &unit->texts);
	head.text_size = (uint32_t)unit->texts.count;
	memcpy(bytes->at, &head, sizeof(head));
	must(vec_resize(bytes, (bytes->count + 7) / 8 * 8));
}

void define_module(struct unit *unit)
{
	SCOPED_VEC byte_vec bytes = { 0 };
	put_description(unit, &bytes);
	LLVMValueRef content =
		LLVMConstStringInContext(unit->context, bytes.at, (unsigned)bytes.count, true);
	LLVMValueRef description =
		LLVMAddGlobal(unit->ir, LLVMTypeOf(content), "perun.description");
	LLVMSetInitializer(description, content);
	LLVMSetGlobalConstant(description, true);
	LLVMSetLinkage(description, LLVMPrivateLinkage);
	LLVMSetAlignment(description, 8);
	LLVMValueRef fields[] = {
		LLVMConstInt(unit->i32, 0, false),
		LLVMConstInt(unit->i32, 0, false),
		LLVMConstInt(unit->i32, TALLY_VERSION, false),
		LLVMConstInt(unit->i32, unit->counter_count, false),
		LLVMConstInt(unit->i64, XXH3_64bits(bytes.at, bytes.count), false),
		LLVMConstInt(unit->i64, bytes.count, false),
		LLVMConstBitCast(description, unit->pointer),
	};
	LLVMSetInitializer(
		unit->module_variable,
		LLVMConstStructInContext(unit->context, fields, COUNT_OF(fields), false));
}
