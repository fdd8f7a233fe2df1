/* The kernel's records around the samples: mappings, names, forks, switches and losses. */
#include <stdio.h>
#include <sys/sysmacros.h>

#include "formats/perf_names.h"
#include "perf-plugin/data/reader.h"
#include "symbols/jit.h"

static struct perun_error *take_task(struct perf_reader *reader, struct cursor *body,
				     struct task **ret)
{
	int32_t pid = (int32_t)cursor_u32(body), tid = (int32_t)cursor_u32(body);
	return task_find(&reader->tasks, pid, tid, ret);
}

static struct binary_identity take_identity(struct record *record)
{
	struct binary_identity identity = { 0 };
	struct cursor *body = &record->body;
	if (record->type != PERF_RECORD_MMAP2)
		return identity;
	if (record->misc & MISC_MMAP_BUILD_ID) {
		const uint8_t *field = cursor_take(body, 24, 1);
		if (field)
			identity.id = build_id_from(field + 4, field[0]);
	} else {
		uint32_t major_number = cursor_u32(body);
		identity.device = makedev(major_number, cursor_u32(body));
		identity.inode = cursor_u64(body);
		identity.inode_generation = cursor_u64(body);
	}
	cursor_u64(body); /* protection and flags */
	return identity;
}

/* The kernel's mapping is named after a symbol, and gives that one's address as its offset. */
static struct perun_error *map_kernel(struct perf_reader *reader, struct span path,
				      struct binary_identity identity, struct mapping mapping)
{
	struct binary_set *binaries = &reader->namer.binaries;
	if (span_drop_prefix(&path, KERNEL_OBJECT)) {
		snprintf(binaries->origin.kernel_anchor, sizeof(binaries->origin.kernel_anchor),
			 "%.*s", SPAN_EXCERPT(path));
		binaries->origin.kernel_anchor_address = mapping.offset;
		if (identity.id.size)
			reader->kernel->id = identity.id;
		return NULL;
	}
	/* Anything else that is no module, such as an entry trampoline, is left to the kernel. */
	if (!span_starts(path, "[") && !span_starts(path, "/"))
		return NULL;
	identity.kind = BINARY_MODULE;
	mapping.offset = 0;
	TRY(binary_set_add(binaries, path, identity, &mapping.binary));
	return address_space_map(&reader->tasks.kernel, mapping);
}

bool mapping_is_anonymous(struct span path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/memfd:",
						"/SYSV",  "[heap]",    "[stack",	 "[anon" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (span_starts(path, prefixes[i]))
			return true;
	return !path.length;
}

static struct perun_error *map_user(struct perf_reader *reader, struct task *task, struct span path,
				    struct binary_identity identity, struct mapping mapping,
				    uint64_t time)
{
	struct binary_set *binaries = &reader->namer.binaries;
	struct address_space **space = &task_leader(&reader->tasks, task)->space;
	if (mapping_is_anonymous(path)) {
		TRY(jit_binary(binaries, task->pid, &mapping.binary));
		return address_space_map(space, mapping);
	}
	if (span_is(path, "[vdso]")) {
		/* A 32-bit process has another one than ours. */
		if (mapping.end <= UINT32_MAX && sizeof(void *) == 8)
			path = span_of("[vdso32]");
		identity.kind = BINARY_VDSO;
		mapping.offset = 0;
	}
	TRY(jit_notice_file(binaries, task->pid, path));
	TRY(binary_set_add(binaries, path, identity, &mapping.binary));
	if (!mapping.binary->first_mapped)
		mapping.binary->first_mapped = time;
	if (task->pid == reader->program_pid && identity.kind == BINARY_FILE &&
	    !*builder_run(reader->builder)->facts[RUN_PROGRAM])
		TRY(builder_fact(reader->builder, RUN_PROGRAM, span_basename(path)));
	return address_space_map(space, mapping);
}

static struct perun_error *read_mapping(struct perf_reader *reader, struct record *record,
					uint64_t time)
{
	struct cursor *body = &record->body;
	struct task *task;
	TRY(take_task(reader, body, &task));
	struct mapping mapping = { .start = cursor_u64(body) };
	uint64_t length = cursor_u64(body);
	mapping.end = mapping.start + MIN(length, UINT64_MAX - mapping.start);
	mapping.offset = cursor_u64(body);
	struct binary_identity identity = take_identity(record);
	struct span path = cursor_text(body, cursor_left(body));

	int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA || mode > PERF_RECORD_MISC_USER)
		return NULL;
	return mode == PERF_RECORD_MISC_KERNEL
		       ? map_kernel(reader, path, identity, mapping)
		       : map_user(reader, task, path, identity, mapping, time);
}

