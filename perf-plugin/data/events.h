/* The events of a recording, and the layout that each gives to its records. */
#pragma once

#include "base/string_pool.h"
#include "perf-plugin/data/abi.h"

struct perf_event {
	struct perf_event_attr attr;
	const char *name;	       /* NULL until the recording gives one */
	uint32_t metric;	       /* NONE until the first sample, and for the dummy event */
	struct tracepoint *tracepoint; /* NULL unless it is one, and its format is known */
	bool has_records; /* unlike the members of a group that its leader's samples carry */
};

/** perf opens an event once per CPU or thread, and each has its own id. */
struct event_instance {
	uint64_t id;
	uint32_t event;
};

/** What a counter read in its last sample. An inherited one counts for each thread apart. */
struct running_count {
	uint64_t id, count;
	int32_t tid;
};

struct event_list {
	VEC(struct perf_event) events;
	VEC(struct event_instance) instances;
	VEC(struct running_count) counts;
	struct id_table by_id, counts_by_id;
	struct string_pool names;
};

void event_list_release(struct event_list *list);

/** @attr is as long as the version of perf made it; @ids holds 64-bit numbers. */
struct perun_error *event_list_add(struct event_list *list, struct cursor attr,
				   struct cursor ids) MUST_CHECK;

/** NULL if no event has @id. */
struct event_instance *event_list_find(const struct event_list *list, uint64_t id);

/** How much the counter of @instance has grown, now that it reads @count in thread @tid. */
struct perun_error *event_list_growth(struct event_list *list,
				      const struct event_instance *instance, int32_t tid,
				      uint64_t count, uint64_t *ret) MUST_CHECK;

/** The event of a record from the kernel. NULL for a sample of an event that is not listed. */
struct perf_event *event_of_record(const struct event_list *list, const struct record *record);

bool event_is_dummy(const struct perf_event *event);

/** Name @event as perf would, if the recording has not. */
struct perun_error *event_ensure_name(struct event_list *list, struct perf_event *event) MUST_CHECK;

struct perf_sample {
	uint64_t ip, time, period, id;
	int32_t pid, tid, cpu; /* -1 if absent */
	uint16_t mode;	       /* PERF_RECORD_MISC_USER and so on */
	/* Each is empty if absent. */
	struct cursor counters, chain, raw, branches, registers, stack;
	uint64_t register_abi;
	bool is_unwound; /* its chain is the work of perf's own unwinder */
};

/** False if @record is too short for what it says it holds. */
bool sample_parse(const struct perf_event *event, const struct record *record,
		  struct perf_sample *ret);

/** Take the thread, time and CPU off the end of a record that is not a sample. */
bool sample_parse_trailer(const struct perf_event *event, struct record *record,
			  struct perf_sample *ret);

/** When @record happened, or 0 if it does not say. */
uint64_t record_time(const struct perf_event *event, const struct record *record);
