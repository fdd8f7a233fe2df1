/* The BPF programs in the kernel, and their probes. All of it goes when this process does. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/find/find.h"
#include "bpf/live.h"

/* kinds.c */

/** Fail with the remedy unless this process can trace this kernel. */
struct perun_error *check_system(const char **tracefs) MUST_CHECK;

struct abilities {
	bool has[PROBE_KINDS], lacks[PROBE_KINDS]; /* neither, if it is not needed */
};

/** Give each kernel function a kind that works here: its own, else @wanted, else what suits. */
struct perun_error *choose_kinds(struct finder *finder, enum probe_kind wanted,
				 struct abilities *ret) MUST_CHECK;

/** A trivial function that this process can call at will. */
#define TEST_FUNCTION "__x64_sys_getppid"
struct perun_error *find_test_function(struct finder *finder, struct probe *ret) MUST_CHECK;

/* attach.c */

/** Entry and return. Descriptors are 0 where there are none. */
struct attachment {
	struct bpf_link *links[2];
	int link_fds[2], program_fds[2];
	uint32_t probe; /* NONE if it has all of its kind */
	enum probe_kind kind;
};

typedef VEC(struct attachment) attachment_vec;

struct tracer {
	/* The caller sets these. */
	struct finder *finder;
	uint32_t slots, ring_bytes; /* powers of two; the second is 0 for no events */
	bool keeps_timeline;
	struct live_events *live; /* takes the events as they come, or NULL */

	struct ktrace_bpf *programs;
	struct abilities loaded;
	struct probe test_function;
	struct trace_control *control;
	struct trace_node *nodes;
	struct ring_buffer *ring;
	VEC(struct bpf_link *) followers;
	attachment_vec attachments;
	bool is_calibrated[PROBE_KINDS];
	int64_t attach_time;

	/* Of the current run. */
	uint32_t run;
	struct harvest harvest;
	struct perun_error *ring_error;
	uint64_t missed; /* calls; while it runs, those of the runs before */
};

/** Attach those of @probes that have @kind. Drop those that fail, or give them to kprobes. */
struct perun_error *attach_kind(struct tracer *tracer, struct probe_list *probes,
				enum probe_kind kind, attachment_vec *attachments) MUST_CHECK;
void detach(struct attachment *attachment);
void detach_all(attachment_vec *attachments);

/* How often the kernel has skipped a probe, or a program that probes share; for any task. */
uint64_t missed_by(const struct attachment *attachment);
uint64_t missed_by_program(int program);

/** Like bpf_link_create(), which in libbpf 1.1 does not know sessions. */
int link_many(int program, enum probe_kind kind, bool is_return, const uint64_t *addresses,
	      size_t count);
enum bpf_attach_type attach_type_of(enum probe_kind kind);

/* calibrate.c */

/** Measure what a probe of @kind costs, unless that is known. */
struct perun_error *calibrate(struct tracer *tracer, enum probe_kind kind) MUST_CHECK;

/* tracer.c */

/** Load the programs, and attach the finder's probes. */
struct perun_error *tracer_open(struct tracer *tracer,
				const struct abilities *abilities) MUST_CHECK;

/** Detach the probes that were dropped since. */
struct perun_error *tracer_update(struct tracer *tracer) MUST_CHECK;

/** This is slow for fentry and kprobes. */
void tracer_release(struct tracer *tracer);

/* run.c */

/** For task_choice.by_pid. */
struct perun_error *tracer_choose_process(struct tracer *tracer, uint32_t pid) MUST_CHECK;

/** Start a run with an empty tree. */
struct perun_error *tracer_start(struct tracer *tracer, const struct probe_list *probes,
				 const struct task_choice *choice) MUST_CHECK;
/** Take what is in the ring buffer. */
void tracer_drain(struct tracer *tracer);
void tracer_stop(struct tracer *tracer);

/** The profile of the run that has stopped, with its losses. */
struct perun_error *tracer_read(struct tracer *tracer, struct perun_profile **ret) MUST_CHECK;
