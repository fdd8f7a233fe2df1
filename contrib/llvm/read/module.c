/* A module's description: checking it, and naming what is in it. */
#include "base/cursor.h"
#include "base/demangle.h"
#include "contrib/llvm/read/reader.h"

#define TAKE_ARRAY(cursor, type, count) ((const type *)cursor_take(cursor, count, sizeof(type)))

void tally_module_release(struct tally_module *module)
{
	vec_for_each(function, &module->functions) {
		cfg_release(&function->cfg);
		free(function->first_work);
		flow_counts_release(&function->total);
		flow_counts_release(&function->without_context);
		vec_release(&function->paths);
	}
	vec_release(&module->functions);
	free(module->bytes);
}

static struct cursor take_part(struct cursor *whole, uint32_t count, size_t size)
{
	const uint8_t *start = whole->at;
	cursor_take(whole, count, size);
	return (struct cursor){ start, whole->at, false };
}

static bool is_sound_function(const struct description *head, const struct tally_function *function)
{
	const struct described_function *own = function->described;
	uint64_t edges = 0, work = 0;
	bool is_sound = own->name < head->text_size && own->file < head->text_size &&
			own->place < head->place_count && own->counting <= COUNT_PATHS &&
			(own->counting != COUNT_NOTHING || !own->counter_count);
	for (uint32_t i = 0; i < own->block_count; i++) {
		edges += function->blocks[i].edge_count;
		work += function->blocks[i].work_count;
	}
	for (uint32_t i = 0; i < own->edge_count; i++)
		is_sound &= function->edges[i].to && function->edges[i].to < own->block_count;
	for (uint32_t i = 0; i < own->work_count; i++)
		is_sound &= function->work[i].place < head->place_count &&
			    function->work[i].kind < WORK_OPCODE + head->opcode_count;
	for (uint32_t i = 0; i < own->loop_count; i++)
		is_sound &= function->loops[i].place < head->place_count &&
			    function->loops[i].marks < LOOP_MARKS;
	return is_sound && edges == own->edge_count && work == own->work_count;
}

static bool has_sound_texts(const struct tally_module *module)
{
	const struct description *head = module->description;
	bool is_sound = head->text_size && !module->texts[head->text_size - 1] &&
			head->opcode_count <= MAX_OPCODES &&
			memchr(module->object->path, '\0', sizeof(module->object->path));
	for (uint32_t i = 0; i < head->place_count; i++)
		is_sound &= module->places[i].file < head->text_size;
	for (uint32_t i = 0; i < head->opcode_count; i++)
		is_sound &= module->opcodes[i] < head->text_size;
	return is_sound;
}

static struct perun_error *unsound(void)
{
	return fail("a module's description is wrong" TALLY_DAMAGED);
}

struct perun_error *module_parse(struct tally_module *module, size_t size)
{
	if (size < sizeof(*module->object) + sizeof(*module->description))
		return unsound();
	struct cursor all = cursor_over(module->bytes, size);
	module->object = TAKE_ARRAY(&all, struct tally_object, 1);
	const struct description *head = module->description =
		TAKE_ARRAY(&all, struct description, 1);
	const struct described_function *functions =
		TAKE_ARRAY(&all, struct described_function, head->function_count);
	struct cursor blocks = take_part(&all, head->block_count, sizeof(struct described_block));
	struct cursor edges = take_part(&all, head->edge_count, sizeof(struct described_edge));
	struct cursor work = take_part(&all, head->work_count, sizeof(struct described_work));
	module->places = TAKE_ARRAY(&all, struct described_place, head->place_count);
	struct cursor loops = take_part(&all, head->loop_count, sizeof(struct described_loop));
	module->opcodes = TAKE_ARRAY(&all, uint32_t, head->opcode_count);
	module->texts = TAKE_ARRAY(&all, char, head->text_size);
	if (all.overrun || !has_sound_texts(module))
		return unsound();
	uint64_t counters = 0;
	for (const struct described_function *own = functions;
	     own < functions + head->function_count; own++) {
		struct tally_function function = {
			own,
			TAKE_ARRAY(&blocks, struct described_block, own->block_count),
			TAKE_ARRAY(&edges, struct described_edge, own->edge_count),
			TAKE_ARRAY(&work, struct described_work, own->work_count),
			TAKE_ARRAY(&loops, struct described_loop, own->loop_count),
			.id = NONE,
		};
		if (blocks.overrun || edges.overrun || work.overrun || loops.overrun ||
		    own->first_counter != counters || !is_sound_function(head, &function))
			return unsound();
		counters += own->counter_count;
		TRY(vec_push(&module->functions, function));
	}
	return counters == head->counter_count ? NULL : unsound();
}

struct tally_module *find_module(const struct tally_reader *reader, uint32_t id)
{
	size_t after = vec_upper_bound(&reader->modules, id, id);
	return after && reader->modules.at[after - 1].id == id ? &reader->modules.at[after - 1]
							       : NULL;
}

struct perun_error *function_prepare(struct tally_function *function)
{
	const struct described_function *own = function->described;
	struct cfg *cfg = &function->cfg;
	if (function->first_work)
		return NULL;
	TRY(ALLOCATE(function->first_work, own->block_count + (size_t)1));
	uint64_t edge_counters = 1;
	for (uint32_t id = 0; id < own->block_count; id++) {
		const struct described_block *block = &function->blocks[id];
		TRY(vec_push(&cfg->blocks, (struct cfg_block){ (uint32_t)cfg->edges.count,
							       block->edge_count, block->flags }));
		function->first_work[id + 1] = function->first_work[id] + block->work_count;
		function->first_path_counter += !!(block->flags & BLOCK_COUNTED);
		for (uint32_t i = 0; i < block->edge_count; i++) {
			struct described_edge edge = function->edges[cfg->edges.count];
			TRY(vec_push(&cfg->edges,
				     (struct cfg_edge){ id, edge.to, edge.is_counted }));
			edge_counters += edge.is_counted;
		}
	}
	struct perun_error *error = cfg_analyse(cfg);
	if (error) {
		TRY(error_forgive(error));
		return unsound();
	}
	uint64_t used = own->counting == COUNT_PATHS
				? function->first_path_counter + cfg->path_count
				: edge_counters;
	if (own->counter_count != used + 1 || own->loop_count != cfg->loops.count)
		return unsound();
	TRY(flow_counts_init(&function->total, cfg));
	return flow_counts_init(&function->without_context, cfg);
}

struct perun_error *function_id(struct tally_reader *reader, const struct tally_module *module,
				struct tally_function *function, uint32_t *ret)
{
	if (function->id == NONE) {
		struct perun_builder *builder = reader->builder;
		AUTO_FREE char *name = NULL;
		uint32_t object, file;
		TRY(symbol_display_name(module->texts + function->described->name, &name));
		TRY(builder_string(builder, span_basename(span_of(module->object->path)), &object));
		TRY(builder_string(builder, span_of(module->texts + function->described->file),
				   &file));
		TRY(builder_function(builder, span_of(*name ? name : UNKNOWN_FUNCTION), object,
				     file, &function->id));
	}
	*ret = function->id;
	return NULL;
}

struct perun_error *function_site(struct tally_reader *reader, const struct tally_module *module,
				  struct tally_function *function, uint32_t place, uint32_t *ret)
{
	if (place >= module->description->place_count)
		return unsound();
	struct site site = { .line = module->places[place].line };
	TRY(function_id(reader, module, function, &site.function));
	site.innermost = site.function;
	TRY(builder_text(reader->builder, span_of(module->texts + module->places[place].file),
			 &site.file));
	return builder_site(reader->builder, &site, ret);
}
