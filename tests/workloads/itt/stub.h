/*
 * A client's side of the ITT protocol, with the names of Intel's headers, as Debian has none. It
 * loads the collector at start_stub(); handles that are made before that are the client's own.
 */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typedef struct {
	volatile int flags;
	const char *name;
	void *rest[4];
} __itt_domain;

typedef struct {
	const char *text;
	void *rest[4];
} __itt_string_handle;

typedef struct {
	uint64_t d1, d2, d3;
} __itt_id;

typedef struct {
	uint64_t clock_freq, clock_base;
} __itt_clock_info;

typedef void *__itt_counter;
static const __itt_id __itt_null;

enum {
	__itt_metadata_s32 = 4,
	__itt_metadata_double = 8,
	__itt_scope_global = 1
};

/* clang-format off */
#define ENTRIES(X) \
	X(void, pause, void) X(void, resume, void) X(void, detach, void) \
	X(void, thread_set_name, const char *) \
	X(void, task_begin, __itt_domain *, __itt_id, __itt_id, __itt_string_handle *) \
	X(void, task_end, __itt_domain *) \
	X(void, task_begin_overlapped, __itt_domain *, __itt_id, __itt_id, __itt_string_handle *) \
	X(void, task_end_overlapped, __itt_domain *, __itt_id) \
	X(void *, clock_domain_create, void (*)(__itt_clock_info *, void *), void *) \
	X(void, task_begin_ex, __itt_domain *, void *, uint64_t, __itt_id, __itt_id, __itt_string_handle *) \
	X(void, task_end_ex, __itt_domain *, void *, uint64_t) \
	X(uint64_t, get_timestamp, void) \
	X(void, frame_begin_v3, __itt_domain *, __itt_id *) \
	X(void, frame_end_v3, __itt_domain *, __itt_id *) \
	X(void, frame_submit_v3, __itt_domain *, __itt_id *, uint64_t, uint64_t) \
	X(int, event_create, const char *, int) X(int, event_start, int) X(int, event_end, int) \
	X(void, marker, __itt_domain *, __itt_id, __itt_string_handle *, int) \
	X(__itt_counter, counter_create, const char *, const char *) \
	X(__itt_counter, counter_create_typed, const char *, const char *, int) \
	X(void, counter_inc_delta, __itt_counter, uint64_t) X(void, counter_dec, __itt_counter) \
	X(void, counter_set_value, __itt_counter, void *) \
	X(void, metadata_add, __itt_domain *, __itt_id, __itt_string_handle *, int, size_t, void *) \
	X(void, metadata_str_add, __itt_domain *, __itt_id, __itt_string_handle *, const char *, size_t) \
	X(void, set_track, void *)

#define DECLARE(result, name, ...) static result (*__itt_##name)(__VA_ARGS__);
ENTRIES(DECLARE)
/* clang-format on */

static __itt_domain *(*create_domain)(const char *);
static __itt_string_handle *(*create_string)(const char *);

static inline __itt_domain *__itt_domain_create(const char *name)
{
	static __itt_domain early;
	if (create_domain)
		return create_domain(name);
	early = (__itt_domain){ 1, name };
	return &early;
}

static inline __itt_string_handle *__itt_string_handle_create(const char *text)
{
	static __itt_string_handle early;
	if (create_string)
		return create_string(text);
	early.text = text;
	return &early;
}

static inline void start_stub(void)
{
#define LIST(result, name, ...) { "__itt_" #name, &__itt_##name },
	static struct {
		const char *name;
		void *slot, *first_call, *fallback;
		int group;
	} entries[] = { { "__itt_domain_create", &create_domain },
			{ "__itt_string_handle_create", &create_string },
			ENTRIES(LIST){ 0 } };
	static struct {
		uint64_t magic, major, minor, build, flags[3];
		pthread_mutex_t mutex;
		void *unused[3], *entries, *lists[8];
	} module = { .build = 20230630, .entries = entries };
	const char *path = getenv("INTEL_LIBITTNOTIFY64");
	void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
	void (*start)(void *, int) = library ? dlsym(library, "__itt_api_init") : NULL;
	if (!start)
		abort();
	start(&module, -1);
}

typedef struct {
	unsigned Offset, LineNumber;
} LineNumberInfo;

typedef struct {
	unsigned method_id;
	char *method_name;
	void *method_load_address;
	unsigned method_size, line_number_size;
	LineNumberInfo *line_number_table;
	unsigned class_id;
	char *class_file_name, *source_file_name;
} iJIT_Method_Load;

enum {
	iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED = 13
};

static inline int iJIT_NotifyEvent(int event, void *data)
{
	const char *path = getenv("INTEL_JIT_PROFILER64");
	void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
	int (*start)(void) = library ? dlsym(library, "Initialize") : NULL;
	int (*notify)(int, void *) = library ? dlsym(library, "NotifyEvent") : NULL;
	return start && notify && start() ? notify(event, data) : 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
