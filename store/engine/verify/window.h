/*
 * Works out a formula with time bounds or with past operators at each event, in their order. Events
 * wait in a window until all is known of them. Every operator only moves forward through it, so an
 * event costs the same whatever the bounds.
 */
#pragma once

#include "engine/verify/evaluate.h"

/** A term that is worked out in the window. Its operands are earlier gates. */
struct circuit_gate {
	const struct term *term;
	uint32_t id;	      /* the term's */
	uint32_t left, right; /* NONE if it has none, or is a test of the event alone */
	/** Where the test @guard has the value @skips_at, nothing depends on this gate. */
	uint32_t guard;
	bool skips_at;
	bool is_test;
	bool is_positive; /* under an even number of negations */
};

struct circuit {
	VEC(struct circuit_gate) gates;
	VEC(uint32_t) outputs; /* gates; each is a bit of a letter */
};

/** Make the term @id the next output. */
struct perun_error *circuit_add(struct circuit *circuit, const struct property *property,
				uint32_t id, bool is_positive) MUST_CHECK;
void circuit_release(struct circuit *circuit);

struct gate_progress {
	uint64_t done; /* the events for which it has a value */
	uint64_t scan; /* the next that may settle an "until", or that a "since" has not taken in */
	int64_t time;  /* of the event that a "since" or a "previously" remembers */
	bool remembers;
};

struct window {
	uint64_t first, taken, count; /* counted from the start of the trace */
	size_t capacity;	      /* a power of two, or 0 */
	struct happening *rows;
	uint8_t *values; /* for each row, one for each gate */
	struct gate_progress *progress;
};

void window_release(struct window *window);
struct perun_error *window_copy(const struct circuit *circuit, const struct window *window,
				struct window *ret) MUST_CHECK;

/** Add the event that @evaluation has in hand, as @happening. */
struct perun_error *window_push(const struct circuit *circuit, struct window *window,
				const struct happening *happening,
				struct evaluation *evaluation) MUST_CHECK;

/** What is taken to follow the last event. */
enum sequel {
	SEQUEL_UNKNOWN, /* the trace goes on */
	SEQUEL_NOTHING,
	SEQUEL_HOPED_FOR, /* whatever an open obligation waits for */
};

/** Settle what can be, given that no event comes before @now. */
void window_advance(const struct circuit *circuit, struct window *window, int64_t now,
		    enum sequel sequel);

static inline const struct happening *window_row(const struct window *window, uint64_t position)
{
	return &window->rows[position & (window->capacity - 1)];
}

/** The next event of which all outputs are known, or NULL. It lasts until the next push. */
const struct happening *window_take(const struct circuit *circuit, struct window *window,
				    uint64_t *letter);

/** Whether it is as if it had seen no event, given that none comes before @now. */
bool window_is_at_rest(const struct circuit *circuit, const struct window *window, int64_t now);
