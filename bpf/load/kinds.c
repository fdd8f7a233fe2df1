/* What this kernel can do, found by trying. */
#include <bpf/btf.h>
#include <errno.h>

#include "base/files.h"
#include "bpf/load/tracer.h"

enum {
	/* fentry is cheapest and loses no returns, but takes 0.2 s a function to come and go. */
	MOST_FOR_FENTRY = 32,
	MOST_FENTRY_ARGUMENTS = 6,
};

static bool is_locked_down(void)
{
	SCOPED_VEC byte_vec state = { 0 };
	AUTO(perun_error) *error = read_whole_file("/sys/kernel/security/lockdown", &state);
	return !error && strstr(state.at, "[confidentiality]");
}

struct perun_error *check_system(const char **tracefs)
{
	libbpf_set_print(NULL);
	if (is_locked_down())
		return fail("the kernel is locked down, which forbids tracing; boot it with "
			    "lockdown=integrity, or without Secure Boot");
	/* Every map needs privileges, but for some kinds only where a sysctl says so. */
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_STACK_TRACE, NULL, 4, 8, 1, NULL);
	if (map < 0 && errno == ENOSYS)
		return fail("this kernel has no BPF; build it with CONFIG_BPF_SYSCALL");
	if (map < 0)
		return fail("cannot use BPF: %m; run it with sudo, and outside any container that "
			    "lacks CAP_BPF and CAP_PERFMON");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail("this kernel has no BTF; build it with CONFIG_DEBUG_INFO_BTF");
	*tracefs = access("/sys/kernel/tracing/events", F_OK) ? "/sys/kernel/debug/tracing"
							      : "/sys/kernel/tracing";
	AUTO_FREE char *events = NULL;
	TRY(format_string(&events, "%s/events", *tracefs));
	return access(events, R_OK)
		       ? fail("cannot read tracefs: %m; as root, run 'mount -t tracefs "
			      "tracefs /sys/kernel/tracing'")
		       : NULL;
}

/* By hand, as a trampoline is picked by the arguments. */
static bool suits_fentry(const struct btf *btf, const struct btf_type *prototype)
{
	const struct btf_param *parameters = btf_params(prototype);
	for (int i = -1; i < btf_vlen(prototype); i++) {
		uint32_t id = i < 0 ? prototype->type : parameters[i].type;
		const struct btf_type *type =
			btf__type_by_id(btf, (uint32_t)btf__resolve_type(btf, id));
		if (id ? !type || btf_is_composite(type) : i >= 0)
			return false;
	}
	return btf_vlen(prototype) <= MOST_FENTRY_ARGUMENTS;
}

/* The kernel finds an fentry's target by its name, so that must be the only one. */
static struct perun_error *read_btf_ids(struct kernel_functions *kernel)
{
	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!btf)
		return fail("cannot read the kernel's BTF: %m; a newer libbpf may know its format");
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		if (!btf_is_func(type))
			continue;
		const char *name = btf__name_by_offset(btf, type->name_off);
		struct kernel_function *sole = NULL;
		size_t namesakes = 0;
		for (uint32_t at = kernel_function_of_stem(kernel, span_of(name)); at != NONE;
		     at = kernel->all.at[at].next_of_stem) {
			if (!strcmp(kernel->all.at[at].name, name)) {
				sole = &kernel->all.at[at];
				namesakes++;
			}
		}
		if (namesakes == 1 && !sole->module &&
		    suits_fentry(btf, btf__type_by_id(btf, type->type)))
			sole->btf_id = id;
	}
	btf__free(btf);
	return NULL;
}

static uint32_t btf_id_at(const struct kernel_functions *kernel, uint64_t address)
{
	struct kernel_function *first = kernel_function_at(kernel, address);
	for_each_alias(alias, kernel, first)
		if (alias->btf_id)
			return alias->btf_id;
	return 0;
}

