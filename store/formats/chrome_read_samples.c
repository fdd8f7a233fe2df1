/* Turns the ticks of CPU profiles, and a trace's own samples, into samples of ours. */
#include "formats/chrome_reader.h"

typedef VEC(struct sample) sample_vec;

static uint64_t chunk_time(const void *chunk)
{
	return signed_key(((const struct chrome_chunk *)chunk)->time);
}

static uint64_t chunk_profile(const void *chunk)
{
	return ((const struct chrome_chunk *)chunk)->profile;
}

static uint64_t sample_time(const void *sample)
{
	return signed_key(((const struct sample *)sample)->time);
}

/* As in DevTools, a sample lasts until the next one, and the last as long as the others on average.
 */
static struct perun_error *weigh_by_time(sample_vec *samples)
{
	TRY(vec_sort_by_key(samples, sample_time));
	struct sample *last = vec_last(samples);
	for (struct sample *sample = samples->at; sample < last; sample++)
		sample->value = sample[1].time - sample->time;
	last->value = (last->time - samples->at->time) / MAX((int64_t)samples->count - 1, 1);
	return NULL;
}

static struct perun_error *add_profile(struct chrome_reader *reader,
				       const struct chrome_chunk *chunks, size_t count,
				       uint32_t metric, bool is_own)
{
	const struct chrome_cpu_profile *profile = &reader->profiles.at[chunks->profile];
	struct sample sample = { .time = profile->has_start ? profile->start : chunks->time,
				 .metric = (uint16_t)metric,
				 .cpu = -1 };
	reader->losses[LOSS_NO_START] += !profile->has_start;
	TRY(chrome_thread(reader, profile->has_start ? profile->thread : chunks->thread,
			  &sample.thread));
	SCOPED_VEC sample_vec samples = { 0 };
	for (const struct chrome_chunk *chunk = chunks; chunk < chunks + count; chunk++) {
		for (size_t i = 0; i < chunk->tick_count; i++) {
			const struct chrome_tick *tick = &reader->ticks.at[chunk->first_tick + i];
			if (__builtin_add_overflow(sample.time, tick->delta, &sample.time) ||
			    magnitude_of(sample.time) > CHROME_MAX_TIME)
				return fail("a CPU profile runs past 2^62 ns; the file is damaged");
			if (is_own && !tick->has_weight)
				continue;
			sample.value = tick->weight;
			TRY(chrome_node(reader, tick->frame, &sample.node));
			TRY(vec_push(&samples, sample));
		}
	}
	if (!is_own && samples.count)
		TRY(weigh_by_time(&samples));
	vec_for_each(next, &samples)
		TRY(builder_sample(reader->builder, next, true));
	return NULL;
}

static struct perun_error *add_hits(struct chrome_reader *reader, uint32_t metric)
{
	vec_for_each(hit, &reader->hits) {
		struct cost cost = { .value = hit->duration, .samples = hit->count };
		TRY(chrome_node(reader, hit->frame, &cost.place));
		TRY(chrome_thread(reader, hit->thread, &cost.thread));
		TRY(builder_cost(reader->builder, metric, cost));
	}
	return NULL;
}

struct perun_error *chrome_add_profiles(struct chrome_reader *reader, uint32_t own_metric)
{
	uint32_t metric = own_metric;
	if (metric == NONE && (reader->chunks.count || reader->hits.count)) {
		TRY(perun_builder_metric(reader->builder, "sampled_time", "ns", PERUN_SAMPLED,
					 &metric));
		TRY(add_hits(reader, metric));
	}
	TRY(vec_sort_by_key(&reader->chunks, chunk_time));
	TRY(vec_sort_by_key(&reader->chunks, chunk_profile));
	const struct chrome_chunk *chunks = reader->chunks.at;
	for (size_t first = 0, end = 0; first < reader->chunks.count; first = end) {
		while (end < reader->chunks.count && chunks[end].profile == chunks[first].profile)
			end++;
		TRY(add_profile(reader, chunks + first, end - first, metric, own_metric != NONE));
	}
	return NULL;
}

/* A sample's name is that of the event which was sampled, such as "cycles". */
static struct perun_error *find_metric(struct chrome_reader *reader, struct span name,
				       uint16_t *ret)
{
	static const char *const taken[] = { "",      "time",	"async_time", "sampled_time",
					     "calls", "samples" };
	for (size_t i = 0; i < COUNT_OF(taken); i++)
		if (span_is(name, taken[i]))
			name = span_of("weight");
	uint32_t metric;
	TRY(perun_builder_metric(reader->builder, name.at, "samples", PERUN_SAMPLED, &metric));
	*ret = (uint16_t)metric;
	return NULL;
}

/* A metric takes on as many decimals as its weights have, while its total has room for them. */
static struct perun_error *read_weight(struct chrome_reader *reader, const struct json_value *value,
				       struct sample *sample)
{
	enum {
		MAX_DECIMALS = 3
	};
	struct decimal weight = { .digits = 1 };
	bool is_number = value->type == JSON_NULL || chrome_number(value, &weight);
	builder_rescale(reader->builder, sample->metric, MIN(weight.scale, MAX_DECIMALS));
	if (!is_number ||
	    !decimal_rescale(&weight, reader->builder->profile->metrics.at[sample->metric].scale))
		return json_fail(value, "a weight is not a number below 2^63; the file is damaged");
	reader->losses[LOSS_ROUNDED] += weight.rounded;
	sample->value = weight.digits;
	return NULL;
}

static struct perun_error *add_listed(struct chrome_reader *reader, const struct json_value *value)
{
	struct chrome_event event;
	TRY(chrome_open_event(value, &event));
	struct sample sample = { .cpu = chrome_cpu(&event) };
	uint32_t frame, thread;
	if (event.ts->type == JSON_NULL) {
		reader->losses[LOSS_INCOMPLETE]++;
		return NULL;
	}
	TRY(chrome_time(event.ts, &sample.time));
	TRY(chrome_event_frame(reader, &event, &frame));
	TRY(chrome_node(reader, frame, &sample.node));
	TRY(chrome_find_thread(reader, &event, &thread));
	TRY(chrome_thread(reader, thread, &sample.thread));
	TRY(find_metric(reader, json_text(event.name), &sample.metric));
	TRY(read_weight(reader, event.weight, &sample));
	return builder_sample(reader->builder, &sample, true);
}

struct perun_error *chrome_add_samples(struct chrome_reader *reader,
				       const struct json_value *samples)
{
	vec_for_each(hit, &reader->stacked) {
		struct sample sample = { .time = hit->time, .value = 1, .cpu = -1 };
		TRY(find_metric(reader, span_of(""), &sample.metric));
		TRY(chrome_node(reader, hit->frame, &sample.node));
		TRY(chrome_thread(reader, hit->thread, &sample.thread));
		TRY(builder_sample(reader->builder, &sample, true));
	}
	for (size_t i = 0; i < json_length(samples); i++)
		TRY(add_listed(reader, json_item(samples, i)));
	return NULL;
}
