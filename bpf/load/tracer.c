#include "bpf/load/tracer.h"

#include <errno.h>
#include <sys/mman.h>

#include "bpf/ktrace.skel.h"
#include "record/execution.h"

/* The first complaint of libbpf or the verifier in a try to load. */
static char complaint[200];

static int keep_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;
	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;
	if (getenv("PERUN_BPF_LOG"))
		fputs(text, stderr);
	if (!*complaint)
		snprintf(complaint, sizeof(complaint), "%.*s", (int)strcspn(text, "\n"), text);
	return 0;
}

static void pick_programs(struct ktrace_bpf *programs, const bool has[PROBE_KINDS])
{
	const struct {
		struct bpf_program *program;
		bool is_needed;
	} all[] = {
		{ programs->progs.on_fentry, has[KIND_FENTRY] },
		{ programs->progs.on_fexit, has[KIND_FENTRY] },
		{ programs->progs.on_kprobe, has[KIND_KPROBE] || has[KIND_UPROBE] },
		{ programs->progs.on_kretprobe, has[KIND_KPROBE] || has[KIND_UPROBE] },
		{ programs->progs.on_multi_entry, has[KIND_MULTI] },
		{ programs->progs.on_multi_return, has[KIND_MULTI] },
		{ programs->progs.on_session, has[KIND_SESSION] },
		{ programs->progs.on_site,
		  has[KIND_KERNEL_SITE] || has[KIND_USER_SITE] || has[KIND_USDT] },
		{ programs->progs.on_tracepoint, has[KIND_TRACEPOINT] },
		{ programs->progs.on_usdt, has[KIND_USDT] },
	};
	for (size_t i = 0; i < COUNT_OF(all); i++)
		bpf_program__set_autoload(all[i].program, all[i].is_needed);
	bpf_program__set_expected_attach_type(programs->progs.on_session,
					      attach_type_of(KIND_SESSION));
}

/* fentry programs are copied once they are relocated, and for that they need some target. */
static bool aim_templates(struct tracer *tracer)
{
	const struct kernel_functions *kernel = &tracer->finder->kernel;
	struct kernel_function *first = kernel_function_at(kernel, tracer->test_function.address);
	for_each_alias(alias, kernel, first)
		if (alias->btf_id)
			return !bpf_program__set_attach_target(tracer->programs->progs.on_fentry, 0,
							       alias->name) &&
			       !bpf_program__set_attach_target(tracer->programs->progs.on_fexit, 0,
							       alias->name);
	return false;
}

static bool try_loading(struct tracer *tracer)
{
	*complaint = '\0';
	ktrace_bpf__destroy(tracer->programs);
	struct ktrace_bpf *programs = tracer->programs = ktrace_bpf__open();
	if (!programs)
		return false;
	pick_programs(programs, tracer->loaded.has);
	programs->rodata->node_mask = tracer->slots - 1;
	bpf_map__set_max_entries(programs->maps.nodes, tracer->slots);
	bpf_map__set_max_entries(programs->maps.ring,
				 MAX(tracer->ring_bytes, (uint32_t)getpagesize()));
	return (!tracer->loaded.has[KIND_FENTRY] || aim_templates(tracer)) &&
	       !ktrace_bpf__load(programs);
}

static struct perun_error *load(struct tracer *tracer)
{
	libbpf_set_print(keep_complaint);
	bool is_loaded = try_loading(tracer);
	/* Kernels differ in how a session tells a return from an entry. */
	if (!is_loaded && tracer->loaded.has[KIND_SESSION]) {
		tracer->loaded.has[KIND_SESSION] = false;
		tracer->loaded.has[KIND_MULTI] = true;
		vec_for_each(probe, &tracer->finder->probes->all)
			probe->kind = probe->kind == KIND_SESSION ? KIND_MULTI : probe->kind;
		is_loaded = try_loading(tracer);
	}
	if (!is_loaded)
		return fail(
			"cannot load the BPF programs: %m (%s); they need Linux 5.18 or later, not "
			"locked down; PERUN_BPF_LOG=1 shows more",
			complaint);
	tracer->control = &tracer->programs->bss->control;
	tracer->control->keeps_events = tracer->ring_bytes;
	void *nodes = mmap(NULL, tracer->slots * sizeof(*tracer->nodes), PROT_READ | PROT_WRITE,
			   MAP_SHARED, bpf_map__fd(tracer->programs->maps.nodes), 0);
	if (nodes == MAP_FAILED)
		return fail("cannot map the tree: %m; lower --contexts");
	tracer->nodes = nodes;
	return NULL;
}

