#include "engine/verify/window.h"

void circuit_release(struct circuit *circuit)
{
	vec_release(&circuit->gates);
	vec_release(&circuit->outputs);
}

/* In "p -> eventually q", only the events with p have to wait for a q. */
static void set_guard(struct circuit *circuit, const struct circuit_gate *parent, uint32_t test,
		      uint32_t other)
{
	struct circuit_gate *gates = circuit->gates.at, *guarded = &gates[other];
	while (!guarded->is_test && guarded->term->kind == TERM_NOT)
		guarded = &gates[guarded->right];
	if (!gates[test].is_test)
		return;
	guarded->guard = test;
	guarded->skips_at = parent->term->kind == TERM_OR;
}

/* NOLINTNEXTLINE(misc-no-recursion): there are at most MAX_TERMS */
static struct perun_error *add_gate(struct circuit *circuit, const struct property *property,
				    uint32_t id, bool is_positive, uint32_t *ret)
{
	const struct term *term = &property->terms.at[id];
	struct circuit_gate gate = { term,
				     id,
				     NONE,
				     NONE,
				     NONE,
				     .is_test = !(term->needs & NEEDS_TRACE),
				     .is_positive = is_positive };
	bool needs_left =
		term->left != NONE &&
		!(term->kind >= TERM_NEXT && property->terms.at[term->left].kind == TERM_CONSTANT &&
		  property->terms.at[term->left].constant.integer);
	if (!gate.is_test && needs_left)
		TRY(add_gate(circuit, property, term->left, is_positive, &gate.left));
	if (!gate.is_test)
		TRY(add_gate(circuit, property, term->right,
			     is_positive != (term->kind == TERM_NOT), &gate.right));
	if (!gate.is_test && (term->kind == TERM_AND || term->kind == TERM_OR)) {
		set_guard(circuit, &gate, gate.left, gate.right);
		set_guard(circuit, &gate, gate.right, gate.left);
	}
	*ret = (uint32_t)circuit->gates.count;
	return vec_push(&circuit->gates, gate);
}

struct perun_error *circuit_add(struct circuit *circuit, const struct property *property,
				uint32_t id, bool is_positive)
{
	uint32_t gate;
	TRY(add_gate(circuit, property, id, is_positive, &gate));
	return vec_push(&circuit->outputs, gate);
}

void window_release(struct window *window)
{
	free(window->rows);
	free(window->values);
	free(window->progress);
	*window = (struct window){ 0 };
}

static inline uint8_t *values_at(const struct circuit *circuit, const struct window *window,
				 uint64_t position)
{
	return &window->values[(position & (window->capacity - 1)) * circuit->gates.count];
}

static struct perun_error *copy_with_room(const struct circuit *circuit,
					  const struct window *window, size_t capacity,
					  struct window *ret)
{
	size_t gates = circuit->gates.count;
	*ret = (struct window){ window->first, window->taken, window->count, capacity };
	TRY(ALLOCATE(ret->rows, capacity));
	TRY(ALLOCATE(ret->values, capacity * gates));
	TRY(ALLOCATE(ret->progress, gates));
	if (window->progress)
		memcpy(ret->progress, window->progress, gates * sizeof(*ret->progress));
	for (uint64_t i = window->first; i < window->count; i++) {
		ret->rows[i & (capacity - 1)] = *window_row(window, i);
		memcpy(values_at(circuit, ret, i), values_at(circuit, window, i), gates);
	}
	return NULL;
}

struct perun_error *window_copy(const struct circuit *circuit, const struct window *window,
				struct window *ret)
{
	return copy_with_room(circuit, window, window->capacity, ret);
}

/* Drop the rows that nothing will look at again, and grow if that leaves it over half full. */
static struct perun_error *make_room(const struct circuit *circuit, struct window *window)
{
	window->first = window->taken;
	for (size_t i = 0; window->progress && i < circuit->gates.count; i++) {
		const struct gate_progress *progress = &window->progress[i];
		uint64_t oldest = circuit->gates.at[i].term->kind == TERM_SINCE ? progress->scan
										: progress->done;
		window->first = MIN(window->first, oldest);
	}
	if (window->capacity && window->count - window->first <= window->capacity / 2)
		return NULL;
	SCOPED(window) larger = { 0 };
	TRY(copy_with_room(circuit, window, MAX(2 * window->capacity, 8), &larger));
	struct window old = *window;
	*window = larger;
	larger = old;
	return NULL;
}

struct perun_error *window_push(const struct circuit *circuit, struct window *window,
				const struct happening *happening, struct evaluation *evaluation)
{
	if (UNLIKELY(window->count - window->first == window->capacity))
		TRY(make_room(circuit, window));
	uint8_t *values = values_at(circuit, window, window->count);
	window->rows[window->count++ & (window->capacity - 1)] = *happening;
	for (size_t i = 0; i < circuit->gates.count; i++) {
		if (!circuit->gates.at[i].is_test)
			continue;
		values[i] = term_holds(evaluation, circuit->gates.at[i].id);
		window->progress[i].done = window->count;
	}
	return NULL;
}

/** One gate at work. */
struct sweep {
	const struct circuit *circuit;
	const struct window *window;
	const struct circuit_gate *gate;
	uint64_t ready; /* the events for which its operands have values */
	int64_t now;
	enum sequel sequel;
};

static inline bool operand_at(const struct sweep *sweep, uint32_t operand, uint64_t position)
{
	return operand == NONE || values_at(sweep->circuit, sweep->window, position)[operand];
}

