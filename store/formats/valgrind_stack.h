/* The stacks that Massif, DHAT and Memcheck write, turned into the frames that perf would give. */
#pragma once

#include "model/builder.h"

/** What Valgrind says about a frame. Any part may be empty. */
struct frame_text {
	uint64_t address;
	struct span name, object, file;
	uint32_t line;
};

struct valgrind_frame {
	uint64_t address;
	uint32_t function, as_inlined;
	uint32_t file, line;
	bool is_below_main; /* it stands for the C library's start-up code */
	bool is_nowhere;    /* neither its function nor its object is known */
};
typedef VEC(struct valgrind_frame) valgrind_frame_vec;

/** Split "0x1091A6: f(int) (a.cc:8)" or "0x48417B4: malloc (in /lib/libc.so.6)". */
struct frame_text frame_text_parse(struct span text);

struct perun_error *valgrind_frame_make(struct perun_builder *builder,
					const struct frame_text *text,
					struct valgrind_frame *ret) MUST_CHECK;

/** Where a cost goes. */
struct valgrind_place {
	uint32_t node, site;
};

/** @frames are innermost first, and are called from the node @outside. */
struct perun_error *valgrind_place_find(struct perun_builder *builder,
					const valgrind_frame_vec *frames, uint32_t outside,
					struct valgrind_place *ret) MUST_CHECK;

/** A @value of 0 adds nothing. */
struct perun_error *valgrind_cost(struct perun_builder *builder, uint32_t metric,
				  struct valgrind_place place, uint32_t thread,
				  int64_t value) MUST_CHECK;

/** An exact metric of the run's source, in bytes or as a count. */
struct perun_error *valgrind_metric(struct perun_builder *builder, const char *name,
				    const char *unit, enum combination combination,
				    uint32_t *ret) MUST_CHECK;