/* A BPF program or a trampoline. */
static struct perun_error *read_kernel_symbol(struct perf_reader *reader, struct record *record)
{
	struct cursor *body = &record->body;
	struct mapping mapping = { .start = cursor_u64(body) };
	uint32_t length = cursor_u32(body);
	bool is_bpf = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	if (cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return NULL;
	mapping.end = mapping.start + length;

	TRY(binary_set_add(&reader->namer.binaries, span_of(is_bpf ? "[bpf]" : KERNEL_OBJECT),
			   (struct binary_identity){ .kind = BINARY_LISTED }, &mapping.binary));
	TRY(binary_list_symbol(mapping.binary, cursor_text(body, cursor_left(body)), length,
			       &mapping.offset));
	return address_space_map(&reader->tasks.kernel, mapping);
}

static struct perun_error *read_name(struct perf_reader *reader, struct record *record)
{
	struct task *task;
	TRY(take_task(reader, &record->body, &task));
	bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	/* Among all of a system's processes, the first to exec is not the one that was asked for.
	 */
	bool is_launched = task->pid == reader->awaiting_exec ||
			   (!reader->program_pid && !strcmp(task->name, "perf-exec"));
	if (is_exec && is_launched) {
		reader->program_pid = task->pid;
		reader->awaiting_exec = 0;
	}
	return task_rename(&reader->tasks, task,
			   cursor_text(&record->body, cursor_left(&record->body)), is_exec);
}

static struct perun_error *read_fork(struct perf_reader *reader, struct record *record)
{
	struct task_ids child, parent;
	child.pid = (int32_t)cursor_u32(&record->body);
	parent.pid = (int32_t)cursor_u32(&record->body);
	child.tid = (int32_t)cursor_u32(&record->body);
	parent.tid = (int32_t)cursor_u32(&record->body);
	/* perf sets the flag on the forks that it makes up for processes that already ran. */
	return task_fork(&reader->tasks, child, parent,
			 !(record->misc & PERF_RECORD_MISC_FORK_EXEC));
}

static struct perun_error *read_switch(struct perf_reader *reader, const struct record *record,
				       const struct perf_sample *trailer)
{
	struct perun_builder *builder = reader->builder;
	struct event event = { .time = (int64_t)trailer->time,
			       .kind = PERUN_SWITCH,
			       .cpu = (int16_t)trailer->cpu };
	bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct task *task;
	if (!trailer->time)
		return NULL;
	TRY(task_find(&reader->tasks, trailer->pid, trailer->tid, &task));
	if (!out)
		TRY(end_off_cpu(reader, task, event.time));
	TRY(task_label(&reader->tasks, task, &event.thread));
	TRY(builder_text(builder, span_of(out ? "switch out" : "switch in"), &event.name));
	TRY(builder_event(builder, event));
	return out ? builder_named_field(builder, "preempted", FIELD_SIGNED,
					 !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
		   : NULL;
}

static void count_lost(uint64_t *total, struct cursor *body)
{
	uint64_t count = cursor_u64(body);
	*total += MIN(count, (uint64_t)INT64_MAX / 2 - *total);
}

static struct perun_error *dispatch(struct perf_reader *reader, struct record *record,
				    const struct perf_sample *trailer)
{
	struct task *task;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_mapping(reader, record, trailer->time);
	case PERF_RECORD_KSYMBOL:
		return read_kernel_symbol(reader, record);
	case PERF_RECORD_COMM:
		return read_name(reader, record);
	case PERF_RECORD_FORK:
		return read_fork(reader, record);
	case PERF_RECORD_EXIT:
		cursor_u64(&record->body); /* the pid and the parent's */
		TRY(task_find(&reader->tasks, -1, (int32_t)cursor_u32(&record->body), &task));
		task->exited = true;
		return NULL;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return read_switch(reader, record, trailer);
	case RECORD_DEFERRED_CHAIN:
		TRY(task_find(&reader->tasks, trailer->pid, trailer->tid, &task));
		return read_deferred_chain(reader, task, &record->body);
	case PERF_RECORD_LOST:
		cursor_u64(&record->body);
		count_lost(&reader->losses.overflowed, &record->body);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_LOST_TO_FILTER))
			count_lost(&reader->losses.dropped, &record->body);
		return NULL;
	case PERF_RECORD_THROTTLE:
		reader->losses.throttles++;
		return NULL;
	default:
		return NULL;
	}
}

struct perun_error *read_side_band(struct perf_reader *reader, const struct perf_event *event,
				   struct record *record)
{
	struct perf_sample trailer;
	bool whole = sample_parse_trailer(event, record, &trailer);
	if (whole)
		TRY(dispatch(reader, record, &trailer));
	return whole && !record->body.overrun
		       ? NULL
		       : damaged("a record of type %u is too short", record->type);
}
