/* What the program asks for, and what is typed in GDB or vgdb. */
#include "tool.h"

#include <pub_tool_gdbserver.h>

#include "../perun_valgrind.h"

static uint64_t instructions_so_far(void)
{
	settle();
	uint64_t sum = saved_instructions;
	for (const struct context *context = all_contexts; context; context = context->next)
		sum += context->instructions;
	return sum;
}

static Bool handle_command(const char *line)
{
	enum {
		HELP,
		INSTRUCTION_COUNT,
		HEAP,
		PAUSE,
		RESUME,
		CHECKPOINT
	};
	char copy[64] = "", *rest = NULL;
	VG_(strncpy)(copy, line, sizeof(copy) - 1);
	switch (VG_(keyword_id)("help instructions heap pause resume checkpoint",
				VG_(strtok_r)(copy, " ", &rest), kwd_report_duplicated_matches)) {
	case HELP:
		(void)VG_(gdb_printf)(
			"\nperun monitor commands:\n"
			"  instructions   how many were counted in this process so far\n"
			"  heap           live bytes, live blocks and the peak\n"
			"  pause, resume  stop and restart counting\n"
			"  checkpoint     save the counts, and name the file for 'perun import'\n\n");
		return True;
	case INSTRUCTION_COUNT:
		VG_(gdb_printf)("%llu\n", (ULong)instructions_so_far());
		return True;
	case HEAP:
		(void)VG_(gdb_printf)("%llu bytes in %llu blocks, peak %llu\n", (ULong)heap.bytes,
				      (ULong)heap.blocks, (ULong)heap.peak);
		return True;
	case PAUSE:
		set_paused(true);
		return True;
	case RESUME:
		set_paused(false);
		return True;
	case CHECKPOINT:
		(void)VG_(gdb_printf)(part_checkpoint(STILL_RUNNING, 0) ? "%s\n"
									: "cannot write %s\n",
				      options.part);
		return True;
	default:
		return False;
	}
}

/* The program may hand over any pointer. */
static const char *client_text(Addr address)
{
	static char text[256];
	size_t length = 0;
	while (length < sizeof(text) - 1 &&
	       VG_(am_is_valid_for_client)(address + length, 1, VKI_PROT_READ) &&
	       (text[length] = *(const char *)(address + length)))
		length++;
	text[length] = '\0';
	return text;
}

Bool handle_request(ThreadId id, UWord *words, UWord *answer)
{
	*answer = 0;
	if (words[0] == VG_USERREQ__GDB_MONITOR_COMMAND)
		return (Bool)(*answer = handle_command((const char *)words[1]));
	switch_thread(id);
	settle();
	switch (words[0]) {
	case PERUN_REQUEST_PAUSE:
	case PERUN_REQUEST_RESUME:
		set_paused(words[0] == PERUN_REQUEST_PAUSE);
		return True;
	case PERUN_REQUEST_REGION_BEGIN:
		begin_region(region_named(client_text(words[1])));
		return True;
	case PERUN_REQUEST_REGION_END:
		end_region();
		return True;
	case PERUN_REQUEST_ALLOCATED:
	case VG_USERREQ__MALLOCLIKE_BLOCK:
		/* An allocator that is watched may also describe itself. */
		if (!running.stack->allocation.depth)
			heap_add(running.context, words[1], words[2]);

		return True;
	case PERUN_REQUEST_FREED:
	case VG_USERREQ__FREELIKE_BLOCK:
		heap_remove(words[1]);
		return True;
	case PERUN_REQUEST_CHECKPOINT:
		part_checkpoint(STILL_RUNNING, 0);
		return True;
	default:
		return False;
	}
}
