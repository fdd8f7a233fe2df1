#include <sys/utsname.h>

#include "collect/namer.h"
#include "contrib/heap/read/reader.h"
#include "formats/formats.h"
#include "formats/valgrind_stack.h"

enum heap_metric {
	ALLOC_BYTES,
	ALLOC_COUNT,
	HEAP_PEAK,
	LEAKED_BYTES,
	LEAKED_COUNT,
	SHORT_LIVED_COUNT,
	FREED_BYTES,
	FREED_COUNT,
	HEAP_METRICS
};

static const char *const metric_names[HEAP_METRICS] = {
	"alloc_bytes",	"alloc_count",	     "heap_peak",   "leaked_bytes",
	"leaked_count", "short_lived_count", "freed_bytes", "freed_count",
};

struct heap_reader {
	struct perun_builder *builder;
	struct ledger ledger;
	struct namer namer;
	struct named_stack stack;
	uint32_t metrics[HEAP_METRICS];
	uint64_t stacks, outcomes[AMBIGUOUS + 1], too_deep, broken_off;

	/* Of the current image. */
	VEC(uint32_t) places, threads; /* by site and by thread */
	VEC(uint32_t) nodes;	       /* by context */
};

static void heap_reader_release(struct heap_reader *reader)
{
	namer_release(&reader->namer);
	ledger_release(&reader->ledger);
	vec_release(&reader->stack.frames);
	vec_release(&reader->places);
	vec_release(&reader->threads);
	vec_release(&reader->nodes);
}

static struct span field_text(const char *field, size_t size)
{
	return (struct span){ field, strnlen(field, size) };
}

static struct perun_error *read_head(struct heap_reader *reader)
{
	struct perun_builder *builder = reader->builder;
	const struct ledger_head *head = reader->ledger.head;
	struct span machine = field_text(head->machine, sizeof(head->machine));
	struct utsname here;
	reader->namer.binaries.origin.same_machine =
		!uname(&here) && span_is(machine, here.nodename);
	TRY(builder_fact(builder, RUN_MACHINE, machine));
	TRY(builder_fact(builder, RUN_KERNEL, field_text(head->kernel, sizeof(head->kernel))));
	TRY(builder_fact(builder, RUN_ARCHITECTURE, span_of("x86_64")));
	TRY(builder_fact(builder, RUN_COMMAND, field_text(head->command, sizeof(head->command))));
	for (int i = 0; i < HEAP_METRICS; i++)
		TRY(valgrind_metric(builder, metric_names[i],
				    strstr(metric_names[i], "count") ? "count" : "bytes",
				    i == HEAP_PEAK ? COMBINE_PEAK : COMBINE_SUM,
				    &reader->metrics[i]));
	return NULL;
}

static struct perun_error *name_sites(struct heap_reader *reader, const struct heap_image *image)
{
	SCOPED_VEC VEC(struct binary *) binaries = { 0 };
	vec_for_each(record, &image->objects) {
		const struct ledger_object *object = payload_of(*record);
		struct build_id id = build_id_from(object->build_id, object->build_id_size);
		TRY(vec_push(&binaries, NULL));
		TRY(binary_set_add(&reader->namer.binaries, span_of(object->path),
				   (struct binary_identity){ .id = id }, vec_last(&binaries)));
	}
	reader->places.count = 0;
	TRY(vec_resize(&reader->places, FIRST_SITE + image->sites.count));
	for (size_t i = 0; i < image->sites.count; i++) {
		const struct ledger_record *site = image->sites.at[i];
		if (site->value != NONE)
			TRY(namer_place(&reader->namer, binaries.at[site->value],
					*(const uint64_t *)payload_of(site),
					&reader->places.at[FIRST_SITE + i]));
	}
	return NULL;
}

