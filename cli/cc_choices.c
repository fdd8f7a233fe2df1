/* What "cc" is to count, and where. */
#include "base/list_file.h"
#include "cli/cc.h"
#include "contrib/llvm/choices.h"
#include "contrib/llvm/description.h"

#define AS_NAME(symbol, name) name,
#define AS_LISTED(symbol, name) name ", "
#define AS_OPCODE_NAME(name, symbol) #name,

static const char *const primitive_names[] = { PRIMITIVES(AS_NAME) };
static const char *const opcode_names[] = { OPCODES(AS_OPCODE_NAME) };

struct encoder {
	byte_vec *bytes;
	uint32_t primitives;
	size_t taken;
};

static struct perun_error *put(struct encoder *encoder, enum choice choice, struct span value)
{
	encoder->taken++;
	TRY(vec_push(encoder->bytes, (char)choice));
	TRY(vec_append(encoder->bytes, value.at, value.length));
	return vec_push(encoder->bytes, '\0');
}

static struct perun_error *take_primitive(struct encoder *encoder, struct span name)
{
	uint32_t bits = span_is(name, "classes") ? CLASS_PRIMITIVES : 0;
	for (size_t i = 0; i < COUNT_OF(primitive_names); i++)
		bits |= span_is(name, primitive_names[i]) ? BIT(i) : 0;
	encoder->primitives |= bits;
	return bits ? NULL
		    : fail("cannot --count '%.*s'; choose from " PRIMITIVES(AS_LISTED) "or classes",
			   SPAN_EXCERPT(name));
}

static struct perun_error *take(struct encoder *encoder, enum choice choice, struct span value)
{
	uint64_t id;
	if (choice == CHOICE_PRIMITIVES)
		return take_primitive(encoder, value);
	if (choice == CHOICE_LOOP && (value.length != 8 || !span_to_hex(value, &id)))
		return fail("'%.*s' is no loop id; 'perun loops' shows them as 8 hex digits",
			    SPAN_EXCERPT(value));
	if (choice != CHOICE_OPCODE)
		return put(encoder, choice, value);
	for (size_t i = 0; i < COUNT_OF(opcode_names); i++)
		if (span_is(value, opcode_names[i]))
			return put(encoder, choice, value);
	return fail("'%.*s' is no opcode; name LLVM's instructions, such as fdiv, sdiv or call",
		    SPAN_EXCERPT(value));
}

/* The commas between a template's arguments are part of the name. */
static const char *end_of_item(const char *start)
{
	const char *first_comma = strchrnul(start, ','), *at = start;
	size_t depth = 0;
	for (; *at && (depth || *at != ','); at++) {
		struct span before = span_between(start, at);
		if (*at == '<' && !span_ends(before, "operator") && !span_ends(before, "operator<"))
			depth++;
		else if (*at == '>' && depth)
			depth--;
	}
	return depth ? first_comma : at;
}

static struct perun_error *take_lists(struct encoder *encoder, enum choice choice,
				      const pattern_vec *lists)
{
	vec_for_each(list, lists) {
		for (const char *at = *list, *end; *at; at = end + !!*end) {
			end = end_of_item(at);
			struct span value = span_trim(span_between(at, end));
			if (value.length)
				TRY(take(encoder, choice, value));
		}
	}
	return NULL;
}

struct listed_choice {
	struct encoder *encoder;
	enum choice choice;
};

/* What follows a loop's id is a comment. */
static struct perun_error *take_entry(void *state, struct span entry)
{
	const struct listed_choice *list = state;
	return take(list->encoder, list->choice,
		    list->choice == CHOICE_LOOP ? span_next_word(&entry) : entry);
}

static struct perun_error *take_both(struct encoder *encoder, enum choice choice,
				     const pattern_vec *lists, const pattern_vec *files)
{
	encoder->taken = 0;
	TRY(take_lists(encoder, choice, lists));
	vec_for_each(path, files)
		TRY(list_file_read(*path, take_entry, &(struct listed_choice){ encoder, choice }));
	/* That would choose everything. */
	return files->count && !encoder->taken && choice != CHOICE_SKIP
		       ? fail("%s: the list is empty; add to it, or leave the option out",
			      *files->at)
		       : NULL;
}

struct perun_error *encode_choices(const struct cc_options *options, byte_vec *ret)
{
	struct encoder encoder = { ret };
	TRY(take_lists(&encoder, CHOICE_PRIMITIVES, &options->count));
	TRY(take_lists(&encoder, CHOICE_OPCODE, &options->opcodes));
	if (encoder.primitives & BIT(PRIMITIVE_EVENTS))
		encoder.primitives |= BIT(PRIMITIVE_CALLS);
	if (encoder.primitives & BIT(PRIMITIVE_SHARING))
		encoder.primitives |= BIT(PRIMITIVE_ATOMICS);
	if (!encoder.primitives || encoder.primitives & CLASS_PRIMITIVES || encoder.taken)
		encoder.primitives |= BIT(PRIMITIVE_BLOCKS);
	TRY(take_both(&encoder, CHOICE_ONLY, &options->only, &options->only_from));
	TRY(take_both(&encoder, CHOICE_SKIP, &options->skip, &options->skip_from));
	TRY(take_both(&encoder, CHOICE_LOOP, &options->loops, &options->loops_from));
	AUTO_FREE char *bits = NULL;
	TRY(format_string(&bits, "%" PRIx32, encoder.primitives));
	return put(&encoder, CHOICE_PRIMITIVES, span_of(bits));
}
