/* Stack frames and the nodes of CPU profiles, which name their parents by id. */
#include "formats/chrome_reader.h"

static struct perun_error *add_frame(struct chrome_reader *reader, struct chrome_frame frame,
				     uint32_t *ret)
{
	if (reader->frames.count == INT32_MAX)
		return fail("more than %d stack frames; record a shorter trace", INT32_MAX);
	*ret = (uint32_t)reader->frames.count;
	return vec_push(&reader->frames, frame);
}

struct perun_error *chrome_frame(struct chrome_reader *reader, uint32_t owner,
				 const struct json_value *id, uint32_t *ret)
{
	int64_t key;
	TRY(chrome_id(reader, id, &key));
	const struct chrome_frame *frames = reader->frames.at;
	uint32_t hash = hash_pair((uint64_t)key, owner);
	*ret = id_table_find(&reader->frame_index, hash, known,
			     frames[known].id == key && frames[known].owner == owner);
	if (*ret != NONE)
		return NULL;
	TRY(add_frame(reader, (struct chrome_frame){ key, owner, NONE, NONE, NONE, false }, ret));
	return id_table_add(&reader->frame_index, hash, *ret);
}

static struct perun_error *find_function(struct perun_builder *builder, struct span name,
					 struct span object, struct span file, uint32_t *ret)
{
	uint32_t object_id, file_id;
	TRY(builder_string(builder, object, &object_id));
	TRY(builder_string(builder, file, &file_id));
	return builder_function(builder, name, object_id, file_id, ret);
}

struct perun_error *chrome_event_frame(struct chrome_reader *reader,
				       const struct chrome_event *event, uint32_t *ret)
{
	*ret = NONE;
	if (event->sf->type != JSON_NULL)
		return chrome_frame(reader, 0, event->sf, ret);
	/* A slice's place is among the other slices. */
	if (!json_length(event->stack) || span_consists_of(json_text(event->ph), "BEXbeSF"))
		return NULL;
	struct chrome_frame frame = { .node = PERUN_ROOT };
	for (size_t i = 0; i < json_length(event->stack); i++)
		TRY(builder_descend(reader->builder, json_text(json_item(event->stack, i)),
				    &frame.node));
	return add_frame(reader, frame, ret);
}

static struct perun_error *define(struct chrome_reader *reader, uint32_t frame, uint32_t function,
				  const struct json_value *parent_id)
{
	uint32_t parent = reader->frames.at[frame].parent;
	if (parent_id->type != JSON_NULL)
		TRY(chrome_frame(reader, reader->frames.at[frame].owner, parent_id, &parent));
	reader->frames.at[frame].parent = parent;
	reader->frames.at[frame].function = function;
	return NULL;
}

struct perun_error *chrome_read_stack_frames(struct chrome_reader *reader,
					     const struct json_value *frames)
{
	for (size_t i = 0; frames->type == JSON_OBJECT && i < frames->count; i += 2) {
		const struct json_value *value = &frames->items[i + 1];
		uint32_t frame, function;
		TRY(chrome_frame(reader, 0, &frames->items[i], &frame));
		TRY(find_function(reader->builder, json_text(json_member(value, "name")),
				  json_text(json_member(value, "category")),
				  json_text(json_member(value, "file")), &function));
		TRY(define(reader, frame, function, json_member(value, "parent")));
	}
	return NULL;
}

struct perun_error *chrome_read_node(struct chrome_reader *reader, uint32_t owner,
				     const struct json_value *node, uint32_t *ret)
{
	const struct json_value *id = json_member(node, "id");
	if (id->type == JSON_NULL)
		return json_fail(node, "a node of a CPU profile has no id; the file is damaged");
	/* At first, a node was its own call frame. */
	const struct json_value *call = json_member(node, "callFrame");
	if (call->type != JSON_OBJECT)
		call = node;
	/* Our own files have an object and a file, and show one of them as the address. */
	const struct json_value *object = json_member(call, "object");
	struct span file = json_text(json_member(call, object->type == JSON_NULL ? "url" : "file"));
	struct span name = json_text(json_member(call, "functionName"));
	uint32_t function;
	TRY(find_function(reader->builder, name.length ? name : span_of("(anonymous)"),
			  json_text(object), file, &function));
	TRY(chrome_frame(reader, owner, id, ret));
	TRY(define(reader, *ret, function, json_member(node, "parent")));

	const struct json_value *children = json_member(node, "children");
	for (size_t i = 0; i < json_length(children); i++) {
		const struct json_value *child = json_item(children, i);
		uint32_t frame;
		TRY(chrome_frame(reader, owner,
				 child->type == JSON_OBJECT ? json_member(child, "id") : child,
				 &frame));
		reader->frames.at[frame].parent = *ret;
	}
	return NULL;
}

static bool is_profile_root(const struct chrome_reader *reader, const struct chrome_frame *frame)
{
	return frame->owner && frame->parent == NONE &&
	       !strcmp(reader->builder->profile->functions.at[frame->function].name, "(root)");
}

struct perun_error *chrome_node(struct chrome_reader *reader, uint32_t frame, uint32_t *ret)
{
	struct chrome_frame *frames = reader->frames.at;
	for (; frame != NONE && frames[frame].node == NONE; frame = frames[frame].parent) {
		if (frames[frame].on_path)
			return fail("a stack frame is its own ancestor; the file is damaged");
		frames[frame].on_path = true;
		TRY(vec_push(&reader->path, frame));
	}
	*ret = frame == NONE ? PERUN_ROOT : frames[frame].node;
	while (reader->path.count) {
		struct chrome_frame *next = &frames[reader->path.at[--reader->path.count]];
		reader->losses[LOSS_FRAMES] += next->function == NONE;
		if (next->function == NONE)
			TRY(builder_descend(reader->builder, span_of(UNKNOWN_FUNCTION), ret));
		else if (!is_profile_root(reader, next))
			TRY(builder_child(reader->builder, *ret, next->function, ret));
		next->node = *ret;
	}
	return NULL;
}
