/* The events of the ring buffer that are more than a call or a return. */
#include "bpf/harvest.h"

static struct perun_error *add_arguments(struct perun_builder *builder, struct cursor words)
{
	uint64_t count = cursor_u64(&words);
	for (unsigned i = 0; i < MIN(count, MAX_USDT_ARGUMENTS); i++) {
		char key[16];
		snprintf(key, sizeof(key), "arg%u", i);
		TRY(builder_named_field(builder, key, FIELD_SIGNED, (int64_t)cursor_u64(&words)));
	}
	return NULL;
}

struct perun_error *harvest_payload(struct harvest *harvest, const struct trace_event *record,
				    size_t size)
{
	struct cursor payload = cursor_over(record + 1, size - sizeof(*record));
	if (record->kind == TRACE_SLEEP || record->kind == TRACE_PREEMPTED)
		return builder_named_field(harvest->builder, "preempted", FIELD_SIGNED,
					   record->kind == TRACE_PREEMPTED);
	uint32_t id = node_probe(&harvest->tree.nodes[record->node - 1]);
	if (record->kind != TRACE_HIT || id >= harvest->tree.probes->all.count)
		return NULL;
	const struct probe *probe = &harvest->tree.probes->all.at[id];
	if (!probe->format)
		return add_arguments(harvest->builder, payload);
	struct trace_fields *fields = &harvest->fields[id];
	if (!fields->event) {
		struct tep_event *event = NULL;
		TRY(trace_format_parse(&harvest->formats, probe->group, span_of(probe->format),
				       &event));
		if (event)
			TRY(trace_fields_init(fields, harvest->builder, event));
	}
	return trace_fields_add(harvest->builder, fields, payload);
}

struct perun_error *place_events(struct harvest *harvest, const struct context *contexts)
{
	static const uint16_t kinds[TRACE_EVENT_KINDS] = {
		[TRACE_ENTER] = PERUN_ENTER,   [TRACE_EXIT] = PERUN_EXIT,
		[TRACE_HIT] = PERUN_MARKER,    [TRACE_SLEEP] = PERUN_SWITCH,
		[TRACE_RESUME] = PERUN_SWITCH, [TRACE_PREEMPTED] = PERUN_SWITCH,
	};
	uint32_t out = 0, in = 0;
	TRY(builder_text(harvest->builder, span_of("switch out"), &out));
	TRY(builder_text(harvest->builder, span_of("switch in"), &in));
	vec_for_each(event, &harvest->builder->profile->events) {
		const struct context *context = &contexts[event->node - 1];
		event->node = context->node;
		event->thread = context->thread;
		event->name = event->kind <= TRACE_HIT	    ? context->name
			      : event->kind == TRACE_RESUME ? in
							    : out;
		event->kind = kinds[event->kind];
	}
	return NULL;
}
