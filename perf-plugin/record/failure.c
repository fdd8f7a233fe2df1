#include <stdio.h>

#include "base/files.h"
#include "base/span.h"
#include "perf-plugin/record/record.h"

static struct perun_error *forbidden(bool all_cpus)
{
	int needed = all_cpus ? 0 : 1;
	SCOPED_VEC byte_vec setting = { 0 };
	AUTO(perun_error) *unreadable =
		read_whole_file("/proc/sys/kernel/perf_event_paranoid", &setting);
	if (!unreadable && geteuid() && strtol(setting.at, NULL, 10) > needed)
		return fail("perf is not allowed to record this; allow it with "
			    "'sudo sysctl kernel.perf_event_paranoid=%d', or run perun with sudo",
			    needed);
	return fail("perf is not allowed to record this; another user's process needs sudo, and a "
		    "container needs --cap-add PERFMON and 'sysctl kernel.perf_event_paranoid=%d' "
		    "on its host",
		    needed);
}

bool perf_was_forbidden(const char *log)
{
	return strstr(log, "perf_event_paranoid") || strstr(log, "No permission to enable") ||
	       strstr(log, "(Operation not permitted)");
}

struct perun_error *explain_perf_failure(const char *log, int status, bool all_cpus)
{
	enum {
		LINES_QUOTED = 3
	};
	const char *whole = log;
	if (perf_was_forbidden(log))
		return forbidden(all_cpus);
	if (strstr(log, "unknown option `control"))
		return fail(
			"this perf is older than 5.10; run 'perf record' yourself, and import that");

	/* The cause comes first; then there are pages of usage. */
	SCOPED_VEC byte_vec quote = { 0 };
	for (int lines = 0; *log && lines < LINES_QUOTED;) {
		const char *end = strchrnul(log, '\n');
		struct span line = span_trim(span_between(log, end));
		log = end + !!*end;
		if (span_starts(line, "Usage:") || span_starts(line, "Run 'perf list'"))
			break;
		if (!span_drop_prefix(&line, "Error:"))
			span_drop_prefix(&line, "\\___");
		line = span_trim(line);
		if (!line.length || span_starts(line, "[ perf record"))
			continue;
		TRY(vec_append(&quote, " ", lines++ ? 1 : 0));
		TRY(vec_append(&quote, line.at, line.length));
	}
	if (!quote.count)
		return fail("perf ended with status %d and gave no reason; try 'perf record' alone",
			    status);
	return fail("perf failed: %.*s%s", (int)quote.count, quote.at,
		    strstr(whole, "event") ? " (see 'perf list')" : "");
}

/* Lost records and hidden symbols show in the recording itself. */
void find_perf_warning(const char *log, char *ret, size_t size)
{
	const char *start = strcasestr(log, "Maximum frequency rate");
	start = start ? start : strstr(log, "Lowering default frequency");
	if (start)
		snprintf(ret, size, "%.*s", (int)strcspn(start, "\n"), start);
}
