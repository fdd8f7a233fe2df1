/* The fields of a tracepoint's records, as its format in tracefs describes them. */
#pragma once

#include "base/cursor.h"
#include "model/builder.h"

struct tep_handle;
struct tep_event;
struct tep_format_field;

/** Add the format in @text to *@formats, which is made if it is NULL. *@ret is NULL if it is bad.
 */
struct perun_error *trace_format_parse(struct tep_handle **formats, const char *system,
				       struct span text, struct tep_event **ret) MUST_CHECK;
void trace_formats_free(struct tep_handle *formats);

struct trace_field {
	const struct tep_format_field *format;
	uint32_t key; /* a text */
	int element;  /* -1 if it is no element of an array */
};

struct trace_fields {
	const struct tep_event *event;
	VEC(struct trace_field) all;
};

struct perun_error *trace_fields_init(struct trace_fields *fields, struct perun_builder *builder,
				      const struct tep_event *event) MUST_CHECK;
void trace_fields_release(struct trace_fields *fields);

/** Give the builder's newest event the fields of the record @raw. */
struct perun_error *trace_fields_add(struct perun_builder *builder,
				     const struct trace_fields *fields,
				     struct cursor raw) MUST_CHECK;

/** False if @raw does not hold it. */
bool trace_field_number(const struct tep_format_field *format, int element, struct cursor raw,
			int64_t *ret);
