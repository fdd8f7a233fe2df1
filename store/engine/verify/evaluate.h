/* The value of a term that needs no other event or context than the one in hand. */
#pragma once

#include "engine/verify/property.h"
#include "model/profile.h"

/** An event, with what the events before it tell. */
struct happening {
	struct event event; /* a snapshot has no thread, stack or name */
	int64_t duration;   /* of what it ends or covers; -1 if it has none */
	int64_t heap;	    /* -1 if unknown */
	uint32_t run;
	bool is_named; /* the property has its name */
};

/** What is known of a term in one profile. */
struct term_state {
	VEC(uint8_t)
	answers;      /* of its pattern, by text or node: 0 if not asked yet, else 1 plus it */
	uint32_t key; /* of a field: 1 plus its text, once that is known */
	size_t texts_searched; /* for that */
	int64_t *by_node;      /* a cost or a depth */
	double divisor;	       /* of those */
	struct value measured;
	bool was_found; /* its field, or what it is like */
};

struct evaluation {
	const struct property *property;
	const struct perun_profile *profile;
	struct term_state *states;
	struct perun_error *error; /* the first; a term that fails is null */

	const struct happening *happening; /* NULL for a context */
	const struct field *fields;	   /* the event's own */
	uint32_t node;
};

struct perun_error *evaluation_init(struct evaluation *evaluation, const struct property *property,
				    const struct perun_profile *profile) MUST_CHECK;
void evaluation_release(struct evaluation *evaluation);

struct value term_value(struct evaluation *evaluation, uint32_t id);
bool term_holds(struct evaluation *evaluation, uint32_t id);

/** Whether the pattern of term @id matches the profile's text number @text. */
bool name_matches(struct evaluation *evaluation, uint32_t id, uint32_t text);

extern const char *const event_kind_names[EVENT_SNAPSHOT + 1];
