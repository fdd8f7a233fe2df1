#include "perf-plugin/data/events.h"

#include "model/profile.h"

void event_list_release(struct event_list *list)
{
	vec_release(&list->events);
	vec_release(&list->instances);
	id_table_release(&list->by_id);
	vec_release(&list->counts);
	id_table_release(&list->counts_by_id);
	string_pool_release(&list->names);
}

struct event_instance *event_list_find(const struct event_list *list, uint64_t id)
{
	uint32_t found =
		id_table_find(&list->by_id, hash_pair(id, 0), at, list->instances.at[at].id == id);
	return found == NONE ? NULL : &list->instances.at[found];
}

struct perun_error *event_list_growth(struct event_list *list,
				      const struct event_instance *instance, int32_t tid,
				      uint64_t count, uint64_t *ret)
{
	struct running_count key = { .id = instance->id,
				     .tid = list->events.at[instance->event].attr.inherit ? tid
											  : -1 };
	uint32_t hash = hash_pair(key.id, (uint32_t)key.tid);
	uint32_t found = id_table_find(&list->counts_by_id, hash, at,
				       list->counts.at[at].id == key.id &&
					       list->counts.at[at].tid == key.tid);
	if (found == NONE) {
		found = (uint32_t)list->counts.count;
		TRY(vec_push(&list->counts, key));
		TRY(id_table_add(&list->counts_by_id, hash, found));
	}
	uint64_t *last = &list->counts.at[found].count;
	*ret = count >= *last ? count - *last : count;
	*last = count;
	return NULL;
}

struct perun_error *event_list_add(struct event_list *list, struct cursor attr, struct cursor ids)
{
	if (list->events.count == MAX_METRICS - 8)
		return fail("more events than the limit of %d", MAX_METRICS - 8);
	struct perf_event event = { .metric = NONE };
	memcpy(&event.attr, attr.at, MIN(cursor_left(&attr), sizeof(event.attr)));
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		struct event_instance instance = { .id = cursor_u64(&ids),
						   .event = (uint32_t)list->events.count };
		if (event_list_find(list, instance.id))
			continue;
		TRY(vec_push(&list->instances, instance));
		TRY(id_table_add(&list->by_id, hash_pair(instance.id, 0),
				 list->instances.count - 1));
	}
	return vec_push(&list->events, event);
}

static size_t bytes_of(uint64_t sample_type, uint64_t fields)
{
	size_t bytes = 0;
	for (uint64_t present = sample_type & fields; present; present &= present - 1)
		bytes += sizeof(uint64_t);
	return bytes;
}

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static uint64_t word_at(const struct record *record, size_t offset)
{
	struct cursor body = record->body;
	cursor_take(&body, offset, 1);
	return cursor_u64(&body);
}

/* perf makes sure that the id is in the same place for all events. */
struct perf_event *event_of_record(const struct event_list *list, const struct record *record)
{
	struct perf_event *first = list->events.at;
	uint64_t type = first->attr.sample_type;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	if (list->events.count == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    (!is_sample && !first->attr.sample_id_all))
		return first;

	if (type & PERF_SAMPLE_IDENTIFIER)
		type = 0;
	size_t before = bytes_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					       PERF_SAMPLE_ADDR);
	size_t after = bytes_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	uint64_t id = word_at(record, is_sample ? before : cursor_left(&record->body) - after - 8);
	const struct event_instance *instance = event_list_find(list, id);
	if (instance)
		return &list->events.at[instance->event];
	return is_sample && id ? NULL : first;
}

uint64_t record_time(const struct perf_event *event, const struct record *record)
{
	uint64_t type = event->attr.sample_type;
	if (!(type & PERF_SAMPLE_TIME) || !event->attr.sample_id_all)
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(record, bytes_of(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
							      PERF_SAMPLE_TID));
	return word_at(record, cursor_left(&record->body) -
				       bytes_of(type, TRAILER_FIELDS & ~(uint64_t)PERF_SAMPLE_TID));
}