/* From @since to an event, or to the earliest time at which one that has not come yet can. */
static inline uint64_t time_until(const struct sweep *sweep, int64_t since, uint64_t position)
{
	return (uint64_t)(position < sweep->window->count
				  ? window_row(sweep->window, position)->event.time
				  : sweep->now) -
	       (uint64_t)since;
}

enum {
	NOT_YET = -1
};

/* The value at progress->done, or NOT_YET. "next" is an "until" that looks at one event alone. */
static inline int look_ahead(const struct sweep *sweep, struct gate_progress *progress)
{
	const struct circuit_gate *gate = sweep->gate;
	bool is_next = gate->term->kind == TERM_NEXT;
	if (gate->guard != NONE && operand_at(sweep, gate->guard, progress->done) == gate->skips_at)
		return false;
	int64_t start = window_row(sweep->window, progress->done)->event.time;
	for (progress->scan = MAX(progress->scan, progress->done + is_next);; progress->scan++) {
		uint64_t passed = time_until(sweep, start, progress->scan);
		if (passed > (uint64_t)gate->term->high)
			return false;
		if (progress->scan >= sweep->ready)
			return sweep->sequel == SEQUEL_UNKNOWN
				       ? NOT_YET
				       : sweep->sequel == SEQUEL_HOPED_FOR && gate->is_positive;
		if (passed >= (uint64_t)gate->term->low &&
		    operand_at(sweep, gate->right, progress->scan))
			return true;
		if (is_next || !operand_at(sweep, gate->left, progress->scan))
			return false;
	}
}

static inline bool look_back(const struct sweep *sweep, struct gate_progress *progress)
{
	const struct circuit_gate *gate = sweep->gate;
	uint64_t at = progress->done;
	if (gate->term->kind == TERM_PREVIOUS) {
		uint64_t passed = time_until(sweep, progress->time, at);
		bool value = progress->remembers && passed >= (uint64_t)gate->term->low &&
			     passed <= (uint64_t)gate->term->high;
		progress->remembers = operand_at(sweep, gate->right, at);
		progress->time = window_row(sweep->window, at)->event.time;
		return value;
	}
	if (!operand_at(sweep, gate->left, at)) {
		progress->remembers = false;
		progress->scan = at;
	}
	for (; progress->scan <= at; progress->scan++) {
		int64_t time = window_row(sweep->window, progress->scan)->event.time;
		if (!operand_at(sweep, gate->right, progress->scan))
			continue;
		if (time_until(sweep, time, at) < (uint64_t)gate->term->low)
			break;
		progress->remembers = true;
		progress->time = time;
	}
	return progress->remembers &=
	       time_until(sweep, progress->time, at) <= (uint64_t)gate->term->high;
}

static inline int next_value(const struct sweep *sweep, struct gate_progress *progress)
{
	const struct circuit_gate *gate = sweep->gate;
	enum term_kind kind = gate->term->kind;
	if (kind == TERM_NEXT || kind == TERM_UNTIL)
		return look_ahead(sweep, progress);
	if (progress->done >= sweep->ready)
		return NOT_YET;
	if (kind == TERM_PREVIOUS || kind == TERM_SINCE)
		return look_back(sweep, progress);
	bool left = operand_at(sweep, gate->left, progress->done),
	     right = operand_at(sweep, gate->right, progress->done);
	return kind == TERM_NOT ? !right : kind == TERM_AND ? left & right : left | right;
}

void window_advance(const struct circuit *circuit, struct window *window, int64_t now,
		    enum sequel sequel)
{
	for (size_t i = 0; i < circuit->gates.count; i++) {
		const struct circuit_gate *gate = &circuit->gates.at[i];
		if (gate->is_test)
			continue;
		struct sweep sweep = { circuit, window, gate, window->progress[gate->right].done,
				       now,	sequel };
		if (gate->left != NONE)
			sweep.ready = MIN(sweep.ready, window->progress[gate->left].done);
		struct gate_progress progress = window->progress[i];
		for (int value; progress.done < window->count &&
				(value = next_value(&sweep, &progress)) != NOT_YET;)
			values_at(circuit, window, progress.done++)[i] = (uint8_t)value;
		window->progress[i] = progress;
	}
}

const struct happening *window_take(const struct circuit *circuit, struct window *window,
				    uint64_t *letter)
{
	if (window->taken == window->count)
		return NULL;
	const uint8_t *values = values_at(circuit, window, window->taken);
	*letter = 0;
	for (size_t i = 0; i < circuit->outputs.count; i++) {
		if (window->progress[circuit->outputs.at[i]].done == window->taken)
			return NULL;
		*letter |= (uint64_t)values[circuit->outputs.at[i]] << i;
	}
	return window_row(window, window->taken++);
}

bool window_is_at_rest(const struct circuit *circuit, const struct window *window, int64_t now)
{
	for (size_t i = 0; i < circuit->gates.count; i++) {
		const struct gate_progress *progress = &window->progress[i];
		bool remembers =
			progress->remembers &&
			(now < progress->time || (uint64_t)now - (uint64_t)progress->time <=
							 (uint64_t)circuit->gates.at[i].term->high);
		if (progress->done < window->count || remembers ||
		    (circuit->gates.at[i].term->kind == TERM_SINCE &&
		     progress->scan < window->count))
			return false;
	}
	return window->taken == window->count;
}