static struct perun_error *name_threads(struct heap_reader *reader, const struct heap_image *image)
{
	struct perun_profile *profile = reader->builder->profile;
	struct thread thread = { .pid = image->pid };
	TRY(profile_keep(profile, field_text(image->state->name, NAME_BYTES), &thread.process));
	TRY(vec_resize(&reader->threads, image->threads.count));
	for (size_t i = 0; i < image->threads.count; i++) {
		const struct ledger_record *record = image->threads.at[i];
		struct span name = field_text(payload_of(record), NAME_BYTES);
		thread.tid = (int32_t)record->value;
		TRY(profile_keep(profile, name.length ? name : span_of(thread.process),
				 &thread.name));
		TRY(builder_thread(reader->builder, &thread, &reader->threads.at[i]));
	}
	return NULL;
}

static struct perun_error *node_of(struct heap_reader *reader, const site_vec *sites, uint32_t *ret)
{
	struct namer *namer = &reader->namer;
	struct named_stack *stack = &reader->stack;
	bool is_truncated = sites->count > 1 && *vec_last(sites) == SITE_TRUNCATED;
	stack->frames.count = 0;
	for (size_t i = 0; i < sites->count - is_truncated; i++)
		TRY(vec_push(&stack->frames,
			     namer->places.at[reader->places.at[sites->at[i]]].frame));
	/* The allocator's address is its entry, so nothing that is inlined there was running. */
	stack->leaf.place = reader->places.at[*sites->at];
	if (*stack->frames.at & FRAME_INLINED)
		*stack->frames.at = namer_function(namer, *stack->frames.at);
	bool is_too_deep = is_truncated && sites->count > reader->ledger.head->max_depth;
	bool is_broken_off = is_truncated && !is_too_deep &&
			     !namer_is_entry_point(namer, *vec_last(&stack->frames));
	reader->too_deep += is_too_deep;
	reader->broken_off += is_broken_off;
	TRY(namer_finish_stack(namer, stack));
	if (is_too_deep || is_broken_off)
		TRY(namer_truncate(namer, stack));
	return namer_node(namer, stack, ret);
}

static struct perun_error *find_nodes(struct heap_reader *reader, const struct heap_image *image)
{
	SCOPED(recovery) recovery = { .head = reader->ledger.head, .image = image };
	TRY(vec_resize(&reader->nodes, image->contexts.count));
	for (size_t i = 0; i < image->contexts.count; i++) {
		enum recovery_outcome outcome = UNRESOLVED;
		TRY(recover_stack(&recovery, image->contexts.at[i], &outcome));
		reader->stacks++;
		reader->outcomes[outcome]++;
		TRY(outcome == RECOVERED ? node_of(reader, &recovery.sites, &reader->nodes.at[i])
					 : perun_builder_call(reader->builder, PERUN_ROOT,
							      outcome == AMBIGUOUS ? "[ambiguous]"
										   : "[unresolved]",
							      NULL, NULL, &reader->nodes.at[i]));
	}
	return NULL;
}

static struct perun_error *check_count(uint64_t count)
{
	return count > INT64_MAX
		       ? fail("a count passes the limit of 2^63; the file is damaged, so record again")
		       : NULL;
}

static struct perun_error *add_costs(struct heap_reader *reader, const struct heap_image *image,
				     bool has_highest_peak)
{
	for (size_t i = 0; i < image->contexts.count; i++) {
		const struct ledger_context *context = payload_of(image->contexts.at[i]);
		const uint64_t values[HEAP_METRICS] = {
			[ALLOC_BYTES] = context->alloc_bytes,
			[ALLOC_COUNT] = context->alloc_count,
			[HEAP_PEAK] = has_highest_peak ? held_at_peak(image->state, context) : 0,
			[LEAKED_BYTES] = image->was_replaced ? 0 : context->live_bytes,
			[LEAKED_COUNT] = image->was_replaced ? 0 : context->live_count,
			[SHORT_LIVED_COUNT] = context->short_lived_count,
			[FREED_BYTES] = context->freed_bytes,
			[FREED_COUNT] = context->freed_count,
		};
		for (int metric = 0; metric < HEAP_METRICS; metric++) {
			TRY(check_count(values[metric]));
			TRY(valgrind_cost(reader->builder, reader->metrics[metric],
					  (struct valgrind_place){ .node = reader->nodes.at[i] },
					  reader->threads.at[image->contexts.at[i]->value],
					  (int64_t)values[metric]));
		}
	}
	return NULL;
}

