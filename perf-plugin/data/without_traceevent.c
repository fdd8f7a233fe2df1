#include "base/without.h"
#include "formats/trace_fields.h"
#include "perf-plugin/data/reader.h"

#define NO_FIELDS WITHOUT("reading tracepoints", "libtraceevent-dev")

struct perun_error *read_tracing_data(struct perf_reader *reader, struct cursor *data)
{
	return NULL;
}

struct perun_error *find_tracepoint(struct perf_reader *reader, struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.sample_type & PERF_SAMPLE_RAW
		       ? fail(NO_FIELDS)
		       : NULL;
}

struct perun_error *add_tracepoint(struct perf_reader *reader, const struct tracepoint *tracepoint,
				   int32_t tid, const struct sample *sample, struct cursor raw)
{
	return fail(NO_FIELDS);
}

void release_tracepoints(struct perf_reader *reader)
{
}

struct perun_error *trace_format_parse(struct tep_handle **formats, const char *system,
				       struct span text, struct tep_event **ret)
{
	return fail(NO_FIELDS);
}

void trace_formats_free(struct tep_handle *formats)
{
}

struct perun_error *trace_fields_init(struct trace_fields *fields, struct perun_builder *builder,
				      const struct tep_event *event)
{
	return fail(NO_FIELDS);
}

void trace_fields_release(struct trace_fields *fields)
{
}

struct perun_error *trace_fields_add(struct perun_builder *builder,
				     const struct trace_fields *fields, struct cursor raw)
{
	return fail(NO_FIELDS);
}
