/*
 * What the extension needs beyond perun.h. GDB supplies addresses, and the namer that serves perf
 * names them, so the profiles of both merge. perun_gdb/library.py declares these calls again.
 */
#include "base/memory_output.h"
#include "collect/namer.h"
#include "record/outcome.h"
#include "symbols/jit.h"
#include "views/amounts.h"
#include "views/messages.h"

#define SOURCE "gdb"

/** A run in the making. */
struct bridge {
	struct perun_builder *builder;
	struct namer namer;
	struct named_stack stack;
	struct batch batch;
	pattern_vec labels;
	struct string_pool strings;
	char *report;
};

#pragma GCC visibility push(default)

/** @depth is an enum debug_depth. The addresses of a process that @is_local may be in our vDSO. */
struct perun_error *bridge_create(const char *symfs, int depth, bool is_local, struct bridge **ret);
void bridge_free(struct bridge *bridge);
struct perun_builder *bridge_builder(struct bridge *bridge);

/** Say where the run will go, and fail now if it cannot. Labels come before this. */
struct perun_error *bridge_aim(struct bridge *bridge, const char *store, const char *name);
struct perun_error *bridge_label(struct bridge *bridge, const char *label);

/** The place at @offset in a file; without @path, at that address in the JIT code of @pid. */
struct perun_error *bridge_place(struct bridge *bridge, const char *path, const char *build_id,
				 int32_t pid, uint64_t offset, uint32_t *ret);
/** The name, object and file of the function that holds @place. */
void bridge_function(const struct bridge *bridge, uint32_t place, const char *ret[3]);

/** Add @value to the stack of @places, leaf first, and give its context. */
struct perun_error *bridge_cost(struct bridge *bridge, const uint32_t *places, size_t depth,
				bool is_truncated, int64_t time, uint32_t thread, uint32_t metric,
				int64_t value, uint32_t *ret);
struct perun_error *bridge_event_real(struct bridge *bridge, const char *key, double value);
struct perun_error *bridge_loss(struct bridge *bridge, const char *kind, int64_t count,
				const char *message);

/** Store the run. *@ret is what to tell the user, and lasts as long as @bridge. */
struct perun_error *bridge_store(struct bridge *bridge, const char *program, const char *command,
				 int exit_status, bool failed, const char **ret);

/** In nanoseconds; 0 if @text is no duration. */
int64_t bridge_duration(const char *text);
/** The text lasts until the next call. */
const char *bridge_amount(double value, const char *unit);

#pragma GCC visibility pop

DEFINE_AUTO(bridge, bridge_free)

struct perun_error *bridge_create(const char *symfs, int depth, bool is_local, struct bridge **ret)
{
	AUTO(bridge) *bridge = NULL;
	TRY(ALLOCATE(bridge, 1));
	struct symbol_paths paths = { .debug_depth = (enum debug_depth)depth };
	if (symfs)
		TRY(string_keep(&bridge->strings, span_of(symfs), &paths.symfs));
	TRY(perun_builder_create(SOURCE, &bridge->builder));
	TRY(namer_init(&bridge->namer, bridge->builder, &paths));
	bridge->namer.noun = "stacks";
	struct recording_origin *origin = &bridge->namer.binaries.origin;
	origin->same_machine = true;
	origin->same_kernel = origin->monotonic_clock = is_local;
	bridge->batch.labels = &bridge->labels;
	*ret = TAKE(bridge);
	return NULL;
}

void bridge_free(struct bridge *bridge)
{
	if (!bridge)
		return;
	namer_release(&bridge->namer);
	perun_builder_free(bridge->builder);
	vec_release(&bridge->stack.frames);
	batch_release(&bridge->batch);
	perun_store_close(bridge->batch.store);
	vec_release(&bridge->labels);
	string_pool_release(&bridge->strings);
	free(bridge->report);
	free(bridge);
}

struct perun_builder *bridge_builder(struct bridge *bridge)
{
	return bridge->builder;
}

struct perun_error *bridge_label(struct bridge *bridge, const char *label)
{
	TRY(string_keep(&bridge->strings, span_of(label), &label));
	return vec_push(&bridge->labels, label);
}

struct perun_error *bridge_aim(struct bridge *bridge, const char *store, const char *name)
{
	TRY(string_keep(&bridge->strings, span_of(name), &bridge->batch.name));
	TRY(perun_store_open(store, &bridge->batch.store));
	return batch_start(&bridge->batch);
}

