/*
 * A shadow of each machine stack. Frames go by the stack pointer, not by matching calls to returns,
 * so longjmp and exceptions need no case of their own. A tail call changes its frame's context.
 */
#include "tool.h"

#include <pub_tool_wordfm.h>

enum {
	/* A thread's first function may pop what the kernel has put on its stack. */
	FIRST_FRAME_SLACK = 256,
	/* A jump that lowers the stack pointer by more has gone to another stack. */
	LARGEST_FRAME = 256 << 10,
};

struct running running = { .position = (void *)AT_START };

static struct thread **threads; /* by ThreadId */
static WordFM *suspended;	/* the stacks that no thread is on, by their top frame's pointer */

void settle(void)
{
	running.clock += running.instructions;
	if (running.collecting)
		running.context->instructions += running.instructions;
	running.instructions = 0;
}

static inline void arrive(struct context *context)
{
	running.context = context;
	running.collecting = context->collects && !running.is_paused;
}

void set_paused(bool paused)
{
	settle();
	running.is_paused = paused;
	if (running.context)
		arrive(running.context);
}

static struct stack *new_stack(struct context *root)
{
	enum {
		FIRST_FRAMES = 32
	};
	struct stack *stack;
	NEW(stack, 1);
	stack->top = NEW(stack->frames, FIRST_FRAMES);
	stack->end = stack->frames + FIRST_FRAMES;
	stack->top->context = root;
	stack->position = (void *)AT_START;
	return stack;
}

static void free_stack(struct stack *stack)
{
	VG_(free)(stack->frames);
	VG_(free)(stack);
}

static void suspend(struct stack *stack)
{
	UWord stale = 0;
	if (!suspended)
		suspended = VG_(newFM)(VG_(malloc), "perun", VG_(free), NULL);
	/* A coroutine that was abandoned, and whose memory is in use again. */
	if (VG_(delFromFM)(suspended, NULL, &stale, stack->top->pointer) &&
	    !((struct stack *)stale)->is_held)
		free_stack((struct stack *)stale);
	VG_(addToFM)(suspended, stack->top->pointer, (UWord)stack);
}

static void resume(struct stack *stack)
{
	UWord found = 0;
	if (suspended && VG_(lookupFM)(suspended, NULL, &found, stack->top->pointer) &&
	    found == (UWord)stack)
		VG_(delFromFM)(suspended, NULL, NULL, stack->top->pointer);
	stack->is_held = false;
	running.stack = running.thread->stack = stack;
}

static bool is_under_handler(const struct stack *stack)
{
	for (const struct stack *below = running.stack->interrupted; below;
	     below = below->interrupted)
		if (below == stack)
			return true;
	return false;
}

/* Going back to what a signal interrupted ends the handlers; other stacks may be resumed later. */
static void switch_stack(struct stack *stack)
{
	if (is_under_handler(stack)) {
		while (running.stack != stack) {
			struct stack *handler = running.stack;
			resume(handler->interrupted);
			free_stack(handler);
		}
		return;
	}
	if (running.stack->top > running.stack->frames || running.stack->interrupted)
		suspend(running.stack);
	else
		free_stack(running.stack);
	resume(stack);
}

static inline struct frame *push(struct stack *stack, Addr pointer)
{
	if (UNLIKELY(stack->top + 1 == stack->end)) {
		size_t depth = (size_t)(stack->end - stack->frames), capacity = depth;
		GROW(stack->frames, depth, capacity);
		stack->top = stack->frames + depth - 1;
		stack->end = stack->frames + capacity;
	}
	stack->top[1] = (struct frame){ pointer, stack->top->context, NULL, NULL };
	return ++stack->top;
}

static inline void pop_below(struct stack *stack, Addr pointer, bool has_returned)
{
	while (stack->top->pointer < pointer && stack->top > stack->frames)
		stack->top--;
	if (UNLIKELY(stack->allocation.depth > (size_t)(stack->top - stack->frames)))
		end_allocation(stack, has_returned);
}

/* The top frame goes on in the function that starts at @block. */
static inline void begin_function(struct stack *stack, struct block *block, struct context *caller)
{
	struct frame *frame = stack->top;
	const struct function *function =
		block->function ? block->function : function_called_at(block);
	if (function->is_stub) {
		frame->before_stub = frame->context = caller;
		arrive(caller);
		return;
	}
	if (block->caller != caller) {
		block->caller = caller;
		block->callee = context_child(caller, function);
	}
	arrive(frame->context = block->callee);
	frame->context->calls += running.collecting;
	if (UNLIKELY(function->allocator) && !stack->allocation.depth)
		begin_allocation(stack, function->allocator);
}

static void begin_stack(struct stack *stack, struct block *block, Addr pointer)
{
	stack->top->pointer = pointer + FIRST_FRAME_SLACK;
	begin_function(stack, block, push(stack, pointer)->context);
}

/* Whether @stack has a frame at @pointer that is, or came by tail calls from, @function. */
static bool has_frame(const struct stack *stack, const struct function *function, Addr pointer)
{
	if (pointer > stack->frames->pointer)
		return false;
	const struct frame *frame = stack->top;
	while (frame->pointer < pointer)
		frame--;
	for (const struct context *context = frame->context; context && function;
	     context = context->parent)
		if (context->function == function)
			return frame != stack->top || frame->pointer - pointer <= LARGEST_FRAME;
	return !function && frame != stack->top;
}

