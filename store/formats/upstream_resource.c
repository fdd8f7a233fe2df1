/* Packs a resource's fields into a few bytes each, and unpacks them again. */
#include "formats/upstream_document.h"

enum {
	MAX_VALUE_BYTES = 11,
	MAX_UNFOLDED_FRAMES = 1 << 24,
};

struct value {
	enum value_kind kind;
	int64_t bits;
};

enum resource_field resource_field_named(struct span key)
{
#define FIELD(name, field)                               \
	{                                                \
		name, sizeof(name) - 1, RESOURCE_##field \
	}
	static const struct {
		const char *name;
		size_t length;
		enum resource_field field;
	} fields[] = {
		FIELD("amount", AMOUNT),
		FIELD("uid", UID),
		FIELD("trace", TRACE),
		FIELD("type", TYPE),
		FIELD("subtype", SUBTYPE),
		FIELD("command", COMMAND),
		FIELD("exclusive", EXCLUSIVE),
		FIELD("timestamp", TIMESTAMP),
		FIELD("address", ADDRESS),
		FIELD("order", ORDER),
		FIELD("snapshot", SNAPSHOT),
		FIELD("pid", PID),
		FIELD("tid", TID),
		FIELD("thread", TID),
		FIELD("location", LOCATION),
		FIELD("ncalls", CALLS),
		FIELD("Total Exclusive T [ms]", SELF_MS),
		FIELD("Total Inclusive T [ms]", TOTAL_MS),
		FIELD("structure-unit-size", SIZE),
		FIELD("class", CLASS),
		FIELD("metric.value", METRIC_VALUE),
		FIELD("metric.unit", METRIC_UNIT),
		FIELD("metric.better", METRIC_BETTER),
	};
#undef FIELD
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (span_equal(key, (struct span){ fields[i].name, fields[i].length }))
			return fields[i].field;
	return RESOURCE_FIELDS;
}

/* ktrace writes "name^3" for three recursive frames. */
static struct perun_error *descend_folded(struct upstream_document *document, struct span name,
					  uint32_t *node)
{
	const char *caret = memrchr(name.at, '^', name.length);
	uint64_t count = 1;
	if (!caret || !span_to_decimal(span_between(caret + 1, span_end(name)), &count) || !count)
		return builder_descend(document->builder, name, node);
	if (count > MAX_DEPTH)
		return stack_too_deep();
	if ((document->unfolded_frames += count) > MAX_UNFOLDED_FRAMES)
		return fail("recursion unfolds to more frames than the limit of %d",
			    MAX_UNFOLDED_FRAMES);
	while (count--)
		TRY(builder_descend(document->builder, span_between(name.at, caret), node));
	return NULL;
}

static int64_t with_site(uint32_t id, uint32_t site)
{
	return (int64_t)((uint64_t)site << 32 | id);
}

/* An object with a function, its source and a line. */
static struct perun_error *read_frame(struct perun_builder *builder, const struct json_value *frame,
				      bool wants_site, uint32_t *function, uint32_t *site)
{
	TRY(builder_function(builder, json_text(json_member(frame, "function")),
			     builder->empty_string, builder->empty_string, function));
	*site = 0;
	if (!wants_site)
		return NULL;
	int64_t line = scalar_integer(json_member(frame, "line"), 0);
	if (line <= 0 || line > INT32_MAX)
		return NULL;
	struct site place = { 0, *function, *function, .line = (uint32_t)line };
	TRY(builder_text(builder, json_text(json_member(frame, "source")), &place.file));
	return builder_site(builder, &place, site);
}

/* The memory collector's: innermost first, and complete. */
static struct perun_error *read_stack(struct perun_builder *builder, const struct json_value *trace,
				      struct value *ret)
{
	uint32_t node = PERUN_ROOT, function, site = 0;
	for (size_t i = json_length(trace); i--;) {
		TRY(read_frame(builder, json_item(trace, i), !i, &function, &site));
		TRY(builder_child(builder, node, function, &node));
	}
	*ret = (struct value){ VALUE_STACK, with_site(node, site) };
	return NULL;
}

static struct span frame_name(const struct json_value *frame)
{
	return json_text(frame->type == JSON_OBJECT ? json_member(frame, "func") : frame);
}

