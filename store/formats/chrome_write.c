/*
 * Writes the object form. Viewers draw its events; its member "perun" adds what the format has no
 * place for: which metric this is, and the exact cost of each stack where samples do not give it.
 */
#include "base/escape.h"
#include "base/sort.h"
#include "formats/chrome_writer.h"

static void chrome_writer_release(struct chrome_writer *writer)
{
	free(writer->tracks);
}

struct number_text chrome_microseconds(int64_t nanoseconds)
{
	if (nanoseconds < 0)
		return quotient_format(nanoseconds, NS_PER_US);
	/* By hand, as printf() would take most of an export. */
	struct number_text number;
	size_t length = US_DIGITS + 2;
	for (int64_t rest = nanoseconds / NS_PER_US / 10; rest; rest /= 10)
		length++;
	size_t point = length - US_DIGITS - 1;
	for (size_t i = length; i--; nanoseconds /= i == point ? 1 : 10)
		number.text[i] = (char)(i == point ? '.' : '0' + nanoseconds % 10);
	while (length > point && (number.text[length - 1] == '0' || length - 1 == point))
		length--;
	number.text[length] = '\0';
	return number;
}

/* DevTools takes a time of 0 for none, and would cut off what starts there. */
struct number_text chrome_timestamp(int64_t time)
{
	return chrome_microseconds((int64_t)((uint64_t)time + NS_PER_US));
}

void chrome_begin_event(struct chrome_writer *writer, struct chrome_head head)
{
	FILE *out = writer->out;
	fputs(writer->has_event ? ",\n{\"ph\":\"" : "\n{\"ph\":\"", out);
	writer->has_event = true;
	putc(head.phase, out);
	fputs("\",", out);
	fputs(writer->tracks[head.thread].ids, out);
	fputs(",\"ts\":", out);
	fputs(head.phase == 'M' ? "0" : chrome_timestamp(head.time).text, out);
	fputs(",\"cat\":", out);
	write_json_string(out, span_of(head.category));
	fputs(",\"name\":", out);
	write_json_string(out, span_of(head.name));
}

int64_t chrome_weigh(struct chrome_writer *writer, int64_t value)
{
	if (writer->metric->runs <= 1)
		return value;
	__int128 scaled = (__int128)value * writer->factor + writer->remainder;
	writer->remainder = (int64_t)(scaled % writer->metric->runs);
	return (int64_t)(scaled / writer->metric->runs);
}

/* A mean gets as many decimals as leave its weights exact in JavaScript. */
static void choose_decimals(struct chrome_writer *writer)
{
	const struct metric *metric = writer->metric;
	double size = 0;
	vec_for_each(cost, &metric->costs)
		size += (double)magnitude_of(cost->value);
	writer->decimals = metric->scale;
	writer->factor = 1;
	while (metric->runs > 1 && writer->decimals < MAX_SCALE &&
	       size * (double)writer->factor * 10 < 0x1p53) {
		writer->decimals++;
		writer->factor *= 10;
	}
}

static void write_losses(FILE *out, const struct perun_profile *profile)
{
	const char *separator = "{";
	fputs("\"losses\":[", out);
	vec_for_each(run, &profile->runs) {
		vec_for_each(loss, &run->losses) {
			fputs(separator, out);
			write_text_member(out, "kind", loss->kind);
			write_text_member(out, "message", loss->message);
			fprintf(out, "\"count\":%" PRId64 "}", loss->count);
			separator = ",{";
		}
	}
	fputs("],", out);
}

static void write_own(struct chrome_writer *writer, const cost_vec *costs)
{
	FILE *out = writer->out;
	const struct metric *metric = writer->metric;
	const struct run *run = vec_last(&writer->profile->runs);
	fputs("\"perun\":{", out);
	write_metric_members(out, metric);
	fprintf(out, "\"decimals\":%d,\"tallied\":%s,\"estimated\":%s,", writer->decimals,
		metric->tally != NONE && metric->runs == 1 ? "true" : "false",
		metric_is_estimated(writer->profile, metric) ? "true" : "false");
	write_text_member(out, "program", run->facts[RUN_PROGRAM]);
	write_text_member(out, "command", run->facts[RUN_COMMAND]);
	write_losses(out, writer->profile);
	chrome_list_costs(writer, costs);
	putc('}', out);
}

static bool has_slices(const struct perun_profile *profile)
{
	vec_for_each(event, &profile->events)
		if (event->kind == PERUN_ENTER)
			return true;
	return false;
}

static uint64_t cost_thread(const void *cost)
{
	return ((const struct cost *)cost)->thread;
}

struct perun_error *chrome_write(FILE *out, struct perun_profile **profile,
				 const struct write_options *options)
{
	const struct metric *metric = &(*profile)->metrics.at[options->metric];
	SCOPED(chrome_writer) writer = { .out = out, .profile = *profile, .metric = metric };
	bool sampled = writer.is_sampled = samples_hold_all_cost(*profile, metric);
	SCOPED_VEC cost_vec costs = { 0 };
	if (!sampled) {
		TRY(vec_append(&costs, metric->costs.at, metric->costs.count));
		TRY(vec_sort_by_key(&costs, cost_thread));
	}
	choose_decimals(&writer);

	fputs("{\"traceEvents\":[", out);
	TRY(chrome_write_tracks(&writer));
	chrome_write_events(&writer);
	TRY(chrome_write_counters(&writer));
	if (sampled)
		TRY(chrome_write_samples(&writer));
	else if (!has_slices(*profile))
		TRY(chrome_draw_costs(&writer, &costs));
	fputs("\n],\"displayTimeUnit\":\"ns\",\n", out);
	TRY(chrome_write_frames(&writer, &costs));
	write_own(&writer, &costs);
	fputs("}\n", out);

	if (!sampled && (*profile)->samples.count && metric->samples)
		TRY(profile_warn(*profile, "not all of '%s' has times, so its samples are left out",
				 metric->label));
	if ((*profile)->runs.count > 1 && (sampled || (*profile)->events.count))
		TRY(profile_warn(*profile,
				 "its %zu runs share one timeline; for one of them, give run:ID",
				 (*profile)->runs.count));
	return NULL;
}
