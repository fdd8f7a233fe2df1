/* The primitive "calls": contexts with their time and their counters, and the events. */
#include "base/sort.h"
#include "contrib/llvm/read/reader.h"

#define WORD_OF(member) (offsetof(struct tally_context, member) / sizeof(uint64_t))

static int64_t word_in(const struct thread_record *record, uint64_t word)
{
	for (size_t i = 0; i < record->hits.count && record->hits.at[i].index <= word; i++)
		if (record->hits.at[i].index == word)
			return record->hits.at[i].count;
	return 0;
}

static uint64_t context_key(const void *context)
{
	return ((const struct read_context *)context)->key;
}

static struct perun_error *list_contexts(struct tally_reader *reader)
{
	vec_for_each(record, &reader->records) {
		uint64_t id =
			record->kind == TALLY_CONTEXT ? (uint64_t)word_in(record, WORD_OF(id)) : 0;
		if (!id)
			continue;
		uint64_t parent = (uint64_t)word_in(record, WORD_OF(parent)),
			 index = (uint64_t)word_in(record, WORD_OF(function));
		struct tally_module *module = find_module(reader, record->module_id);
		if (id >= TRUNCATED_CONTEXT || (parent >= id && parent != TRUNCATED_CONTEXT) ||
		    (module && index >= module->functions.count))
			return fail("a context has a wrong id" TALLY_DAMAGED);
		if (!module)
			reader->orphans++;
		else
			TRY(vec_push(&reader->contexts,
				     (struct read_context){
					     (uint64_t)record->owner << 32 | id, record, module,
					     &module->functions.at[index], (uint32_t)parent }));
	}
	return vec_sort_by_key(&reader->contexts, context_key);
}

struct read_context *find_context(const struct tally_reader *reader, uint32_t owner, uint32_t id)
{
	uint64_t key = (uint64_t)owner << 32 | id;
	size_t after = vec_upper_bound(&reader->contexts, key, key);
	return after && reader->contexts.at[after - 1].key == key ? &reader->contexts.at[after - 1]
								  : NULL;
}

/* On demand, as a context that ran in a pause or before a fork is no part of the profile. */
struct perun_error *place_context(struct tally_reader *reader, struct read_context *context)
{
	struct perun_builder *builder = reader->builder;
	SCOPED_VEC VEC(struct read_context *) callees = { 0 };
	for (; context && !context->node;
	     context = find_context(reader, context->record->owner, context->parent))
		TRY(vec_push(&callees, context));
	uint32_t node = context ? context->node : PERUN_ROOT, function;
	if (!context && (*vec_last(&callees))->parent)
		TRY(perun_builder_call(builder, PERUN_ROOT, TRUNCATED_STACK, "", "", &node));
	while (callees.count) {
		context = callees.at[--callees.count];
		TRY(function_id(reader, context->module, context->function, &function));
		TRY(builder_child(builder, node, function, &context->node));
		node = context->node;
	}
	return NULL;
}

static struct perun_error *add_context(struct tally_reader *reader, struct read_context *context,
				       uint32_t time_metric)
{
	struct thread_record *record = context->record;
	const struct described_function *described = context->function->described;
	if (record->size !=
	    sizeof(struct tally_context) + sizeof(uint64_t) * described->counter_count)
		return fail("a context does not fit its function" TALLY_DAMAGED);
	if (vec_last(&record->hits)->index < WORD_OF(calls))
		return NULL;
	int64_t calls = word_in(record, WORD_OF(calls)), time = word_in(record, WORD_OF(time));
	TRY(place_context(reader, context));
	if (time)
		TRY(builder_cost(reader->builder, time_metric,
				 (struct cost){ context->node, record->thread, time, 0 }));
	if (described->counting == COUNT_NOTHING)
		return calls ? builder_cost(
				       reader->builder, reader->calls,
				       (struct cost){ context->node, record->thread, calls, 0 })
			     : NULL;
	size_t first = vec_upper_bound(&record->hits, index, WORD_OF(counters) - 1);
	for (size_t i = first; i < record->hits.count; i++)
		record->hits.at[i].index -= WORD_OF(counters);
	return add_counts(reader,
			  &(struct counted_in){ context->module, context->function, context->node,
						record->thread },
			  record->hits.at + first, record->hits.count - first);
}

