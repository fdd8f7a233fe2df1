/* From Gecko's tables of stacks, frames and funcs to nodes and functions. */
#include "base/sort.h"
#include "formats/gecko_reader.h"

/* From version 75 on, these bits of funcTable.flags say which cells hold something. */
enum {
	HAS_RESOURCE = 4,
	HAS_SOURCE = 8,
};

/* Libraries may lie above 2^63. */
static uint64_t address_in(const struct json_value *value)
{
	uint64_t address = 0;
	if (value->type == JSON_INTEGER)
		return (uint64_t)value->integer;
	if (value->type != JSON_NUMBER || !span_to_decimal(span_of(value->text), &address))
		return 0;
	return address;
}

static uint64_t library_start(const void *library)
{
	return ((const struct gecko_library *)library)->start;
}

struct perun_error *gecko_read_libraries(struct gecko_process *process,
					 const struct json_value *libs)
{
	struct json_value embedded;
	if (libs->type == JSON_STRING) {
		TRY(json_read_embedded(libs, process->reader->memory, &embedded));
		libs = &embedded;
	}
	for (size_t i = 0; i < json_length(libs); i++) {
		const struct json_value *lib = json_item(libs, i);
		struct gecko_library library = { .start = address_in(json_member(lib, "start")),
						 .end = address_in(json_member(lib, "end")) };
		library.base = library.start - address_in(json_member(lib, "offset"));
		if (library.end <= library.start)
			continue;
		TRY(builder_string(process->reader->builder,
				   span_basename(json_text(json_member(lib, "name"))),
				   &library.object));
		TRY(vec_push(&process->libraries, library));
	}
	return vec_sort_by_key(&process->libraries, library_start);
}

void gecko_stacks_release(struct gecko_stacks *stacks)
{
	free(stacks->links);
	free(stacks->nodes);
	free(stacks->functions);
	vec_release(&stacks->path);
}

/* Sets *@ret to the number of things that a frame may refer to. */
static struct perun_error *open_funcs(struct gecko_stacks *stacks, const struct json_value *owner,
				      size_t *ret)
{
	struct gecko_table funcs, resources;
	TRY(gecko_table(owner, "funcTable", &funcs));
	TRY(gecko_table(owner, "resourceTable", &resources));
	stacks->is_raw = funcs.value->type == JSON_NULL;
	*ret = stacks->is_raw ? json_length(stacks->strings->array) : funcs.length;
	stacks->resources = gecko_column(&funcs, "resource");
	stacks->sources = gecko_column(&funcs, "source");
	stacks->file_names = gecko_column(&funcs, "fileName");
	stacks->flags = gecko_column(&funcs, "flags");
	stacks->resource_count = resources.length;
	stacks->resource_names = gecko_column(&resources, "name");
	stacks->resource_types = gecko_column(&resources, "type");
	return gecko_whole_column(&funcs, "name", &stacks->names);
}

/* A parent has to come before its children, which also rules out cycles. */
static struct perun_error *read_parent(const struct gecko_column *parents, bool is_offset,
				       uint32_t row, uint32_t *ret)
{
	struct perun_error *error = is_offset ? gecko_index(parents, row, row + 1, ret)
					      : gecko_optional_index(parents, row, row, ret);
	if (error) {
		perun_error_free(error);
		return gecko_bad_cell(parents, row, "a reference to an earlier row");
	}
	if (is_offset)
		*ret = *ret ? row - *ret : NONE;
	return NULL;
}

struct perun_error *gecko_stacks_open(struct gecko_stacks *stacks, const struct json_value *owner)
{
	size_t function_count;
	struct gecko_table table, frames;
	struct gecko_column parents, frame_of, function_of;
	TRY(open_funcs(stacks, owner, &function_count));
	TRY(gecko_table(owner, "stackTable", &table));
	TRY(gecko_table(owner, "frameTable", &frames));
	bool by_offset = gecko_column(&table, "prefixOffset").values->type != JSON_NULL;
	TRY(gecko_whole_column(&table, by_offset ? "prefixOffset" : "prefix", &parents));
	TRY(gecko_whole_column(&table, "frame", &frame_of));
	TRY(gecko_whole_column(&frames, stacks->is_raw ? "location" : "func", &function_of));

	stacks->count = table.length;
	TRY(ALLOCATE(stacks->links, table.length));
	TRY(ALLOCATE(stacks->nodes, table.length));
	TRY(ALLOCATE(stacks->functions, function_count));
	for (uint32_t row = 0; row < table.length; row++) {
		uint32_t frame;
		TRY(read_parent(&parents, by_offset, row, &stacks->links[row].parent));
		TRY(gecko_index(&frame_of, row, frames.length, &frame));
		TRY(gecko_index(&function_of, frame, function_count, &stacks->links[row].function));
	}
	return NULL;
}

