#include "engine/verify/monitor.h"

enum {
	NEIGHBOURS = 2, /* the events that a witness shows before and after its culprit */
};

struct monitor {
	struct monitor *next;
	uint32_t hash, run;
	struct value keys[MAX_KEYS];

	struct window window;
	uint32_t state;
	bool is_decided;
	int64_t latest;
	/** The event that took it out of its first state, or since which it is not content. */
	struct happening opening;
	struct happening
		before[NEIGHBOURS]; /* the last that the property names, the newest first */
};

static void monitor_free(struct monitor *monitor)
{
	if (monitor)
		window_release(&monitor->window);
	free(monitor);
}

static void forget_profile(struct monitors *monitors)
{
	vec_for_each(bucket, &monitors->buckets)
		for (struct monitor *next; *bucket; *bucket = next) {
			next = (*bucket)->next;
			monitor_free(*bucket);
		}
	monitor_free(TAKE(monitors->spare));
	vec_release(&monitors->buckets);
	vec_release(&monitors->by_thread);
	vec_release(&monitors->named);
	monitors->count = 0;
	monitors->accused = NULL;
}

void monitors_release(struct monitors *monitors)
{
	forget_profile(monitors);
	automaton_release(&monitors->automaton);
}

struct perun_error *monitors_init(struct monitors *monitors, struct property_finding *finding,
				  struct evaluation *evaluation)
{
	const struct property *property = finding->property;
	*monitors = (struct monitors){ finding, .evaluation = evaluation, .is_by_thread = true };
	for (size_t i = 0; i < property->key_count; i++) {
		enum term_kind kind = property->terms.at[property->keys[i]].kind;
		monitors->is_by_thread &= kind >= TERM_THREAD && kind <= TERM_TASK;
	}
	monitors->reads_durations = property_has(property, TERM_DURATION);
	monitors->names_events = property_has(property, TERM_EVENT);
	return automaton_init(&monitors->automaton, property);
}

/* Finding the monitor of an event */

static struct monitor **bucket_of(const struct monitors *monitors, uint32_t hash)
{
	return &monitors->buckets.at[hash & (monitors->buckets.count - 1)];
}

static struct perun_error *grow_buckets(struct monitors *monitors)
{
	size_t old = monitors->buckets.count;
	TRY(vec_resize(&monitors->buckets, MAX(2 * old, 16)));
	for (size_t i = 0; i < old; i++) {
		for (struct monitor *next, *monitor = TAKE(monitors->buckets.at[i]); monitor;
		     monitor = next) {
			next = monitor->next;
			monitor->next = *bucket_of(monitors, monitor->hash);
			*bucket_of(monitors, monitor->hash) = monitor;
		}
	}
	return NULL;
}

/* NULL if the event lacks one of the keys. */
static struct perun_error *find_by_keys(struct monitors *monitors, struct monitor **ret)
{
	const struct property *property = monitors->finding->property;
	struct value keys[MAX_KEYS] = { 0 };
	uint32_t run = monitors->evaluation->happening->run, hash = run;
	*ret = NULL;
	for (size_t i = 0; i < property->key_count; i++) {
		keys[i] = term_value(monitors->evaluation, property->keys[i]);
		if (keys[i].type == PERUN_NULL)
			return NULL;
		hash = hash_pair(hash, value_hash(keys[i]));
	}
	if (monitors->count >= monitors->buckets.count)
		TRY(grow_buckets(monitors));
	for (*ret = *bucket_of(monitors, hash); *ret; *ret = (*ret)->next) {
		bool is_same = (*ret)->hash == hash && (*ret)->run == run;
		for (size_t i = 0; is_same && i < property->key_count; i++)
			is_same = !value_compare((*ret)->keys[i], keys[i]);
		if (is_same)
			return NULL;
	}
	if (!monitors->spare)
		TRY(ALLOCATE(monitors->spare, 1));
	struct monitor *monitor = *ret = TAKE(monitors->spare);
	*monitor = (struct monitor){ *bucket_of(monitors, hash), hash, run,
				     .window = monitor->window, .latest = INT64_MIN };
	memcpy(monitor->keys, keys, sizeof(keys));
	*bucket_of(monitors, hash) = monitor;
	monitors->count++;
	return NULL;
}

static inline struct perun_error *find_monitor(struct monitors *monitors, struct monitor **ret)
{
	const struct event *event = &monitors->evaluation->happening->event;
	if (!monitors->is_by_thread || event->kind == EVENT_SNAPSHOT)
		return find_by_keys(monitors, ret);
	if (UNLIKELY(event->thread >= monitors->by_thread.count))
		TRY(vec_resize(&monitors->by_thread, event->thread + (size_t)1));
	if (UNLIKELY(!monitors->by_thread.at[event->thread]))
		TRY(find_by_keys(monitors, &monitors->by_thread.at[event->thread]));
	*ret = monitors->by_thread.at[event->thread];
	return NULL;
}

