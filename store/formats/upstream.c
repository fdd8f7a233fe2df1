/* Tells upstream Perun's kinds of files from each other, and from the rest. */
#include "formats/upstream.h"

#include "base/json_input.h"

static bool holds(struct span head, const char *text)
{
	return memmem(head.at, MIN(head.length, 1 << 20), text, strlen(text));
}

/* Columns may come first and be huge. Their groups have names like "main#0". */
static bool starts_with_group(struct span head, struct span key)
{
	struct span rest = span_between(span_end(key), span_end(head));
	while (rest.length && strchr("\": \t\r\n", *rest.at))
		rest = span_from(rest, 1);
	struct span group = json_first_key(rest);
	const char *mark = memrchr(group.at, '#', group.length);
	return mark && span_consists_of(span_between(mark + 1, span_end(group)), "0123456789");
}

/* There is no version field, and any key may come first. */
static bool is_profile(struct span head)
{
	static const char *const usual_keys[] = { "resources", "global",	 "snapshots",
						  "header",    "origin",	 "models",
						  "collector", "type",		 "cmd",
						  "param",     "workload",	 "machine",
						  "stats",     "postprocessors", NULL };
	struct span key = json_first_key(head);
	if (!key.length || span_is(key, "traceEvents"))
		return false;
	if (holds(head, "\"resource_type_map\"") || holds(head, "\"collector_info\""))
		return true;
	return span_is_among(key, usual_keys) && holds(head, "\"resources\"") &&
	       (holds(head, "\"uid\"") || holds(head, "\"collector\"") ||
		(span_is(key, "resources") && starts_with_group(head, key)));
}

static bool upstream_sniff(struct span head)
{
	return is_upstream_object(head) || is_profile(head) || is_upstream_manifest(head);
}

static struct perun_error *upstream_read(struct input **input, const struct read_options *options,
					 const struct run_sink *sink)
{
	struct span head = input_head(*input), rest = head;
	if (is_upstream_object(head))
		return upstream_read_object(input, sink);
	return span_starts(span_trim(sniff_line(&rest)), "{")
		       ? upstream_read_json(*input, sink)
		       : upstream_read_manifest(*input, options, sink);
}

const struct format upstream_format = {
	.name = "upstream",
	.source = "upstream",
	.is_text = true,
	.sniff = upstream_sniff,
	.read_runs = upstream_read,
};
