/*
 * The tally file. All processes of a recording map it and count in it, so it is whole at any
 * moment. A page with the head is followed by chunks of whole pages, with records in them. Pages
 * that no one wrote to are holes.
 */
#pragma once

#include "base/shared_file.h"
#include "contrib/llvm/description.h"

#define TALLY_MAGIC "PERUNLLV"
#define TALLY_VARIABLE "PERUN_LLVM_TALLY"

enum {
	TALLY_PAGE = 4096,
	TALLY_NAME_BYTES = 16,
};

struct tally_head {
	struct shared_head shared;
	uint32_t starts_paused;
	uint64_t size;		   /* as far as it is given out */
	uint32_t modules, threads; /* the last id of each; they count from 1 */
	uint32_t processes;	   /* that have joined */
	uint32_t failures;	   /* how often one had to count outside the file */
	uint32_t foreign_modules;  /* those of another version */
	uint32_t pauses;
	char machine[72], kernel[72], architecture[72];
	char command[2048];
};

struct tally_chunk {
	uint64_t size, used; /* in bytes, with this header */
	uint32_t thread;     /* an id; 0 in a module's chunk */
	int32_t pid, tid;    /* the latter is -1 if threads take turns in it */
	uint32_t unused;
	char process[TALLY_NAME_BYTES], name[TALLY_NAME_BYTES];
};

enum tally_kind {
	TALLY_MODULE,	/* a tally_object, and a description */
	TALLY_COUNTERS, /* 64 bits each */
	TALLY_CONTEXT,
	TALLY_EVENTS,
	TALLY_CALL_LOSSES,
	TALLY_SHARING,
	TALLY_KINDS
};

struct tally_record {
	uint32_t kind;
	uint32_t module; /* an id, or 0 */
	uint64_t size;	 /* of what follows, a multiple of 8 */
};

/** The program or library that a module is in. */
struct tally_object {
	uint8_t build_id[20];
	uint32_t build_id_size;
	char path[1000];
};

enum {
	/** As a parent: a context that was too deep, or one too many, has lost its callers. */
	TRUNCATED_CONTEXT = INT32_MAX,
	MAX_CONTEXT_DEPTH = 10000,
	/* These are for each thread. */
	MAX_CONTEXT_BYTES = 1 << 30,
	MAX_CALL_EVENTS = 20000000,
};

/** A function under its callers. A thread's ids count from 1, and the root is 0. */
struct tally_context {
	uint64_t id, parent;
	uint64_t function; /* in the record's module */
	uint64_t calls;
	uint64_t time; /* its own, in nanoseconds */
	uint64_t counters[];
};

struct tally_event {
	uint32_t delay; /* in nanoseconds, after the one before or the start */
	uint32_t what;	/* twice the context, plus 1 for a return */
};

/** It has room for many events. The first whose @what is 0 ends them. */
struct tally_events {
	int64_t start; /* CLOCK_MONOTONIC */
	struct tally_event at[];
};

struct tally_call_losses {
	uint64_t calls, returns, events;
};

struct tally_spot {
	uint32_t module, function, place;
};

enum sharing_count {
	SHARING_FALSE,
	SHARING_TRUE,
	SHARING_LOCKS,
	SHARING_LOCK_TIME,
	SHARING_MAPPED_BYTES,
	SHARING_MAPPED_WRITES,
	SHARING_COUNTS
};

struct tally_sharing {
	struct tally_sharing_key {
		uint64_t address;	      /* of a cache line that changed hands, or 0 */
		struct tally_spot own, other; /* the latter wrote to it before */
		uint64_t context;
	} key;
	int64_t time; /* of the first */
	uint64_t counts[SHARING_COUNTS];
};