/* Keys come and go, and a monitor that is as good as new need not wait for its own to return. */
static void retire_if_idle(struct monitors *monitors, struct monitor *monitor, int64_t now)
{
	if (monitor->state != START_STATE || !monitors->automaton.is_invariant ||
	    monitor == monitors->accused ||
	    !window_is_at_rest(&monitors->automaton.circuit, &monitor->window, now))
		return;
	struct monitor **link = bucket_of(monitors, monitor->hash);
	while (*link != monitor)
		link = &(*link)->next;
	*link = monitor->next;
	monitors->count--;
	monitor_free(monitors->spare);
	monitors->spare = monitor;
	for (size_t i = 0; monitor->window.progress && i < monitors->automaton.circuit.gates.count;
	     i++)
		monitor->window.progress[i].remembers = false;
}

/* Witnesses */

static inline struct perun_error *is_named(struct monitors *monitors, const struct event *event,
					   bool *ret)
{
	const struct property *property = monitors->finding->property;
	if (UNLIKELY(event->name >= monitors->named.count))
		TRY(vec_resize(&monitors->named, event->name + (size_t)1));
	uint8_t *answer = &monitors->named.at[event->name];
	for (uint32_t id = 0; !*answer && id < property->terms.count; id++)
		if (property->terms.at[id].kind == TERM_EVENT &&
		    name_matches(monitors->evaluation, id, event->name))
			*answer = 2;
	*answer = MAX(*answer, 1);
	*ret = *answer == 2;
	return NULL;
}

static struct perun_error *testify(struct monitors *monitors, struct witness *witness,
				   const struct happening *happening)
{
	const struct field *fields = NULL;
	if (happening->event.field_count)
		TRY(monitors->keeper->find(monitors->keeper, &happening->event, &fields));
	return keep_event(monitors->finding, witness, monitors->evaluation->profile, happening,
			  fields);
}

static size_t events_after_culprit(const struct witness *witness)
{
	size_t count = 0;
	while (!witness->events.at[witness->events.count - 1 - count].is_culprit)
		count++;
	return count;
}

/* @has_opening if the monitor was not in its first state when @culprit came. */
static struct perun_error *write_witness(struct monitors *monitors, const struct monitor *monitor,
					 const struct happening *culprit, bool has_opening,
					 struct witness *witness)
{
	const struct window *window = &monitor->window;
	witness_release(witness);
	if (has_opening)
		TRY(testify(monitors, witness, &monitor->opening));
	for (int i = NEIGHBOURS;
	     !has_opening && vec_last(&monitors->finding->property->terms)->needs & NEEDS_PAST &&
	     i-- > 0;)
		if (monitor->before[i].is_named && culprit != &monitor->opening)
			TRY(testify(monitors, witness, &monitor->before[i]));
	TRY(testify(monitors, witness, culprit));
	vec_last(&witness->events)->is_culprit = true;
	for (uint64_t at = window->taken;
	     at < window->count && events_after_culprit(witness) < NEIGHBOURS; at++)
		if (window_row(window, at)->is_named)
			TRY(testify(monitors, witness, window_row(window, at)));
	return NULL;
}

static bool has_deadline(const struct property *property)
{
	vec_for_each(term, &property->terms)
		if (term->kind == TERM_UNTIL && term->high != UNBOUNDED)
			return true;
	return false;
}

/* Monitors decide in any order, and the witness is of the earliest. */
static struct perun_error *blame(struct monitors *monitors, const struct monitor *monitor,
				 const struct happening *culprit, bool has_opening,
				 enum sequel sequel)
{
	struct property_finding *finding = monitors->finding;
	bool is_open = sequel == SEQUEL_NOTHING;
	int64_t *earliest = is_open ? &monitors->open_at : &monitors->violated_at;
	if ((is_open ? finding->open++ : finding->violations++) && culprit->event.time >= *earliest)
		return NULL;
	*earliest = culprit->event.time;
	if (!is_open)
		monitors->accused = has_deadline(finding->property) && sequel == SEQUEL_UNKNOWN
					    ? monitor
					    : NULL;
	return write_witness(monitors, monitor, culprit, has_opening,
			     is_open ? &finding->left_open : &finding->violated);
}

/* What was due is the most telling event, though it comes after the verdict. */
static struct perun_error *add_late_event(struct monitors *monitors,
					  const struct happening *happening)
{
	struct witness *witness = &monitors->finding->violated;
	monitors->accused = NULL;
	return events_after_culprit(witness) ? NULL : testify(monitors, witness, happening);
}

/* Deciding */

