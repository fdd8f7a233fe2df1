/*
 * The perf.data reader. Records flow through these files:
 *
 *   header.c, features.c   what the recording says about itself
 *   source.c               bytes to records
 *   reader.c, queue.c      records into time order
 *   side_band.c, tasks.c   processes, threads and mappings
 *   samples.c              samples to costs
 *   chain.c, user_stack.c  their stacks
 *   tracepoints.c, waits.c their fields, and the time between two of them
 */
#pragma once

#include "collect/namer.h"
#include "formats/formats.h"
#include "perf-plugin/data/events.h"
#include "perf-plugin/data/queue.h"
#include "perf-plugin/data/source.h"
#include "perf-plugin/data/tasks.h"

struct location {
	struct binary *binary; /* NULL if the address is in none */
	uint64_t offset;
};

/** What it takes to tell where an address of one sample is. */
struct locator {
	const struct address_space *space; /* of its process */
	uint64_t time;
	int mode;	      /* PERF_RECORD_MISC_USER and so on */
	struct mapping known; /* the last that was found */
};

struct perf_reader;

/** Find the mapping of @address, or any part of it that holds the address. Else leave @ret. */
typedef struct perun_error *mapping_finder(struct perf_reader *reader,
					   const struct locator *locator, uint64_t address,
					   struct mapping *ret);

/** A sample whose user frames the kernel delivers later, when the task returns from it. */
struct deferred_sample {
	uint64_t cookie;
	int32_t tid;
	uint32_t event;
	struct sample sample;
	struct named_stack kernel_part;
	byte_vec extras; /* its counters, and then its raw data */
	size_t counter_bytes;
};

struct perf_losses {
	uint64_t overflowed, dropped, throttles;
	uint64_t unknown_records, unknown_events, hardware_trace, not_unwound, never_completed;
	uint64_t without_format, unpaired_switches, unpaired_syscalls;
	bool unfinished;
};

struct perf_reader {
	struct perun_builder *builder;
	const struct read_options *options;
	struct event_list events;
	struct task_table tasks;
	struct namer namer;
	struct record_queue queue;
	struct perf_losses losses;

	bool is_directory, has_our_architecture;
	uint64_t samples;
	int32_t awaiting_exec; /* the launched process, until it runs its program */
	int32_t program_pid;   /* the launched process, from then on */
	struct binary *kernel;

	uint64_t branch_depth; /* of the CPU's record of calls; 0 if unknown */
	int64_t last_time;

	struct tep_handle *trace_formats;
	VEC(struct tracepoint *) tracepoints;
	bool has_twins;
	/* Metrics that are made when first needed; until then 0, which an event's metric is. */
	uint32_t off_cpu, syscall_latency;
	uint64_t paired_switches;

	mapping_finder *find_mapping;
	struct chain_cache *cache;
	VEC(uint64_t) keys;	  /* scratch space for a chain */
	struct named_stack stack; /* of the current sample */
	VEC(struct deferred_sample) deferred;
};

/* reader.c */

/** @reader has its builder and options. @file is that of the recording. */
struct perun_error *perf_reader_start(struct perf_reader *reader,
				      const struct stat *file) MUST_CHECK;
/** Add what waits, and the losses, to the builder. */
struct perun_error *perf_reader_finish(struct perf_reader *reader) MUST_CHECK;
void perf_reader_release(struct perf_reader *reader);

/* header.c */

/** Read all that is outside the records, and point @source at those. */
struct perun_error *read_header(struct perf_reader *reader, struct input **input,
				struct record_source *source) MUST_CHECK;

/* features.c */

struct perun_error *read_feature(struct perf_reader *reader, uint64_t feature,
				 struct cursor data) MUST_CHECK;
/** A record that perf wrote itself, which in a pipe stands in for the header. */
struct perun_error *read_perf_record(struct perf_reader *reader, struct record *record) MUST_CHECK;

/* side_band.c */

