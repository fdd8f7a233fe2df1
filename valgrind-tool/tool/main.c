#include "tool.h"

/* The core's own, which its headers for tools do not declare. */
extern Bool VG_(clo_trace_children);
extern Int VG_(count_living_threads)(void);

static struct {
	enum ending ending;
	int status;
	uint64_t next_checkpoint;
	Bool traces_children;
} process = { .ending = ENDS_BY_SIGNAL };

/*
 * The linker puts these in place of the core's readers of DWARF. The importer finds lines by
 * itself, so they would only slow the start, and Valgrind 3.19's gives up on clang's DWARF 5.
 */
#define SKIP_READER(name)                       \
	void __wrap_vgModuleLocal_##name(void); \
	void __wrap_vgModuleLocal_##name(void)  \
	{                                       \
	}
SKIP_READER(read_debuginfo_dwarf3)
SKIP_READER(read_callframe_info_dwarf3)

static bool is_root(void)
{
	return VG_(getpid)() == options.root_pid;
}

static void plan_checkpoint(void)
{
	process.next_checkpoint =
		monotonic_time() + (uint64_t)options.checkpoint_seconds * 1000000000;
}

static void checkpoint_if_due(void)
{
	if (!options.checkpoint_seconds || monotonic_time() < process.next_checkpoint)
		return;
	part_checkpoint(STILL_RUNNING, 0);
	plan_checkpoint();
}

/*
 * This is called for each slice of a thread's time, and after each system call. Reading the clock
 * is a system call too, so the processor's counter says when to. It also runs as the program waits.
 */
static void resume_client(ThreadId id, ULong blocks)
{
	enum {
		TICKS_BETWEEN_LOOKS = 1 << 24
	};
	static uint64_t last_look;
	switch_thread(id);
	if (!running.thread->tid)
		running.thread->tid = VG_(gettid)();
	uint64_t ticks = __builtin_ia32_rdtsc();
	if (ticks - last_look >= TICKS_BETWEEN_LOOKS) {
		last_look = ticks;
		checkpoint_if_due();
	}
}

static void finish(enum ending ending, bool is_last)
{
	if (!has_seen_names)
		part_loss(
			"no_allocator",
			"a static program without symbols hides its malloc, so its heap is not counted; do not strip it");
	if (!part_checkpoint(ending, process.status))
		(void)VG_(printf)("perun: the counts of process %d are lost, as '%s' %s\n",
				  VG_(getpid)(), options.part,
				  is_root() ? "cannot be written"
					    : "cannot be written, or its run has ended");
	if (is_last && is_root() && options.imports)
		importer_run();
}

/* The core does not come back from an exec that succeeds. A search of PATH tries many that fail. */
static void before_exec(Addr path)
{
	struct vg_stat status;
	if (!VG_(am_is_valid_for_client)(path, 1, VKI_PROT_READ))
		return;
	if (*(const char *)path && (sr_isError(VG_(stat)((const char *)path, &status)) ||
				    !VKI_S_ISREG(status.mode) || !(status.mode & 0111)))
		return;
	VG_(clo_trace_children) = process.traces_children && is_traceable((const char *)path);
	if (!VG_(clo_trace_children))
		part_loss(
			"untraced",
			"a program that it started ran without Valgrind, being setuid, 32-bit or excluded");
	finish(ENDS_BY_EXEC, !VG_(clo_trace_children));
}

static void before_system_call(ThreadId id, UInt number, UWord *arguments, UInt count)
{
	if (number == __NR_execve || number == __NR_execveat) {
		before_exec(arguments[number == __NR_execveat]);
	} else if (number == __NR_exit_group ||
		   (number == __NR_exit && VG_(count_living_threads)() == 1)) {
		process.ending = ENDS_BY_EXIT;
		process.status = (int)(arguments[0] & 0xff);
	}
}

static void after_system_call(ThreadId id, UInt number, UWord *arguments, UInt count, SysRes result)
{
	if (number != __NR_prctl || arguments[0] != VKI_PR_SET_NAME || sr_isError(result))
		return;
	switch_thread(id);
	(void)VG_(strncpy)(running.thread->name, (const char *)arguments[1],
			   sizeof(running.thread->name) - 1);
}

static void after_fork(ThreadId id)
{
	switch_thread(id);
	settle();
	running.thread->tid = VG_(gettid)();
	heap_forget();
	part_restart();
}

static void start(void)
{
	/* So a block is straight code in one function, and each instruction is seen once. */
	VG_(clo_vex_control).guest_chase = False;
	VG_(clo_vex_control).iropt_unroll_thresh = 0;
	options.flops |= options.loops;
	running.is_paused = options.starts_paused;
	process.traces_children = VG_(clo_trace_children);
	models_init();
	importer_prepare();
	part_start();
	if (!options.root_pid && VG_(clo_verbosity))
		VG_(umsg)("Counts are saved in %s\n\n", options.part);
	options.root_pid = options.root_pid ? options.root_pid : VG_(getpid)();
	plan_checkpoint();
}

static void end(Int unused)
{
	finish(process.ending, true);
}

static void print_no_usage(void)
{
}

static void describe(void)
{
	VG_(details_name)("Perun");
	VG_(details_version)(PERUN_VERSION);
	VG_(details_description)("costs by calling context");
	VG_(details_copyright_author)("GPL-2.0-or-later.");
	VG_(details_bug_reports_to)("Perun's maintainers");
	VG_(details_avg_translation_sizeB)(260);

	/* Defaults, which options may still change. Registers are needed only between blocks. */
	VG_(clo_trace_children) = True;
	VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) =
		VexRegUpdSpAtMemAccess;

	VG_(basic_tool_funcs)(start, instrument, end);
	VG_(needs_command_line_options)(parse_option, print_usage, print_no_usage);
	VG_(needs_client_requests)(handle_request);
	VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
	VG_(track_start_client_code)(resume_client);
	VG_(track_pre_thread_ll_create)(create_thread);
	VG_(track_pre_thread_ll_exit)(end_thread);
	VG_(track_pre_deliver_signal)(begin_signal);
	VG_(track_post_deliver_signal)(end_signal);
	VG_(track_new_mem_mmap)(notice_mapping);
	VG_(atfork)(NULL, NULL, after_fork);
}

VG_DETERMINE_INTERFACE_VERSION(describe)