static struct perun_error *begin_snapshot(struct heap_reader *reader, uint64_t time)
{
	TRY(check_count(time));
	return builder_snapshot(reader->builder,
				(struct snapshot){ .time = (int64_t)time, .kind = PERUN_HEAP });
}

static struct perun_error *add_holding(struct heap_reader *reader, const struct heap_image *image,
				       struct ledger_holding holding)
{
	struct snapshot_entry entry = { (int64_t)holding.bytes, PERUN_ROOT, *reader->threads.at,
					reader->metrics[HEAP_PEAK] };
	if (holding.context != NONE) {
		entry.node = reader->nodes.at[holding.context];
		entry.thread = reader->threads.at[image->contexts.at[holding.context]->value];
	}
	TRY(check_count(holding.bytes));
	return builder_snapshot_entry(reader->builder, entry);
}

/* The counters tell of two more moments. A process reads the clock just before a snapshot. */
static struct perun_error *add_moment(struct heap_reader *reader, const struct heap_image *image,
				      bool is_peak)
{
	const struct ledger_image *state = image->state;
	TRY(begin_snapshot(reader, is_peak ? state->peak_time + 1 : state->last_time + 2));
	for (size_t i = 0; i < image->contexts.count; i++) {
		const struct ledger_context *context = payload_of(image->contexts.at[i]);
		uint64_t bytes = is_peak ? held_at_peak(state, context) : context->live_bytes;
		if (bytes)
			TRY(add_holding(reader, image, (struct ledger_holding){ i, bytes }));
	}
	return add_holding(reader, image, (struct ledger_holding){ NONE, 0 });
}

static struct perun_error *add_snapshots(struct heap_reader *reader, const struct heap_image *image)
{
	vec_for_each(record, &image->snapshots) {
		const struct ledger_snapshot *snapshot = payload_of(*record);
		TRY(begin_snapshot(reader, snapshot->time));
		for (size_t i = 0; i < holding_count(*record); i++)
			TRY(add_holding(reader, image, snapshot->holdings[i]));
	}
	TRY(add_moment(reader, image, true));
	return add_moment(reader, image, false);
}

/* Processes have heaps of their own, which need not peak together. */
static const struct heap_image *with_highest_peak(const struct ledger *ledger)
{
	const struct heap_image *highest = NULL;
	uint64_t most = 0;
	vec_for_each(image, &ledger->images) {
		uint64_t peak = 0;
		vec_for_each(record, &image->contexts)
			peak += held_at_peak(image->state, payload_of(*record));
		highest = peak > most ? image : highest;
		most = MAX(most, peak);
	}
	return highest;
}

static struct perun_error *describe_unwatched(struct heap_reader *reader)
{
	size_t count = reader->ledger.unwatched.count;
	if (!count)
		return NULL;
	const struct ledger_launch *first = *reader->ledger.unwatched.at;
	struct span program = field_text(first->program, sizeof(first->program));
	return builder_loss(
		reader->builder, "unwatched", count,
		"the heap of %zu of the programs that it started is not counted, first of '%.*s', which may be static, setuid, 32-bit or without our LD_PRELOAD; try --with valgrind",
		count, (int)program.length, program.at);
}

