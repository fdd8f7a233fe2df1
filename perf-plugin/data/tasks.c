#include "perf-plugin/data/tasks.h"

void task_table_release(struct task_table *table)
{
	vec_for_each(task, &table->tasks)
		address_space_drop(task->space);
	address_space_drop(table->kernel);
	vec_release(&table->tasks);
	id_table_release(&table->by_tid);
}

static struct perun_error *find_index(struct task_table *table, int32_t tid, uint32_t *ret)
{
	uint32_t hash = hash_pair((uint32_t)tid, 0);
	*ret = id_table_find(&table->by_tid, hash, id, table->tasks.at[id].tid == tid);
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)table->tasks.count;
	struct task task = { .pid = tid, .tid = tid, .leader = *ret, .name = tid ? "" : "swapper" };
	TRY(vec_push(&table->tasks, task));
	return id_table_add(&table->by_tid, hash, *ret);
}

struct perun_error *task_find(struct task_table *table, int32_t pid, int32_t tid, struct task **ret)
{
	uint32_t index, leader;
	TRY(find_index(table, tid, &index));
	/* A task that is exiting has lost its pid, and reads as -1. */
	if (table->tasks.at[index].pid != pid && pid != -1) {
		TRY(find_index(table, pid, &leader));
		table->tasks.at[index].pid = pid;
		table->tasks.at[index].leader = leader;
		table->tasks.at[index].labelled_name = NULL;
	}
	*ret = &table->tasks.at[index];
	return NULL;
}

static void replace_space(struct task *task, struct address_space *space)
{
	address_space_share(space);
	address_space_drop(task->space);
	task->space = space;
}

struct perun_error *task_rename(struct task_table *table, struct task *task, struct span name,
				bool is_exec)
{
	if (is_exec)
		replace_space(task_leader(table, task), NULL);
	return profile_keep(table->builder->profile, name, &task->name);
}

struct perun_error *task_fork(struct task_table *table, struct task_ids child,
			      struct task_ids parent, bool copy_mappings)
{
	struct task *task;
	TRY(task_find(table, parent.pid, parent.tid, &task));
	const char *name = task->name;
	struct address_space *space = task_leader(table, task)->space;
	TRY(task_find(table, child.pid, child.tid, &task));
	task->name = name;
	task->exited = task->off_cpu.open = task->syscall.open = false;
	/* The id may have been that of a process that is gone. */
	if (child.pid == child.tid && child.pid != parent.pid)
		replace_space(task, copy_mappings ? space : NULL);
	return NULL;
}

struct perun_error *task_label(struct task_table *table, struct task *task, uint32_t *ret)
{
	const char *process = task_leader(table, task)->name;
	if (task->labelled_name != task->name || task->labelled_process != process) {
		struct thread thread = { task->pid, task->tid, process, .name = task->name };
		TRY(builder_thread(table->builder, &thread, &task->label));
		task->labelled_name = task->name;
		task->labelled_process = process;
	}
	*ret = task->label;
	return NULL;
}
