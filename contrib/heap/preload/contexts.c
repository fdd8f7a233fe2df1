/*
 * Of a new stack, the ledger gets the hash and what it takes to find the frames again: the pairs
 * of neighbouring sites, and the hash of each outer part in a filter. Exact mode keeps the frames.
 */
#include <sys/prctl.h>

#include "contrib/heap/preload/preload.h"

enum {
	FIRST_LAYER_WORDS = 128,
	SMALL_LAYER_WORDS = 8192
};

static bool note_edge(uint32_t callee, uint32_t caller)
{
	uint64_t key = scramble((uint64_t)callee << 32 | caller);
	if (table_find(&process->edges, key))
		return true;
	struct link *link = keep(sizeof(*link));
	struct ledger_edge *edge = link ? ledger_reserve(RECORD_EDGE, 0, sizeof(*edge)) : NULL;
	if (!edge)
		return false;
	*edge = (struct ledger_edge){ callee, caller };
	ledger_commit();
	link->key = key;
	return table_add(&process->edges, link);
}

/* A filter cannot be enlarged, so each full layer is followed by a larger one. */
static bool note_hash(uint64_t hash)
{
	size_t count = process->layer_count;
	if (filter_holds(process->layers, count, hash))
		return true;
	if (!process->layer_room && count < MAX_FILTER_LAYERS) {
		size_t words = count ? process->layers[count - 1].count : FIRST_LAYER_WORDS / 4;
		words = MIN(words * (words < SMALL_LAYER_WORDS ? 4 : 2), MAX_RECORD_WORDS);
		process->layers[count] =
			(struct filter_layer){ ledger_reserve(RECORD_FILTER, 0, 8 * words), words };
		if (!process->layers[count].words)
			return false;
		ledger_commit();
		process->layer_count++;
		process->layer_room = words * FILTER_HASHES_PER_WORD;
	}
	filter_add(process->layers[process->layer_count - 1], hash);
	process->layer_room--;
	return true;
}

static bool note_path(struct thread *thread)
{
	const struct frame *frames = thread->frames;
	for (; thread->noted < thread->depth; thread->noted++) {
		const struct frame *caller = &frames[thread->noted];
		if (caller->site != SITE_START &&
		    (!note_edge(caller[1].site, caller->site) || !note_hash(caller->hash)))
			return false;
	}
	return note_edge(SITE_START, frames[thread->depth].site);
}

static uint32_t site_count(const struct thread *thread)
{
	return (uint32_t)thread->depth + (thread->frames[0].site == SITE_TRUNCATED);
}

static bool has_frames_of(const struct context *context, const struct thread *thread)
{
	if (context->depth != site_count(thread))
		return false;
	uint32_t difference = 0;
	for (size_t i = 0; i < context->depth; i++)
		difference |= context->counts->sites[i] ^ thread->frames[thread->depth - i].site;
	return !difference;
}

static __attribute__((noinline)) struct context *add_context(struct thread *thread, uint64_t key)
{
	size_t kept_sites = ledger->is_exact ? site_count(thread) : 0;
	struct context *context = keep(sizeof(*context));
	if (!context || (!ledger->is_exact && !note_path(thread)))
		return NULL;
	struct ledger_context *counts = ledger_reserve(
		RECORD_CONTEXT, thread->id, sizeof(*counts) + kept_sites * sizeof(*counts->sites));
	if (!counts)
		return NULL;
	counts->hash = thread->frames[thread->depth].hash;
	for (size_t i = 0; i < kept_sites; i++)
		counts->sites[i] = thread->frames[thread->depth - i].site;
	ledger_commit();
	/* Threads are mostly named after their start. */
	prctl(PR_GET_NAME, thread->name);
	*context = (struct context){ .link.key = key,
				     .counts = counts,
				     .older = process->newest_context,
				     .id = (uint32_t)process->contexts.count,
				     .thread = thread->id,
				     .depth = site_count(thread) };
	process->newest_context = context;
	return table_add(&process->contexts, &context->link) ? context : NULL;
}

static bool is_context_of(const struct context *context, const struct thread *thread, uint64_t key)
{
	return context->link.key == key && context->thread == thread->id &&
	       (!ledger->is_exact || has_frames_of(context, thread));
}

static struct context *find_context(struct thread *thread, uint64_t key)
{
	struct context *context = table_find(&process->contexts, key);
	while (context && !is_context_of(context, thread, key))
		context = link_with_key(context->link.next, key);
	return context ? context : add_context(thread, key);
}

/* Programs repeat themselves, so what followed last time mostly spares the table's cache misses. */
struct context *context_of(struct thread *thread)
{
	uint64_t key = thread->frames[thread->depth].hash + thread->id * STACK_FACTOR;
	struct context *latest = thread->latest_context,
		       *context = latest ? latest->successor : NULL;
	if (!context || !is_context_of(context, thread, key))
		context = find_context(thread, key);
	if (latest)
		latest->successor = context;
	if (context)
		__builtin_prefetch(context->successor);
	return thread->latest_context = context;
}