struct perun_error *bridge_place(struct bridge *bridge, const char *path, const char *build_id,
				 int32_t pid, uint64_t offset, uint32_t *ret)
{
	struct binary_set *binaries = &bridge->namer.binaries;
	struct binary *binary = NULL;
	if (path) {
		struct binary_identity identity = { .id = build_id_parse(build_id) };
		identity.kind = strcmp(path, "[vdso]") ? BINARY_FILE : BINARY_VDSO;
		TRY(binary_set_add(binaries, span_of(path), identity, &binary));
	} else if (binaries->origin.same_kernel) {
		TRY(jit_binary(binaries, pid, &binary));
		TRY(jit_find(binaries, binary, offset, (uint64_t)monotonic_time(), &offset));
	}
	*ret = UNMAPPED_PLACE;
	return binary ? namer_place(&bridge->namer, binary, offset, ret) : NULL;
}

void bridge_function(const struct bridge *bridge, uint32_t place, const char *ret[3])
{
	uint32_t id = namer_function(&bridge->namer, bridge->namer.places.at[place].frame);
	const struct function *function = &bridge->builder->profile->functions.at[id];
	ret[0] = function->name;
	ret[1] = function->object;
	ret[2] = function->file;
}

struct perun_error *bridge_cost(struct bridge *bridge, const uint32_t *places, size_t depth,
				bool is_truncated, int64_t time, uint32_t thread, uint32_t metric,
				int64_t value, uint32_t *ret)
{
	struct namer *namer = &bridge->namer;
	struct named_stack *stack = &bridge->stack;
	stack->frames.count = 0;
	TRY(namer_leaf(namer, places[0], &stack->leaf));
	for (size_t i = 0; i < depth; i++)
		TRY(vec_push(&stack->frames, namer->places.at[places[i]].frame));
	if (is_truncated)
		TRY(namer_truncate(namer, stack));
	TRY(namer_finish_stack(namer, stack));
	TRY(namer_node(namer, stack, ret));

	struct perun_builder *builder = bridge->builder;
	struct metric *kind = &builder->profile->metrics.at[metric];
	if (kind->noise != PERUN_SAMPLED) {
		TRY(builder_cost(builder, metric, (struct cost){ *ret, thread, value, 0 }));
		return builder_site_cost(builder, metric,
					 (struct cost){ stack->leaf.site, thread, value, 0 });
	}
	if (kind->tally == NONE)
		TRY(builder_tally(builder, metric));
	struct sample sample = {
		time, value, *ret, thread, stack->leaf.site, (uint16_t)metric, -1
	};
	return builder_sample(builder, &sample, true);
}

struct perun_error *bridge_event_real(struct bridge *bridge, const char *key, double value)
{
	int64_t bits;
	memcpy(&bits, &value, sizeof(bits));
	return builder_named_field(bridge->builder, key, FIELD_REAL, bits);
}

struct perun_error *bridge_loss(struct bridge *bridge, const char *kind, int64_t count,
				const char *message)
{
	return builder_loss(bridge->builder, kind, count, "%s", message);
}

struct perun_error *bridge_store(struct bridge *bridge, const char *program, const char *command,
				 int exit_status, bool failed, const char **ret)
{
	builder_run(bridge->builder)->exit_status = exit_status;
	builder_run(bridge->builder)->failed = failed;
	TRY(builder_fact(bridge->builder, RUN_PROGRAM, span_of(program)));
	TRY(builder_fact(bridge->builder, RUN_COMMAND, span_of(command)));
	TRY(namer_finish(&bridge->namer));
	AUTO(perun_profile) *profile = NULL;
	TRY(perun_builder_finish(TAKE(bridge->builder), &profile));
	if (bridge->namer.binaries.origin.same_kernel)
		TRY(describe_machine(profile));
	TRY(batch_add(&bridge->batch, TAKE(profile), span_of(program)));
	TRY(batch_commit(&bridge->batch));

	SCOPED(memory_output) report = { 0 };
	TRY(memory_output_open(&report));
	print_stored(report.stream, &bridge->batch);
	TRY(memory_output_close(&report));
	*ret = bridge->report = TAKE(report.bytes.at);
	return NULL;
}

int64_t bridge_duration(const char *text)
{
	int64_t duration;
	return duration_parse(span_of(text), &duration) ? duration : 0;
}

const char *bridge_amount(double value, const char *unit)
{
	static struct number_text amount;
	amount = format_amount(value, unit);
	return amount.text;
}
