/* "verify --json". Scripts read these keys: add to them, but never rename. */
#include "views/verify_view.h"

static void value_json(struct json *json, const char *key, struct value value)
{
	if (value.type == PERUN_TEXT)
		json_string(json, key, value.text);
	else
		json_raw(json, key, value.type == PERUN_NULL ? "null" : number_format(value).text);
}

static void texts_json(struct json *json, const char *key, const text_vec *texts)
{
	json_open(json, key, '[');
	vec_for_each(text, texts)
		json_string(json, NULL, *text);
	json_close(json, ']');
}

static void event_json(struct json *json, const struct witness_event *event)
{
	json_open(json, NULL, '{');
	json_integer(json, "time", event->time);
	json_string(json, "kind", event->kind);
	json_string(json, "name", event->name);
	json_boolean(json, "culprit", event->is_culprit);
	value_json(json, "run", id_value(event->run ? event->run : -1));
	value_json(json, "pid", id_value(event->pid));
	value_json(json, "tid", id_value(event->tid));
	json_string(json, "thread", event->thread);
	value_json(json, "duration", id_value(event->duration));
	value_json(json, "heap", id_value(event->heap));
	json_open(json, "fields", '{');
	vec_for_each(field, &event->fields)
		value_json(json, field->name, field->value);
	json_close(json, '}');
	texts_json(json, "stack", &event->stack);
	json_close(json, '}');
}

static void witness_json(struct json *json, const struct witness *witness)
{
	json_open(json, "witness", '{');
	json_open(json, "events", '[');
	vec_for_each(event, &witness->events)
		event_json(json, event);
	json_close(json, ']');
	texts_json(json, "stack", &witness->stack);
	json_open(json, "values", '[');
	vec_for_each(value, &witness->values) {
		json_open(json, NULL, '{');
		json_string(json, "term", value->name);
		json_boolean(json, "baseline", value->is_of_baseline);
		value_json(json, "value", value->value);
		json_string(json, "unit", value->unit);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void verification_json(struct json *json, const struct verification *verification)
{
	static const char *const kinds[] = { "events", "tree", "budget" };
	json_open(json, "properties", '[');
	vec_for_each(check, &verification->checks) {
		const struct property_finding *finding = &check->finding;
		json_open(json, NULL, '{');
		json_string(json, "name", check->property->label);
		json_string(json, "property", check->property->formula);
		json_string(json, "kind", kinds[check->property->kind]);
		json_string(json, "verdict", property_verdict(finding->outcome));
		json_string(json, "reason", finding->reason);
		json_integer(json, "events", (int64_t)finding->events);
		json_integer(json, "violations", (int64_t)finding->violations);
		json_integer(json, "open", (int64_t)finding->open);
		if (finding_witness(finding))
			witness_json(json, finding_witness(finding));
		else
			json_raw(json, "witness", "null");
		texts_json(json, "notes", &finding->notes);
		texts_json(json, "warnings", &finding->warnings);
		json_close(json, '}');
	}
	json_close(json, ']');
}
