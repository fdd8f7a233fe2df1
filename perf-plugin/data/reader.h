/*
 * The perf.data reader. Records flow through these files:
 *
 *   header.c, features.c   what the recording says about itself
 *   source.c               bytes to records
 *   reader.c, queue.c      records into time order
 *   side_band.c, tasks.c   processes, threads and mappings
 *   samples.c, chain.c     samples to stacks and costs
 */
#pragma once

#include "collect/namer.h"
#include "formats/formats.h"
#include "perf-plugin/data/events.h"
#include "perf-plugin/data/queue.h"
#include "perf-plugin/data/source.h"
#include "perf-plugin/data/tasks.h"

struct cached_frame {
	uint64_t address;
	uint32_t version; /* of the address space */
	frame_code frame;
};

/** A sample whose user frames the kernel delivers later, when the task returns from it. */
struct deferred_sample {
	uint64_t cookie;
	int32_t tid;
	uint32_t event;
	struct sample sample;
	struct named_stack kernel_part;
	byte_vec counters;
};

struct perf_losses {
	uint64_t overflowed, dropped, throttles;
	uint64_t unknown_records, unknown_events, hardware_trace, not_unwound, never_completed;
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

	bool is_directory;
	uint64_t samples;
	int32_t awaiting_exec; /* the launched process, until it runs its program */
	int32_t program_pid;   /* the launched process, from then on */
	struct binary *kernel;

	struct cached_frame *frame_cache;
	struct named_stack stack; /* of the current sample */
	VEC(struct deferred_sample) deferred;
};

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

/** A record from the kernel that is not a sample. */
struct perun_error *read_side_band(struct perf_reader *reader, const struct perf_event *event,
				   struct record *record) MUST_CHECK;

/* samples.c */

/** Give every event its metric, in the order in which the user gave them. */
struct perun_error *add_metrics(struct perf_reader *reader) MUST_CHECK;
struct perun_error *read_sample(struct perf_reader *reader, struct perf_event *event,
				const struct record *record) MUST_CHECK;
struct perun_error *read_deferred_chain(struct perf_reader *reader, struct task *task,
					struct cursor *body) MUST_CHECK;
/** Add the samples that still wait, and the count of all. */
struct perun_error *finish_samples(struct perf_reader *reader) MUST_CHECK;
void release_samples(struct perf_reader *reader);

/* chain.c */

struct chain_summary {
	size_t user_start; /* the index of the first user frame, or the number of frames */
	bool deferred;
	uint64_t cookie;
};

/** Append the frames of @chain to reader->stack. With a @leaf, start that afresh from it. */
struct perun_error *resolve_chain(struct perf_reader *reader, const struct address_space *space,
				  const struct perf_sample *leaf, struct cursor chain,
				  struct chain_summary *ret) MUST_CHECK;