/* Upstream takes "a 12 34.5:" for the name of a process "a", and writes "a_12__34.5:". */
static struct span process_name(struct span command)
{
	if (command.length > 4 && command.at[1] == '_' && span_ends(command, ":") &&
	    span_consists_of(span_from(command, 1), "0123456789_./[]:"))
		command.length = 1;
	return command;
}

/* kperf's process is the outermost frame. Some versions have it in the trace too. */
static struct perun_error *read_trace(struct upstream_document *document,
				      const struct json_value *trace, struct span command,
				      struct span uid, struct value *ret)
{
	size_t depth = json_length(trace), i = 0;
	if (trace->type != JSON_ARRAY && trace->type != JSON_NULL)
		return fail("'trace' is not a list of frames; the file is damaged");
	if (depth > MAX_DEPTH)
		return stack_too_deep();
	if (json_member(json_item(trace, 0), "function")->type != JSON_NULL)
		return read_stack(document->builder, trace, ret);
	uint32_t node = PERUN_ROOT;
	if (command.length && (depth || !span_equal(command, uid))) {
		TRY(builder_descend(document->builder, process_name(command), &node));
		i = span_equal(command, frame_name(json_item(trace, 0)));
	}
	for (; i < depth; i++) {
		const struct json_value *frame = json_item(trace, i);
		TRY(frame->type == JSON_STRING
			    ? descend_folded(document, json_text(frame), &node)
			    : builder_descend(document->builder, frame_name(frame), &node));
	}
	*ret = (struct value){ VALUE_CALLERS, node };
	return NULL;
}

/* The newest kperf has the whole stack in its uid. */
static struct perun_error *read_folded(struct perun_builder *builder, struct span stack,
				       struct value *ret)
{
	uint32_t node = PERUN_ROOT;
	for (const char *at = stack.at, *end; at <= span_end(stack); at = end + 1) {
		end = memchr(at, ';', (size_t)(span_end(stack) - at));
		end = end ? end : span_end(stack);
		TRY(builder_descend(builder, span_between(at, end), &node));
	}
	*ret = (struct value){ VALUE_STACK, node };
	return NULL;
}

static struct value read_number(const struct json_value *value)
{
	struct decimal number;
	if (scalar_decimal(value, &number))
		return (struct value){ VALUE_NUMBER + (unsigned)number.scale, number.digits };
	return (struct value){ VALUE_UNUSABLE, 0 };
}

static struct perun_error *read_value(struct upstream_document *document, enum resource_field field,
				      const struct json_value *value, struct value *ret)
{
	uint32_t id, site;
	if (field < RESOURCE_UID) {
		*ret = read_number(value);
	} else if (field == RESOURCE_TRACE) {
		TRY(read_trace(document, value, span_of(""), span_of(""), ret));
	} else if (field == RESOURCE_UID && value->type == JSON_OBJECT) {
		TRY(read_frame(document->builder, value, true, &id, &site));
		*ret = (struct value){ VALUE_FRAME, with_site(id, site) };
	} else {
		struct number_text digits;
		struct span text = scalar_text(value, &digits);
		TRY(string_id(&document->texts,
			      field == RESOURCE_COMMAND ? process_name(text) : text, &id));
		*ret = (struct value){ VALUE_TEXT, id };
	}
	return NULL;
}

/* Its kind, then seven bits a byte. */
static struct perun_error *put_value(byte_vec *out, struct value value)
{
	TRY(vec_reserve(out, MAX_VALUE_BYTES));
	char *at = out->at + out->count;
	*at++ = (char)value.kind;
	uint64_t bits = (uint64_t)value.bits;
	for (; bits >= 0x80; bits >>= 7)
		*at++ = (char)(bits | 0x80);
	*at++ = (char)bits;
	out->count = (size_t)(at - out->at);
	return NULL;
}

static const char *get_value(const char *at, struct resource *resource, size_t field)
{
	resource->kinds[field] = (uint8_t)*at++;
	uint64_t bits = 0;
	int shift = 0;
	do {
		bits |= (uint64_t)(*at & 0x7f) << shift;
		shift += 7;
	} while (*at++ & 0x80);
	resource->values[field] = (int64_t)bits;
	return at;
}

