/* Tells the user which names are missing, why, and what to do. */
#include "base/files.h"
#include "base/sort.h"
#include "collect/namer.h"
#include "symbols/jit.h"

static const struct {
	const char *kind, *cause, *remedy;
} explanations[SYMBOL_PROBLEMS] = {
	[PROBLEM_NO_SYMBOL] = { "no_symbols", "no symbol covers them",
				"install debug symbols, or do not strip the program" },
	[PROBLEM_MISSING] = { "missing_binary", "the file is missing or unreadable",
			      "give a directory of copies with --symfs" },
	[PROBLEM_REBUILT] = { "rebuilt_binary", "it was rebuilt after it ran",
			      "record again, or give a directory with the old build as --symfs" },
	[PROBLEM_UNVERIFIED] = { "unverified_binary",
				 "it ran on another machine and has no build id",
				 "give a copy of that machine's files with --symfs" },
	[PROBLEM_KERNEL_HIDDEN] = { "kernel_hidden", "kernel symbols are hidden",
				    "run 'sudo sysctl kernel.kptr_restrict=0 "
				    "kernel.perf_event_paranoid=1' and record again, or use sudo" },
	[PROBLEM_KERNEL_OTHER] = { "other_kernel", "that kernel is not the running one",
				   "give a copy of its /proc/kallsyms with --kallsyms, or --vmlinux" },
	[PROBLEM_VDSO_OTHER] = { "other_vdso", "it is part of another kernel than the running one",
				 "import on the machine that recorded, or unpack its 'perf archive' into ~/.debug" },
	[PROBLEM_VDSO_NARROW] = { "vdso32", "only a 32-bit process can read it",
				  "record with a perf that has perf-read-vdso32, which caches a copy" },
	[PROBLEM_GENERATED] = { "generated_code", "the code was made at run time",
				"have the runtime write a perf map or a jitdump, as node does with --perf-prof" },
};

struct culprit {
	uint64_t weight;
	const char *name;
};
typedef VEC(struct culprit) ranking;

/* @name is from a pool, so equal names are equal pointers. */
static struct perun_error *rank(ranking *ranked, uint64_t weight, const char *name)
{
	vec_for_each(known, ranked) {
		if (known->name == name) {
			known->weight += weight;
			return NULL;
		}
	}
	return vec_push(ranked, (struct culprit){ weight, name });
}

static uint64_t heaviest_first(const void *culprit)
{
	return ~((const struct culprit *)culprit)->weight;
}

/* Join the heaviest names in @ranked into a string. */
static struct perun_error *list_names(ranking *ranked, byte_vec *text)
{
	enum {
		SHOWN = 4
	};
	TRY(vec_sort_by_key(ranked, heaviest_first));
	for (size_t i = 0; i < MIN(ranked->count, SHOWN); i++) {
		const char *name = ranked->at[i].name;
		TRY(vec_append(text, ", ", i ? 2 : 0));
		TRY(vec_append(text, name, strlen(name)));
	}
	const char *end = ranked->count > SHOWN ? " and others" : "";
	return vec_append(text, end, strlen(end) + 1);
}

static struct perun_error *report_problem(struct namer *namer, enum symbol_problem problem)
{
	SCOPED_VEC ranking ranked = { 0 };
	SCOPED_VEC byte_vec names = { 0 };
	for (size_t i = 0; i < namer->uses.count; i++) {
		const struct binary *binary = namer->binaries.binaries.at[i];
		const struct binary_use *use = &namer->uses.at[i];
		enum symbol_problem own = binary->problem;
		if (binary->jit)
			own = PROBLEM_GENERATED;
		else if (!own && use->unnamed_leaves)
			own = PROBLEM_NO_SYMBOL;
		if (use->used && own == problem)
			TRY(rank(&ranked, use->unnamed_leaves, binary->identity.path));
	}
	TRY(list_names(&ranked, &names));
	return builder_loss(namer->builder, explanations[problem].kind, namer->affected[problem],
			    "%" PRIu64 " of %" PRIu64 " %s have unknown functions in %s: %s; %s",
			    namer->affected[problem], namer->stacks, namer->noun, names.at,
			    explanations[problem].cause, explanations[problem].remedy);
}

