/* The running kernel's functions, and which of them can take a probe. */
#include <fnmatch.h>

#include "base/sort.h"
#include "bpf/find/find.h"

void kernel_functions_release(struct kernel_functions *kernel)
{
	kallsyms_release(&kernel->kallsyms);
	vec_release(&kernel->all);
	id_table_release(&kernel->by_stem);
	vec_release(&kernel->blacklist);
}

uint32_t kernel_function_of_stem(const struct kernel_functions *kernel, struct span stem)
{
	return id_table_find(&kernel->by_stem, hash_bytes(stem.at, stem.length), id,
			     span_equal(symbol_stem(kernel->all.at[id].name), stem));
}

struct kernel_function *kernel_function_at(const struct kernel_functions *kernel, uint64_t address)
{
	size_t after = vec_upper_bound(&kernel->all, address, address);
	while (after > 1 && kernel->all.at[after - 2].address == kernel->all.at[after - 1].address)
		after--;
	return after ? &kernel->all.at[after - 1] : NULL;
}

static struct perun_error *add_function(struct kernel_functions *kernel,
					const struct symbol *symbol)
{
	struct span name = span_of(symbol->name);
	/* The padding before functions, and what names no function at all. */
	if (span_starts(name, "__pfx_") || span_starts(name, "__cfi_") || *name.at == '.')
		return NULL;
	return vec_push(&kernel->all,
			(struct kernel_function){ symbol->start, symbol->name, symbol->file,
						  .next_of_stem = NONE });
}

static uint64_t address_key(const void *function_or_range)
{
	return *(const uint64_t *)function_or_range;
}

static struct perun_error *read_symbols(struct kernel_functions *kernel)
{
	AUTO(input) *input = NULL;
	TRY(input_open("/proc/kallsyms", NULL, &input));
	TRY(kallsyms_read(input, "_stext", &kernel->kallsyms));
	if (!kernel->kallsyms.anchor_address)
		return fail("the kernel hides its addresses; run 'sysctl kernel.kptr_restrict=1'");
	vec_for_each(symbol, &kernel->kallsyms.table.symbols)
		TRY(add_function(kernel, symbol));
	vec_for_each(symbol, &kernel->kallsyms.in_modules)
		TRY(add_function(kernel, symbol));
	TRY(vec_sort_by_key(&kernel->all, address_key));
	for (uint32_t id = 0; id < kernel->all.count; id++) {
		struct span stem = symbol_stem(kernel->all.at[id].name);
		uint32_t first = kernel_function_of_stem(kernel, stem);
		if (first == NONE) {
			TRY(id_table_add(&kernel->by_stem, hash_bytes(stem.at, stem.length), id));
			continue;
		}
		kernel->all.at[id].next_of_stem = kernel->all.at[first].next_of_stem;
		kernel->all.at[first].next_of_stem = id;
	}
	return NULL;
}

static void mark_listed(struct kernel_functions *kernel, struct span line, bool has_address)
{
	uint64_t address = 0;
	if (has_address) {
		struct kernel_function *holder = span_to_hex(span_next_word(&line), &address)
							 ? kernel_function_at(kernel, address)
							 : NULL;
		if (holder && span_next_word(&line).length && address - holder->address <= 8)
			holder->is_listed = true;
		return;
	}
	struct span name = span_next_word(&line), stem = name;
	const char *dot = memchr(name.at, '.', name.length);
	stem.length = dot ? (size_t)(dot - name.at) : name.length;
	for (uint32_t id = kernel_function_of_stem(kernel, stem); id != NONE;
	     id = kernel->all.at[id].next_of_stem)
		kernel->all.at[id].is_listed |= span_is(name, kernel->all.at[id].name);
}

/* Addresses tell namesakes apart, but older kernels list only names. */
static struct perun_error *read_traceable(struct kernel_functions *kernel, const char *tracefs)
{
	AUTO_FREE char *path = NULL;
	AUTO(input) *input = NULL;
	TRY(format_string(&path, "%s/available_filter_functions_addrs", tracefs));
	bool has_addresses = !access(path, R_OK);
	if (!has_addresses)
		*strrchr(path, '_') = '\0';
	TRY(error_wrap(input_open(path, NULL, &input), "the kernel needs CONFIG_DYNAMIC_FTRACE"));
	for (struct span line;;) {
		TRY(input_line(input, &line));
		if (!line.at)
			return NULL;
		mark_listed(kernel, line, has_addresses);
	}
}

