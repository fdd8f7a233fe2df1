/* Gives each thread ids that are unique in the trace. */
#include "base/escape.h"
#include "formats/chrome_writer.h"

static void see(struct chrome_writer *writer, uint32_t thread, int64_t time)
{
	struct chrome_track *track = &writer->tracks[thread];
	track->used = true;
	track->last_time = MAX(track->last_time, time);
}

static bool has_regions(const struct perun_profile *profile)
{
	vec_for_each(function, &profile->functions)
		if (!strcmp(function->object, REGION_OBJECT))
			return true;
	return false;
}

static bool differ_in_task_alone(const struct thread *a, const struct thread *b)
{
	return a->pid == b->pid && a->tid == b->tid && a->run == b->run &&
	       a->process == b->process && a->name == b->name;
}

static uint32_t hash_thread(const struct thread *thread)
{
	return hash_pair((uint64_t)thread->run << 32 | (uint32_t)thread->tid,
			 (uintptr_t)thread->name);
}

/* Where stacks name their tasks, the tasks need no tracks of their own. */
static struct perun_error *share_tracks(struct chrome_writer *writer)
{
	const struct thread *threads = writer->profile->threads.at;
	bool shares = writer->is_sampled && has_regions(writer->profile);
	SCOPED(id_table) without_task = { 0 };
	for (uint32_t i = 0; shares && i < writer->profile->threads.count; i++)
		if (!*threads[i].task)
			TRY(id_table_add(&without_task, hash_thread(&threads[i]), i));
	for (uint32_t i = 0; i < writer->profile->threads.count; i++) {
		uint32_t owner = id_table_find(&without_task, hash_thread(&threads[i]), id,
					       differ_in_task_alone(&threads[id], &threads[i]));
		writer->tracks[i].sample_thread = owner == NONE ? i : owner;
	}
	return NULL;
}

static void find_used(struct chrome_writer *writer)
{
	const struct perun_profile *profile = writer->profile;
	int64_t value;
	vec_for_each(cost, &writer->metric->costs)
		see(writer, writer->tracks[cost->thread].sample_thread, 0);
	vec_for_each(sample, &profile->samples)
		if (sample_share(profile, writer->metric, sample, &value))
			see(writer, writer->tracks[sample->thread].sample_thread, sample->time);
	vec_for_each(event, &profile->events)
		see(writer, event->thread, event->time);
	vec_for_each(entry, &profile->snapshot_entries)
		see(writer, entry->thread, 0);
}

static int compare_processes(const struct thread *a, const struct thread *b)
{
	return a->pid != b->pid ? COMPARE(a->pid, b->pid)
	       : a->pid < 0	? strcmp(a->process, b->process)
				: 0;
}

/* The main thread leads its process, and the latest name leads the names of a thread. */
static int compare_threads(const void *first, const void *second, void *context)
{
	const struct chrome_writer *writer = context;
	uint32_t i = *(const uint32_t *)first, k = *(const uint32_t *)second;
	const struct thread *a = &writer->profile->threads.at[i],
			    *b = &writer->profile->threads.at[k];
	int order = compare_processes(a, b);
	order = order ? order : COMPARE(a->tid != a->pid, b->tid != b->pid);
	order = order ? order : COMPARE(a->tid, b->tid);
	order = order ? order : COMPARE(a->run, b->run);
	order = order ? order : strcmp(a->task, b->task);
	order = order ? order : COMPARE(writer->tracks[k].last_time, writer->tracks[i].last_time);
	return order ? order : COMPARE(k, i);
}

static void write_thread_name(struct chrome_writer *writer, uint32_t index, const char *label)
{
	FILE *out = writer->out;
	const struct thread *thread = &writer->profile->threads.at[index];
	chrome_begin_event(writer,
			   (struct chrome_head){ 'M', index, 0, "thread_name", "__metadata" });
	fputs(",\"args\":{", out);
	write_text_member(out, "name", label);
	fputs("\"perun\":{", out);
	write_text_member(out, "process", thread->process);
	write_text_member(out, "name", thread->name);
	write_text_member(out, "task", thread->task);
	fprintf(out, "\"pid\":%" PRId32 ",\"tid\":%" PRId32 "}}}", thread->pid, thread->tid);
}

static struct perun_error *name_track(struct chrome_writer *writer, uint32_t index, bool leads)
{
	const struct thread *thread = &writer->profile->threads.at[index];
	const char *program = vec_last(&writer->profile->runs)->facts[RUN_PROGRAM];
	if (leads && (*thread->process || *program)) {
		chrome_begin_event(writer, (struct chrome_head){ 'M', index, 0, "process_name",
								 "__metadata" });
		fputs(",\"args\":{\"name\":", writer->out);
		write_json_string(writer->out,
				  span_of(*thread->process ? thread->process : program));
		fputs("}}", writer->out);
	}
	AUTO_FREE char *label = NULL;
	TRY(format_string(&label, *thread->task ? "%s (%s)" : "%s%s", thread->name, thread->task));
	write_thread_name(writer, index,
			  *label || thread->tid >= 0 ? label : writer->metric->label);
	return NULL;
}

struct perun_error *chrome_write_tracks(struct chrome_writer *writer)
{
	const struct thread *threads = writer->profile->threads.at;
	TRY(ALLOCATE(writer->tracks, writer->profile->threads.count));
	TRY(share_tracks(writer));
	find_used(writer);
	SCOPED_VEC VEC(uint32_t) order = { 0 };
	int64_t last_id = 0;
	for (uint32_t i = 0; i < writer->profile->threads.count; i++) {
		last_id = MAX(last_id, MAX(threads[i].pid, threads[i].tid));
		if (writer->tracks[i].used)
			TRY(vec_push(&order, i));
	}
	if (order.count)
		qsort_r(order.at, order.count, sizeof(*order.at), compare_threads, writer);

	for (size_t i = 0; i < order.count; i++) {
		uint32_t index = order.at[i], previous = order.at[i ? i - 1 : 0];
		const struct thread *thread = &threads[index], *before = &threads[previous];
		struct chrome_track *track = &writer->tracks[index];
		bool leads = !i || compare_processes(before, thread);
		bool taken = !leads && thread->tid >= 0 && thread->tid == before->tid;
		bool renamed = taken && thread->run == before->run && thread->task == before->task;
		track->pid = !leads	       ? writer->tracks[previous].pid
			     : thread->pid < 0 ? ++last_id
					       : thread->pid;
		int64_t tid = taken || thread->tid < 0 ? ++last_id : thread->tid;
		track->event_thread = renamed ? writer->tracks[previous].event_thread : index;
		snprintf(track->ids, sizeof(track->ids), "\"pid\":%" PRId64 ",\"tid\":%" PRId64,
			 track->pid, tid);
		TRY(name_track(writer, index, leads));
	}
	return NULL;
}
