#include "formats/valgrind_stack.h"

#include "formats/perf_names.h"
#include "formats/valgrind_names.h"

/* Take ":12" off the end. */
static bool take_number(struct span *text, uint32_t *ret)
{
	const char *colon = memrchr(text->at, ':', text->length);
	uint64_t number;
	if (!colon || !span_to_decimal(span_between(colon + 1, span_end(*text)), &number) ||
	    number > UINT32_MAX)
		return false;
	*ret = (uint32_t)number;
	*text = span_between(text->at, colon);
	return true;
}

/* The " (" that the last character closes. Paths have parentheses too. */
static const char *last_group(struct span text)
{
	size_t depth = 0;
	for (size_t i = span_ends(text, ")") ? text.length : 0; i-- > 1;) {
		depth += text.at[i] == ')';
		if (text.at[i] == '(' && !--depth)
			return text.at[i - 1] == ' ' ? text.at + i - 1 : NULL;
	}
	return NULL;
}

struct frame_text frame_text_parse(struct span text)
{
	struct frame_text frame = { .name = text, .object = span_of(""), .file = span_of("") };
	const char *colon = memchr(text.at, ':', text.length);
	if (colon && span_starts(text, "0x") &&
	    span_to_hex(span_between(text.at + 2, colon), &frame.address))
		frame.name = span_trim(span_between(colon + 1, span_end(text)));
	const char *group = last_group(frame.name);
	if (!group)
		return frame;
	struct span place = span_between(group + 2, span_end(frame.name) - 1);
	if (span_drop_prefix(&place, "in ") || span_drop_prefix(&place, "within ")) {
		frame.object = place;
	} else if (take_number(&place, &frame.line)) {
		/* In dhat-rs, that was the column. */
		take_number(&place, &frame.line);
		frame.file = span_is(place, "???") ? span_of("") : place;
	} else {
		return frame;
	}
	frame.name = span_between(frame.name.at, group);
	return frame;
}

static bool is_replacement(const struct frame_text *text)
{
	struct span file = span_basename(text->file);
	return span_starts(span_basename(text->object), "vgpreload_") ||
	       span_starts(file, "vg_replace_") || span_is(file, "mc_replace_strmem.c");
}

struct perun_error *valgrind_frame_make(struct perun_builder *builder,
					const struct frame_text *text, struct valgrind_frame *ret)
{
	bool is_named = text->name.length && !span_is(text->name, "???");
	*ret = (struct valgrind_frame){ .address = text->address,
					.is_below_main = span_is(text->name, "(below main)"),
					.is_nowhere = !is_named && !text->object.length };
	/* Valgrind does not say which library's function it has replaced. */
	uint32_t object = builder->empty_string;
	if (!is_replacement(text)) {
		TRY(builder_string(builder, perf_object_name(text->object), &object));
		TRY(builder_text(builder, text->file, &ret->file));
		ret->line = text->line;
	}
	struct span name =
		is_named ? valgrind_function_name(text->name) : span_of(UNKNOWN_FUNCTION);
	TRY(builder_function(builder, name, object, builder->empty_string, &ret->function));
	return builder_inlined_function(builder, name, object, builder->empty_string,
					&ret->as_inlined);
}

/* Beyond a thread's first frame, Valgrind takes stray words of the stack for addresses. */
static size_t useful_depth(const valgrind_frame_vec *frames)
{
	size_t depth = MIN(frames->count, 1);
	while (depth < frames->count && !frames->at[depth].is_below_main)
		depth++;
	while (depth > 1 && frames->at[depth - 1].is_nowhere)
		depth--;
	return depth;
}

/* Inlined frames repeat the address of the one that holds them. So does recursion, in full. */
static bool is_inlined_in(const struct valgrind_frame *frame, const struct valgrind_frame *holder)
{
	return holder && frame->address && frame->address == holder->address &&
	       (frame->function != holder->function || frame->line != holder->line);
}

struct perun_error *valgrind_place_find(struct perun_builder *builder,
					const valgrind_frame_vec *frames, uint32_t outside,
					struct valgrind_place *ret)
{
	*ret = (struct valgrind_place){ .node = outside };
	if (!frames->count)
		return perun_builder_call(builder, outside, UNKNOWN_FUNCTION, NULL, NULL,
					  &ret->node);
	const struct valgrind_frame *holder = NULL;
	uint32_t function = NONE;
	for (size_t i = useful_depth(frames); i--;) {
		const struct valgrind_frame *frame = &frames->at[i];
		if (!is_inlined_in(frame, holder))
			holder = frame;
		function = holder == frame ? frame->function : frame->as_inlined;
		TRY(builder_child(builder, ret->node, function, &ret->node));
	}
	if (!holder || !frames->at->file || !frames->at->line)
		return NULL;
	/* Its address is one in the process, which means nothing in the binary. */
	struct site site = { 0, holder->function, function, frames->at->file, frames->at->line };
	return builder_site(builder, &site, &ret->site);
}

struct perun_error *valgrind_cost(struct perun_builder *builder, uint32_t metric,
				  struct valgrind_place place, uint32_t thread, int64_t value)
{
	if (!value)
		return NULL;
	TRY(builder_cost(builder, metric, (struct cost){ place.node, thread, value, 0 }));
	return place.site ? builder_site_cost(builder, metric,
					      (struct cost){ place.site, thread, value, 0 })
			  : NULL;
}

struct perun_error *valgrind_metric(struct perun_builder *builder, const char *name,
				    const char *unit, enum combination combination, uint32_t *ret)
{
	struct metric kind = { .source = builder_run(builder)->facts[RUN_SOURCE],
			       .name = name,
			       .unit = unit,
			       .noise = PERUN_EXACT,
			       .combination = combination };
	return builder_metric(builder, &kind, ret);
}