static bool is_address(struct span name, uint64_t *ret)
{
	return span_drop_prefix(&name, "0x") && span_to_hex(name, ret);
}

static struct perun_error *add_function(struct gecko_reader *reader, struct span name,
					uint32_t object, uint32_t file, uint32_t *ret)
{
	uint64_t address;
	size_t known = reader->builder->profile->functions.count;
	TRY(builder_function(reader->builder, name, object, file, ret));
	reader->addresses += *ret == known && is_address(name, &address);
	return NULL;
}

static struct perun_error *read_location(const struct gecko_process *process, struct span text,
					 uint32_t *ret)
{
	struct gecko_location location = gecko_parse_location(text);
	uint32_t object, file;
	TRY(builder_string(process->reader->builder, span_basename(location.object), &object));
	TRY(builder_string(process->reader->builder, location.file, &file));

	/* Within its library an address is the same from run to run. */
	char relative[24];
	uint64_t address = 0;
	size_t after = is_address(text, &address)
			       ? vec_upper_bound(&process->libraries, start, address)
			       : 0;
	if (after && address < process->libraries.at[after - 1].end) {
		const struct gecko_library *library = &process->libraries.at[after - 1];
		snprintf(relative, sizeof(relative), "0x%" PRIx64, address - library->base);
		location.name = span_of(relative);
		object = library->object;
	}
	return add_function(process->reader, location.name, object, file, ret);
}

/* The builder's string for the object or file that a cell names. @row may be NONE. */
static struct perun_error *read_origin(const struct gecko_stacks *stacks,
				       const struct gecko_column *column, uint32_t row,
				       bool is_object, uint32_t *ret)
{
	struct perun_builder *builder = stacks->process->reader->builder;
	struct gecko_strings *strings = stacks->strings;
	uint32_t index;
	TRY(gecko_optional_index(column, row, json_length(strings->array), &index));
	*ret = builder->empty_string;
	if (index == NONE)
		return NULL;
	uint32_t *known = is_object ? &strings->known[index].object : &strings->known[index].file;
	if (!*known) {
		struct span text = json_text(json_item(strings->array, index));
		TRY(builder_string(builder, is_object ? span_basename(text) : text, ret));
		*known = *ret + 1;
	}
	*ret = *known - 1;
	return NULL;
}

static struct perun_error *read_func(const struct gecko_stacks *stacks, uint32_t func,
				     uint32_t *ret)
{
	const struct gecko_process *process = stacks->process;
	const struct json_value *flag_cell = gecko_cell(&stacks->flags, func);
	int64_t flags = flag_cell->type == JSON_INTEGER ? flag_cell->integer : ~0;
	uint32_t name, resource = NONE, source = NONE, object, file;
	TRY(gecko_index(&stacks->names, func, json_length(stacks->strings->array), &name));
	if (flags & HAS_RESOURCE)
		TRY(gecko_optional_index(&stacks->resources, func, stacks->resource_count,
					 &resource));
	if (flags & HAS_SOURCE)
		TRY(gecko_optional_index(&stacks->sources, func, process->source_count, &source));

	const struct json_value *type = gecko_cell(&stacks->resource_types, resource);
	bool in_library = type->type == JSON_INTEGER && type->integer == GECKO_LIBRARY_RESOURCE;
	TRY(read_origin(stacks, &stacks->resource_names, in_library ? resource : NONE, true,
			&object));
	TRY(source == NONE ? read_origin(stacks, &stacks->file_names, func, false, &file)
			   : read_origin(stacks, &process->source_names, source, false, &file));
	return add_function(process->reader, json_text(json_item(stacks->strings->array, name)),
			    object, file, ret);
}

static struct perun_error *find_function(struct gecko_stacks *stacks, uint32_t index, uint32_t *ret)
{
	if (UNLIKELY(!stacks->functions[index])) {
		TRY(stacks->is_raw
			    ? read_location(stacks->process,
					    json_text(json_item(stacks->strings->array, index)),
					    ret)
			    : read_func(stacks, index, ret));
		stacks->functions[index] = *ret + 1;
	}
	*ret = stacks->functions[index] - 1;
	return NULL;
}

struct perun_error *gecko_node(struct gecko_stacks *stacks, uint32_t stack, uint32_t *ret)
{
	stacks->path.count = 0;
	for (; stack != NONE && !stacks->nodes[stack]; stack = stacks->links[stack].parent)
		TRY(vec_push(&stacks->path, stack));
	*ret = stack == NONE ? PERUN_ROOT : stacks->nodes[stack] - 1;
	while (stacks->path.count) {
		uint32_t function;
		stack = stacks->path.at[--stacks->path.count];
		TRY(find_function(stacks, stacks->links[stack].function, &function));
		TRY(builder_child(stacks->process->reader->builder, *ret, function, ret));
		stacks->nodes[stack] = *ret + 1;
	}
	return NULL;
}
