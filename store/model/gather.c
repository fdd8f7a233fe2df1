#include "model/gather.h"

#include "model/copy.h"

static struct perun_error *label_threads(const struct process_profile *process)
{
	struct perun_profile *profile = process->profile;
	struct span command = span_of(profile->runs.at->facts[RUN_COMMAND]);
	const char *name;
	TRY(profile_keep(profile, span_basename(span_next_word(&command)), &name));
	vec_for_each(thread, &profile->threads) {
		thread->pid = process->pid;
		thread->tid = thread->tid < 0 ? process->pid : thread->tid;
		thread->process = *thread->process ? thread->process : name;
	}
	return NULL;
}

/* Of equal peaks, the first stays. */
static void drop_lesser_peaks(const struct process_profile *processes, size_t count,
			      const struct metric *kind)
{
	struct metric *largest = NULL;
	for (size_t i = 0; i < count; i++) {
		vec_for_each(metric, &processes[i].profile->metrics) {
			if (strcmp(metric->name, kind->name) != 0)
				continue;
			struct metric *lesser = metric;
			if (!largest || metric->total > largest->total) {
				lesser = largest;
				largest = metric;
			}
			if (lesser)
				lesser->costs.count = lesser->site_costs.count = 0;
		}
	}
}

static struct perun_error *absorb_run(struct run *whole, struct string_pool *strings,
				      const struct run *part)
{
	whole->timed |= part->timed;
	whole->duration = MAX(whole->duration, part->duration);
	vec_for_each(object, &part->objects)
		TRY(run_add_object(whole, strings, object->path, object->build_id));
	vec_for_each(loss, &part->losses) {
		struct loss *known = NULL;
		vec_for_each(other, &whole->losses)
			known = strcmp(other->message, loss->message) ? known : other;
		if (known)
			known->count += MIN(loss->count, INT64_MAX - known->count);
		else
			TRY(run_add_loss(whole, strings, loss->kind, loss->count, "%s",
					 loss->message));
	}
	return NULL;
}

struct perun_error *gather_processes(const struct process_profile *processes, size_t count,
				     struct perun_profile **ret)
{
	AUTO(perun_builder) *builder = NULL;
	TRY(builder_create(&builder));
	struct perun_profile *whole = builder->profile;
	uint32_t id;
	for (size_t i = 0; i < count; i++)
		vec_for_each(metric, &processes[i].profile->metrics)
			TRY(builder_metric(builder, metric, &id));
	vec_for_each(metric, &whole->metrics)
		if (metric->combination == COMBINE_PEAK)
			drop_lesser_peaks(processes, count, metric);

	/* While the builder has no run, the threads of every process count as those of run 0. */
	for (size_t i = 0; i < count; i++) {
		TRY(label_threads(&processes[i]));
		TRY(builder_add_profile(builder, processes[i].profile, &(struct selection){ 0 }));
		run_release(&whole->runs.at[--whole->runs.count]);
	}
	TRY(vec_resize(&whole->runs, 1));
	TRY(run_copy(whole->runs.at, &whole->strings, processes->profile->runs.at));
	for (size_t i = 1; i < count; i++)
		TRY(absorb_run(whole->runs.at, &whole->strings, processes[i].profile->runs.at));
	vec_for_each(metric, &whole->metrics)
		metric->runs = 1;
	return builder_finish_copy(TAKE(builder), ret);
}
