/* What perun.py calls. Unlike a plugin, a script gets whole stacks, as perf has unwound them. */
#include "perf-plugin/inside/dlfilter.h"
#include "perf-plugin/inside/session.h"

/* perun.py repeats these two. */
struct hook_frame {
	uint64_t ip;
	uint64_t symbol_start, symbol_end, into_symbol;
	const char *object, *symbol; /* NULL if unknown */
	uint64_t mapping_start;	     /* in place of the symbol's start, or 0 */
};

struct hook_sample {
	uint64_t time, period;
	int32_t pid, tid, cpu;
	uint32_t attr_size, raw_size, frame_count, chain_length;
	const char *event, *comm;
	const void *attr, *raw;
	/** The chain, leaf first, and then the sample's own address if that is not its leaf. */
	const struct hook_frame *frames;
};

FOR_PERF void perun_hook_start(char *const *arguments, int count);
FOR_PERF void perun_hook_sample(const struct hook_sample *sample);
FOR_PERF void perun_hook_fail(const char *message);

/** Where a file was in a process, from the last address in it that perf said enough about. */
struct load_bias {
	int32_t pid;
	const char *object;
	uint64_t bias;
	enum offset_kind kind;
};

static struct {
	const struct hook_sample *sample;
	VEC(uint64_t) chain;
	VEC(struct load_bias) biases;
	struct id_table by_file;
} hook;

static bool is_in_kernel(const struct hook_frame *frame)
{
	return frame->ip >> 63 || span_starts(span_of(frame->object), "[kernel");
}

static struct perun_error *find_bias(const struct hook_frame *frame, struct load_bias **ret)
{
	struct load_bias key = { .pid = hook.sample->pid, .kind = OFFSET_UNKNOWN };
	TRY(string_keep(&session.strings, span_of(frame->object), &key.object));
	uint32_t hash = hash_pair((uintptr_t)key.object, (uint32_t)key.pid);
	uint32_t known = id_table_find(&hook.by_file, hash, id,
				       hook.biases.at[id].object == key.object &&
					       hook.biases.at[id].pid == key.pid);
	if (known == NONE) {
		known = (uint32_t)hook.biases.count;
		TRY(vec_push(&hook.biases, key));
		TRY(id_table_add(&hook.by_file, hash, known));
	}
	struct load_bias *file = *ret = &hook.biases.at[known];
	if (frame->mapping_start || frame->symbol) {
		file->bias = frame->mapping_start
				     ? frame->mapping_start
				     : frame->ip - frame->symbol_start - frame->into_symbol;
		file->kind = frame->mapping_start ? OFFSET_IN_CODE : OFFSET_IN_FILE;
	}
	return NULL;
}

/* @address is that of a frame, or the byte before. */
static struct perun_error *look_in_frames(struct perf_reader *reader, const struct locator *locator,
					  uint64_t address, struct mapping *ret)
{
	(void)reader;
	const struct hook_frame *frame = hook.sample->frames,
				*end = frame + hook.sample->frame_count;
	while (frame < end && frame->ip - address > 1)
		frame++;
	if (frame == end)
		return NULL;
	struct load_bias *file = NULL;
	TRY(find_bias(frame, &file));
	struct resolution found = { frame->object, frame->symbol, address - file->bias, file->kind,
				    .symbol_size = frame->symbol_end - frame->symbol_start };
	found.into_symbol = frame->into_symbol - MIN(frame->into_symbol, frame->ip - address);
	return session_mapping(locator, address, &found, ret);
}

/* perf repeats an address for each function that is inlined there, and so does recursion. */
static bool repeats_for_inlining(const struct hook_frame *frame, const struct hook_frame *innermost)
{
	return frame->ip == innermost->ip &&
	       !span_equal(span_of(frame->symbol), span_of(innermost->symbol));
}

/* Make the chain that the kernel would have written. perf's unwinder steps back into each call. */
static struct perun_error *build_chain(const struct hook_sample *sample, bool is_unwound)
{
	hook.chain.count = 0;
	const struct hook_frame *last = NULL;
	bool was_in_kernel = true;
	for (const struct hook_frame *frame = sample->frames;
	     frame < sample->frames + sample->chain_length; frame++) {
		/* Stray numbers among user frames may look like addresses in the kernel. */
		bool in_kernel = was_in_kernel && is_in_kernel(frame);
		bool is_first = !last || in_kernel != was_in_kernel;
		/* perf's unwinder may end with a return address of 0, less one. */
		if (frame->ip == UINT64_MAX || (last && repeats_for_inlining(frame, last)))
			continue;
		if (is_first)
			TRY(vec_push(&hook.chain, (uint64_t)(in_kernel ? PERF_CONTEXT_KERNEL
								       : PERF_CONTEXT_USER)));
		TRY(vec_push(&hook.chain, frame->ip + (is_unwound && !in_kernel && !is_first)));
		last = frame;
		was_in_kernel = in_kernel;
	}
	return NULL;
}

void perun_hook_start(char *const *arguments, int count)
{
	session_check(session_start(arguments, count, look_in_frames));
}

void perun_hook_sample(const struct hook_sample *sample)
{
	struct perf_event_attr attr = { 0 };
	memcpy(&attr, sample->attr, MIN(sample->attr_size, sizeof(attr)));
	hook.sample = sample;
	bool is_unwound = attr.sample_type & PERF_SAMPLE_STACK_USER;
	session_check(build_chain(sample, is_unwound));
	const struct hook_frame *leaf =
		&sample->frames[sample->chain_length < sample->frame_count ? sample->chain_length
									   : 0];
	struct perf_sample parsed = {
		.ip = leaf->ip,
		.time = sample->time,
		.period = sample->period,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.mode = is_in_kernel(leaf) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.is_unwound = is_unwound,
	};
	if (attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		parsed.chain = cursor_over(hook.chain.at, hook.chain.count * sizeof(uint64_t));
	if (sample->raw)
		parsed.raw = cursor_over(sample->raw, sample->raw_size);
	struct foreign_event event = { sample->event, cursor_over(&attr, sizeof(attr)) };
	session_check(session_add(event, sample->comm, &parsed));
}

void perun_hook_fail(const char *message)
{
	session_check(fail("%s", message));
}
