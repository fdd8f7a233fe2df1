/* V8's CPU profiles, in chunks or whole. */
#include "formats/chrome_reader.h"

static struct perun_error *find_profile(struct chrome_reader *reader,
					const struct chrome_event *event, uint32_t *ret)
{
	struct chrome_cpu_profile key = { 0 };
	const struct json_value *local = json_member(event->id2, "local");
	TRY(chrome_id(reader, event->pid, &key.pid));
	TRY(chrome_id(reader, local->type == JSON_NULL ? event->id : local, &key.id));
	const struct chrome_cpu_profile *profiles = reader->profiles.at;
	uint32_t hash = hash_pair((uint64_t)key.pid, (uint64_t)key.id);
	*ret = id_table_find(&reader->profile_index, hash, id,
			     profiles[id].pid == key.pid && profiles[id].id == key.id);
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)reader->profiles.count;
	TRY(vec_push(&reader->profiles, key));
	return id_table_add(&reader->profile_index, hash, *ret);
}

/* Add a chunk whose ticks have their frames, and nothing else yet. */
static struct perun_error *add_chunk(struct chrome_reader *reader, struct chrome_chunk chunk,
				     const struct json_value *samples, struct chrome_tick **ret)
{
	chunk.first_tick = reader->ticks.count;
	chunk.tick_count = json_length(samples);
	TRY(vec_resize(&reader->ticks, chunk.first_tick + chunk.tick_count));
	*ret = reader->ticks.at + chunk.first_tick;
	for (size_t i = 0; i < chunk.tick_count; i++)
		TRY(chrome_frame(reader, chunk.profile + 1, json_item(samples, i),
				 &(*ret)[i].frame));
	return vec_push(&reader->chunks, chunk);
}

static struct perun_error *read_times(const struct json_value *samples,
				      const struct json_value *times, struct chrome_tick *ticks)
{
	if (json_length(times) < json_length(samples))
		return json_fail(
			samples,
			"a CPU profile has %zu samples, but %zu times; the file is damaged",
			json_length(samples), json_length(times));
	for (size_t i = 0; i < json_length(samples); i++)
		TRY(chrome_time(json_item(times, i), &ticks[i].delta));
	return NULL;
}

struct perun_error *chrome_read_chunk(struct chrome_reader *reader,
				      const struct chrome_event *event)
{
	struct chrome_chunk chunk = { 0 };
	TRY(find_profile(reader, event, &chunk.profile));
	TRY(chrome_time(event->ts, &chunk.time));
	TRY(chrome_find_thread(reader, event, &chunk.thread));
	/* Chunks come from the sampler's thread, and "startTime" may be of another clock. */
	if (span_is(json_text(event->name), "Profile")) {
		struct chrome_cpu_profile *profile = &reader->profiles.at[chunk.profile];
		profile->start = chunk.time;
		profile->thread = chunk.thread;
		profile->has_start = true;
	}
	const struct json_value *data = json_member(event->args, "data");
	const struct json_value *part = json_member(data, "cpuProfile");
	const struct json_value *nodes = json_member(part, "nodes");
	const struct json_value *samples = json_member(part, "samples");
	const struct json_value *weights = json_member(data, "weights");
	uint32_t frame;
	for (size_t i = 0; i < json_length(nodes); i++)
		TRY(chrome_read_node(reader, chunk.profile + 1, json_item(nodes, i), &frame));
	if (!json_length(samples))
		return NULL;

	struct chrome_tick *ticks;
	TRY(add_chunk(reader, chunk, samples, &ticks));
	for (size_t i = 0; i < json_length(samples); i++) {
		struct decimal weight;
		ticks[i].has_weight = json_decimal(json_item(weights, i), &weight) && !weight.scale;
		ticks[i].weight = ticks[i].has_weight ? weight.digits : 0;
	}
	return read_times(samples, json_member(data, "timeDeltas"), ticks);
}

