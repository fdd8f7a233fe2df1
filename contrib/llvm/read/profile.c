/* The format "llvm": the run, its metrics, and what it lacks. */
#include "contrib/llvm/read/reader.h"
#include "formats/formats.h"
#include "symbols/build_id.h"

/** A primitive other than blocks and paths. It is read if any module has it. */
static const struct {
	enum primitive primitive;
	struct perun_error *(*read)(struct tally_reader *reader);
} primitives[] = {
	{ PRIMITIVE_CALLS, read_calls },
	{ PRIMITIVE_SHARING, read_sharing },
	{ PRIMITIVE_COUNT },
};

#define COUNTING_PRIMITIVES (BIT(PRIMITIVE_BLOCKS) | BIT(PRIMITIVE_PATHS))

static const struct {
	const char *name;
	uint32_t primitives;
} work_metrics[WORK_OPCODE] = {
	[WORK_INSTRUCTIONS] = { "instructions", COUNTING_PRIMITIVES },
	[WORK_FLOP] = { "flop", COUNTING_PRIMITIVES },
	[WORK_LOADS] = { "loads", BIT(PRIMITIVE_LOADS) },
	[WORK_STORES] = { "stores", BIT(PRIMITIVE_STORES) },
	[WORK_ATOMICS] = { "atomics", BIT(PRIMITIVE_ATOMICS) },
	[WORK_BRANCHES] = { "branches", BIT(PRIMITIVE_BRANCHES) },
	[WORK_FP_SCALAR] = { "fp_scalar", BIT(PRIMITIVE_FP) },
	[WORK_FP_64] = { "fp_64", BIT(PRIMITIVE_FP) },
	[WORK_FP_128] = { "fp_128", BIT(PRIMITIVE_FP) },
	[WORK_FP_256] = { "fp_256", BIT(PRIMITIVE_FP) },
	[WORK_FP_512] = { "fp_512", BIT(PRIMITIVE_FP) },
};

static struct perun_error *add_metric(struct tally_reader *reader, const char *name, bool is_wanted,
				      uint32_t *ret)
{
	*ret = NONE;
	return is_wanted ? perun_builder_metric(reader->builder, name, "count", PERUN_EXACT, ret)
			 : NULL;
}

static struct perun_error *add_module_metrics(struct tally_reader *reader,
					      struct tally_module *module)
{
	for (uint32_t kind = 0; kind < WORK_OPCODE; kind++)
		TRY(add_metric(reader, work_metrics[kind].name,
			       module->description->primitives & work_metrics[kind].primitives,
			       &module->metrics[kind]));
	for (uint32_t i = 0; i < module->description->opcode_count; i++) {
		AUTO_FREE char *name = NULL;
		TRY(format_string(&name, "op_%s", module->texts + module->opcodes[i]));
		TRY(add_metric(reader, name, true, &module->metrics[WORK_OPCODE + i]));
	}
	return NULL;
}

static struct perun_error *add_metrics(struct tally_reader *reader)
{
	bool counts = reader->primitives & COUNTING_PRIMITIVES || !reader->primitives;
	uint32_t first;
	TRY(add_metric(reader, "instructions", counts, &first));
	TRY(add_metric(reader, "calls", counts, &reader->calls));
	TRY(add_metric(reader, "iterations", counts, &reader->iterations));
	vec_for_each(module, &reader->modules)
		TRY(add_module_metrics(reader, module));
	return add_metric(reader, "abandoned_paths", reader->primitives & BIT(PRIMITIVE_PATHS),
			  &reader->abandoned);
}

#define TEXT_IN(field) ((struct span){ field, strnlen(field, sizeof(field)) })

static struct perun_error *describe_run(struct tally_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	TRY(builder_fact(builder, RUN_MACHINE, TEXT_IN(reader->head.machine)));
	TRY(builder_fact(builder, RUN_KERNEL, TEXT_IN(reader->head.kernel)));
	TRY(builder_fact(builder, RUN_ARCHITECTURE, TEXT_IN(reader->head.architecture)));
	TRY(builder_fact(builder, RUN_COMMAND, TEXT_IN(reader->head.command)));
	SCOPED(string_pool) seen = { 0 };
	vec_for_each(module, &reader->modules) {
		const struct tally_object *object = module->object;
		struct build_id id =
			build_id_from(object->build_id, MIN(object->build_id_size, BUILD_ID_BYTES));
		size_t known = seen.strings.count;
		uint32_t index;
		TRY(string_id(&seen, span_of(object->path), &index));
		if (index == known)
			TRY(run_add_object(builder_run(builder), &builder->profile->strings,
					   object->path, build_id_format(&id).hex));
	}
	return NULL;
}

static const char *most_abandoned(const struct tally_reader *reader)
{
	const struct tally_function *worst = NULL;
	vec_for_each(module, &reader->modules)
		vec_for_each(function, &module->functions)
			if (function->abandoned > (worst ? worst->abandoned : 0))
				worst = function;
	return worst ? reader->builder->profile->functions.at[worst->id].name : "";
}

static struct perun_error *describe_losses(struct tally_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	const struct tally_head *head = &reader->head;
	TRY(builder_loss(
		builder, "abandoned_paths", reader->abandoned_paths,
		"%" PRId64
		" paths were abandoned, most in %s, by exit, longjmp, an exception, a crash or a pause; their blocks are not counted, as they are with --count=blocks",
		reader->abandoned_paths, most_abandoned(reader)));
	TRY(builder_loss(builder, "inherited_paths", reader->inherited_paths,
			 "%" PRId64 " paths began before a fork or a resume, and are counted whole",
			 reader->inherited_paths));
	TRY(builder_loss(builder, "cut_short", reader->is_cut_short,
			 "the tally is cut short, so some counts are missing"));
	TRY(builder_loss(
		builder, "uncounted", head->failures,
		"some counts are missing: %" PRIu32
		" times a process lacked disk space, a descriptor or the right to write the tally",
		head->failures));
	return builder_loss(
		builder, "unknown_modules", reader->orphans,
		"%" PRIu64 " sets of counters are left out, as their code is not described%s",
		reader->orphans,
		head->foreign_modules ? "; another version of Perun compiled it, so rebuild it"
				      : "");
}

static struct perun_error *llvm_read(struct input **input, const struct read_options *options,
				     struct perun_builder *builder)
{
	SCOPED(tally_reader) reader = { .builder = builder };
	TRY(tally_parse(&reader, *input));
	if (!reader.modules.count && reader.head.failures)
		return fail("the program could not write its counts; free some space in $TMPDIR");
	if (!reader.modules.count && !options->allow_empty)
		return fail(
			"no instrumented code ran; build the program with this version's 'perun cc' or 'perun c++'");
	TRY(describe_run(&reader));
	TRY(add_metrics(&reader));
	for (size_t i = 0; primitives[i].primitive != PRIMITIVE_COUNT; i++)
		if (reader.primitives & BIT(primitives[i].primitive))
			TRY(primitives[i].read(&reader));
	TRY(read_counters(&reader));
	TRY(salt_ids(&reader));
	vec_for_each(module, &reader.modules)
		vec_for_each(function, &module->functions)
			TRY(add_flow_rows(&reader, module, function));
	return reader.has_overflowed ? tally_overflow() : describe_losses(&reader);
}

static bool llvm_sniff(struct span head)
{
	return span_starts(head, TALLY_MAGIC);
}

const struct format llvm_format = {
	.name = "llvm",
	.source = "llvm",
	.sniff = llvm_sniff,
	.read = llvm_read,
};
