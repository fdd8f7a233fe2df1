/* Lists of properties, and their files. */
#include "engine/verify/property.h"

#include "base/decode.h"

void properties_release(struct properties *properties)
{
	vec_for_each(property, &properties->all) {
		vec_for_each(term, &property->terms)
			if (!term->is_copy)
				pattern_free(term->pattern);
		vec_release(&property->terms);
	}
	vec_release(&properties->all);
	string_pool_release(&properties->strings);
}

static struct perun_error *with_place(const struct property *property, struct perun_error *error)
{
	uint64_t line = property->line;
	for (size_t i = 0; error && error->subject && i < error->offset; i++)
		line += property->text[i] == '\n';
	return property->file ? error_wrap(error, "%s: line %" PRIu64, property->file, line)
			      : error;
}

struct perun_error *property_error(const struct property *property, const struct term *term,
				   struct perun_error *error)
{
	return with_place(property, error_point(error, property->text,
						(size_t)(term->text.at - property->text)));
}

struct perun_error *properties_add(struct properties *properties, struct span text,
				   const char *file, uint64_t line)
{
	if (properties->all.count == MAX_PROPERTIES)
		return fail("there can be up to %d properties; check them in several goes",
			    MAX_PROPERTIES);
	TRY(vec_push(&properties->all,
		     (struct property){ .line = line, .strings = &properties->strings }));
	struct property *property = vec_last(&properties->all);
	TRY(string_keep(&properties->strings, text, &property->text));
	if (file)
		TRY(string_keep(&properties->strings, span_of(file), &property->file));
	TRY(with_place(property, property_parse(property)));
	return property_check_units(property);
}

struct perun_error *properties_read(struct properties *properties, struct input **input)
{
	const char *file = (*input)->name;
	TRY(error_wrap(input_decompress(input), "%s", file));
	TRY(error_wrap(input_decode_text(input), "%s", file));
	SCOPED_VEC byte_vec text = { 0 };
	size_t length = 0; /* without the comments at its end */
	for (uint64_t first = 0;;) {
		struct span line;
		TRY(error_wrap(input_line(*input, &line), "%s", file));
		line = line.at ? without_marks(line) : line;
		if (line.at && memchr(line.at, '\0', line.length))
			return fail("%s: line %" PRIu64
				    ": this is no text; give a file of properties",
				    file, (*input)->line);
		bool is_empty = line.at && (!span_trim(line).length || *span_trim(line).at == '#');
		bool goes_on = is_empty || (line.at && (is_blank(*line.at) || *line.at == ')'));
		if (length && !goes_on) {
			TRY(properties_add(properties, (struct span){ text.at, length }, file,
					   first));
			length = text.count = 0;
		}
		if (!line.at)
			return NULL;
		if (is_empty && !length)
			continue;
		first = length ? first : (*input)->line;
		TRY(vec_append(&text, line.at, is_empty ? 0 : line.length));
		length = is_empty ? length : text.count;
		TRY(vec_push(&text, '\n'));
		if (text.count > MAX_LINE_BYTES)
			return fail("%s: line %" PRIu64 ": this property never ends", file, first);
	}
}

bool property_has(const struct property *property, enum term_kind kind)
{
	vec_for_each(term, &property->terms)
		if (term->kind == kind)
			return true;
	return false;
}

bool property_needs_baseline(const struct property *property)
{
	vec_for_each(term, &property->terms)
		if (term->is_of_baseline)
			return true;
	return false;
}

struct perun_error *property_check_units(struct property *property)
{
	vec_for_each(term, &property->terms) {
		if (term->kind != TERM_COMPARE && term->kind != TERM_CALCULATE)
			continue;
		const char *left = property->terms.at[term->left].unit,
			   *right = property->terms.at[term->right].unit;
		bool scales = term->kind == TERM_CALCULATE && strchr("*/", term->variant);
		if (!scales && left && right && strcmp(left, right) != 0)
			return property_error(
				property, &property->terms.at[term->right],
				fail("this is in '%s', and the other side in '%s'; check the units",
				     right, left));
		if (term->kind == TERM_CALCULATE)
			term->unit = scales && right && (left || term->variant == '/') ? NULL
				     : left					       ? left
										       : right;
	}
	return NULL;
}