/* The oldest form nests its nodes, as deep as the limit on JSON allows. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct perun_error *read_subtree(struct chrome_reader *reader, const struct json_value *node,
					bool keep_hits)
{
	struct chrome_hit hit = { .thread = vec_last(&reader->profiles)->thread };
	TRY(chrome_read_node(reader, (uint32_t)reader->profiles.count, node, &hit.frame));
	const struct json_value *count = json_member(node, "hitCount");
	hit.count = count->type == JSON_INTEGER ? count->integer : 0;
	if (keep_hits && hit.count > 0)
		TRY(vec_push(&reader->hits, hit));
	const struct json_value *children = json_member(node, "children");
	for (size_t i = 0; i < json_length(children); i++)
		if (children->items[i].type == JSON_OBJECT)
			TRY(read_subtree(reader, &children->items[i], keep_hits));
	return NULL;
}

static struct perun_error *read_bound(const struct json_value *profile, const char *key,
				      int64_t *ret)
{
	const struct json_value *value = json_member(profile, key);
	struct decimal seconds;
	if (value->type == JSON_NULL)
		return json_fail(profile, "a CPU profile has no '%s'; the file is damaged", key);
	if (json_member(profile, "head")->type == JSON_NULL)
		return chrome_time(value, ret);
	if (!json_decimal(value, &seconds) || !decimal_rescale(&seconds, MAX_SCALE) ||
	    magnitude_of(seconds.digits) > CHROME_MAX_TIME)
		return json_fail(value, "a time is not a number of seconds; the file is damaged");
	*ret = seconds.digits;
	return NULL;
}

/* Without times, each sample gets an equal share of the profile's duration. */
static struct perun_error *read_interval(const struct json_value *profile, int64_t start,
					 int64_t count, int64_t *ret)
{
	int64_t end = 0;
	TRY(read_bound(profile, "endTime", &end));
	*ret = MAX(end - start, 0) / MAX(count, 1);
	return NULL;
}

static struct perun_error *time_hits(struct chrome_reader *reader, const struct json_value *profile,
				     size_t first)
{
	int64_t count = 0, interval;
	for (size_t i = first; i < reader->hits.count; i++)
		if (__builtin_add_overflow(count, reader->hits.at[i].count, &count))
			return json_fail(profile, "more than 2^63 samples; the file is damaged");
	TRY(read_interval(profile, vec_last(&reader->profiles)->start, count, &interval));
	for (size_t i = first; i < reader->hits.count; i++)
		reader->hits.at[i].duration = reader->hits.at[i].count * interval;
	return NULL;
}

static struct perun_error *read_ticks(struct chrome_reader *reader,
				      const struct json_value *profile,
				      const struct json_value *samples)
{
	const struct json_value *deltas = json_member(profile, "timeDeltas");
	const struct json_value *times = json_member(profile, "timestamps");
	int64_t start = vec_last(&reader->profiles)->start, interval;
	size_t count = json_length(samples);
	struct chrome_tick *ticks;
	TRY(add_chunk(reader,
		      (struct chrome_chunk){ .profile = (uint32_t)reader->profiles.count - 1 },
		      samples, &ticks));
	if (deltas->type != JSON_NULL)
		return read_times(samples, deltas, ticks);
	if (times->type != JSON_NULL) {
		TRY(read_times(samples, times, ticks));
		for (size_t i = count; i--;)
			ticks[i].delta -= i ? ticks[i - 1].delta : start;
		return NULL;
	}
	TRY(read_interval(profile, start, (int64_t)count, &interval));
	for (size_t i = 1; i < count; i++)
		ticks[i].delta = interval;
	return NULL;
}

struct perun_error *chrome_read_cpu_profile(struct chrome_reader *reader, uint32_t thread,
					    const struct json_value *profile)
{
	const struct json_value *head = json_member(profile, "head");
	const struct json_value *nodes = json_member(profile, "nodes");
	const struct json_value *samples = json_member(profile, "samples");
	struct chrome_cpu_profile whole = { .thread = thread, .has_start = true };
	size_t first_hit = reader->hits.count;
	bool is_timed = json_length(samples);
	TRY(read_bound(profile, "startTime", &whole.start));
	TRY(vec_push(&reader->profiles, whole));
	if (head->type != JSON_NULL)
		TRY(read_subtree(reader, head, !is_timed));
	for (size_t i = 0; i < json_length(nodes); i++)
		TRY(read_subtree(reader, json_item(nodes, i), !is_timed));
	return is_timed ? read_ticks(reader, profile, samples)
			: time_hits(reader, profile, first_hit);
}
