/* The columns that describe the stack and the thread of a row. */
#include "engine/query/source.h"

struct frame {
	const struct perun_profile *profile;
	uint32_t node;
};

const struct perun_profile *source_side(const struct source *source, int side)
{
	return side == BASE			   ? source->profile
	       : side == TARGET && source->overlay ? source->overlay->profiles[TARGET]
						   : NULL;
}

static const struct function *function_at(struct frame frame)
{
	return frame.node == PERUN_ROOT
		       ? NULL
		       : &frame.profile->functions.at[frame.profile->nodes.at[frame.node].function];
}

static struct frame shown_frame(const struct source *source, struct frame frame)
{
	while (source->skips_inlined && frame.node != PERUN_ROOT && function_at(frame)->inlined)
		frame.node = frame.profile->nodes.at[frame.node].parent;
	return frame;
}

static struct frame leaf_of(const struct source *source, size_t row)
{
	uint32_t node = source->nodes.at[row], in_base = (uint32_t)source->profile->nodes.count;
	return shown_frame(source, node < in_base ? (struct frame){ source->profile, node }
						  : (struct frame){ source_side(source, TARGET),
								    node - in_base });
}

static struct frame caller_of(const struct source *source, struct frame frame)
{
	if (frame.node != PERUN_ROOT)
		frame.node = frame.profile->nodes.at[frame.node].parent;
	return shown_frame(source, frame);
}

static struct value name_at(struct frame frame)
{
	return frame.node == PERUN_ROOT ? NULL_VALUE : text_value(function_at(frame)->name);
}

static int64_t depth_of(const struct source *source, struct frame frame)
{
	int64_t depth = 0;
	for (; frame.node != PERUN_ROOT; frame = caller_of(source, frame))
		depth++;
	return depth;
}

struct value source_frame(const struct source *source, size_t row, int64_t index)
{
	struct frame frame = leaf_of(source, row);
	int64_t steps = index < 0 ? -(index + 1) : depth_of(source, frame) - 1 - index;
	for (; steps > 0 && frame.node != PERUN_ROOT; steps--)
		frame = caller_of(source, frame);
	return steps ? NULL_VALUE : name_at(frame);
}

enum stack_part {
	LEAF,
	CALLER,
	OBJECT,
	SOURCE_FILE,
};

static struct value read_frame(struct source *source, const struct source_column *column,
			       size_t row)
{
	struct frame frame = leaf_of(source, row);
	if (column->argument == CALLER)
		frame = caller_of(source, frame);
	if (column->argument <= CALLER || frame.node == PERUN_ROOT)
		return name_at(frame);
	return text_value(column->argument == OBJECT ? function_at(frame)->object
						     : function_at(frame)->file);
}

enum {
	DEPTH,
	OUTERMOST,
};

struct perun_error *source_find_frames(const struct source *source, int64_t depth, int64_t **ret)
{
	const struct perun_profile *profile = source_side(source, TARGET);
	TRY(ALLOCATE(*ret, source->profile->nodes.count + (profile ? profile->nodes.count : 0)));
	int64_t *values = *ret;
	for (int side = BASE; (profile = source_side(source, side)); side++) {
		for (uint32_t node = 1; node < profile->nodes.count; node++) {
			int64_t above = values[profile->nodes.at[node].parent];
			bool is_shown = !source->skips_inlined ||
					!function_at((struct frame){ profile, node })->inlined;
			values[node] = above > 0 || !is_shown ? above
				       : 1 - above == depth   ? node
							      : above - 1;
		}
		values += profile->nodes.count;
	}
	return NULL;
}

struct value source_found_frame(const struct source *source, size_t row, const int64_t *frames)
{
	uint32_t node = (uint32_t)MAX(frames[source->nodes.at[row]], PERUN_ROOT);
	return name_at((struct frame){ leaf_of(source, row).profile, node });
}

static struct perun_error *prepare_by_node(struct source *source, struct source_column *column)
{
	return source_find_frames(source, column->argument == OUTERMOST, &column->values);
}

static struct value read_by_node(struct source *source, const struct source_column *column,
				 size_t row)
{
	return column->argument == DEPTH ? integer_value(-column->values[source->nodes.at[row]])
					 : source_found_frame(source, row, column->values);
}

static struct perun_error *write_stack(struct source *source, struct frame leaf)
{
	byte_vec *text = &source->stack_text;
	size_t end = 0;
	for (struct frame frame = leaf; frame.node != PERUN_ROOT; frame = caller_of(source, frame))
		end += strlen(function_at(frame)->name) + 1;
	text->count = 0;
	TRY(vec_reserve(text, end + 1));
	text->at[0] = '\0';
	char separator = '\0';
	for (struct frame frame = leaf; end; frame = caller_of(source, frame), separator = ';') {
		struct span name = span_of(function_at(frame)->name);
		text->at[--end] = separator;
		char *copy = memcpy(text->at + (end -= name.length), name.at, name.length);
		for (char *at = copy; (at = memchr(at, ';', name.length - (size_t)(at - copy)));)
			*at = ':';
	}
	return NULL;
}

