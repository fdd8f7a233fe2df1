/*
 * perf's dlfilter interface. Its header comes with perf and differs by version, so the layouts are
 * declared here: the newest, which only add to the end of the older ones.
 */
#pragma once

#include "perf-plugin/data/abi.h"

#define FOR_PERF __attribute__((visibility("default")))

struct dlfilter_sample {
	uint32_t size;
	uint16_t latencies[2];
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, data_address, id, stream_id, period;
	uint64_t weight, transaction, instructions, cycles;
	int32_t cpu;
	uint32_t flags;
	uint64_t memory_details[4], cgroup;
	uint8_t mode, address_has_symbol;
	uint16_t misc;
	uint32_t raw_size;
	const void *raw;
	uint64_t branch_count;
	const void *branches;
	uint64_t chain_length;
	const uint64_t *chain;
	const char *event;
};

struct dlfilter_location {
	uint32_t size, into_symbol;
	const char *symbol;
	uint64_t offset, symbol_start, symbol_end;
	const char *object;
	uint8_t binding, is_64_bit, is_kernel;
	uint32_t build_id_size;
	uint8_t *build_id;
	uint8_t filtered;
	const char *comm;
	void *perfs_own; /* since 6.6 */
};

/** perf fills this in. */
struct dlfilter_functions {
	const struct dlfilter_location *(*resolve_ip)(void *context);
	const struct dlfilter_location *(*resolve_data_address)(void *context);
	char **(*arguments)(void *context, int *count);
	int32_t (*resolve_address)(void *context, uint64_t address, struct dlfilter_location *ret);
	void *instruction, *source_line;
	struct perf_event_attr *(*attr)(void *context);
	void *object_code;
	void (*release_location)(void *context, struct dlfilter_location *location); /* or NULL */
	void *reserved[119];
};

FOR_PERF extern struct dlfilter_functions perf_dlfilter_fns;
FOR_PERF int start(void **data, void *context);
FOR_PERF int filter_event(void *data, const struct dlfilter_sample *sample, void *context);
FOR_PERF const char *filter_description(const char **long_description);
