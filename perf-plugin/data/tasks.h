/* The processes and threads of a recording, as they are at the record being read. */
#pragma once

#include "model/builder.h"
#include "symbols/address_space.h"

/** Something that a thread began, and that a later record ends. */
struct pending_span {
	bool open;
	struct sample start;
	uint32_t name; /* of a system call; a text */
};

/** A thread. The one whose tid is the pid also stands for the process. */
/** The last entry or exit of a system call, while the other family of tracepoints may repeat it. */
struct syscall_hit {
	const struct tracepoint *tracepoint; /* or NULL */
	int64_t number, latency;
	size_t event;
};

struct task {
	int32_t pid, tid;
	uint32_t leader; /* the index of that one */
	const char *name;
	struct address_space *space; /* of a leader */

	/* The builder's thread, valid while the task and its process are named as here. */
	uint32_t label;
	const char *labelled_name, *labelled_process;

	struct pending_span off_cpu, syscall;
	struct syscall_hit last_hit;
	bool exited;
};

struct task_table {
	struct perun_builder *builder;
	VEC(struct task) tasks;
	struct id_table by_tid;
	struct address_space *kernel;
};

void task_table_release(struct task_table *table);

/** Find or add a thread. The pointer lasts until the next one is added. */
struct perun_error *task_find(struct task_table *table, int32_t pid, int32_t tid,
			      struct task **ret) MUST_CHECK;

static inline struct task *task_leader(const struct task_table *table, const struct task *task)
{
	return &table->tasks.at[task->leader];
}

struct perun_error *task_rename(struct task_table *table, struct task *task, struct span name,
				bool is_exec) MUST_CHECK;

struct task_ids {
	int32_t pid, tid;
};

struct perun_error *task_fork(struct task_table *table, struct task_ids child,
			      struct task_ids parent, bool copy_mappings) MUST_CHECK;

/** The builder's thread for @task as it is now named. */
struct perun_error *task_label(struct task_table *table, struct task *task,
			       uint32_t *ret) MUST_CHECK;
