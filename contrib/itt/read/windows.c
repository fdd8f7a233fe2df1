#include "contrib/itt/read/reader.h"

struct perun_error *find_windows(struct itt_log *log)
{
	TRY(sort_keyed(log->switches.at, log->switches.count));
	bool is_on = !log->head->starts_paused;
	int64_t total = 0;
	if (is_on)
		TRY(vec_push(&log->windows, (struct window){ 0, INT64_MAX }));
	vec_for_each(change, &log->switches) {
		if (change->payload && !is_on) {
			TRY(vec_push(&log->windows,
				     (struct window){ (int64_t)change->key, INT64_MAX, total }));
		} else if (!change->payload && is_on) {
			struct window *last = vec_last(&log->windows);
			last->until = (int64_t)change->key;
			total += last->until - last->from;
		}
		is_on = change->payload;
	}
	return NULL;
}

/* The last one that starts by @time, or NULL. */
static const struct window *window_at(const struct itt_log *log, int64_t time)
{
	size_t after = vec_upper_bound(&log->windows, from, time);
	return after ? &log->windows.at[after - 1] : NULL;
}

static int64_t collected_by(const struct itt_log *log, int64_t time)
{
	const struct window *window = window_at(log, time);
	return window ? window->before + (MIN(time, window->until) - window->from) : 0;
}

int64_t collected_time(const struct itt_log *log, int64_t from, int64_t until)
{
	return collected_by(log, until) - collected_by(log, from);
}

int64_t collected_from(const struct itt_log *log, int64_t time)
{
	size_t after = vec_upper_bound(&log->windows, from, time);
	if (after && time <= log->windows.at[after - 1].until)
		return time;
	return after < log->windows.count ? log->windows.at[after].from : INT64_MAX;
}

int64_t collected_until(const struct itt_log *log, int64_t time)
{
	const struct window *window = window_at(log, time);
	return window ? MIN(time, window->until) : 0;
}
