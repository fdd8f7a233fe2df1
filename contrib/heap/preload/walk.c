/*
 * Unwinding is a chain of loads that wait for each other. But most of a stack is as it was at the
 * thread's last call, and checking that takes loads that are independent. So a walk unwinds only
 * until it meets a frame of the last stack, and keeps those beyond it together with their hashes.
 */
#include <ucontext.h>

#include "contrib/heap/preload/preload.h"

#define LARGEST_FRAME (UINT64_C(1) << 30)

struct registers {
	uintptr_t pc, sp, bp;
};

enum step {
	STEPPED,
	REACHED_END,
	LOST
};

static uintptr_t word_at(uintptr_t address)
{
	return *(const uintptr_t *)address;
}

static enum step leave_signal_handler(struct registers *at, struct frame *frame)
{
	const greg_t *saved = ((const ucontext_t *)at->sp)->uc_mcontext.gregs;
	/* Plus one, as a return address is looked up by the byte before it. */
	*at = (struct registers){ (uintptr_t)saved[REG_RIP] + 1, (uintptr_t)saved[REG_RSP],
				  (uintptr_t)saved[REG_RBP] };
	frame->needs = NEEDS_MEMORY;
	return STEPPED;
}

/* Make @at the caller's, and note in @frame what that took. */
static enum step step(const struct frame_rule *rule, struct registers *at, struct frame *frame)
{
	/* GCC's code that runs a library's destructors has no table, and just such a frame. */
	static const struct frame_rule bare = { FRAME_FROM_BP, BP_IN_FRAME, 16, -16 };
	if (UNLIKELY(rule->kind == FRAME_UNKNOWN) && at->bp == at->sp)
		rule = &bare;
	uintptr_t sp = at->sp + (uintptr_t)rule->offset;
	if (rule->kind != FRAME_FROM_SP) {
		if (rule->kind == FRAME_SIGNAL)
			return leave_signal_handler(at, frame);
		if (rule->kind == FRAME_OUTERMOST)
			return REACHED_END;
		if (rule->kind == FRAME_UNKNOWN || at->bp - at->sp > LARGEST_FRAME)
			return LOST;
		sp = at->bp + (uintptr_t)rule->offset;
		frame->needs = rule->kind == FRAME_FROM_BP ? NEEDS_BP : NEEDS_MEMORY;
		if (rule->kind == FRAME_BEHIND_BP)
			sp = word_at(sp);
	}
	if (sp - at->sp - 1 > LARGEST_FRAME)
		return LOST;
	if (rule->bp_place != BP_KEPT) {
		frame->saved_bp =
			(const uintptr_t *)((rule->bp_place == BP_IN_FRAME ? sp : at->bp) +
					    (uintptr_t)rule->bp_offset);
		at->bp = *frame->saved_bp;
	}
	at->sp = sp;
	at->pc = word_at(sp - 8);
	return at->pc ? STEPPED : REACHED_END;
}

/* The outermost frame to which unwinding from @frame would still lead. *@bp becomes its own. */
static const struct frame *last_unchanged(const struct frame *frame, const struct frame *outermost,
					  uintptr_t *bp)
{
	const uintptr_t *saved_bp = bp;
	for (; frame > outermost; frame--) {
		if (frame->needs && (frame->needs == NEEDS_MEMORY || *saved_bp != frame->bp))
			break;
		if (word_at(frame[-1].sp - 8) != frame[-1].pc)
			break;
		saved_bp = frame->saved_bp ? frame->saved_bp : saved_bp;
	}
	*bp = *saved_bp;
	return frame;
}

/* Put the @count fresh frames on the @kept outer ones. */
static void stack_up(struct thread *thread, size_t kept, size_t count)
{
	struct frame *frame = &thread->frames[kept];
	for (uint64_t hash = frame->hash; count--;) {
		*++frame = thread->fresh[count];
		frame->hash = hash = stack_push(hash, frame->hash);
	}
	thread->depth = (size_t)(frame - thread->frames);
	thread->noted = MIN(thread->noted, kept);
	/* The allocator's own frame has no registers. */
	thread->reusable = thread->depth - 1;
}

bool walk_stack(struct thread *thread, const struct call *call)
{
	const struct code *code = code_at((uintptr_t)call->function);
	if (!code)
		return false;
	struct frame *frames = thread->frames, *fresh = thread->fresh;
	fresh[0] = (struct frame){ .hash = code->weight, .site = code->site };

	uint64_t unloads = __atomic_load_n(&process->unloads, __ATOMIC_ACQUIRE);
	size_t count = 1, old = thread->unloads == unloads ? thread->reusable : 0;
	size_t limit = ledger->max_depth;
	thread->unloads = unloads;
	struct registers at = { call->pc, call->sp, call->bp };
	enum step result = STEPPED;
	while (result == STEPPED && count < limit) {
		while (old && frames[old].sp < at.sp)
			old--;
		if (old && frames[old].sp == at.sp && frames[old].pc == at.pc &&
		    count + old <= limit) {
			const struct frame *last = last_unchanged(&frames[old], &frames[1], &at.bp);
			if (last == &frames[1]) {
				stack_up(thread, old, count);
				return true;
			}
			for (; &frames[old] > last; old--) {
				fresh[count] = frames[old];
				fresh[count++].hash = site_weight(frames[old].site);
			}
			at.sp = last->sp;
			at.pc = last->pc;
			old--;
		}
		if (!(code = code_at(at.pc - 1)))
			return false;
		fresh[count] = (struct frame){ at.sp, at.pc, at.bp, .hash = code->weight,
					       .site = code->site };
		result = step(&code->rule, &at, &fresh[count++]);
	}
	frames[0].site = result == REACHED_END ? SITE_START : SITE_TRUNCATED;
	frames[0].hash = result == REACHED_END ? 0 : site_weight(SITE_TRUNCATED);
	stack_up(thread, 0, count);
	/* A shallower stack would reach further out. */
	if (result == STEPPED)
		thread->reusable = 0;
	return true;
}