static inline struct perun_error *settle(struct monitors *monitors, struct monitor *monitor,
					 int64_t now, enum sequel sequel)
{
	struct automaton *automaton = &monitors->automaton;
	const struct happening *happening;
	uint64_t letter;
	window_advance(&automaton->circuit, &monitor->window, MAX(now, monitor->latest), sequel);
	while (!monitor->is_decided &&
	       (happening = window_take(&automaton->circuit, &monitor->window, &letter))) {
		uint32_t old = monitor->state;
		TRY(automaton_step(automaton, &monitor->state, letter));
		const struct automaton_state *states = automaton->states.at,
					     *state = &states[monitor->state];
		if (UNLIKELY(state->is_lost)) {
			TRY(blame(monitors, monitor, happening, old != START_STATE, sequel));
			monitor->state = START_STATE;
		} else if (monitor->state != old &&
			   (old == START_STATE || (states[old].is_content && !state->is_content))) {
			monitor->opening = *happening;
		}
		monitor->is_decided = state->is_won || (state->is_lost && !automaton->is_invariant);
		if (happening->is_named) {
			memmove(monitor->before + 1, monitor->before,
				(NEIGHBOURS - 1) * sizeof(*monitor->before));
			monitor->before[0] = *happening;
		}
	}
	return NULL;
}

/* A key that never returns would keep its monitor, though its bounds have long passed. */
static struct perun_error *retire_expired(struct monitors *monitors, const struct happening *newest)
{
	int64_t now = MAX(newest->event.time, INT64_MIN + monitors->disorder) - monitors->disorder;
	vec_for_each(bucket, &monitors->buckets) {
		for (struct monitor *next, *monitor = *bucket; monitor; monitor = next) {
			next = monitor->next;
			if (monitor->run != newest->run)
				continue;
			TRY(settle(monitors, monitor, now, SEQUEL_UNKNOWN));
			retire_if_idle(monitors, monitor, now);
		}
	}
	/* So that the next search is as far off as this one was long. */
	return monitors->count > monitors->buckets.count / 2 ? grow_buckets(monitors) : NULL;
}

struct perun_error *monitors_take(struct monitors *monitors)
{
	struct evaluation *evaluation = monitors->evaluation;
	struct monitor *monitor;
	if (UNLIKELY(!monitors->is_by_thread && monitors->count >= monitors->buckets.count))
		TRY(retire_expired(monitors, evaluation->happening));
	TRY(find_monitor(monitors, &monitor));
	if (!monitor)
		return NULL;
	monitors->finding->events++;
	struct happening happening = *evaluation->happening;
	/* Events from several processors may arrive a little out of order. */
	monitor->latest = happening.event.time = MAX(happening.event.time, monitor->latest);
	if (happening.event.kind != EVENT_SNAPSHOT)
		TRY(is_named(monitors, &happening.event, &happening.is_named));
	if (UNLIKELY(monitors->reads_durations && happening.duration < 0) &&
	    happening.event.kind == PERUN_EXIT && (happening.is_named || !monitors->names_events)) {
		monitors->unopened += !monitor->is_decided;
		return NULL;
	}
	if (UNLIKELY(monitor == monitors->accused && happening.is_named))
		TRY(add_late_event(monitors, &happening));
	if (monitor->is_decided)
		return NULL;
	TRY(window_push(&monitors->automaton.circuit, &monitor->window, &happening, evaluation));
	TRY(settle(monitors, monitor, monitor->latest, SEQUEL_UNKNOWN));
	if (!monitors->is_by_thread)
		retire_if_idle(monitors, monitor, monitor->latest);
	return NULL;
}

struct perun_error *monitors_wait(struct monitors *monitors, int64_t now)
{
	vec_for_each(bucket, &monitors->buckets)
		for (struct monitor *monitor = *bucket; monitor; monitor = monitor->next)
			TRY(settle(monitors, monitor, now, SEQUEL_UNKNOWN));
	return NULL;
}

/* It is violated if it fails even with all that it waits for, and open if it fails only without. */
static struct perun_error *end_monitor(struct monitors *monitors, struct monitor *monitor,
				       int64_t end)
{
	TRY(settle(monitors, monitor, end, SEQUEL_UNKNOWN));
	if (monitor->is_decided)
		return NULL;
	struct monitor hopeful = *monitor;
	SCOPED(window) copy = { 0 };
	uint64_t violations = monitors->finding->violations;
	TRY(window_copy(&monitors->automaton.circuit, &monitor->window, &copy));
	hopeful.window = copy;
	TRY(settle(monitors, &hopeful, end, SEQUEL_HOPED_FOR));
	if (monitors->finding->violations > violations)
		return NULL;
	TRY(settle(monitors, monitor, end, SEQUEL_NOTHING));
	return monitor->is_decided || monitors->automaton.states.at[monitor->state].is_content
		       ? NULL
		       : blame(monitors, monitor, &monitor->opening, false, SEQUEL_NOTHING);
}

struct perun_error *monitors_end(struct monitors *monitors, const int64_t *ends)
{
	vec_for_each(bucket, &monitors->buckets)
		for (struct monitor *monitor = *bucket; monitor; monitor = monitor->next)
			TRY(end_monitor(monitors, monitor, ends[monitor->run]));
	forget_profile(monitors);
	/* The first profile's witness stays. */
	monitors->violated_at = monitors->open_at = INT64_MIN;
	return NULL;
}