bool event_is_dummy(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

struct perun_error *event_ensure_name(struct event_list *list, struct perf_event *event)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	if (event->name)
		return NULL;
	const struct perf_event_attr *attr = &event->attr;
	const char *modifier = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
	uint32_t config = (uint32_t)attr->config; /* the upper half picks the kind of core */
	if (attr->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware))
		return string_format(&list->names, &event->name, "%s%s", hardware[config],
				     modifier);
	if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
		return string_format(&list->names, &event->name, "%s%s", software[config],
				     modifier);
	return string_format(&list->names, &event->name, "event-%u-%" PRIx64 "%s", attr->type,
			     (uint64_t)attr->config, modifier);
}

static struct cursor take_part(struct cursor *body, uint64_t count, size_t size)
{
	const uint8_t *start = cursor_take(body, count, size);
	return (struct cursor){ start ? start : body->at, body->at, false };
}

static struct cursor take_counters(uint64_t format, struct cursor *body)
{
	size_t times =
		bytes_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t each = 8 + bytes_of(format, PERF_FORMAT_ID | FORMAT_LOST);
	if (!(format & PERF_FORMAT_GROUP))
		return take_part(body, 1, each + times);
	uint64_t count = cursor_u64(body);
	cursor_take(body, times, 1);
	return take_part(body, count, each);
}

static void parse_variable_parts(const struct perf_event_attr *attr, struct cursor *body,
				 struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_READ)
		sample->counters = take_counters(attr->read_format, body);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = take_part(body, cursor_u64(body), 8);
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_part(body, cursor_u32(body), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(body);
		cursor_take(body, !!(attr->branch_sample_type & BRANCH_HW_INDEX), 8);
		sample->branches = take_part(body, count, 24);
		cursor_take(body, attr->branch_sample_type & BRANCH_COUNTERS ? count : 0, 8);
	}
	if (type & PERF_SAMPLE_REGS_USER && (sample->register_abi = cursor_u64(body)))
		sample->registers =
			take_part(body, bytes_of(attr->sample_regs_user, UINT64_MAX), 1);
	if (type & PERF_SAMPLE_STACK_USER) {
		sample->stack = take_part(body, cursor_u64(body), 1);
		uint64_t filled = cursor_left(&sample->stack) ? cursor_u64(body) : 0;
		sample->stack.end = sample->stack.at + MIN(filled, cursor_left(&sample->stack));
	}
}

static void parse_task_and_time(uint64_t type, struct cursor *body, struct perf_sample *sample)
{
	sample->pid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
	sample->tid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
	sample->time = type & PERF_SAMPLE_TIME ? cursor_u64(body) : 0;
	cursor_take(body, bytes_of(type, PERF_SAMPLE_ADDR), 1);
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(body);
	cursor_take(body, bytes_of(type, PERF_SAMPLE_STREAM_ID), 1);
	sample->cpu = -1;
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = (int32_t)cursor_u32(body);
		cursor_u32(body);
	}
}

bool sample_parse(const struct perf_event *event, const struct record *record,
		  struct perf_sample *ret)
{
	uint64_t type = event->attr.sample_type;
	struct cursor body = { record->body.at, record->body.end, false };
	*ret = (struct perf_sample){ .mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK };
	if (type & PERF_SAMPLE_IDENTIFIER)
		ret->id = cursor_u64(&body);
	if (type & PERF_SAMPLE_IP)
		ret->ip = cursor_u64(&body);
	parse_task_and_time(type, &body, ret);
	ret->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&body)
		      : event->attr.freq	? 1
						: event->attr.sample_period;
	parse_variable_parts(&event->attr, &body, ret);
	return !body.overrun;
}

bool sample_parse_trailer(const struct perf_event *event, struct record *record,
			  struct perf_sample *ret)
{
	uint64_t type = event->attr.sample_id_all ? event->attr.sample_type & TRAILER_FIELDS : 0;
	size_t size = bytes_of(type, TRAILER_FIELDS);
	*ret = (struct perf_sample){ 0 };
	if (size > cursor_left(&record->body))
		return false;
	record->body.end -= size;
	struct cursor trailer = cursor_over(record->body.end, size);
	parse_task_and_time(type, &trailer, ret);
	return true;
}