static size_t room_for_events(const struct thread_record *record)
{
	return record->kind == TALLY_EVENTS && record->size > sizeof(struct tally_events)
		       ? (record->size - sizeof(struct tally_events)) / sizeof(struct tally_event)
		       : 0;
}

static struct perun_error *name_context(struct tally_reader *reader, struct read_context *context)
{
	struct perun_builder *builder = reader->builder;
	TRY(place_context(reader, context));
	return builder_text(builder,
			    span_of(builder->profile->functions.at[context->function->id].name),
			    &context->name);
}

static struct perun_error *add_events(struct tally_reader *reader,
				      const struct thread_record *record, int64_t *lost)
{
	const struct tally_events *events = (const void *)record->bytes;
	uint64_t time = (uint64_t)events->start, before_first = (uint64_t)record->owner << 32;
	/* Unless some were lost, a thread's contexts lie in a row, by id. */
	size_t first = vec_upper_bound(&reader->contexts, key, before_first);
	for (size_t i = 0, room = room_for_events(record); i < room && events->at[i].what; i++) {
		uint32_t id = events->at[i].what >> 1;
		size_t guess = first + id - 1;
		struct read_context *context =
			guess < reader->contexts.count &&
					reader->contexts.at[guess].key == before_first + id
				? &reader->contexts.at[guess]
				: find_context(reader, record->owner, id);
		time += events->at[i].delay;
		if (!context) {
			tally_add(reader, lost, 1);
			continue;
		}
		if (!context->name)
			TRY(name_context(reader, context));
		TRY(builder_event(
			reader->builder,
			(struct event){ (int64_t)time, context->node, context->record->thread,
					context->name,
					.kind = events->at[i].what & 1 ? PERUN_EXIT : PERUN_ENTER,
					.cpu = -1 }));
	}
	return NULL;
}

static struct perun_error *describe_losses(struct tally_reader *reader, int64_t events)
{
	int64_t calls = 0, returns = 0, truncated = 0;
	vec_for_each(record, &reader->records) {
		const struct tally_call_losses *losses = (const void *)record->bytes;
		if (record->kind != TALLY_CALL_LOSSES || record->size != sizeof(*losses))
			continue;
		tally_add(reader, &calls, (int64_t)(losses->calls & INT64_MAX));
		tally_add(reader, &returns, (int64_t)(losses->returns & INT64_MAX));
		tally_add(reader, &events, (int64_t)(losses->events & INT64_MAX));
	}
	vec_for_each(context, &reader->contexts)
		truncated += context->node && context->parent == TRUNCATED_CONTEXT;
	struct perun_builder *builder = reader->builder;
	TRY(builder_loss(
		builder, "missed_calls", calls,
		"%" PRId64
		" calls have no context or time, as a signal handler made them while another call was being noted",
		calls));
	TRY(builder_loss(
		builder, "switched_stacks", returns,
		"%" PRId64
		" returns did not fit their thread's stack; with coroutines, contexts and times are unreliable",
		returns));
	TRY(builder_loss(builder, "truncated_stacks", truncated,
			 "contexts became too deep or too many, so %" PRId64
			 " functions also stand under " TRUNCATED_STACK "; skip recursive ones",
			 truncated));
	return builder_loss(builder, "lost_events", events,
			    "%" PRId64
			    " events are lost, as a thread keeps %d; choose fewer functions",
			    events, MAX_CALL_EVENTS);
}

struct perun_error *read_calls(struct tally_reader *reader)
{
	uint32_t time;
	int64_t lost_events = 0;
	TRY(perun_builder_metric(reader->builder, "time", "ns", PERUN_TIMED, &time));
	TRY(perun_builder_metric(reader->builder, "calls", "count", PERUN_EXACT, &reader->calls));
	TRY(list_contexts(reader));
	vec_for_each(context, &reader->contexts)
		TRY(add_context(reader, context, time));
	size_t room = 0;
	vec_for_each(record, &reader->records)
		room += room_for_events(record);
	TRY(vec_reserve(&reader->builder->profile->events, room));
	vec_for_each(record, &reader->records)
		if (room_for_events(record))
			TRY(add_events(reader, record, &lost_events));
	return describe_losses(reader, lost_events);
}
