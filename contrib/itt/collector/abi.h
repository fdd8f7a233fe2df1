/* The structures that a program's ITT stub shares with a collector, on 64-bit Linux. */
#pragma once

#include <pthread.h>
#include <stdint.h>

struct api_entry {
	const char *name; /* NULL at the end of the table */
	void **slot;
	void *first_call, *fallback;
	int group;
};

/* The spare members of these three are for the collector. */
struct api_domain {
	volatile int is_enabled;
	const char *name;
	void *wide_name;
	uint32_t spare_number;
	void *spare_pointer;
	struct api_domain *next;
};

struct api_string {
	const char *text;
	void *wide_text;
	uint32_t spare_number;
	void *spare_pointer;
	struct api_string *next;
};

struct api_counter {
	const char *name;
	void *wide_name;
	const char *domain;
	void *wide_domain;
	int type;
	void *spare_pointer;
	struct api_counter *next;
};

/** Each module that links the stub has one. What follows these members varies by version. */
struct api_module {
	unsigned char magic[8];
	unsigned long major, minor, build;
	long is_initialised, has_mutex, spin;
	pthread_mutex_t mutex;
	void *library, *error_handler, *library_path;
	struct api_entry *entries;
	void *next, *threads;
	struct api_domain *domains;
};

struct api_id {
	uint64_t parts[3];
};

struct api_clock_reading {
	uint64_t frequency, ticks;
};

typedef void api_clock_function(struct api_clock_reading *reading, void *data);

struct api_clock {
	struct api_clock_reading reading;
	api_clock_function *read;
	void *data;
	int spare_number;
	void *spare_pointer;
	struct api_clock *next;
	uint64_t read_at; /* ours */
};

enum api_type {
	API_UNKNOWN_TYPE,
	API_U64,
	API_S64,
	API_U32,
	API_S32,
	API_U16,
	API_S16,
	API_FLOAT,
	API_DOUBLE
};

enum {
	API_SCOPE_TASK = 4,
	API_COLLECTION_HOST = 1 /* a bit of a collection scope */
};

enum api_jit_event {
	API_JIT_SHUTDOWN = 2,
	API_JIT_LOAD = 13,
	API_JIT_UNLOAD,
	API_JIT_UPDATE,
	API_JIT_INLINE_LOAD,
	API_JIT_UPDATE_V2,
	API_JIT_LOAD_V2 = 21,
	API_JIT_LOAD_V3
};

struct api_line {
	uint32_t end; /* the offset of the first byte after the line's code */
	uint32_t line;
};

/** How all the events that load a method begin. */
struct api_method {
	uint32_t id, parent_id;
	const char *name;
	const void *address;
	uint32_t size, line_count;
	const struct api_line *lines;
	/** The source file is the last in API_JIT_LOAD, which has a class id first; else the
	 * second. */
	const char *tail[];
};