/* The stack that @pointer is on, after a jump or a return that is out of the ordinary; or NULL. */
static struct stack *find_stack(const struct block *block, Addr pointer, bool by_return)
{
	UWord top = 0, found = 0, unused = 0;
	if (suspended && VG_(lookupFM)(suspended, NULL, &found, pointer - sizeof(Addr)) &&
	    !block->is_entry)
		return (struct stack *)found;
	if (by_return && block->is_entry)
		return NULL;
	if (has_frame(running.stack, block->function, pointer))
		return running.stack;
	if (suspended &&
	    VG_(findBoundsFM)(suspended, &top, &found, &unused, &unused, 0, 0, ~(UWord)0, 0,
			      pointer | 1) &&
	    found && has_frame((struct stack *)found, block->function, pointer))
		return (struct stack *)found;
	const struct stack *own = running.stack;
	return pointer <= own->frames->pointer && pointer + LARGEST_FRAME >= own->top->pointer
		       ? running.stack
		       : NULL;
}

static void go_on_in(struct frame *frame, const struct function *function)
{
	if (function && function != frame->context->function && !function->is_stub)
		frame->context = context_child(frame->context, function);
	arrive(frame->context);
}

static __attribute__((noinline)) void enter_otherwise(struct block *block, Addr pointer,
						      bool by_return)
{
	struct stack *stack = running.stack;
	struct frame *frame = stack->top;
	/* The loader's resolver runs two words further down, between the stub and the callee. */
	bool is_tail_call = !by_return && (block->is_entry || !block->function) &&
			    pointer <= frame->pointer && frame->pointer - pointer <= LARGEST_FRAME;
	if (is_tail_call && block->function) {
		struct context *caller = frame->before_stub ? frame->before_stub : frame->context;
		const struct function *from = frame->context->function;
		/* The loader's start does not call the program's, it makes way for it. */
		if (frame == stack->frames + 1 && from && from->start.object &&
		    from->start.object->is_loader && !block->start.object->is_loader)
			caller = stack->frames->context;
		/* Else it is the resolver, or the cold part of a function. */
		if (pointer == frame->pointer) {
			frame->before_stub = NULL;
			frame->last_block = NULL;
		}
		begin_function(stack, block, caller);
		return;
	}
	if (is_tail_call) {
		/* Runtimes enter generated code by a jump from a trampoline. */
		if (!block->start.object && pointer == frame->pointer)
			begin_function(stack, block, frame->context);
		return;
	}
	stack = find_stack(block, pointer, by_return);
	if (!stack) {
		switch_stack(new_stack(running.thread->root));
		begin_stack(running.stack, block, pointer);
		return;
	}
	if (stack != running.stack)
		switch_stack(stack);
	pop_below(stack, pointer, false);
	go_on_in(stack->top, block->function);
}

void enter(struct block *block, Addr pointer)
{
	struct stack *stack = running.stack;
	uintptr_t cause = (uintptr_t)running.position;
	running.position = position_of(block);
	settle();
	if (cause == AFTER_CALL) {
		pop_below(stack, pointer + 1, false);
		begin_function(stack, block, push(stack, pointer)->context);
	} else if (cause == AFTER_RETURN && LIKELY(stack->top->pointer + sizeof(Addr) == pointer)) {
		pop_below(stack, pointer, true);
		go_on_in(stack->top, block->function);
	} else if (cause == AT_START) {
		begin_stack(stack, block, pointer + (stack->interrupted ? 0 : FIRST_FRAME_SLACK));
	} else {
		enter_otherwise(block, pointer, cause == AFTER_RETURN);
	}
}

/* Regions are the outermost frames, so one may begin and end in different functions. */
static void move_below(struct context *root)
{
	settle();
	running.thread->root = root;
	for (struct frame *frame = running.stack->frames; frame <= running.stack->top; frame++) {
		frame->context = context_below(root, frame->context);
		frame->before_stub = NULL;
	}
	arrive(running.stack->top->context);
}

void begin_region(const struct function *region)
{
	struct thread *thread = running.thread;
	GROW(thread->outer_roots, thread->region_depth, thread->region_capacity);
	thread->outer_roots[thread->region_depth++] = thread->root;
	move_below(context_child(thread->root, region));
	thread->root->calls += thread->root->collects && !running.is_paused;
}

void end_region(void)
{
	if (running.thread->region_depth)
		move_below(running.thread->outer_roots[--running.thread->region_depth]);
}

/* A thread that is started inside what is collected belongs to it. */
void create_thread(ThreadId parent, ThreadId child)
{
	if (!threads)
		NEW(threads, VG_N_THREADS);
	struct thread *thread = threads[child] = keep(sizeof(*thread));
	thread->root = root_context(thread, !options.collect_in_count ||
						    (running.context && running.context->collects));
	thread->stack = new_stack(thread->root);
	(void)VG_(strncpy)(thread->name,
			   running.thread ? running.thread->name
					  : VG_(basename)(VG_(args_the_exename)),
			   sizeof(thread->name) - 1);
}

void switch_thread(ThreadId id)
{
	if (LIKELY(running.thread == threads[id]))
		return;
	settle();
	if (running.stack)
		running.stack->position = running.position;
	running.thread = threads[id];
	running.thread_id = id;
	running.stack = running.thread->stack;
	running.position = running.stack->position;
	arrive(running.stack->top->context);
}

void end_thread(ThreadId id)
{
	switch_thread(id);
	settle();
}

/* The handler gets a stack of its own, wherever that is, below the context that it interrupts. */
void begin_signal(ThreadId id, Int number, Bool on_other_stack)
{
	switch_thread(id);
	settle();
	struct stack *handler = new_stack(running.context);
	handler->interrupted = running.stack;
	running.stack->position = running.position;
	running.stack->is_held = true;
	suspend(running.stack);
	resume(handler);
	running.position = handler->position;
}

void end_signal(ThreadId id, Int number)
{
	switch_thread(id);
	settle();
	if (!running.stack->interrupted)
		return;
	switch_stack(running.stack->interrupted);
	running.position = running.stack->position;
	arrive(running.stack->top->context);
}
