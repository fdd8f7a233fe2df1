#include "formats/perf_names.h"

/*
 * Remove p and P from the modifiers in "cycles:ppu", "cpu/cycles/pp" or "cpu/cycles:pp/". Likewise
 * H and h where perf spells out what it does anyway: its "cpu-clock:uhH" is a user's "cpu-clock:u".
 */
static void drop_modifiers(char *name)
{
	char *end = name + strlen(name);
	if (end > name && end[-1] == '/')
		end--;
	char *start = end;
	while (start > name && start[-1] != ':' && start[-1] != '/')
		start--;
	if (start == name || (*end && start[-1] != ':') ||
	    !span_consists_of(span_between(start, end), "ukhIGHpPSDWebR"))
		return;
	size_t count = (size_t)(end - start);
	bool host_is_default = !memchr(start, 'G', count);
	bool is_user_only = memchr(start, 'u', count) && !memchr(start, 'k', count);
	char *kept = start;
	for (const char *at = start; at < end; at++)
		if (*at != 'p' && *at != 'P' && !(*at == 'H' && host_is_default) &&
		    !(*at == 'h' && is_user_only))
			*kept++ = *at;
	if (kept == start && start[-1] == ':')
		kept--;
	memmove(kept, end, strlen(end) + 1);
}

static const char *unit_of(struct span name)
{
	if (span_starts(name, "cpu-clock") || span_starts(name, "task-clock"))
		return "ns";
	return "count";
}

struct perun_error *perf_event_metric(struct perun_builder *builder, struct span name,
				      bool has_period, uint32_t *ret)
{
	AUTO_FREE char *plain = strndup(name.at, name.length);
	if (!plain)
		return &out_of_memory;
	drop_modifiers(plain);
	struct metric kind = {
		.source = "perf",
		.name = plain,
		.unit = has_period ? unit_of(name) : "samples",
		.noise = PERUN_SAMPLED,
	};
	return builder_metric(builder, &kind, ret);
}

struct span perf_object_name(struct span path)
{
	span_drop_suffix(&path, " (deleted)");
	if (span_is(path, "[unknown]") || span_is(path, "inlined"))
		return span_of("");
	/* The file is named after the process, which would part two runs of the same code. */
	if (span_starts(path, "//anon") ||
	    (span_starts(path, "/tmp/perf-") && span_ends(path, ".map")))
		return span_of("[jit]");
	struct span name = span_basename(path);
	return span_starts(name, "vmlinux") ? span_of(KERNEL_OBJECT) : name;
}
