/* Writes the part file that docs/part-file.md specifies. All processes of a run append to one. */
#include "tool.h"

uint64_t saved_instructions;

static const struct {
	const char *name, *unit, *kind;
} metrics[METRICS] = {
	[INSTRUCTIONS] = { "instructions", "count", "sum" },
	[CALLS] = { "calls", "count", "sum" },
	[ALLOC_BYTES] = { "alloc_bytes", "bytes", "sum" },
	[ALLOC_COUNT] = { "alloc_count", "count", "sum" },
	[HEAP_PEAK] = { "heap_peak", "bytes", "peak" },
	[LEAKED_BYTES] = { "leaked_bytes", "bytes", "sum" },
	[LEAKED_COUNT] = { "leaked_count", "count", "sum" },
	[DATA_ACCESSES] = { "data_accesses", "count", "sum" },
	[I1_MISSES] = { "model_i1_misses", "count", "sum" },
	[D1_MISSES] = { "model_d1_misses", "count", "sum" },
	[LL_MISSES] = { "model_ll_misses", "count", "sum" },
	[BRANCHES] = { "branches", "count", "sum" },
	[BRANCH_MISSES] = { "model_branch_misses", "count", "sum" },
};

static struct {
	char *bytes;
	size_t size, capacity;
	uint64_t image;	     /* tells this process apart, also from what it was before an exec */
	uint32_t generation; /* what has it as "written" is known to the reader */
	const char *jitdump;
} part;

uint64_t monotonic_time(void)
{
	struct vki_timespec now;
	VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline void put_char(char c)
{
	GROW(part.bytes, part.size, part.capacity);
	part.bytes[part.size++] = c;
}

static void put_line(const char *keyword)
{
	put_char('\n');
	while (*keyword)
		put_char(*keyword++);
}

static void put_number(uint64_t number)
{
	put_char(' ');
	for (int shift = number ? (63 - __builtin_clzll(number)) / 4 * 4 : 0; shift >= 0;
	     shift -= 4)
		put_char("0123456789abcdef"[number >> shift & 15]);
}

static void put_byte(uint8_t byte)
{
	put_char("0123456789abcdef"[byte >> 4]);
	put_char("0123456789abcdef"[byte & 15]);
}

static void put_bytes(const uint8_t *bytes, size_t count)
{
	put_char(' ');
	while (count--)
		put_byte(*bytes++);
}

static void put_text(const char *text)
{
	put_char(' ');
	if (!*text)
		put_char('%');
	for (; *text; text++) {
		bool is_plain = (uint8_t)*text > ' ' && *text != '%';
		put_char(is_plain ? *text : '%');
		if (!is_plain)
			put_byte((uint8_t)*text);
	}
}

static bool is_new(uint32_t *written)
{
	bool was_written = *written == part.generation;
	*written = part.generation;
	return !was_written;
}

/* Call it before starting the line that has the location. */
static void define_object(struct object *object)
{
	if (!object || !is_new(&object->written))
		return;
	put_line("object");
	put_number(object->id);
	put_text(object->path);
	put_text(object->build_id);
}

static void put_location(const struct location *location)
{
	put_number(location->object ? location->object->id : 0);
	put_number(location->offset);
	put_number(location->time);
}

static void define_function(struct function *function)
{
	if (!is_new(&function->written))
		return;
	define_object(function->start.object);
	put_line(function->region ? "region" : "function");
	put_number(function->id);
	if (function->region)
		put_text(function->region);
	else
		put_location(&function->start);
}

static void define_one_context(const struct context *context)
{
	if (context->function)
		define_function((struct function *)context->function);
	put_line(context->function ? "context" : "thread");
	put_number(context->id);
	put_number(context->function ? context->parent->id : (uint64_t)context->thread->tid);
	if (context->function)
		put_number(context->function->id);
	else
		put_text(context->thread->name);
}

static void define_context(struct context *context)
{
	static struct context **path;
	static size_t capacity;
	size_t depth = 0;
	for (; context && is_new(&context->written); context = context->parent) {
		GROW(path, depth, capacity);
		path[depth++] = context;
	}
	while (depth--)
		define_one_context(path[depth]);
}

static bool is_counted(enum metric metric)
{
	return metric >= BRANCHES	 ? options.branches
	       : metric >= DATA_ACCESSES ? options.caches
					 : true;
}

static void begin_batch(void)
{
	part.size = 0;
	put_line("batch");
	put_number(part.image);
}

static bool append(void)
{
	put_line("end\n");
	Int fd = VG_(fd_open)(options.part, VKI_O_WRONLY | VKI_O_APPEND, 0);
	bool is_written = fd >= 0 && VG_(write)(fd, part.bytes, (Int)part.size) == (Int)part.size;
	if (fd >= 0)
		VG_(close)(fd);
	part.generation += !is_written;
	begin_batch();
	return is_written;
}

void part_restart(void)
{
	for (struct context *context = all_contexts; context; context = context->next) {
		context->instructions = context->calls = 0;
		for (int metric = 0;
		     metric < (options.caches || options.branches ? METRICS : HEAP_PEAK); metric++)
			context->counts[metric] = 0;
	}
	for (struct run *run = all_runs; run; run = run->next)
		run->count = 0;
	for (struct probe *probe = all_probes; probe; probe = probe->next)
		probe->misses[0] = probe->misses[1] = 0;
	for (struct visit *visit = all_visits; visit; visit = visit->next)
		visit->count = 0;
	saved_instructions = 0;
	part.jitdump = NULL;
	part.generation++;
	part.image = monotonic_time() ^ (uint64_t)VG_(getpid)() << 42;
	begin_batch();
	put_line("process");
	put_number((uint64_t)VG_(getpid)());
	put_text(VG_(basename)(VG_(args_the_exename)));
	for (int metric = 0; metric < METRICS; metric++) {
		if (!is_counted((enum metric)metric))
			continue;
		put_line("metric");
		put_number((uint64_t)metric);
		put_text(metrics[metric].name);
		put_text(metrics[metric].unit);
		put_text(metrics[metric].kind);
	}
	if (options.flops)
		put_line(options.loops ? "survey loops" : "survey flops");
	/* So that a process that is killed early is at least missed. */
	append();
}

static void write_head(Int fd)
{
	put_line("source valgrind");
	struct vki_new_utsname host = { 0 };
	system_call(__NR_uname, (long)&host, 0, 0, 0);
	put_line("machine");
	put_text(host.nodename);
	put_text(host.release);
	put_text(host.machine);
	put_line("command");
	put_text(VG_(args_the_exename));
	for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++)
		put_text(*(char **)VG_(indexXA)(VG_(args_for_client), i));
	put_char('\n');
	VG_(write)(fd, "perun-part 1", 12);
	VG_(write)(fd, part.bytes, (Int)part.size);
}