static int take_event(void *context, void *record, size_t size)
{
	struct tracer *tracer = context;
	if (UNLIKELY(tracer->ring_error || !tracer->harvest.builder))
		return 0;
	if (tracer->keeps_timeline)
		tracer->ring_error = harvest_event(&tracer->harvest, record, size);
	if (tracer->live && !tracer->ring_error)
		tracer->ring_error = live_events_add(tracer->live, record, size);
	return 0;
}

static struct perun_error *follow_tasks(struct tracer *tracer)
{
	static const char *const interrupts[] = { "softirq",	   "irq_handler",
						  "local_timer",   "reschedule",
						  "call_function", "call_function_single",
						  "irq_work" };
	const __typeof__(tracer->programs->progs) *programs = &tracer->programs->progs;
	const struct bpf_program *needed[] = { programs->on_switch,    programs->on_wakeup,
					       programs->on_fork,      programs->on_exec,
					       programs->on_task_exit, programs->on_cgroup_move };
	TRY(vec_reserve(&tracer->followers, COUNT_OF(needed) + 2 * COUNT_OF(interrupts)));
	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (!(tracer->followers.at[tracer->followers.count++] =
			      bpf_program__attach(needed[i])))
			return fail("cannot attach to %s: %m",
				    bpf_program__section_name(needed[i]));
	/* Which of these a kernel has depends on its configuration. */
	for (size_t i = 0; i < 2 * COUNT_OF(interrupts); i++) {
		char name[48];
		snprintf(name, sizeof(name), "%s_%s", interrupts[i / 2], i % 2 ? "entry" : "exit");
		tracer->followers.at[tracer->followers.count++] =
			bpf_program__attach_raw_tracepoint(i % 2 ? programs->on_interrupt_entry
								 : programs->on_interrupt_exit,
							   name);
	}
	return NULL;
}

static void allow_descriptors(size_t more)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) || more < 256)
		return;
	limit.rlim_cur += more;
	if (setrlimit(RLIMIT_NOFILE,
		      &(struct rlimit){ limit.rlim_cur, MAX(limit.rlim_cur, limit.rlim_max) }))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* In the order of the kinds, since kprobes take over what fentry refuses. */
static struct perun_error *attach_all(struct tracer *tracer)
{
	struct probe_list *probes = tracer->finder->probes;
	allow_descriptors(4 * (probe_list_count(probes, ANY_KIND) -
			       probe_list_count(probes, KIND_MULTI) -
			       probe_list_count(probes, KIND_SESSION)));
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
		if (probe_list_count(probes, kind))
			TRY(calibrate(tracer, kind));
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++) {
		if (!probe_list_count(probes, kind))
			continue;
		TRY(calibrate(tracer, kind));
		int64_t start = monotonic_time();
		TRY(attach_kind(tracer, probes, kind, &tracer->attachments));
		tracer->attach_time += monotonic_time() - start;
	}
	return NULL;
}

struct perun_error *tracer_open(struct tracer *tracer, const struct abilities *abilities)
{
	tracer->loaded = *abilities;
	if (tracer->finder->kernel.all.count)
		TRY(find_test_function(tracer->finder, &tracer->test_function));
	TRY(load(tracer));
	tracer->ring = ring_buffer__new(bpf_map__fd(tracer->programs->maps.ring), take_event,
					tracer, NULL);
	if (!tracer->ring)
		return fail("cannot map the ring buffer: %m; lower --buffer");
	TRY(follow_tasks(tracer));
	return attach_all(tracer);
}

struct perun_error *tracer_update(struct tracer *tracer)
{
	struct probe_list *probes = tracer->finder->probes;
	vec_for_each(attachment, &tracer->attachments)
		if (attachment->probe == NONE || probes->all.at[attachment->probe].dropped)
			detach(attachment);
	TRY(attach_kind(tracer, probes, KIND_MULTI, &tracer->attachments));
	return attach_kind(tracer, probes, KIND_SESSION, &tracer->attachments);
}

void tracer_release(struct tracer *tracer)
{
	detach_all(&tracer->attachments);
	vec_for_each(link, &tracer->followers)
		bpf_link__destroy(*link);
	vec_release(&tracer->followers);
	harvest_release(&tracer->harvest);
	perun_error_free(tracer->ring_error);
	ring_buffer__free(tracer->ring);
	if (tracer->nodes)
		munmap(tracer->nodes, tracer->slots * sizeof(*tracer->nodes));
	ktrace_bpf__destroy(tracer->programs);
}
