/* From pprof's strings, mappings, functions and locations to our functions and sites. */
#include "base/demangle.h"
#include "collect/pprof_reader.h"
#include "formats/perf_names.h"

/* Programs that are not position-independent start at or below this address. */
#define HIGHEST_FIXED_BASE 0x10000000

struct perun_error *pprof_string(const struct pprof_reader *reader, uint64_t index,
				 struct span *ret)
{
	bool exists = index < reader->strings.count;
	*ret = LIKELY(exists) ? reader->strings.at[index] : span_of("");
	return LIKELY(exists) ? NULL
			      : pprof_damaged("string %" PRId64 " is named, but there are only %zu",
					      (int64_t)index, reader->strings.count);
}

struct perun_error *pprof_read_string(struct pprof_reader *reader, struct span body)
{
	if (!reader->strings.count && body.length)
		return pprof_damaged("the first string is not empty");
	if (memchr(body.at, '\0', body.length)) {
		reader->text.count = 0;
		for (const char *at = body.at; at < span_end(body); at++)
			TRY(*at ? vec_push(&reader->text, *at)
				: vec_append(&reader->text, "\\x00", 4));
		body = (struct span){ reader->text.at, reader->text.count };
		TRY(arena_copy(&reader->mended_strings, body, &body.at));
	}
	TRY(vec_push(&reader->roles, 0));
	return vec_push(&reader->strings, body);
}

static struct perun_error *add_id(struct pprof_ids *ids, const char *kind, uint64_t id)
{
	if (!id)
		return pprof_damaged("a %s has no id", kind);
	if (pprof_position(ids, id) != NONE)
		return fail("two %ss have the id %" PRIu64 "; if files were joined, "
			    "give each by itself",
			    kind, id);
	TRY(vec_push(&ids->ids, id));
	return id == ids->ids.count
		       ? NULL
		       : id_table_add(&ids->index, hash_pair(id, 0), ids->ids.count - 1);
}

struct perun_error *pprof_read_mapping(struct pprof_reader *reader, struct span body)
{
	const Pprof__Mapping *from;
	TRY(pprof_decode(&reader->decoder, &pprof__mapping__descriptor, body, &from));
	struct pprof_mapping mapping = { .start = from->start, .offset = from->offset };
	TRY(pprof_string(reader, from->path_text, &mapping.path));
	TRY(pprof_string(reader, from->build_id_text, &mapping.build_id));
	if (!span_consists_of(mapping.build_id, "0123456789abcdefABCDEF"))
		mapping.build_id = span_of("");
	TRY(builder_string(reader->builder, perf_object_name(mapping.path), &mapping.object));
	TRY(add_id(&reader->mapping_ids, "mapping", from->id));
	return vec_push(&reader->mappings, mapping);
}

struct perun_error *pprof_read_function(struct pprof_reader *reader, struct span body)
{
	const Pprof__Function *from;
	TRY(pprof_decode(&reader->decoder, &pprof__function__descriptor, body, &from));
	struct pprof_function function = { 0 };
	struct span symbol;
	TRY(pprof_string(reader, from->name_text, &function.name));
	TRY(pprof_string(reader, from->symbol_text, &symbol));
	TRY(pprof_string(reader, from->file_text, &function.file));
	if (!function.name.length)
		function.name = symbol;
	/* As in pprof, a name that differs from its symbol is demangled already. */
	if (span_starts(symbol, "_Z") && span_equal(function.name, symbol)) {
		AUTO_FREE char *name = NULL;
		TRY(arena_copy(&reader->mended_strings, symbol, &symbol.at));
		TRY(symbol_display_name(symbol.at, &name));
		function.name = span_of(name);
		TRY(arena_copy(&reader->mended_strings, function.name, &function.name.at));
	}
	TRY(add_id(&reader->function_ids, "function", from->id));
	return vec_push(&reader->functions, function);
}

static struct perun_error *push_frame(struct pprof_reader *reader, struct pprof_function *function,
				      uint32_t object, bool inlined)
{
	if (!function->known[inlined] || function->object[inlined] != object) {
		uint32_t file, id;
		TRY(builder_string(reader->builder, span_basename(function->file), &file));
		TRY((inlined ? builder_inlined_function : builder_function)(
			reader->builder, function->name, object, file, &id));
		function->known[inlined] = id + 1;
		function->object[inlined] = object;
	}
	return vec_push(&reader->frames, function->known[inlined] - 1);
}