void part_start(void)
{
	if (!options.root_pid) {
		Int fd = VG_(fd_open)(options.part, VKI_O_WRONLY | VKI_O_CREAT | VKI_O_EXCL, 0600);
		if (fd < 0) {
			(void)VG_(fmsg)(
				"cannot create '%s'; remove it if it is there, or set TMPDIR or --perun-part\n",
				options.part);
			VG_(exit)(2);
		}
		write_head(fd);
		VG_(close)(fd);
	}
	part_restart();
}

/* Contexts with under a thousandth of the heap go to their thread. */
void part_snapshot(void)
{
	uint64_t rest = heap.bytes;
	for (struct context *user = heap.users; user; user = user->heap->next)
		if (user->heap->bytes > heap.bytes / 1000)
			define_context(user);
	struct context *root = running.context;
	while (root->parent)
		root = root->parent;
	define_context(root);
	put_line("snapshot");
	put_number(monotonic_time());
	put_number(HEAP_PEAK);
	for (struct context *user = heap.users; user; user = user->heap->next) {
		if (user->heap->bytes > heap.bytes / 1000) {
			put_number(user->id);
			put_number(user->heap->bytes);
			rest -= user->heap->bytes;
		}
	}
	put_number(root->id);
	put_number(rest);
}

void part_loss(const char *kind, const char *message)
{
	put_line("loss");
	put_text(kind);
	put_text(message);
}

static void write_costs(struct context *context, bool at_exit)
{
	uint64_t values[METRICS] = { context->instructions, context->calls }, any = 0;
	saved_instructions += context->instructions;
	context->instructions = context->calls = 0;
	for (int metric = ALLOC_BYTES; metric < METRICS; metric++) {
		if (metric < HEAP_PEAK ||
		    (metric > LEAKED_COUNT && is_counted((enum metric)metric))) {
			values[metric] = context->counts[metric];
			context->counts[metric] = 0;
		}
	}
	if (context->heap) {
		values[HEAP_PEAK] = heap_at_peak(context->heap);
		values[LEAKED_BYTES] = at_exit ? context->heap->bytes : 0;
		values[LEAKED_COUNT] = at_exit ? context->heap->blocks : 0;
	}
	for (int metric = 0; metric < METRICS; metric++) {
		if (!values[metric])
			continue;
		if (!any++) {
			define_context(context);
			put_line("cost");
			put_number(context->id);
		}
		put_number((uint64_t)metric);
		put_number(values[metric]);
	}
}

static void write_code_cost(const struct location *start, const uint8_t *lengths, size_t count,
			    enum metric metric, uint64_t *value)
{
	if (!*value)
		return;
	define_object(start->object);
	put_line("code");
	put_location(start);
	put_bytes(lengths, count);
	put_number(metric);
	put_number(*value);
	*value = 0;
}

static void define_block(struct block *block)
{
	if (!block || !is_new(&block->written))
		return;
	define_object(block->start.object);
	put_line("block");
	put_number(block->id);
	put_location(&block->start);
	put_bytes(block->code, block->size);
}

static void write_visit(struct visit *visit)
{
	if (!visit->count)
		return;
	define_context(visit->context);
	define_block(visit->from);
	define_block(visit->to);
	put_line("visit");
	put_number(visit->context->id);
	put_number(visit->from ? visit->from->id : 0);
	put_number(visit->to->id);
	put_number(visit->count);
	visit->count = 0;
}

bool part_checkpoint(enum ending ending, int status)
{
	static const char *const endings[] = {
		[ENDS_BY_EXEC] = "exec", [ENDS_BY_EXIT] = "exit", [ENDS_BY_SIGNAL] = "signal"
	};
	settle();
	if (jitdump_path != part.jitdump) {
		put_line("jitdump");
		put_text(part.jitdump = jitdump_path);
	}
	if (ending && heap.users)
		part_snapshot();
	for (struct context *context = all_contexts; context; context = context->next)
		write_costs(context, ending >= ENDS_BY_EXIT);
	for (struct run *run = all_runs; run; run = run->next)
		write_code_cost(&run->start, run->lengths, run->length_count, INSTRUCTIONS,
				&run->count);
	for (struct probe *probe = all_probes; probe; probe = probe->next)
		for (int level = 0; level < 2; level++)
			write_code_cost(&probe->place, (const uint8_t[]){ 1 }, 1,
					level ? LL_MISSES : probe->metric, &probe->misses[level]);
	for (struct visit *visit = all_visits; visit; visit = visit->next)
		write_visit(visit);
	if (ending) {
		put_line("ending");
		put_text(endings[ending]);
		put_number((uint64_t)status);
	}
	return append();
}
