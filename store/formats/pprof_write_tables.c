/* From our functions, nodes and sites to pprof's mappings, functions and locations. */
#include "formats/perf_names.h"
#include "formats/pprof_writer.h"

/* pprof has one file for a function: that of its lines, and else the one that we know it by. */
static void choose_files(struct pprof_writer *writer)
{
	const struct perun_profile *profile = writer->profile;
	for (size_t i = 1; i < profile->sites.count; i++) {
		const struct site *site = &profile->sites.at[i];
		struct span own = span_of(profile->functions.at[site->innermost].file);
		uint32_t *file = &writer->functions[site->innermost].file;
		if (!*file && (!own.length ||
			       span_equal(span_basename(own),
					  span_basename(profile->texts.strings.at[site->file]))))
			*file = site->file;
	}
}

/* Mapping N stands for string N - 1 of @objects. */
static struct perun_error *write_mappings(struct pprof_writer *writer, struct string_pool *objects)
{
	size_t count = objects->strings.count;
	AUTO_FREE const struct object **binaries = NULL;
	TRY(ALLOCATE(binaries, count));
	vec_for_each(run, &writer->profile->runs) {
		vec_for_each(object, &run->objects) {
			uint32_t id;
			TRY(string_id(objects, perf_object_name(span_of(object->path)), &id));
			if (id < count)
				binaries[id] = object;
		}
	}
	for (size_t i = 0; i < count; i++) {
		/* pprof takes the addresses of a mapping that spans all memory as they are. */
		Pprof__Mapping mapping = PPROF__MAPPING__INIT, *one = &mapping;
		mapping.id = i + 1;
		mapping.end = UINT64_MAX;
		/* With these, it does not look for the names again. */
		mapping.has_functions = mapping.has_files = true;
		mapping.has_lines = mapping.has_inlined = true;
		TRY(pprof_text(writer,
			       binaries[i] ? span_of(binaries[i]->path) : objects->strings.at[i],
			       &mapping.path_text));
		TRY(pprof_text(writer, span_of(binaries[i] ? binaries[i]->build_id : ""),
			       &mapping.build_id_text));
		Pprof__Profile part = PPROF__PROFILE__INIT;
		part.n_mappings = 1;
		part.mappings = &one;
		TRY(pprof_put(writer, &part));
	}
	return NULL;
}

static struct perun_error *write_function(struct pprof_writer *writer, size_t index,
					  const struct function *from, struct string_pool *objects)
{
	struct pprof_written_function *written = &writer->functions[index];
	TRY(string_id(objects, span_of(from->object), &written->mapping));
	written->mapping++;
	/* Without a symbol, pprof leaves the name as it is. */
	Pprof__Function function = PPROF__FUNCTION__INIT, *one = &function;
	function.id = index + 1;
	TRY(pprof_text(writer, span_of(from->name), &function.name_text));
	TRY(pprof_text(writer,
		       written->file ? writer->profile->texts.strings.at[written->file]
				     : span_of(from->file),
		       &function.file_text));
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_functions = 1;
	part.functions = &one;
	return pprof_put(writer, &part);
}

static bool has_cost_without_stack(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (metric->costs.count && metric->costs.at->place == PERUN_ROOT)
			return true;
	vec_for_each(sample, &profile->samples)
		if (sample->node == PERUN_ROOT)
			return true;
	return false;
}

struct perun_error *pprof_write_functions(struct pprof_writer *writer)
{
	const struct perun_profile *profile = writer->profile;
	size_t count = profile->functions.count;
	TRY(ALLOCATE(writer->functions, count + 1));
	TRY(ALLOCATE(writer->frames, profile->nodes.count));
	choose_files(writer);

	/* The first mapping is taken for the program. */
	SCOPED(string_pool) objects = { 0 };
	uint32_t program;
	TRY(string_id(&objects, span_of(vec_last(&profile->runs)->facts[RUN_PROGRAM]), &program));
	for (size_t i = 0; i < count; i++)
		TRY(write_function(writer, i, &profile->functions.at[i], &objects));
	/* pprof drops a sample that has no frame. */
	if (has_cost_without_stack(profile))
		TRY(write_function(writer, count, &(struct function){ .name = "[root]" },
				   &objects));
	return write_mappings(writer, &objects);
}

static struct perun_error *write_location(struct pprof_writer *writer,
					  const struct pprof_written_location *from)
{
	const uint32_t *functions = writer->location_functions.at + from->first_function;
	AUTO_FREE Pprof__Line *lines = NULL;
	AUTO_FREE Pprof__Line **pointers = NULL;
	TRY(ALLOCATE(lines, from->function_count));
	TRY(ALLOCATE(pointers, from->function_count));
	for (uint32_t i = 0; i < from->function_count; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = functions[i] + 1;
	}
	const struct site *site = &writer->profile->sites.at[from->site];
	if (site->file == writer->functions[functions[0]].file)
		lines[0].number = site->line;
	else
		writer->foreign_lines += site->line != 0;

	Pprof__Location location = PPROF__LOCATION__INIT, *one = &location;
	location.id = writer->locations.count;
	location.mapping_id = writer->functions[functions[from->function_count - 1]].mapping;
	location.address = site->address;
	location.n_lines = from->function_count;
	location.lines = pointers;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_locations = 1;
	part.locations = &one;
	return pprof_put(writer, &part);
}

static bool same_location(const struct pprof_writer *writer, const struct pprof_written_location *a,
			  const struct pprof_written_location *b)
{
	const uint32_t *functions = writer->location_functions.at;
	return a->site == b->site && a->function_count == b->function_count &&
	       !memcmp(functions + a->first_function, functions + b->first_function,
		       a->function_count * sizeof(*functions));
}

static bool is_inlined(const struct perun_profile *profile, struct node node)
{
	return node.parent != PERUN_ROOT && profile->functions.at[node.function].inlined;
}

struct perun_error *pprof_find_frame(struct pprof_writer *writer, uint32_t node, uint32_t site,
				     struct pprof_frame *ret)
{
	const struct perun_profile *profile = writer->profile;
	struct node at = node == PERUN_ROOT
				 ? (struct node){ PERUN_ROOT, (uint32_t)profile->functions.count }
				 : profile->nodes.at[node];
	uint32_t *plain = site || is_inlined(profile, at)
				  ? NULL
				  : &writer->functions[at.function].plain_location;
	if (plain && *plain) {
		*ret = (struct pprof_frame){ *plain, at.parent };
		return NULL;
	}
	struct pprof_written_location location = { site, (uint32_t)writer->location_functions.count,
						   0 };
	for (;; at = profile->nodes.at[at.parent]) {
		TRY(vec_push(&writer->location_functions, at.function));
		if (++location.function_count == PPROF_MAX_INLINED || !is_inlined(profile, at))
			break;
	}
	uint32_t hash =
		hash_pair(hash_bytes(writer->location_functions.at + location.first_function,
				     location.function_count * sizeof(uint32_t)),
			  site);
	uint32_t known = id_table_find(&writer->location_index, hash, id,
				       same_location(writer, &writer->locations.at[id], &location));
	if (known == NONE) {
		known = (uint32_t)writer->locations.count;
		TRY(vec_push(&writer->locations, location));
		TRY(id_table_add(&writer->location_index, hash, known));
		TRY(write_location(writer, &location));
	} else {
		writer->location_functions.count = location.first_function;
	}
	*ret = (struct pprof_frame){ known + 1, at.parent };
	if (plain)
		*plain = ret->location;
	return NULL;
}