/* Without debugfs there is no list, but the kernel still refuses kprobes there. */
static struct perun_error *read_blacklist(struct kernel_functions *kernel)
{
	AUTO(input) *input = NULL;
	TRY(error_forgive(input_open("/sys/kernel/debug/kprobes/blacklist", NULL, &input)));
	for (struct span line; input;) {
		TRY(input_line(input, &line));
		if (!line.at)
			break;
		struct span start = span_next_word(&line);
		const char *dash = memmem(start.at, start.length, "-0x", 3);
		struct address_range range;
		if (dash && span_drop_prefix(&start, "0x") &&
		    span_to_hex(span_between(start.at, dash), &range.start) &&
		    span_to_hex(span_between(dash + 3, span_end(start)), &range.end))
			TRY(vec_push(&kernel->blacklist, range));
	}
	TRY(vec_sort_by_key(&kernel->blacklist, address_key));
	/* Some ranges lie within others. */
	for (size_t i = 1; i < kernel->blacklist.count; i++)
		kernel->blacklist.at[i].end =
			MAX(kernel->blacklist.at[i].end, kernel->blacklist.at[i - 1].end);
	return NULL;
}

struct perun_error *kernel_functions_read(struct kernel_functions *kernel, const char *tracefs)
{
	TRY(read_symbols(kernel));
	TRY(read_traceable(kernel, tracefs));
	return read_blacklist(kernel);
}

/* The kernel offers most of these, but probes on them have hung machines or see half a state. */
static const char *danger_of(const char *name)
{
	static const struct {
		const char *reason, *patterns[10];
	} dangers[] = {
		{ "unsafe: a lock that probes take",
		  { "_raw_spin_*", "_raw_read_*", "_raw_write_*", "*queued_spin_lock_slowpath*",
		    "*queued_spin_unlock*", "*rcu_read_*lock*" } },
		{ "unsafe: probes call it",
		  { "bpf_*", "__bpf_*", "htab_*", "migrate_*able", "preempt_count_*",
		    "*copy_from_kernel_nofault*", "*rethook*", "*kprobe*", "*fprobe*" } },
		{ "unsafe: it enters the idle state",
		  { "arch_cpu_idle*", "default_idle*", "*cpuidle_enter*", "ct_*", "rcu_idle_*" } },
		{ "unsafe: it enters or leaves an interrupt",
		  { "irq_enter*", "irq_exit*", "__irq_exit_rcu*", "__do_softirq",
		    "handle_softirqs*" } },
		{ "unsafe: it changes the task", { "__switch_to*" } },
	};
	for (size_t i = 0; i < COUNT_OF(dangers); i++)
		for (const char *const *pattern = dangers[i].patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, name, 0))
				return dangers[i].reason;
	return NULL;
}

static bool is_blacklisted(const struct kernel_functions *kernel, uint64_t address)
{
	size_t after = vec_upper_bound(&kernel->blacklist, start, address);
	return after && address < kernel->blacklist.at[after - 1].end;
}

const char *kernel_function_hazard(const struct kernel_functions *kernel,
				   struct kernel_function *first, uint64_t address)
{
	bool is_listed = is_blacklisted(kernel, address);
	/* The parts that a compiler has split off are not on the list, but are as unsafe. */
	for (uint32_t id = strchr(first->name, '.')
				   ? kernel_function_of_stem(kernel, symbol_stem(first->name))
				   : NONE;
	     id != NONE; id = kernel->all.at[id].next_of_stem)
		is_listed |= is_blacklisted(kernel, kernel->all.at[id].address);
	if (is_listed)
		return "on the kernel's blacklist";
	for_each_alias(alias, kernel, first) {
		const char *danger = danger_of(alias->name);
		if (danger)
			return danger;
	}
	return NULL;
}
