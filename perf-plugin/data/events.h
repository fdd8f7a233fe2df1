/* The events of a recording, and the layout that each gives to its records. */
#pragma once

#include "base/string_pool.h"
#include "perf-plugin/data/abi.h"

struct perf_event {
	struct perf_event_attr attr;
	const char *name; /* NULL until the recording gives one */
	uint32_t metric;  /* NONE until the first sample, and for the dummy event */
	bool has_records; /* unlike the members of a group that its leader's samples carry */
};

/** perf opens an event once per CPU or thread, and each has its own id. */
struct event_instance {
	uint64_t id;
	uint64_t count; /* as last read in a sample */
	uint32_t event;
};

struct event_list {
	VEC(struct perf_event) events;
	VEC(struct event_instance) instances;
	struct id_table by_id;
	struct string_pool names;
};

void event_list_release(struct event_list *list);

/** @attr is as long as the version of perf made it; @ids holds 64-bit numbers. */
struct perun_error *event_list_add(struct event_list *list, struct cursor attr,
				   struct cursor ids) MUST_CHECK;

/** NULL if no event has @id. */
struct event_instance *event_list_find(const struct event_list *list, uint64_t id);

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
};

/** False if @record is too short for what it says it holds. */
bool sample_parse(const struct perf_event *event, const struct record *record,
		  struct perf_sample *ret);

/** Take the thread, time and CPU off the end of a record that is not a sample. */
bool sample_parse_trailer(const struct perf_event *event, struct record *record,
			  struct perf_sample *ret);

/** When @record happened, or 0 if it does not say. */
uint64_t record_time(const struct perf_event *event, const struct record *record);
