/*
 * The library that a program's ITT stub loads under "record --with itt".
 *
 *   entries.c  the table that fills the stub's slots, and the calls that only adapt arguments
 *   tasks.c    tasks, intervals and markers
 *   values.c   counters and metadata
 *   control.c  pause and resume, for this collector and the others
 *   methods.c  JIT methods, as a jitdump
 *   names.c    texts, and the handles that stand for them
 *   clock.c    the time
 *   stream.c   each thread's records
 *
 * No call keeps a descriptor open or changes errno. Only control.c and methods.c take a lock.
 */
#pragma once

#include <errno.h>

#include "contrib/itt/collector/abi.h"
#include "contrib/itt/log.h"

#if __has_include(<valgrind/valgrind.h>)
#include "valgrind-tool/perun_valgrind.h"
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DISCARD_TRANSLATIONS(address, size) ((void)0)
#define PERUN_PAUSE() ((void)0)
#define PERUN_RESUME() ((void)0)
#define PERUN_REGION_BEGIN(name) ((void)(name))
#define PERUN_REGION_END() ((void)0)
#endif

#define EXPORT __attribute__((visibility("default")))

#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) int saved_errno = errno
static inline void restore_errno(const int *saved)
{
	errno = *saved;
}

struct clock_reading {
	uint64_t time, ticks;
};

struct thread_clock {
	struct clock_reading latest, earlier;
	uint64_t rate; /* nanoseconds for 2^32 ticks, or 0 if that is not known */
	uint64_t last; /* the time that was given last */
};

struct stream {
	struct thread_clock clock;
	struct itt_chunk *chunk; /* NULL before the first record */
	uint64_t offset;	 /* of the chunk */
	bool is_busy;		 /* a signal handler has interrupted one of our calls */
	bool is_stopped, is_switching;
	uint32_t depth;	    /* of open tasks */
	uint32_t inherited; /* how many of them began in the parent process */
	/** How many of the last records begin tasks, all in the pause that has this number. */
	uint32_t retractable;
	uint64_t pause;
	struct api_id task_id; /* of the task that began last, at this depth */
	uint32_t task_id_depth;
};

/** A text that was interned. It is never freed. */
struct name {
	struct name *next;
	uint64_t hash;
	struct api_string string;
	struct api_domain domain;
	struct counter *counters;
	char text[];
};

#pragma GCC visibility push(hidden)

/* stream.c */

extern struct itt_head *log_head; /* NULL unless the program is being recorded */
extern char log_path[];
extern bool is_on_valgrind;
extern __thread struct stream own_stream;

/** Make room for @size bytes in a new chunk. */
bool stream_grow(struct stream *stream, size_t size);
void put_record(enum itt_kind kind, uint64_t time, const void *payload);
/** Give its id, or 0. A text that is too long is cut. */
uint32_t put_text(const char *text, size_t length);

/* clock.c */

void choose_clock(void);
/** Read the system's clock, and give its time. */
uint64_t set_clock(struct thread_clock *clock);

/* names.c */

/** Zeros that are never freed, or NULL. */
void *keep(size_t size);
/** NULL for NULL, or without memory. */
struct name *intern(const char *text, size_t length);
struct api_string *string_handle_create(const char *text);
struct api_domain *domain_create(const char *text);
uint32_t learn_text(const char *text, uint32_t *memo);

/* tasks.c */

void task_begin(struct api_domain *domain, struct api_id id, struct api_id parent,
		struct api_string *name);
void task_end(void);
void put_interval(enum itt_kind edge, uint64_t time, enum itt_interval_kind kind,
		  struct itt_label label, struct api_id id);
void put_marker(uint64_t time, struct itt_label label);

/* values.c */

struct api_counter *counter_create_typed(const char *name, const char *domain, int type);
void counter_add(struct api_counter *handle, uint64_t change);
void counter_set(struct api_counter *handle, uint64_t time, const void *value);
void put_numbers(bool is_of_task, struct itt_label label, int type, size_t count, const void *data);
void put_string(bool is_of_task, struct itt_label label, const char *text, size_t length);

/* control.c */

void start_control(void);
void pause_collection(void);
void resume_collection(void);
void detach_collection(void);

#pragma GCC visibility pop

#define COUNT_LOSS(member) __atomic_fetch_add(&log_head->member, 1, __ATOMIC_RELAXED)

/** The compiler would otherwise ask the loader for it again at each use. */
static inline struct stream *this_stream(void)
{
	struct stream *stream = &own_stream;
	__asm__("" : "+r"(stream));
	return stream;
}

static inline uint64_t cycles(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

static inline uint64_t stream_time(struct stream *stream)
{
	enum {
		MOST_COUNTED_TICKS = 1 << 18
	};
	struct thread_clock *clock = &stream->clock;
	uint64_t ticks = clock->rate ? cycles() - clock->latest.ticks : UINT64_MAX;
	uint64_t time = ticks < MOST_COUNTED_TICKS
				? clock->latest.time + (ticks * clock->rate >> 32)
				: set_clock(clock);
	return clock->last = MAX(clock->last, time);
}

/** Slower, but fit to be compared with the times of other threads. */
static inline uint64_t log_time(void)
{
	struct thread_clock *clock = &own_stream.clock;
	uint64_t time = set_clock(clock);
	return clock->last = MAX(clock->last, time);
}

/** The number of the current pause, or 0. */
static inline uint64_t current_pause(void)
{
	uint64_t switches = __atomic_load_n(&log_head->switches, __ATOMIC_RELAXED);
	return switches % 2 ? switches : 0;
}

static inline bool stream_enter(struct stream *stream)
{
	if (UNLIKELY(stream->is_busy)) {
		COUNT_LOSS(dropped);
		return false;
	}
	stream->is_busy = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

static inline void stream_leave(struct stream *stream)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	stream->is_busy = false;
}

/** Add a record to a stream that was entered. */
static inline bool stream_append(struct stream *stream, struct itt_record record,
				 const void *payload, size_t size)
{
	size_t whole = sizeof(record) + itt_payload_size(record);
	if (UNLIKELY(!stream->chunk || stream->chunk->size - stream->chunk->used < whole) &&
	    !stream_grow(stream, whole))
		return false;
	struct itt_chunk *chunk = stream->chunk;
	char *at = (char *)chunk + chunk->used;
	memcpy(at, &record, sizeof(record));
	if (size)
		memcpy(at + sizeof(record), payload, size);
	__atomic_store_n(&chunk->used, chunk->used + (uint32_t)whole, __ATOMIC_RELEASE);
	return true;
}

/* A stub makes handles by itself until it loads us, so each learns its id when it is first used. */
static inline uint32_t text_id(const char *text, uint32_t *memo)
{
	uint32_t id = __atomic_load_n(memo, __ATOMIC_RELAXED);
	return LIKELY(id) ? id : learn_text(text, memo);
}

static inline struct itt_label label_of(struct api_domain *domain, struct api_string *name)
{
	return (struct itt_label){ name ? text_id(name->text, &name->spare_number) : 0,
				   domain ? text_id(domain->name, &domain->spare_number) : 0 };
}
