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

/* Only on demand, as a context that ran during a pause or before a fork is no part of the profile.
 */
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

static struct perun_error *add_events(struct tally_reader *reader,
				      const struct thread_record *record, int64_t *lost)
{
	struct perun_builder *builder = reader->builder;
	const struct tally_event *events = (const void *)record->bytes;
	for (size_t i = 0; i < record->size / sizeof(*events) && events[i].context; i++) {
		struct read_context *context =
			find_context(reader, record->owner, events[i].context);
		tally_add(reader, lost, !context);
		if (!context)
			continue;
		if (!context->name) {
			TRY(place_context(reader, context));
			TRY(builder_text(
				builder,
				span_of(builder->profile->functions.at[context->function->id].name),
				&context->name));
		}
		TRY(builder_event(builder, (struct event){ events[i].time, context->node,
							   context->record->thread, context->name,
							   .kind = events[i].is_exit ? PERUN_EXIT
										     : PERUN_ENTER,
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
	vec_for_each(record, &reader->records)
		if (record->kind == TALLY_EVENTS)
			TRY(add_events(reader, record, &lost_events));
	return describe_losses(reader, lost_events);
}