struct perun_error *find_test_function(struct finder *finder, struct probe *ret)
{
	struct kernel_functions *kernel = &finder->kernel;
	uint32_t id = kernel_function_of_stem(kernel, span_of(TEST_FUNCTION));
	if (id == NONE)
		return fail("this kernel has no " TEST_FUNCTION "; ktrace is for x86-64");
	uint64_t address = kernel->all.at[id].address;
	*ret = (struct probe){ .name = TEST_FUNCTION,
			       .object = KERNEL_OBJECT,
			       .address = address,
			       .btf_id = btf_id_at(kernel, address) };
	return NULL;
}

static int load_empty_program(enum bpf_prog_type type, enum bpf_attach_type attach_type,
			      uint32_t btf_id)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type,
		    .attach_btf_id = btf_id);
	return bpf_prog_load(type, NULL, "GPL", code, COUNT_OF(code), &options);
}

static bool can_attach(enum probe_kind kind, const struct probe *function)
{
	AUTO_CLOSE int program = load_empty_program(
		kind == KIND_FENTRY ? BPF_PROG_TYPE_TRACING : BPF_PROG_TYPE_KPROBE,
		attach_type_of(kind), kind == KIND_FENTRY ? function->btf_id : 0);
	if (program < 0)
		return false;
	AUTO_CLOSE int link = kind == KIND_FENTRY
				      ? bpf_raw_tracepoint_open(NULL, program)
				      : link_many(program, kind, false, &function->address, 1);
	return link >= 0;
}

/** Tests each kind when it is first asked for. */
struct chooser {
	struct finder *finder;
	struct abilities abilities;
};

static struct perun_error *test(struct chooser *chooser, enum probe_kind kind)
{
	struct probe function = { 0 };
	if (chooser->abilities.has[kind] || chooser->abilities.lacks[kind])
		return NULL;
	if (kind == KIND_FENTRY)
		TRY(read_btf_ids(&chooser->finder->kernel));
	TRY(find_test_function(chooser->finder, &function));
	chooser->abilities.has[kind] =
		kind == KIND_KPROBE ? !access("/sys/bus/event_source/devices/kprobe", F_OK)
				    : can_attach(kind, &function);
	chooser->abilities.lacks[kind] = !chooser->abilities.has[kind];
	return NULL;
}

/* The first that works: @first, then the others as they suit the number of functions. */
static struct perun_error *choose_kind(struct chooser *chooser, struct probe *probe,
				       enum probe_kind first, bool are_many)
{
	static const enum probe_kind orders[2][4] = {
		{ KIND_FENTRY, KIND_KPROBE, KIND_SESSION, KIND_MULTI },
		{ KIND_SESSION, KIND_MULTI, KIND_FENTRY, KIND_KPROBE },
	};
	for (int i = first == ANY_KIND ? 0 : -1; i < (int)COUNT_OF(*orders); i++) {
		probe->kind = i < 0 ? first : orders[are_many][i];
		TRY(test(chooser, probe->kind));
		probe->btf_id = btf_id_at(&chooser->finder->kernel, probe->address);
		if (chooser->abilities.has[probe->kind] &&
		    (probe->kind != KIND_FENTRY || probe->btf_id))
			return NULL;
	}
	return probe_drop(chooser->finder->probes, probe, "this kernel has no probe for it");
}

struct perun_error *choose_kinds(struct finder *finder, enum probe_kind wanted,
				 struct abilities *ret)
{
	struct chooser chooser = { .finder = finder };
	size_t functions = 0;
	vec_for_each(probe, &finder->probes->all)
		functions += !probe->dropped && kind_is_for_kernel_functions(probe->kind);
	if (functions)
		TRY(test(&chooser, KIND_KPROBE));
	vec_for_each(probe, &finder->probes->all) {
		if (probe->dropped)
			continue;
		if (kind_is_for_kernel_functions(probe->kind))
			TRY(choose_kind(&chooser, probe, probe->is_pinned ? probe->kind : wanted,
					functions > MOST_FOR_FENTRY));
		else
			chooser.abilities.has[probe->kind] = true;
	}
	*ret = chooser.abilities;
	return NULL;
}
