/*
 * The ITT log: one file that all processes of a recording map and append to, so a process loses
 * nothing however it ends.
 *
 * After the head come chunks, each a multiple of the head's size. A chunk belongs to one stream,
 * which is one thread's records in their order. A record is a word with its kind and its time, and
 * then the payload of that kind. A text is known by the offset of its record in words, so its id
 * holds in every thread and after a fork. Numbers are little-endian.
 */
#pragma once

#include "base/shared_file.h"

#define ITT_LOG_VARIABLE "PERUN_ITT_LOG"
#define ITT_LIBRARY "libperun-ittnotify.so"
#define ITT_MAGIC "\211PERUNIT"

enum {
	ITT_VERSION = 1,
	ITT_HEAD_BYTES = 4096,
	ITT_MAX_LOG_BYTES = 1 << 30,
	ITT_MAX_TEXT_BYTES = 4096,
	ITT_COMM_BYTES = 16
};

struct itt_head {
	struct shared_head shared;
	uint32_t starts_paused;
	uint64_t start; /* by CLOCK_MONOTONIC, in nanoseconds; other times count from it */
	uint64_t end;	/* of the program that "record" started, or 0 */
	int32_t pid;	/* of that program */
	uint32_t is_detached;
	uint64_t switches; /* pauses and resumes so far, plus starts_paused: odd while paused */
	uint64_t switched_at;
	uint64_t size; /* claimed so far */
	uint64_t dropped, unknown_calls, lost_methods, failed_switches;
	char directory[ITT_HEAD_BYTES - 96]; /* for jitdumps */
};
_Static_assert(sizeof(struct itt_head) == ITT_HEAD_BYTES, "chunks start at whole pages");

/** All zeros if its process was killed just as it claimed it. */
struct itt_chunk {
	uint64_t stream; /* the offset of the stream's first chunk */
	uint32_t size, used;
};

enum itt_kind {
	ITT_THREAD = 1, /* the first of a stream */
	ITT_TEXT,	/* its length stands in place of a time; padding follows its bytes */
	ITT_BEGIN,
	ITT_END,
	ITT_THREAD_END,
	ITT_PROCESS_END,
	ITT_PAUSE,
	ITT_RESUME,
	ITT_THREAD_NAME,
	ITT_MARKER,
	ITT_OPEN,
	ITT_CLOSE,
	ITT_COUNTER,
	ITT_METADATA,
	ITT_TASK_METADATA,
	ITT_KINDS
};

struct itt_record {
	uint64_t kind : 8;
	uint64_t time : 56;
};

struct itt_thread {
	int32_t pid, tid;
	char process[ITT_COMM_BYTES], name[ITT_COMM_BYTES];
};

/** Texts; 0 for none. */
struct itt_label {
	uint32_t name, domain;
};

/** What lasts for a time, but need not nest nor end in the thread that began it. */
enum itt_interval_kind {
	ITT_OVERLAPPED_TASK,
	ITT_TIMED_TASK, /* the program gave its times */
	ITT_FRAME,
	ITT_REGION,
	ITT_EVENT, /* it need not end at all */
	ITT_INTERVAL_KINDS
};

/** A close belongs to the latest open of its process that has the same kind, domain and id. */
struct itt_interval {
	struct itt_label label;
	uint64_t kind;
	uint64_t id[3];
};

enum itt_type {
	ITT_SIGNED,
	ITT_UNSIGNED,
	ITT_REAL,
	ITT_STRING, /* a text */
	ITT_TYPES
};

struct itt_value {
	struct itt_label label;
	uint64_t type, bits;
};

static inline size_t itt_payload_size(struct itt_record record)
{
	switch (record.kind) {
	case ITT_THREAD:
		return sizeof(struct itt_thread);
	case ITT_TEXT:
		return ((size_t)record.time + 7) & ~(size_t)7;
	case ITT_BEGIN:
	case ITT_THREAD_NAME:
	case ITT_MARKER:
		return sizeof(struct itt_label);
	case ITT_OPEN:
	case ITT_CLOSE:
		return sizeof(struct itt_interval);
	case ITT_COUNTER:
	case ITT_METADATA:
	case ITT_TASK_METADATA:
		return sizeof(struct itt_value);
	default:
		return 0;
	}
}