/** Whether a mapping of this name has no file, so that code in it is a JIT's. */
bool mapping_is_anonymous(struct span path);

/** A record from the kernel that is not a sample. */
struct perun_error *read_side_band(struct perf_reader *reader, const struct perf_event *event,
				   struct record *record) MUST_CHECK;

/* samples.c */

/** Give every event its metric, in the order in which the user gave them. */
struct perun_error *add_metrics(struct perf_reader *reader) MUST_CHECK;
struct perun_error *read_sample(struct perf_reader *reader, struct perf_event *event,
				const struct record *record) MUST_CHECK;
struct perun_error *add_sample(struct perf_reader *reader, struct perf_event *event,
			       const struct perf_sample *parsed) MUST_CHECK;
struct perun_error *read_deferred_chain(struct perf_reader *reader, struct task *task,
					struct cursor *body) MUST_CHECK;
/** Add the samples that still wait, and the count of all. */
struct perun_error *finish_samples(struct perf_reader *reader) MUST_CHECK;
void release_samples(struct perf_reader *reader);

/* chain.c */

struct chain_summary {
	size_t user_start; /* the index of the first user frame, or the number of frames */
	size_t addresses;  /* in the chain itself */
	bool deferred;
	uint64_t cookie;
};

mapping_finder find_recorded_mapping;

/** Switch @locator to another mode. */
static inline void locator_enter(struct locator *locator, int mode)
{
	if (mode != locator->mode)
		locator->known = (struct mapping){ 0 };
	locator->mode = mode;
}

struct perun_error *find_place(struct perf_reader *reader, struct locator *locator,
			       uint64_t address, uint32_t *ret) MUST_CHECK;

/** Append the frames of @chain to reader->stack. With a @leaf, start that afresh from it. */
struct perun_error *resolve_chain(struct perf_reader *reader, struct locator *locator,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret) MUST_CHECK;

/* user_stack.c */

/** Complete reader->stack, which has the frames of the sample's chain, in the way it was recorded.
 */
struct perun_error *complete_user_stack(struct perf_reader *reader, const struct perf_event *event,
					const struct perf_sample *sample, struct locator *locator,
					const struct chain_summary *chain) MUST_CHECK;

/** Mark reader->stack if a chain of @depth addresses is all that the kernel would record. */
struct perun_error *check_chain_depth(struct perf_reader *reader, const struct perf_event *event,
				      size_t depth) MUST_CHECK;

/* tracepoints.c */

struct perun_error *read_tracing_data(struct perf_reader *reader, struct cursor *data) MUST_CHECK;
/** Give @event its format, and its name if it has none. */
struct perun_error *find_tracepoint(struct perf_reader *reader,
				    struct perf_event *event) MUST_CHECK;
/** Add the event for a sample, whose node is set, with the fields in @raw. */
struct perun_error *add_tracepoint(struct perf_reader *reader, const struct tracepoint *tracepoint,
				   int32_t tid, const struct sample *sample,
				   struct cursor raw) MUST_CHECK;
void release_tracepoints(struct perf_reader *reader);

/* waits.c */

/** Whether each sample of @event is a thread leaving its CPU, with no tracepoint to say so. */
bool counts_every_switch(const struct perf_reader *reader, const struct perf_event *event);
void begin_off_cpu(struct perf_reader *reader, struct task *task, const struct sample *sample);
struct perun_error *end_off_cpu(struct perf_reader *reader, struct task *task,
				int64_t time) MUST_CHECK;

/** @name is a text. The end gives the time that the call took, or -1. */
void begin_syscall(struct perf_reader *reader, struct task *task, const struct sample *sample,
		   uint32_t name);
struct perun_error *end_syscall(struct perf_reader *reader, struct task *task, int64_t time,
				uint32_t name, int64_t *ret) MUST_CHECK;
struct perun_error *finish_waits(struct perf_reader *reader) MUST_CHECK;
