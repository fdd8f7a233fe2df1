/* One run of a tracer that is attached. */
#include "base/files.h"
#include "bpf/ktrace.skel.h"
#include "bpf/load/tracer.h"
#include "views/amounts.h"

struct perun_error *tracer_choose_process(struct tracer *tracer, uint32_t pid)
{
	return bpf_map_update_elem(bpf_map__fd(tracer->programs->maps.pids), &pid, &pid, BPF_ANY)
		       ? fail("cannot follow process %u: %m; give at most %u", pid,
			      bpf_map__max_entries(tracer->programs->maps.pids))
		       : NULL;
}

static struct perun_error *visit_tasks(const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach_iter(program, NULL);
	AUTO_CLOSE int tasks = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing[8];
	struct perun_error *error = tasks < 0 || read(tasks, nothing, sizeof(nothing)) < 0
					    ? fail("cannot go through the tasks: %m")
					    : NULL;
	bpf_link__destroy(link);
	return error;
}

static uint64_t missed_so_far(const struct tracer *tracer)
{
	const __typeof__(tracer->programs->progs) *programs = &tracer->programs->progs;
	/* None of these runs in an interrupt that came within any of them. */
	const struct bpf_program *shared[] = { programs->on_session, programs->on_multi_entry,
					       programs->on_kprobe, programs->on_site,
					       programs->on_tracepoint };
	uint64_t missed = 0;
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		if (bpf_program__autoload(shared[i]))
			missed += missed_by_program(bpf_program__fd(shared[i]));
	vec_for_each(attachment, &tracer->attachments)
		missed += missed_by(attachment);
	return missed;
}

struct perun_error *tracer_start(struct tracer *tracer, const struct probe_list *probes,
				 const struct task_choice *choice)
{
	struct trace_control *control = tracer->control;
	harvest_release(&tracer->harvest);
	tracer_drain(tracer);
	perun_error_free(TAKE(tracer->ring_error));
	for (uint32_t slot = 0; slot < tracer->slots; slot++)
		if (tracer->nodes[slot].key)
			tracer->nodes[slot] = (struct trace_node){ 0 };
	memset(control->losses, 0, sizeof(control->losses));
	TRY(harvest_init(&tracer->harvest, &(struct trace_tree){ tracer->nodes, tracer->slots,
								 probes, control->costs }));
	/* Before anything is chosen, the programs must learn who we are. */
	if (!control->loader)
		TRY(visit_tasks(tracer->programs->progs.begin_run));
	tracer->missed = missed_so_far(tracer);
	control->choice = *choice;
	control->stopped_at = 0;
	__atomic_store_n(&control->run, ++tracer->run, __ATOMIC_SEQ_CST);
	return visit_tasks(tracer->programs->progs.begin_run);
}

void tracer_drain(struct tracer *tracer)
{
	if (tracer->ring_bytes)
		ring_buffer__consume(tracer->ring);
}

void tracer_stop(struct tracer *tracer)
{
	__atomic_store_n(&tracer->control->run, 0, __ATOMIC_SEQ_CST);
	struct perun_error *error = visit_tasks(tracer->programs->progs.end_run);
	tracer->missed = missed_so_far(tracer) - tracer->missed;
	tracer_drain(tracer);
	if (tracer->ring_error)
		perun_error_free(error);
	else
		tracer->ring_error = error;
}

static struct perun_error *add_losses(const struct tracer *tracer, struct perun_builder *builder)
{
	static const struct {
		const char *kind, *message;
	} losses[TRACE_LOSSES] = {
		[LOSS_RETURN] = { "missed_returns",
				  "calls were not seen to return, so their time is with a caller; "
				  "if many tasks sleep in probed functions, use fentry probes" },
		[LOSS_TREE] = { "full_tree", "calls found no room in the tree; raise --contexts" },
		[LOSS_DEPTH] = { "deep_stack",
				 "calls were too deep, so their time is with a caller; probe fewer "
				 "functions" },
		[LOSS_RING] = { "ring_overflow",
				"events are missing from the timeline, though not from the tree; "
				"raise --buffer" },
		[LOSS_TASK] = { "unfollowed", "tasks could not be followed, for want of memory" },
	};
	for (size_t i = 0; i < TRACE_LOSSES; i++) {
		uint64_t count = tracer->control->losses[i];
		TRY(builder_loss(builder, losses[i].kind, count, "%" PRIu64 " %s", count,
				 losses[i].message));
	}
	TRY(builder_loss(builder, "long_timeline", tracer->harvest.excess_events,
			 "the timeline ends at the limit of %d events", MAX_TIMELINE_EVENTS));
	return builder_loss(
		builder, "missed_calls", tracer->missed,
		"up to %" PRIu64 " calls are missing, as the kernel skipped that many probes "
		"in all tasks; if many sleep in probed functions, or interrupts call them, use fentry probes",
		tracer->missed);
}

/* A diff shows these as new or gone, so its reader needs their names. */
static struct perun_error *report_unprobed(const struct probe_list *probes,
					   struct perun_builder *builder)
{
	enum {
		MOST_NAMED = 5
	};
	SCOPED_VEC byte_vec names = { 0 };
	size_t count = 0;
	vec_for_each(probe, &probes->all) {
		if (!probe->is_missed || count++ >= MOST_NAMED)
			continue;
		AUTO_FREE char *name = NULL;
		TRY(format_string(&name, "%s%s (%s)", count > 1 ? ", " : "", probe->name,
				  probe->dropped));
		TRY(vec_append(&names, name, strlen(name)));
	}
	TRY(vec_push(&names, '\0'));
	return builder_loss(builder, "unprobed", count, "not measured, for lack of a probe: %s%s",
			    names.at, count > MOST_NAMED ? " and more; see --dry-run" : "");
}

static struct perun_error *describe_probes(const struct tracer *tracer,
					   struct perun_builder *builder)
{
	const struct probe_list *probes = tracer->harvest.tree.probes;
	TRY(report_unprobed(probes, builder));
	TRY(perun_builder_label(builder, PROBE_KINDS_LABEL, probe_list_kinds(probes).text));
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++) {
		const struct probe_cost *cost = &tracer->control->costs[kind];
		char key[32];
		if (!probe_list_count(probes, kind))
			continue;
		snprintf(key, sizeof(key), "probe_ns:%s%s", kind == KIND_USER_SITE ? "user-" : "",
			 kind_name(kind));
		TRY(perun_builder_label(builder, key,
					quotient_format(cost->inner + cost->outer, 1).text));
		TRY(builder_loss(builder, "uncalibrated", !tracer->is_calibrated[kind],
				 "the cost of %s probes could not be measured, so times include it",
				 kind_name(kind)));
	}
	return NULL;
}

struct perun_error *tracer_read(struct tracer *tracer, struct perun_profile **ret)
{
	struct harvest *harvest = &tracer->harvest;
	TRY(TAKE(tracer->ring_error));
	TRY(harvest_tree(harvest));
	TRY(add_losses(tracer, harvest->builder));
	TRY(describe_probes(tracer, harvest->builder));
	return perun_builder_finish(TAKE(harvest->builder), ret);
}
