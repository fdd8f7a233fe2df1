#include "contrib/itt/read/itt.h"
#include "contrib/itt/read/reader.h"
#include "formats/formats.h"
#include "formats/json_export.h"

#define SOURCE "itt"

static void itt_reader_release(struct itt_reader *reader)
{
	itt_log_release(&reader->log);
	vec_release(&reader->texts);
	id_table_release(&reader->texts_by_id);
	vec_release(&reader->tallies);
	id_table_release(&reader->tallies_by_key);
	vec_release(&reader->edges);
	vec_release(&reader->samples);
	free(reader->places);
}

struct perun_error *text_of(struct itt_reader *reader, uint32_t id, uint32_t *ret)
{
	uint32_t hash = hash_pair(id, 0);
	uint32_t known =
		id_table_find(&reader->texts_by_id, hash, at, reader->texts.at[at].key == id);
	if (known != NONE) {
		*ret = (uint32_t)reader->texts.at[known].payload;
		return NULL;
	}
	TRY(builder_text(reader->builder, itt_text(&reader->log, id), ret));
	TRY(vec_push(&reader->texts, (struct keyed){ id, *ret }));
	return id_table_add(&reader->texts_by_id, hash, reader->texts.count - 1);
}

static bool is_same_tally(const struct tally *a, const struct tally *b)
{
	return a->owner == b->owner && a->parent == b->parent && a->name == b->name &&
	       a->is_interval == b->is_interval;
}

struct perun_error *find_tally(struct itt_reader *reader, struct tally key, uint32_t *ret)
{
	struct perun_builder *builder = reader->builder;
	if (!key.name)
		TRY(builder_text(builder, span_of("[unnamed]"), &key.name));
	uint32_t hash = hash_pair((uint64_t)key.owner << 32 | key.parent, key.name), function;
	*ret = id_table_find(&reader->tallies_by_key, hash, id,
			     is_same_tally(&reader->tallies.at[id], &key));
	if (*ret != NONE)
		return NULL;
	struct thread thread = builder->profile->threads.at[key.owner];
	thread.task = string_at(&builder->profile->texts, key.name);
	TRY(builder_thread(builder, &thread, &key.thread));
	TRY(builder_copy_function(builder, &(struct function){ thread.task, REGION_OBJECT },
				  &function));
	TRY(builder_child(builder, key.parent, function, &key.node));
	*ret = (uint32_t)reader->tallies.count;
	TRY(vec_push(&reader->tallies, key));
	return id_table_add(&reader->tallies_by_key, hash, *ret);
}

bool has_room_for_event(struct itt_reader *reader)
{
	bool has_room = reader->builder->profile->events.count < MAX_ITT_EVENTS;
	reader->lost.events += !has_room;
	return has_room;
}

struct perun_error *domain_field(struct itt_reader *reader, uint32_t domain, struct field *ret)
{
	uint32_t text;
	TRY(text_of(reader, domain, &text));
	*ret = (struct field){ .value = text, .type = FIELD_TEXT };
	return builder_text(reader->builder, span_of(DOMAIN_FIELD), &ret->key);
}

struct perun_error *add_marker(struct itt_reader *reader, struct event event, uint32_t domain)
{
	event.kind = PERUN_MARKER;
	event.cpu = -1;
	TRY(builder_event(reader->builder, event));
	if (!domain)
		return NULL;
	struct field field;
	TRY(domain_field(reader, domain, &field));
	return builder_field(reader->builder, field);
}

static struct perun_error *add_costs(struct itt_reader *reader, bool of_intervals)
{
	struct perun_builder *builder = reader->builder;
	struct metric time = { SOURCE, of_intervals ? "interval_time" : "task_time", .unit = "ns",
			       .noise = PERUN_TIMED };
	struct metric count = { SOURCE, of_intervals ? "interval_count" : "task_count",
				.unit = "count", .noise = PERUN_EXACT };
	uint32_t times, counts;
	TRY(builder_metric(builder, &time, &times));
	TRY(builder_metric(builder, &count, &counts));
	vec_for_each(tally, &reader->tallies) {
		if (tally->is_interval != of_intervals)
			continue;
		TRY(builder_cost(builder, times,
				 (struct cost){ tally->node, tally->thread, tally->time }));
		TRY(builder_cost(builder, counts,
				 (struct cost){ tally->node, tally->thread, tally->count }));
	}
	return NULL;
}

