#include "formats/trace_fields.h"

#include <stdio.h>
#include <traceevent/event-parse.h>

/* Longer arrays, and those of bytes, become text. */
enum {
	MAX_ARRAY_FIELDS = 16,
	MAX_BYTES_SHOWN = 256
};

#define DIGITS "0123456789"
#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

/* Take @prefix, and then at least one character of @allowed. */
static bool take_run(const char **at, const char *prefix, const char *allowed)
{
	if (strncmp(*at, prefix, strlen(prefix)) != 0)
		return false;
	size_t length = strspn(*at += strlen(prefix), allowed);
	*at += length;
	return length;
}

/* Such as "__data_loc char[] path" or "u8 address[sizeof(struct in6_addr)]". */
static bool take_declaration(const char **at)
{
	char closers[16];
	size_t depth = 0, quotes = 0;
	if (!take_run(at, "\tfield:", WORD))
		return false;
	for (; **at != ';'; ++*at) {
		char c = **at;
		if (c < ' ' || c > '~' || c == '\'' || c == '\\' || depth == sizeof(closers))
			return false;
		if (c == '[' || c == '(')
			closers[depth++] = c == '[' ? ']' : ')';
		else if ((c == ']' || c == ')') && (quotes % 2 || !depth || closers[--depth] != c))
			return false;
		quotes += c == '"';
	}
	return !depth && quotes % 2 == 0;
}

/* libtraceevent crashes on some damaged formats, so it gets only those in the kernel's shape. */
static bool is_well_formed(const char *at)
{
	if (!take_run(&at, "name: ", WORD "-") || !take_run(&at, "\nID: ", DIGITS) ||
	    !take_run(&at, "\nformat:", "\n"))
		return false;
	while (*at == '\t')
		if (!take_declaration(&at) || !take_run(&at, ";\toffset:", DIGITS) ||
		    !take_run(&at, ";\tsize:", DIGITS) || !take_run(&at, ";\tsigned:", DIGITS) ||
		    !take_run(&at, ";", "\n"))
			return false;
	return !strcmp(at, "print fmt: \"\"\n");
}

struct perun_error *trace_format_parse(struct tep_handle **formats, const char *system,
				       struct span text, struct tep_event **ret)
{
	*ret = NULL;
	if (!*formats) {
		if (!(*formats = tep_alloc()))
			return &out_of_memory;
		tep_set_loglevel(TEP_LOG_NONE);
		tep_set_long_size(*formats, sizeof(long));
	}
	/* How the kernel would print it is not needed, and is much the hardest part to parse. */
	const char *rest = memmem(text.at, text.length, "\nprint fmt:", 11);
	AUTO_FREE char *fields = NULL;
	if (!rest)
		return NULL;
	TRY(format_string(&fields, "%.*s\nprint fmt: \"\"\n", (int)(rest - text.at), text.at));
	if (!is_well_formed(fields) ||
	    tep_parse_format(*formats, ret, fields, strlen(fields), system))
		*ret = NULL;
	return NULL;
}

void trace_formats_free(struct tep_handle *formats)
{
	if (formats)
		tep_free(formats);
}

static bool is_number(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct perun_error *add_fields(struct perun_builder *builder, struct trace_fields *fields,
				      const struct tep_format_field *format)
{
	bool is_list = format->flags & TEP_FIELD_IS_ARRAY &&
		       !(format->flags & (TEP_FIELD_IS_STRING | TEP_FIELD_IS_DYNAMIC)) &&
		       format->elementsize > 1 && is_number(format->elementsize) &&
		       format->arraylen <= MAX_ARRAY_FIELDS;
	for (int i = is_list ? 0 : -1; i < (is_list ? (int)format->arraylen : 0); i++) {
		AUTO_FREE char *key = NULL;
		struct trace_field field = { format, 0, i };
		TRY(format_string(&key, is_list ? "%s[%d]" : "%s", format->name, i));
		TRY(builder_text(builder, span_of(key), &field.key));
		TRY(vec_push(&fields->all, field));
	}
	return NULL;
}

struct perun_error *trace_fields_init(struct trace_fields *fields, struct perun_builder *builder,
				      const struct tep_event *event)
{
	fields->event = event;
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next)
		TRY(add_fields(builder, fields, field));
	return NULL;
}

void trace_fields_release(struct trace_fields *fields)
{
	vec_release(&fields->all);
}

bool trace_field_number(const struct tep_format_field *format, int element, struct cursor raw,
			int64_t *ret)
{
	unsigned size = element < 0 ? (unsigned)format->size : format->elementsize;
	cursor_take(&raw, (unsigned)format->offset + (uint64_t)MAX(element, 0) * size, 1);
	uint64_t bits = size == 8   ? cursor_u64(&raw)
			: size == 4 ? cursor_u32(&raw)
			: size == 2 ? cursor_u16(&raw)
				    : cursor_u8(&raw);
	if (raw.overrun || !is_number(size))
		return false;
	uint64_t sign = format->flags & TEP_FIELD_IS_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
	*ret = (int64_t)((bits ^ sign) - sign);
	return true;
}

/* A string or an array lies in its field, or where its field says: an offset and a length. */
static struct cursor find_bytes(const struct tep_format_field *format, struct cursor raw)
{
	uint64_t offset = (unsigned)format->offset, size = (unsigned)format->size;
	if (format->flags & TEP_FIELD_IS_DYNAMIC) {
		struct cursor field = raw;
		cursor_take(&field, offset, 1);
		uint32_t where = cursor_u32(&field);
		offset = (where & 0xffff) +
			 (format->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
		size = where >> 16;
	}
	cursor_take(&raw, offset, 1);
	if (format->size)
		raw.end = raw.at + MIN(size, cursor_left(&raw));
	return raw;
}

static bool is_text(const struct tep_format_field *format)
{
	/* libtraceevent takes any array of bytes for a string, an IP address too. */
	return format->flags & TEP_FIELD_IS_STRING && strstr(format->type, "char") &&
	       !strstr(format->type, "unsigned");
}

static struct perun_error *add_field(struct perun_builder *builder, const struct trace_field *known,
				     struct cursor raw)
{
	const struct tep_format_field *format = known->format;
	struct field field = { .key = known->key,
			       .type = format->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED
									   : FIELD_UNSIGNED };
	if (known->element >= 0 ||
	    (!(format->flags & TEP_FIELD_IS_ARRAY) && is_number((unsigned)format->size)))
		return trace_field_number(format, known->element, raw, &field.value)
			       ? builder_field(builder, field)
			       : NULL;

	struct cursor bytes = find_bytes(format, raw);
	char hex[2 * MAX_BYTES_SHOWN + 1] = "";
	for (size_t i = 0; !is_text(format) && i < MIN(cursor_left(&bytes), MAX_BYTES_SHOWN); i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes.at[i]);
	uint32_t text;
	TRY(builder_text(builder,
			 is_text(format) ? cursor_text(&bytes, cursor_left(&bytes)) : span_of(hex),
			 &text));
	return builder_field(builder, (struct field){ text, known->key, FIELD_TEXT });
}

struct perun_error *trace_fields_add(struct perun_builder *builder,
				     const struct trace_fields *fields, struct cursor raw)
{
	vec_for_each(field, &fields->all)
		TRY(add_field(builder, field, raw));
	return NULL;
}