static struct value read_stack(struct source *source, const struct source_column *column,
			       size_t row)
{
	(void)column;
	if (source->node_of_text != source->nodes.at[row] + 1 &&
	    !source_check(source, write_stack(source, leaf_of(source, row))))
		return NULL_VALUE;
	source->node_of_text = source->nodes.at[row] + 1;
	return (struct value){ PERUN_TEXT, .is_transient = true, .text = source->stack_text.at };
}

struct perun_error *source_add_stack_columns(struct source *source, const char *shown)
{
	const struct source_column columns[] = {
		{ "leaf", TEXT_HEADING, read_frame, LEAF, .alias = "function" },
		{ "caller", TEXT_HEADING, read_frame, CALLER },
		{ "root", TEXT_HEADING, read_by_node, OUTERMOST, .prepare = prepare_by_node },
		{ "object", TEXT_HEADING, read_frame, OBJECT },
		{ "file", TEXT_HEADING, read_frame, SOURCE_FILE },
		{ "depth", NUMBER_HEADING, read_by_node, DEPTH, .prepare = prepare_by_node },
		{ "stack", TEXT_HEADING, read_stack },
	};
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		TRY(source_add(source, &columns[i], 1));
		vec_last(&source->columns)->is_hidden = !strstr(shown, columns[i].name);
	}
	return NULL;
}

enum thread_part {
	THREAD,
	TID,
	PROCESS,
	PID,
	TASK,
	RUN,
};

static struct value part_of_thread(const struct perun_profile *profile, uint32_t id, uint32_t part)
{
	const struct thread *thread = &profile->threads.at[id];
	const char *name = part == THREAD    ? thread->name
			   : part == PROCESS ? thread->process
					     : thread->task;
	if (part == TID || part == PID)
		return id_value(part == TID ? thread->tid : thread->pid);
	if (part != RUN)
		return text_value(*name ? name : NULL);
	int64_t run = profile->runs.at[thread->run].id;
	return run ? integer_value(run) : NULL_VALUE;
}

static struct value read_thread(struct source *source, const struct source_column *column,
				size_t row)
{
	return part_of_thread(source->profile, source->threads.at[row], column->argument);
}

struct perun_error *source_add_thread_columns(struct source *source, bool is_shown)
{
	const struct source_column columns[] = {
		{ "thread", TEXT_HEADING, read_thread, THREAD, !is_shown },
		{ "tid", NUMBER_HEADING, read_thread, TID, !is_shown },
		{ "process", TEXT_HEADING, read_thread, PROCESS, true },
		{ "pid", NUMBER_HEADING, read_thread, PID, true },
		{ "task", TEXT_HEADING, read_thread, TASK, true },
		{ "run", NUMBER_HEADING, read_thread, RUN,
		  !is_shown || source->profile->runs.count == 1 },
	};
	return source_add(source, columns, COUNT_OF(columns));
}

/* A bit for each part. */
static unsigned used_thread_parts(const struct source *source)
{
	unsigned parts = 0;
	vec_for_each(column, &source->columns)
		if (column->is_used && column->read == read_thread)
			parts |= 1u << column->argument;
	return parts;
}

bool source_uses_runs(const struct source *source)
{
	return used_thread_parts(source) & 1u << RUN;
}

struct perun_error *source_match_threads(const struct source *source, id_vec *ret)
{
	SCOPED(tuple_set) seen = { .width = RUN + 1 };
	SCOPED_VEC id_vec firsts = { 0 };
	unsigned parts = used_thread_parts(source);
	for (uint32_t id = 0, class; parts && id < source->profile->threads.count; id++) {
		struct value used[RUN + 1];
		for (uint32_t part = 0; part <= RUN; part++)
			used[part] = parts & 1u << part ? part_of_thread(source->profile, id, part)
							: NULL_VALUE;
		TRY(tuple_set_add(&seen, used, NULL, &class));
		if (class == firsts.count)
			TRY(vec_push(&firsts, id));
		TRY(vec_push(ret, firsts.at[class]));
	}
	return NULL;
}

bool source_uses_stacks(const struct source *source)
{
	vec_for_each(column, &source->columns)
		if (column->is_used && (column->read == read_frame ||
					column->read == read_by_node || column->read == read_stack))
			return true;
	return source->reads_stacks;
}