static struct perun_error *add_losses(struct itt_reader *reader)
{
	const struct itt_head *head = reader->log.head;
	const struct {
		const char *kind;
		uint64_t count;
		const char *what;
	} losses[] = {
		{ "itt_unbalanced", reader->lost.unbalanced,
		  "ends of tasks or intervals that had not begun, which were left out" },
		{ "itt_open", reader->lost.open,
		  "tasks or intervals that never ended, and last until the last sign of their thread or process" },
		{ "itt_too_deep", reader->lost.too_deep,
		  "tasks inside 1000 others, which count as the one around them" },
		{ "itt_events", reader->lost.events,
		  "tasks and markers beyond 4 million events, which are in the totals but not on the timeline" },
		{ "itt_dropped", head->dropped,
		  "ITT calls that were lost, as the log was full, could not grow, or was in use when a signal came" },
		{ "itt_unknown", head->unknown_calls,
		  "calls of ITT entries that Perun does not know, which did nothing" },
		{ "itt_methods", head->lost_methods,
		  "JIT methods whose name or lines were lost; TMPDIR needs room, and must not be noexec" },
		{ "itt_control", head->failed_switches,
		  "pauses or resumes that perf did not confirm, so it may have sampled at other times" },
	};
	for (size_t i = 0; i < COUNT_OF(losses); i++)
		TRY(builder_loss(reader->builder, losses[i].kind, MIN(losses[i].count, INT32_MAX),
				 "%s: %" PRIu64, losses[i].what, losses[i].count));
	TRY(builder_loss(
		reader->builder, "itt_never_resumed", !reader->log.windows.count,
		"the program never resumed the recording; call __itt_resume or perun_itt_resume, or leave out --start-paused"));
	return builder_loss(reader->builder, "itt_cut_short", reader->log.is_cut_short,
			    "the ITT log is cut short, so its last records are missing");
}

static struct perun_error *replay(struct itt_reader *reader, struct input *input)
{
	TRY(itt_log_parse(&reader->log, input));
	TRY(replay_streams(reader));
	return pair_intervals(reader);
}

static struct perun_error *finish(struct itt_reader *reader)
{
	bool has[2] = { false, false };
	vec_for_each(tally, &reader->tallies)
		has[tally->is_interval] = true;
	if (has[false] || (!has[true] && !reader->builder->profile->metrics.count))
		TRY(add_costs(reader, false));
	if (has[true])
		TRY(add_costs(reader, true));
	if (!reader->log.streams.count && !reader->sampled)
		TRY(profile_warn(reader->builder->profile, "the program made no ITT calls"));
	return add_losses(reader);
}

/* Their times become absolute again, like those of the log. */
static struct perun_error *list_samples(struct itt_reader *reader, struct perun_profile *profile)
{
	int64_t origin = profile->runs.at->clock_origin;
	vec_for_each(metric, &profile->metrics)
		if (metric->costs.count && !samples_hold_all_cost(profile, metric))
			return fail("'%s' has samples without times, so they fit into no task; "
				    "leave out the --perf-arg that drops them",
				    metric->name);
	vec_for_each(event, &profile->events)
		event->time += origin;
	TRY(ALLOCATE(reader->places, profile->samples.count));
	vec_for_each(sample, &profile->samples) {
		sample->time += origin;
		TRY(vec_push(&reader->samples,
			     (struct keyed){ (uint32_t)profile->threads.at[sample->thread].tid,
					     (uint64_t)(sample - profile->samples.at) }));
	}
	reader->sampled = profile;
	return sort_keyed(reader->samples.at, reader->samples.count);
}

struct perun_error *itt_log_join(const char *path, struct perun_profile **profile)
{
	AUTO(input) *input = NULL;
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	SCOPED(itt_reader) reader = { .builder = builder };
	TRY(list_samples(&reader, *profile));
	TRY(error_wrap(input_open(path, NULL, &input), "%s", path));
	TRY(error_wrap(replay(&reader, input), "%s", path));
	TRY(builder_add_profile(builder, *profile,
				&(struct selection){ .by_time = true,
						     .until = INT64_MAX,
						     .sample_places = reader.places,
						     .inlined = INLINED_KEPT }));
	TRY(finish(&reader));
	perun_profile_free(TAKE(*profile));
	return perun_builder_finish(TAKE(builder), profile);
}

static struct perun_error *itt_read(struct input **input, const struct read_options *options,
				    struct perun_builder *builder)
{
	(void)options;
	SCOPED(itt_reader) reader = { .builder = builder };
	TRY(replay(&reader, *input));
	return finish(&reader);
}

static bool itt_sniff(struct span head)
{
	return span_starts(head, ITT_MAGIC);
}

const struct format itt_format = {
	.name = "itt",
	.source = SOURCE,
	.sniff = itt_sniff,
	.read = itt_read,
};
