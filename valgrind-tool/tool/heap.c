/*
 * Watches the program's own allocator from outside: arguments on entry, the result on return. So
 * nothing is preloaded, instructions stay as they are, and static programs work too.
 */
#include "tool.h"

#include <libvex_guest_amd64.h>

enum {
	FIRST_SNAPSHOT = 100000,
	SNAPSHOT_GROWTH_ONE_IN = 16
}; /* in instructions */

struct live_block {
	struct context *context; /* or the next spare one */
	uint64_t size;
};

struct heap heap;

static struct map blocks;
static struct live_block *spare;
static uint64_t peaks, next_snapshot;

#define REGISTER(name) read_register(offsetof(VexGuestAMD64State, guest_##name))
static uint64_t read_register(PtrdiffT offset)
{
	uint64_t value = 0;
	VG_(get_shadow_regs_area)(running.thread_id, (UChar *)&value, 0, offset, sizeof(value));
	return value;
}

/* A context that has not changed since the last peak holds what it held then. */
uint64_t heap_at_peak(const struct heap_use *use)
{
	return use->peak_seen == peaks ? use->at_peak : use->bytes;
}

static struct heap_use *before_change(struct context *context)
{
	if (running.clock >= next_snapshot) {
		next_snapshot =
			running.clock + FIRST_SNAPSHOT + running.clock / SNAPSHOT_GROWTH_ONE_IN;
		part_snapshot();
	}
	if (!context->heap) {
		context->heap = keep(sizeof(*context->heap));
		context->heap->next = heap.users;
		heap.users = context;
	}
	context->heap->at_peak = heap_at_peak(context->heap);
	context->heap->peak_seen = peaks;
	return context->heap;
}

void heap_remove(Addr address)
{
	struct live_block *block = address ? map_take(&blocks, address, 0) : NULL;
	if (!block)
		return;
	struct heap_use *use = before_change(block->context);
	use->bytes -= block->size;
	use->blocks--;
	heap.bytes -= block->size;
	heap.blocks--;
	block->context = (struct context *)spare;
	spare = block;
}

void heap_add(struct context *context, Addr address, uint64_t size)
{
	if (!address || !context->collects || running.is_paused)
		return;
	heap_remove(address);
	struct heap_use *use = before_change(context);
	struct live_block *block = spare ? spare : keep(sizeof(*block));
	spare = (struct live_block *)block->context;
	/* As DHAT counts it. */
	*block = (struct live_block){ context, size ? size : 1 };
	*map_place(&blocks, address, 0) = block;
	context->counts[ALLOC_BYTES] += block->size;
	context->counts[ALLOC_COUNT]++;
	use->bytes += block->size;
	use->blocks++;
	heap.bytes += block->size;
	heap.blocks++;
	if (heap.bytes >= heap.peak) {
		heap.peak = heap.bytes;
		peaks++;
	}
}

void begin_allocation(struct stack *stack, enum allocator kind)
{
	uint64_t first = REGISTER(RDI),
		 second = kind == ALLOCATE || kind == RELEASE ? 0 : REGISTER(RSI);
	stack->allocation = (struct allocation){ (size_t)(stack->top - stack->frames), kind, first,
						 second, stack->top->context };
	if (kind == ALLOCATE)
		stack->allocation.size = first;
	else if (kind == ALLOCATE_ARRAY)
		stack->allocation.size = first * second;
	else if (kind == ALLOCATE_INTO || kind == RESIZE_ARRAY)
		stack->allocation.size = REGISTER(RDX) * (kind == RESIZE_ARRAY ? second : 1);
	else if (kind == RELEASE)
		heap_remove(first);
}

void end_allocation(struct stack *stack, bool has_returned)
{
	struct allocation call = stack->allocation;
	stack->allocation.depth = 0;
	if (!has_returned || call.kind == RELEASE)
		return;
	Addr result = REGISTER(RAX);
	if (call.kind == ALLOCATE_INTO)
		result = !(Int)result && VG_(am_is_valid_for_client)(call.block, sizeof(Addr),
								     VKI_PROT_READ)
				 ? *(Addr *)call.block
				 : 0;
	if (call.kind >= RESIZE && (result || !call.size))
		heap_remove(call.block);
	heap_add(call.context, result, call.size);
}

/* A child of fork answers only for what it allocates itself. */
void heap_forget(void)
{
	for (struct context *user = heap.users; user; user = user->heap->next)
		*user->heap = (struct heap_use){ .next = user->heap->next };
	heap = (struct heap){ .users = heap.users };
	map_clear(&blocks);
}