struct perun_error *resource_pack_value(struct upstream_document *document,
					enum resource_field field, const struct json_value *json)
{
	struct value value;
	TRY(read_value(document, field, json, &value));
	return put_value(&document->values, value);
}

static struct perun_error *put_field(byte_vec *out, enum resource_field field, struct value value)
{
	TRY(vec_push(out, (char)field));
	return put_value(out, value);
}

/* Takes the members that it has used up out of @members. */
static struct perun_error *pack_stack(struct upstream_document *document,
				      const struct json_value **members, byte_vec *out)
{
	const struct json_value *trace = TAKE(members[RESOURCE_TRACE]);
	struct span uid = json_text(members[RESOURCE_UID] ? members[RESOURCE_UID] : &json_null);
	struct value stack = { 0 };
	if (trace || members[RESOURCE_COMMAND]) {
		const struct json_value *command = members[RESOURCE_COMMAND];
		TRY(read_trace(document, trace ? trace : &json_null,
			       json_text(command ? command : &json_null), uid, &stack));
	} else if (!members[RESOURCE_TYPE] && memchr(uid.at, ';', uid.length)) {
		TRY(read_folded(document->builder, uid, &stack));
	} else {
		return NULL;
	}
	if (stack.kind == VALUE_STACK)
		members[RESOURCE_UID] = NULL;
	return put_field(out, RESOURCE_TRACE, stack);
}

struct perun_error *resource_pack(struct upstream_document *document,
				  const struct json_value *object, int64_t snapshot, byte_vec *out)
{
	const struct json_value *members[RESOURCE_FIELDS + 1] = { 0 };
	for (size_t i = 0; i < object->count; i += 2)
		members[resource_field_named(json_text(&object->items[i]))] = &object->items[i + 1];
	TRY(pack_stack(document, members, out));
	for (enum resource_field field = 0; field < RESOURCE_FIELDS; field++) {
		struct value value;
		if (!members[field])
			continue;
		TRY(read_value(document, field, members[field], &value));
		TRY(put_field(out, field, value));
	}
	if (snapshot >= 0)
		TRY(put_field(out, RESOURCE_SNAPSHOT, (struct value){ VALUE_NUMBER, snapshot }));
	return vec_push(out, (char)RESOURCE_FIELDS);
}

static const char *unpack(const char *at, struct resource *ret)
{
	*ret = (struct resource){ 0 };
	while (*at != RESOURCE_FIELDS)
		at = get_value(at + 1, ret, (size_t)*at);
	return at + 1;
}

static struct perun_error *visit_group(const struct upstream_document *document,
				       const struct resource_group *group, resource_visitor *visit,
				       void *context)
{
	struct resource resource;
	unpack(document->values.at + group->common, &resource);
	struct {
		const char *at;
		size_t field;
	} cursors[RESOURCE_FIELDS];
	size_t count = 0;
	/* A common field wins over a column, and the last column of a name over the others. */
	for (size_t i = group->column_count; i--;) {
		const struct resource_column *column =
			&document->columns.at[group->first_column + i];
		/* Callers may be no more than the process, which a common field has given. */
		if (resource_has(&resource, column->field) &&
		    resource.kinds[column->field] != VALUE_CALLERS)
			continue;
		resource.kinds[column->field] = VALUE_UNUSABLE;
		cursors[count].at = document->values.at + column->first;
		cursors[count++].field = column->field;
	}
	resource.is_in_full_column = group->rows == document->header.repeat;
	for (; resource.row < group->rows; resource.row++) {
		for (size_t i = 0; i < count; i++)
			cursors[i].at = get_value(cursors[i].at, &resource, cursors[i].field);
		TRY(visit(context, &resource));
	}
	return NULL;
}

struct perun_error *each_resource(const struct upstream_document *document, resource_visitor *visit,
				  void *context)
{
	vec_for_each(group, &document->groups)
		if (group->has_columns)
			TRY(visit_group(document, group, visit, context));
	for (size_t offset = 0; offset < document->listed.count;) {
		struct resource resource;
		offset = (size_t)(unpack(document->listed.at + offset, &resource) -
				  document->listed.at);
		TRY(visit(context, &resource));
	}
	return NULL;
}
