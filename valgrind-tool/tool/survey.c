/* The control flow that occurred, by context. The importer finds loops and operations in it. */
#include "tool.h"

struct visit *all_visits;

void note_visit(struct block *block)
{
	static struct map visits;
	struct frame *frame = running.stack->top;
	struct block *from = frame->last_block;
	frame->last_block = block;
	if (!running.collecting)
		return;
	struct visit *visit = block->last_visit;
	if (!visit || visit->from != from || visit->context != running.context) {
		struct visit **place = (struct visit **)map_place(
			&visits, (uintptr_t)running.context,
			(uint64_t)(from ? from->id : 0) << 32 | block->id);
		if (!*place) {
			*place = keep(sizeof(**place));
			**place = (struct visit){ running.context, from, block, 0, all_visits };
			all_visits = *place;
		}
		visit = block->last_visit = *place;
	}
	visit->count++;
}