/* The first process stands for the run, through all its execs. */
static struct perun_error *describe_processes(struct heap_reader *reader)
{
	const struct ledger *ledger = &reader->ledger;
	struct perun_builder *builder = reader->builder;
	struct run *run = builder_run(builder);
	size_t unfinished = 0, with_own_malloc = 0, total = ledger->images.count;
	bool has_ended = false;
	vec_for_each(image, &ledger->images) {
		const struct ledger_image *state = image->state;
		unfinished += !state->has_exited && !image->was_replaced;
		with_own_malloc += !!state->has_own_malloc;
		if (image->pid != ledger->images.at->pid || image->was_replaced || has_ended)
			continue;
		run->exit_status = state->has_exited ? state->status : NO_EXIT_STATUS;
		has_ended = true;
		run->failed = run->exit_status != 0;
	}
	TRY(builder_loss(
		builder, "unfinished", unfinished,
		"%zu of %zu processes were killed or still ran; what they held counts as leaked",
		unfinished, total));
	TRY(builder_loss(
		builder, "own_malloc", with_own_malloc,
		"%zu of %zu processes have a malloc of their own, which cannot be watched; use --with valgrind",
		with_own_malloc, total));
	TRY(builder_loss(builder, "cut_short", ledger->is_cut_short,
			 "the ledger is cut short, so some stacks are missing"));
	return builder_loss(
		builder, "stopped", ledger->head->stopped_images,
		"%" PRIu32
		" processes stopped counting, as they lacked memory, disk space, a descriptor or the right to write the ledger",
		ledger->head->stopped_images);
}

static struct perun_error *describe_stacks(struct heap_reader *reader)
{
	const struct {
		const char *kind;
		uint64_t count;
		const char *what;
	} losses[] = {
		{ "unresolved", reader->outcomes[UNRESOLVED],
		  "were not found from their hashes, and are [unresolved]; record with --exact" },
		{ "ambiguous", reader->outcomes[AMBIGUOUS],
		  "have a hash that fits several, and are [ambiguous]; record with --exact" },
		{ "too_deep", reader->too_deep, "are [truncated]; raise --max-depth" },
		{ "without_rule", reader->broken_off,
		  "are [truncated] at code that has no unwind table, such as a JIT's or a coroutine's start" },
	};
	for (size_t i = 0; i < COUNT_OF(losses); i++)
		TRY(builder_loss(reader->builder, losses[i].kind, losses[i].count,
				 "%" PRIu64 " of %" PRIu64 " stacks %s", losses[i].count,
				 reader->stacks, losses[i].what));
	return NULL;
}

static struct perun_error *heap_read(struct input **input, const struct read_options *options,
				     struct perun_builder *builder)
{
	SCOPED(heap_reader) reader = { .builder = builder };
	TRY(namer_init(&reader.namer, builder, &options->symbols));
	reader.namer.noun = "stacks";
	if (S_ISREG((*input)->file.st_mode))
		reader.namer.binaries.origin.end = (*input)->file.st_mtim;
	TRY(ledger_parse(&reader.ledger, *input));
	if (!reader.ledger.images.count && !options->allow_empty)
		return fail(
			"no process was watched, as none loaded the heap library; use --with valgrind");
	TRY(read_head(&reader));
	const struct heap_image *highest = with_highest_peak(&reader.ledger);
	vec_for_each(image, &reader.ledger.images) {
		if (!image->contexts.count)
			continue;
		TRY(name_sites(&reader, image));
		TRY(name_threads(&reader, image));
		TRY(find_nodes(&reader, image));
		TRY(add_costs(&reader, image, image == highest));
		TRY(add_snapshots(&reader, image));
	}
	TRY(describe_processes(&reader));
	TRY(describe_unwatched(&reader));
	TRY(describe_stacks(&reader));
	return namer_finish(&reader.namer);
}

static bool heap_sniff(struct span head)
{
	return span_starts(head, LEDGER_MAGIC);
}

const struct format heap_format = {
	.name = "heap",
	.source = "heap",
	.sniff = heap_sniff,
	.read = heap_read,
};