static struct perun_error *read_lines(struct pprof_reader *reader, const Pprof__Location *from,
				      uint32_t object, struct site *site)
{
	if (from->n_lines > PPROF_MAX_INLINED)
		return fail("a location has more frames than the limit of %d", PPROF_MAX_INLINED);
	for (size_t i = 0; i < from->n_lines; i++) {
		const Pprof__Line *line = from->lines[i];
		uint32_t position = pprof_position(&reader->function_ids, line->function_id);
		if (position == NONE && line->function_id)
			return pprof_damaged("there is no function %" PRIu64, line->function_id);
		struct pprof_function nameless = { .name = span_of(""), .file = span_of("") };
		struct pprof_function *function =
			position == NONE ? &nameless : &reader->functions.at[position];
		TRY(push_frame(reader, function, object, i + 1 < from->n_lines));
		if (i || line->number <= 0 || line->number > UINT32_MAX || !function->file.length)
			continue;
		if (!function->file_text)
			TRY(builder_text(reader->builder, function->file, &function->file_text));
		site->file = function->file_text;
		site->line = (uint32_t)line->number;
	}
	return NULL;
}

/* Look up an address that the file does not name in its binary, as for a perf recording. */
static struct perun_error *name_address(struct pprof_reader *reader, struct pprof_mapping *mapping,
					uint64_t address, uint32_t *place)
{
	struct namer *namer = &reader->namer;
	if (!mapping->binary) {
		const char *hex;
		TRY(arena_copy(&reader->mended_strings, mapping->build_id, &hex));
		struct binary_identity identity = {
			.kind = span_is(mapping->path, "[vdso]") ? BINARY_VDSO : BINARY_FILE,
			.id = build_id_parse(hex),
		};
		TRY(binary_set_add(&namer->binaries, mapping->path, identity, &mapping->binary));
	}
	TRY(namer_place(namer, mapping->binary, address - mapping->start + mapping->offset, place));
	struct named_stack stack = { .leaf.place = *place };
	struct perun_error *error = vec_push(&stack.frames, namer->places.at[*place].frame);
	if (!error)
		error = namer_finish_stack(namer, &stack);
	if (!error)
		error = vec_append(&reader->frames, stack.frames.at, stack.frames.count);
	vec_release(&stack.frames);
	return error;
}

struct perun_error *pprof_read_location(struct pprof_reader *reader, struct span body)
{
	const Pprof__Location *from;
	TRY(pprof_decode(&reader->decoder, &pprof__location__descriptor, body, &from));
	TRY(add_id(&reader->location_ids, "location", from->id));
	/* pprof too takes a mapping that is not there for none. */
	uint32_t position = pprof_position(&reader->mapping_ids, from->mapping_id);
	struct pprof_mapping *mapping = position == NONE ? NULL : &reader->mappings.at[position];
	size_t first = reader->frames.count;
	struct pprof_leaf leaf = { 0 };
	if (from->n_lines) {
		TRY(read_lines(reader, from,
			       mapping ? mapping->object : reader->builder->empty_string,
			       &leaf.site));
		leaf.site.innermost = reader->frames.at[first];
		leaf.site.function = *vec_last(&reader->frames);
		/* Where code was relocated, only its binary could tell the address in it. */
		if (mapping && mapping->start - mapping->offset <= HIGHEST_FIXED_BASE)
			leaf.site.address = from->address;
	} else if (mapping && mapping->path.length) {
		TRY(name_address(reader, mapping, from->address, &leaf.place));
	} else {
		reader->unmapped++;
		TRY(vec_push(&reader->frames, UNMAPPED_FRAME));
	}
	if (mapping)
		mapping->used = true;
	TRY(vec_push(&reader->leaves, leaf));
	return vec_push(&reader->locations,
			(struct pprof_location){ (uint32_t)first,
						 (uint32_t)(reader->frames.count - first) });
}

struct perun_error *pprof_site(struct pprof_reader *reader, uint32_t position, uint32_t *ret)
{
	struct pprof_leaf *leaf = &reader->leaves.at[position];
	if (!leaf->id && leaf->place) {
		struct leaf named;
		TRY(namer_leaf(&reader->namer, leaf->place, &named));
		leaf->id = named.site;
	} else if (!leaf->id && (leaf->site.address || leaf->site.line)) {
		TRY(builder_site(reader->builder, &leaf->site, &leaf->id));
	}
	*ret = leaf->id;
	return NULL;
}

struct perun_error *pprof_finish_tables(struct pprof_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	TRY(namer_finish(&reader->namer));
	SCOPED(string_pool) listed = { 0 };
	const char *path, *build_id;
	vec_for_each(object, &builder_run(builder)->objects)
		TRY(string_keep(&listed, span_of(object->path), &path));
	vec_for_each(mapping, &reader->mappings) {
		if (!mapping->used || !mapping->path.length ||
		    string_is_known(&listed, mapping->path))
			continue;
		TRY(string_keep(&listed, mapping->path, &path));
		TRY(arena_copy(&reader->mended_strings, mapping->build_id, &build_id));
		TRY(run_add_object(builder_run(builder), &builder->profile->strings, path,
				   build_id));
	}
	return builder_loss(builder, "unmapped", reader->unmapped,
			    "%" PRIu64 " of %zu locations have neither a name nor a binary, "
			    "and show as " UNKNOWN_FUNCTION "; name them with "
			    "'pprof -proto PROGRAM FILE'",
			    reader->unmapped, reader->locations.count);
}
