#include "engine/verify/finding.h"

#include "engine/query/source.h"

void witness_release(struct witness *witness)
{
	vec_for_each(event, &witness->events) {
		vec_release(&event->fields);
		vec_release(&event->stack);
	}
	vec_release(&witness->events);
	vec_release(&witness->stack);
	vec_release(&witness->values);
}

void property_finding_release(struct property_finding *finding)
{
	witness_release(&finding->violated);
	witness_release(&finding->left_open);
	vec_release(&finding->notes);
	vec_release(&finding->warnings);
	string_pool_release(&finding->strings);
}

const char *property_verdict(enum outcome outcome)
{
	return outcome == OUTCOME_PASS	 ? "holds"
	       : outcome == OUTCOME_FAIL ? "violated"
					 : "inconclusive";
}

const struct witness *finding_witness(const struct property_finding *finding)
{
	return finding->violations || finding->property->kind == PROPERTY_BUDGET
		       ? &finding->violated
	       : finding->open ? &finding->left_open
			       : NULL;
}

struct perun_error *finding_say(struct property_finding *finding, text_vec *list,
				const char *format, ...)
{
	const char *sentence = NULL;
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error = string_vformat(&finding->strings, &sentence, format, arguments);
	va_end(arguments);
	vec_for_each(known, list)
		if (*known == sentence)
			return error;
	return error ? error : vec_push(list, sentence);
}

struct perun_error *finding_give_up(struct property_finding *finding, const char *format, ...)
{
	va_list arguments;
	finding->outcome = OUTCOME_INCONCLUSIVE;
	va_start(arguments, format);
	struct perun_error *error =
		string_vformat(&finding->strings, &finding->reason, format, arguments);
	va_end(arguments);
	return error;
}

struct perun_error *keep_stack(struct property_finding *finding,
			       const struct perun_profile *profile, uint32_t node, text_vec *ret)
{
	const struct node *nodes = profile->nodes.at;
	size_t depth = 0;
	for (uint32_t at = node; at != PERUN_ROOT; at = nodes[at].parent)
		depth += !profile->functions.at[nodes[at].function].inlined;
	TRY(vec_resize(ret, depth));
	for (; depth; node = nodes[node].parent) {
		const struct function *function = &profile->functions.at[nodes[node].function];
		if (!function->inlined)
			TRY(string_keep(&finding->strings, span_of(function->name),
					&ret->at[--depth]));
	}
	return NULL;
}

struct perun_error *keep_value(struct property_finding *finding, named_value_vec *list,
			       struct span name, struct named_value value)
{
	TRY(string_keep(&finding->strings, name, &value.name));
	if (value.unit)
		TRY(string_keep(&finding->strings, span_of(value.unit), &value.unit));
	if (value.value.type == PERUN_TEXT)
		TRY(string_keep(&finding->strings, span_of(value.value.text), &value.value.text));
	vec_for_each(known, list)
		if (known->name == value.name && known->is_of_baseline == value.is_of_baseline)
			return NULL;
	return vec_push(list, value);
}

struct perun_error *keep_event(struct property_finding *finding, struct witness *witness,
			       const struct perun_profile *profile,
			       const struct happening *happening, const struct field *fields)
{
	enum {
		MOST_FIELDS = 100
	};
	const struct event *event = &happening->event;
	TRY(vec_push(&witness->events,
		     (struct witness_event){ event->time, happening->duration, happening->heap,
					     profile->runs.at[happening->run].id, -1, -1,
					     event_kind_names[event->kind], "", "" }));
	struct witness_event *kept = vec_last(&witness->events);
	if (event->kind == EVENT_SNAPSHOT)
		return NULL;
	const struct thread *thread = &profile->threads.at[event->thread];
	kept->pid = thread->pid;
	kept->tid = thread->tid;
	TRY(string_keep(&finding->strings, span_of(*thread->name ? thread->name : thread->process),
			&kept->thread));
	TRY(string_keep(&finding->strings, profile->texts.strings.at[event->name], &kept->name));
	for (uint32_t i = 0; fields && i < MIN(event->field_count, MOST_FIELDS); i++)
		TRY(keep_value(finding, &kept->fields, profile->texts.strings.at[fields[i].key],
			       (struct named_value){ .value = field_value(profile, &fields[i]) }));
	return keep_stack(finding, profile, event->node, &kept->stack);
}
