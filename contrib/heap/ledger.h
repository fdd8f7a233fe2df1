/*
 * The ledger: one file that all processes of a recording map and count in. Unlike a part file it
 * needs no checkpoint, so a process loses nothing however it ends, and needs no thread or signal.
 *
 * After the head come chunks of whole pages. A chunk belongs to one image, which is a process
 * between two execs, and holds records. An image's objects, sites, threads and contexts are
 * numbered in the order of their records. A chunk of no image holds one launch. Numbers are
 * little-endian.
 */
#pragma once

#include "base/shared_file.h"

#define LEDGER_VARIABLE "PERUN_HEAP_LEDGER"
#define LEDGER_LIBRARY "libperun-heap.so"
#define LEDGER_MAGIC "\211PERUNHP"

enum {
	LEDGER_VERSION = 1,
	LEDGER_PAGE = 4096,
	DEFAULT_STACK_DEPTH = 1024,
	MAX_STACK_DEPTH = 16384,
	MAX_FILTER_LAYERS = 64
};

struct ledger_head {
	struct shared_head shared;
	uint32_t max_depth;
	uint16_t is_exact, is_paused;
	uint32_t stopped_images; /* they ran out of memory, or could not extend the file */
	uint64_t size;		 /* claimed so far */
	char machine[72], kernel[72];
	char command[LEDGER_PAGE - 176];
};
_Static_assert(sizeof(struct ledger_head) == LEDGER_PAGE, "the head is one page");

/** All zeros if its process was killed just as it claimed it. */
struct ledger_chunk {
	uint64_t image; /* the offset of the image's first chunk, or 0 */
	uint32_t size, used;
};

/** A program that was started. If no image of its process follows, it could not be watched. */
struct ledger_launch {
	uint64_t time; /* 0 if it failed */
	int32_t pid;   /* 0 if it is unknown */
	char program[244];
};

enum record_kind {
	RECORD_IMAGE = 1,
	RECORD_OBJECT, /* value: 1 for the program itself */
	RECORD_SITE,   /* value: an object or NONE; the payload is the offset in its file */
	RECORD_THREAD, /* value: the tid; the payload is the name */
	RECORD_EDGE,
	RECORD_FILTER,	/* one layer */
	RECORD_CONTEXT, /* value: a thread */
	RECORD_SNAPSHOT,
};

struct ledger_record {
	uint32_t kind : 8;
	uint32_t words : 24; /* of 8 bytes, after this one */
	uint32_t value;
};

enum {
	MAX_RECORD_WORDS = 1 << 23,
	NAME_BYTES = 16
};

/** The record's value is the pid. Times are those of CLOCK_MONOTONIC, in nanoseconds. */
struct ledger_image {
	char name[NAME_BYTES];
	uint64_t start_time, peak_time, last_time;
	uint64_t peaks; /* how often the heap has been at its highest so far */
	uint8_t has_exited, status;
	uint8_t has_own_malloc;
};

struct ledger_object {
	uint8_t build_id_size, build_id[39];
	char path[];
};

/* Sites that have no record. */
enum {
	SITE_START,	/* its callers are the allocators */
	SITE_TRUNCATED, /* the last of a stack whose real end was not reached */
	FIRST_SITE
};

struct ledger_edge {
	uint32_t callee, caller;
};

/** A stack in one thread. */
struct ledger_context {
	uint64_t hash;
	uint64_t alloc_bytes, alloc_count, short_lived_count;
	uint64_t live_bytes, live_count;
	uint64_t at_peak, peaks_seen;
	uint64_t freed_bytes, freed_count;
	uint32_t sites[]; /* in exact mode: innermost first, and perhaps SITE_START as padding */
};

/** A context that has not changed since the last peak holds what it held then. */
static inline uint64_t held_at_peak(const struct ledger_image *image,
				    const struct ledger_context *context)
{
	return context->peaks_seen == image->peaks ? context->at_peak : context->live_bytes;
}

struct ledger_holding {
	uint64_t context; /* NONE for all that are too small to list */
	uint64_t bytes;
};

struct ledger_snapshot {
	uint64_t time;
	struct ledger_holding holdings[];
};
