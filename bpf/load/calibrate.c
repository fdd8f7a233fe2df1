/*
 * Kinds of probes differ twofold in cost, and kernels differ too. So each kind is first put on
 * something trivial that this process runs, and that is timed with and without it.
 */
#include <link.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/sort.h"
#include "bpf/load/tracer.h"
#include "record/execution.h"

enum {
	BATCHES = 9,
	CALLS_IN_BATCH = 100,
};

static void call_kernel(void)
{
	syscall(SYS_getppid);
}

static void rename_thread(void)
{
	static char name[NAME_BYTES];
	if (!*name)
		prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
}

/* The kernel emulates a push, as most functions begin with, and steps over other instructions. */
void perun_calibration_target(void);
__asm__(".text\n.hidden perun_calibration_target\n.globl perun_calibration_target\n"
	"perun_calibration_target:\npush %rbp\npop %rbp\nret");

/* The program is the first object. */
static int find_own_offset(struct dl_phdr_info *object, size_t size, void *ret)
{
	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uint64_t into =
			(uintptr_t)perun_calibration_target - object->dlpi_addr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			*(uint64_t *)ret = segment->p_offset + into;
	}
	return 1;
}

struct test {
	struct probe probe;
	void (*run)(void);
};

static struct test test_for(const struct tracer *tracer, enum probe_kind kind)
{
	struct test test = { tracer->test_function, call_kernel };
	if (kind == KIND_TRACEPOINT) {
		test = (struct test){ { .name = "task:task_rename", .group = "task", .format = "" },
				      rename_thread };
	} else if (kind == KIND_UPROBE || kind == KIND_USER_SITE || kind == KIND_USDT) {
		test = (struct test){ { .name = "test", .path = "/proc/self/exe" },
				      perun_calibration_target };
		dl_iterate_phdr(find_own_offset, &test.probe.address);
	}
	test.probe.kind = kind == KIND_USDT ? KIND_USER_SITE : kind;
	return test;
}

static int64_t time_batch(const struct test *test)
{
	int64_t start = monotonic_time();
	for (int i = 0; i < CALLS_IN_BATCH; i++)
		test->run();
	return monotonic_time() - start;
}

static uint64_t time_key(const void *time)
{
	return signed_key(*(const int64_t *)time);
}

static struct perun_error *median_per_call(int64_t batches[BATCHES], int64_t *ret)
{
	TRY(sort_by_key(batches, BATCHES, sizeof(*batches), time_key));
	*ret = MAX(batches[BATCHES / 2] / CALLS_IN_BATCH, 0);
	return NULL;
}

static const struct trace_node *find_test_node(const struct tracer *tracer)
{
	for (uint32_t slot = 0; slot < tracer->slots; slot++)
		if (tracer->nodes[slot].key &&
		    (!node_probe(&tracer->nodes[slot]) ||
		     node_probe(&tracer->nodes[slot]) > LAST_PROBE_INDEX))
			return &tracer->nodes[slot];
	return NULL;
}

/* The kernel puts this in place of a return address. If it uses another, no call seems hooked. */
static uint64_t return_hook(const struct tracer *tracer, enum probe_kind kind)
{
	const struct kernel_functions *kernel = &tracer->finder->kernel;
	uint32_t id = kernel_function_of_stem(kernel, span_of("arch_rethook_trampoline"));
	return id != NONE && (kind == KIND_KPROBE || kind == KIND_MULTI)
		       ? kernel->all.at[id].address
		       : 0;
}

static struct perun_error *measure(struct tracer *tracer, const struct test *test, int64_t bare,
				   enum probe_kind kind)
{
	struct trace_control *control = tracer->control;
	int64_t whole[BATCHES], inner[BATCHES], cost = 0, inner_cost = 0;
	control->return_hooks[kind] = return_hook(tracer, kind);
	time_batch(test);
	if (control->losses[LOSS_RETURN] >= CALLS_IN_BATCH)
		control->return_hooks[kind] = 0;
	const struct trace_node *node = find_test_node(tracer);
	if (!node)
		return fail("%s probes attach but do not fire; see 'sysctl kernel.ftrace_enabled "
			    "debug.kprobes-optimization' and /sys/kernel/debug/kprobes/enabled",
			    kind_name(kind));
	for (int i = 0; i < BATCHES; i++) {
		tracer_drain(tracer);
		int64_t before = node->on_cpu;
		whole[i] = time_batch(test) - bare * CALLS_IN_BATCH;
		inner[i] = node->on_cpu - before;
	}
	TRY(median_per_call(whole, &cost));
	TRY(median_per_call(inner, &inner_cost));
	inner_cost = MIN(inner_cost, cost);
	control->costs[kind] =
		(struct probe_cost){ (uint32_t)inner_cost, (uint32_t)(cost - inner_cost) };
	return NULL;
}

/* A site needs an instruction after the entry, and the kernel knows where those begin. */
static struct perun_error *attach_test(struct tracer *tracer, struct probe_list *probes,
				       attachment_vec *attachments)
{
	enum {
		FIRST_OFFSET = 5,
		LAST_OFFSET = 24
	};
	struct probe *probe = probes->all.at, wanted = *probe;
	for (int offset = FIRST_OFFSET; offset <= LAST_OFFSET && !attachments->count; offset++) {
		*probe = wanted;
		probe->address += wanted.kind == KIND_KERNEL_SITE ? (uint64_t)offset : 0;
		TRY(attach_kind(tracer, probes, wanted.kind, attachments));
		if (wanted.kind != KIND_KERNEL_SITE)
			break;
	}
	return NULL;
}

struct perun_error *calibrate(struct tracer *tracer, enum probe_kind kind)
{
	if (tracer->is_calibrated[kind])
		return NULL;
	struct test test = test_for(tracer, kind);
	int64_t batches[BATCHES], bare = 0;
	for (int i = 0; i < BATCHES; i++)
		batches[i] = time_batch(&test);
	TRY(median_per_call(batches, &bare));

	SCOPED(probe_list) probes = { 0 };
	__attribute__((cleanup(detach_all))) attachment_vec attachments = { 0 };
	TRY(probe_list_add(&probes, test.probe));
	TRY(attach_test(tracer, &probes, &attachments));
	/* The run will say that this kind's cost is not subtracted. */
	if (!attachments.count)
		return NULL;
	struct perun_error *error =
		tracer_start(tracer, &probes, &(struct task_choice){ .loader = 1 });
	if (!error)
		error = measure(tracer, &test, bare, kind);
	tracer_stop(tracer);
	harvest_release(&tracer->harvest);
	tracer->is_calibrated[kind] = !error;
	return error;
}
