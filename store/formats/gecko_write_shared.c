/* The tables that all threads of a Gecko file share. Each function is one func and one frame. */
#include "base/escape.h"
#include "formats/gecko_writer.h"

struct func {
	uint32_t name;
	uint32_t resource, source; /* 1 plus the index, or 0 */
	enum gecko_category category;
};

struct shared_tables {
	VEC(struct func) funcs;
	struct string_pool objects, files;
};

static void shared_tables_release(struct shared_tables *tables)
{
	vec_release(&tables->funcs);
	string_pool_release(&tables->objects);
	string_pool_release(&tables->files);
}

static struct perun_error *optional_id(struct string_pool *pool, const char *text, uint32_t *ret)
{
	if (!*text)
		return NULL;
	TRY(string_id(pool, span_of(text), ret));
	++*ret;
	return NULL;
}

static struct perun_error *add_func(struct gecko_writer *writer, struct shared_tables *tables,
				    const struct function *function)
{
	struct func func = { .category = function_is_in_kernel(function) ? CATEGORY_KERNEL
									 : CATEGORY_USER };
	TRY(string_id(&writer->strings, span_of(function->name), &func.name));
	TRY(optional_id(&tables->objects, function->object, &func.resource));
	TRY(optional_id(&tables->files, function->file, &func.source));
	return vec_push(&tables->funcs, func);
}

static void end_table(FILE *out, size_t length)
{
	fprintf(out, "\"length\":%zu},\n", length);
}

static void write_stacks(FILE *out, const struct perun_profile *profile)
{
	const struct node *nodes = profile->nodes.at;
	size_t count = profile->nodes.count, last = count - 1;
	fputs("\"stackTable\":{", out);
	COLUMN_OF(out, "frame", i, count,
		  i == last ? (uint32_t)profile->functions.count : nodes[i + 1].function);
	COLUMN_OF(out, "prefixOffset", i, count,
		  i == last || nodes[i + 1].parent == PERUN_ROOT
			  ? 0
			  : (uint32_t)i + 1 - nodes[i + 1].parent);
	end_table(out, count);
}

static void write_frames(FILE *out, const struct func *funcs, size_t count)
{
	static const char *const constants[][2] = {
		{ "address", "-1" },
		{ "lib", "-1" },
		{ "inlineDepth", "0" },
		{ "subcategory", "0" },
		{ "nativeSymbol", "null" },
		{ "innerWindowID", "0" },
		{ "line", "null" },
		{ "column", "null" },
		{ "originalLocation", "null" },
	};
	fputs("\"frameTable\":{", out);
	COLUMN_OF(out, "func", i, count, (int64_t)i);
	COLUMN_OF(out, "category", i, count, funcs[i].category);
	for (size_t i = 0; i < COUNT_OF(constants); i++)
		column_repeat(out, constants[i][0], constants[i][1], count);
	end_table(out, count);
}

static void write_funcs(FILE *out, const struct func *funcs, size_t count)
{
	fputs("\"funcTable\":{", out);
	COLUMN_OF(out, "name", i, count, funcs[i].name);
	COLUMN_OF(out, "resource", i, count, (int64_t)funcs[i].resource - 1);
	struct json_column column;
	column_open(&column, out, "source");
	for (size_t i = 0; i < count; i++) {
		if (funcs[i].source)
			column_integer(&column, funcs[i].source - 1);
		else
			column_literal(&column, "null");
	}
	column_close(&column);
	column_repeat(out, "isJS", "false", count);
	column_repeat(out, "relevantForJS", "false", count);
	column_repeat(out, "lineNumber", "null", count);
	column_repeat(out, "columnNumber", "null", count);
	column_repeat(out, "originalLocation", "null", count);
	end_table(out, count);
}

static struct perun_error *write_names(struct gecko_writer *writer, const char *key,
				       const struct string_pool *names)
{
	struct json_column column;
	column_open(&column, writer->out, key);
	vec_for_each(name, &names->strings) {
		uint32_t id;
		TRY(string_id(&writer->strings, *name, &id));
		column_integer(&column, id);
	}
	column_close(&column);
	return NULL;
}

static struct perun_error *write_origins(struct gecko_writer *writer,
					 const struct shared_tables *tables)
{
	FILE *out = writer->out;
	size_t count = tables->objects.strings.count;
	fputs("\"resourceTable\":{", out);
	TRY(write_names(writer, "name", &tables->objects));
	COLUMN_OF(out, "type", i, count, GECKO_LIBRARY_RESOURCE);
	column_repeat(out, "host", "null", count);
	end_table(out, count);

	count = tables->files.strings.count;
	fputs("\"sources\":{", out);
	TRY(write_names(writer, "filename", &tables->files));
	column_repeat(out, "id", "null", count);
	column_repeat(out, "startLine", "1", count);
	column_repeat(out, "startColumn", "1", count);
	column_repeat(out, "sourceMapURL", "null", count);
	column_repeat(out, "content", "null", count);
	end_table(out, count);
	return NULL;
}

struct perun_error *gecko_write_shared(struct gecko_writer *writer)
{
	FILE *out = writer->out;
	SCOPED(shared_tables) tables = { 0 };
	vec_for_each(function, &writer->profile->functions)
		TRY(add_func(writer, &tables, function));
	/* The profiler would leave the weight of a sample without a stack out of its totals. */
	TRY(add_func(writer, &tables,
		     &(struct function){ .name = "[root]", .object = "", .file = "" }));

	fputs("\"shared\":{", out);
	write_stacks(out, writer->profile);
	write_frames(out, tables.funcs.at, tables.funcs.count);
	write_funcs(out, tables.funcs.at, tables.funcs.count);
	TRY(write_origins(writer, &tables));
	fputs("\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],"
	      "\"length\":0},\n"
	      "\"sourceLocationTable\":{\"source\":[],\"line\":[],\"column\":[],\"length\":0},\n"
	      "\"stringArray\":[",
	      out);
	vec_for_each(text, &writer->strings.strings) {
		if (text != writer->strings.strings.at)
			putc(',', out);
		write_json_string(out, *text);
	}
	fputs("]}", out);
	return NULL;
}