static struct perun_error *report_cut_stacks(struct namer *namer)
{
	/* Some always are: those in a prologue, or in a library that the user did not build. */
	enum {
		FEW = 8,
		TOLERATED_ONE_IN = 5
	};
	if (namer->cut_stacks < FEW || namer->cut_stacks < namer->stacks / TOLERATED_ONE_IN)
		return NULL;
	SCOPED_VEC ranking ranked = { 0 };
	SCOPED_VEC byte_vec names = { 0 };
	for (size_t i = 0; i < namer->cut_in.count; i++)
		if (namer->cut_in.at[i])
			TRY(rank(&ranked, namer->cut_in.at[i],
				 namer->builder->profile->functions.at[i].object));
	TRY(list_names(&ranked, &names));
	return builder_loss(namer->builder, "cut_stacks", namer->cut_stacks,
			    "%" PRIu64 " of %" PRIu64 " stacks look cut short for lack of frame "
			    "pointers in %s; self costs are right, but for callers build with "
			    "-fno-omit-frame-pointer or record with --call-graph dwarf",
			    namer->cut_stacks, namer->stacks, names.at);
}

static struct perun_error *report_truncation(struct namer *namer)
{
	struct perun_builder *builder = namer->builder;
	SCOPED_VEC ranking ranked = { 0 };
	SCOPED_VEC byte_vec names = { 0 };
	vec_for_each(use, &namer->uses)
		if (use->without_rule)
			TRY(rank(&ranked, use->without_rule,
				 string_at(&builder->profile->strings, use->object)));
	TRY(list_names(&ranked, &names));
	TRY(builder_loss(
		builder, "no_unwind_info", namer->without_rule,
		"%" PRIu64 " of %" PRIu64 " stacks meet missing or broken unwind tables in %s; "
		"they go on by frame pointers, or end in " TRUNCATED_STACK,
		namer->without_rule, namer->stacks, ranked.count ? names.at : "unmapped code"));
	TRY(builder_loss(
		builder, "short_stack_copy", namer->short_copies,
		"%" PRIu64 " of %" PRIu64 " stacks end in " TRUNCATED_STACK ", as perf copied "
		"too little of them; record with a larger size, up to --call-graph dwarf,65528",
		namer->short_copies, namer->stacks));
	return builder_loss(
		builder, "too_deep", namer->too_deep,
		"%" PRIu64 " of %" PRIu64 " stacks end in " TRUNCATED_STACK ", as they are "
		"deeper than the kernel or the CPU records; raise kernel.perf_event_max_stack, "
		"or record with --call-graph dwarf",
		namer->too_deep, namer->stacks);
}

static struct perun_error *report_doubts(struct namer *namer)
{
	SCOPED_VEC ranking ranked = { 0 };
	SCOPED_VEC byte_vec names = { 0 };
	vec_for_each(binary, &namer->binaries.binaries)
		if ((*binary)->may_be_rebuilt)
			TRY(rank(&ranked, 1, (*binary)->identity.path));
	TRY(list_names(&ranked, &names));
	return builder_loss(
		namer->builder, "maybe_rebuilt", ranked.count,
		"names in %s may be wrong, as it changed about when it ran and the recording has no build ids; record with --buildid-mmap",
		names.at);
}

static struct perun_error *report_jit(struct namer *namer)
{
	uint64_t damaged = 0, ambiguous = 0;
	const char *damage = NULL;
	vec_for_each(binary, &namer->binaries.binaries) {
		const struct jit *jit = (*binary)->jit;
		if (!jit)
			continue;
		ambiguous += jit->ambiguous;
		damaged += jit->damage != NULL;
		damage = damage ? damage : jit->damage;
	}
	TRY(builder_loss(
		namer->builder, "jit_damaged", damaged,
		"some names of JIT code are lost (%s); code that was described there is unknown",
		damage));
	return builder_loss(
		namer->builder, "jit_ambiguous", ambiguous,
		"%" PRIu64 " frames are where the JIT put different code over time, and got "
		"the latest name; for the right one, write a jitdump and record with -k monotonic",
		ambiguous);
}

struct perun_error *namer_finish(struct namer *namer)
{
	struct perun_builder *builder = namer->builder;
	TRY(stack_batch_flush(&namer->batch));
	for (size_t i = 0; i < namer->uses.count; i++) {
		const struct binary *binary = namer->binaries.binaries.at[i];
		if (namer->uses.at[i].used && binary->identity.kind < BINARY_JIT)
			TRY(run_add_object(builder_run(builder), &builder->profile->strings,
					   binary->identity.path,
					   build_id_format(&binary->id).hex));
	}
	for (int problem = NO_PROBLEM + 1; problem < SYMBOL_PROBLEMS; problem++)
		TRY(report_problem(namer, (enum symbol_problem)problem));
	TRY(builder_loss(builder, "unmapped", namer->unmapped_leaves,
			 "%" PRIu64 " of %" PRIu64 " %s are at addresses of no known mapping",
			 namer->unmapped_leaves, namer->stacks, namer->noun));
	TRY(report_truncation(namer));
	TRY(report_doubts(namer));
	TRY(report_jit(namer));
	TRY(report_cut_stacks(namer));
	TRY(namer_find_lines(namer));
	return namer_keep_code(namer);
}
