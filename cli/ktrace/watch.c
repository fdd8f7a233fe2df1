#include "cli/ktrace/watch.h"

#include "cli/console.h"
#include "views/verify_view.h"

/* An event gets its time before it gets into the buffer, so a deadline is trusted only after this.
 */
#define PATIENCE INT64_C(200000000)

static struct perun_error *take(struct live_events *live, const struct event *event,
				const struct field *fields)
{
	struct watch *watch = (struct watch *)live;
	watch->current = event;
	return verification_take(&watch->verification, event, fields);
}

/* Only the newest event still has its fields. */
static struct perun_error *find_fields(struct field_keeper *keeper, const struct event *event,
				       const struct field **ret)
{
	const struct watch *watch = (const void *)((char *)keeper - offsetof(struct watch, keeper));
	bool is_newest = watch->current->time == event->time &&
			 watch->current->node == event->node &&
			 watch->current->field_count == event->field_count;
	*ret = is_newest ? watch->live.harvest.builder->profile->fields.at : NULL;
	return NULL;
}

struct perun_error *watch_init(struct watch *watch, const pattern_vec *texts,
			       const pattern_vec *files)
{
	watch->live.take = take;
	watch->keeper.find = find_fields;
	TRY(load_properties(&watch->properties, files, false));
	vec_for_each(text, texts)
		TRY(properties_add(&watch->properties, span_of(*text), NULL, 0));
	TRY(verification_init(&watch->verification, &watch->properties));
	return verification_needs_baseline(&watch->verification)
		       ? fail("ktrace has no baseline; use 'perun verify --baseline' afterwards")
		       : NULL;
}

static void forget_execution(struct watch *watch)
{
	verification_release(&watch->verification);
	live_events_release(&watch->live);
	free(TAKE(watch->was_announced));
}

void watch_release(struct watch *watch)
{
	forget_execution(watch);
	properties_release(&watch->properties);
}

struct perun_error *watch_start(struct watch *watch, const struct trace_tree *tree)
{
	forget_execution(watch);
	TRY(ALLOCATE(watch->was_announced, watch->properties.all.count));
	TRY(verification_init(&watch->verification, &watch->properties));
	watch->verification.disorder = PATIENCE;
	TRY(live_events_start(&watch->live, tree));
	return verification_begin(&watch->verification, watch->live.harvest.builder->profile,
				  TARGET, &watch->keeper);
}

struct perun_error *watch_look(struct watch *watch, int64_t now)
{
	if (!watch->live.origin || now - watch->last_look < PATIENCE / 2)
		return NULL;
	watch->last_look = now;
	TRY(verification_wait(&watch->verification, now - PATIENCE - watch->live.origin));
	for (size_t i = 0; i < watch->properties.all.count; i++) {
		const struct witness *witness = &watch->verification.checks.at[i].finding.violated;
		vec_for_each(event, &witness->events)
			if (event->is_culprit && !watch->was_announced[i])
				say("fails at %.6f s, in thread %d: %s", (double)event->time / 1e9,
				    event->tid, property_title(&watch->properties.all.at[i]));
		watch->was_announced[i] = witness->events.count;
	}
	return NULL;
}

struct perun_error *watch_finish(struct watch *watch, const struct perun_profile *profile,
				 int64_t end)
{
	struct verification *verification = &watch->verification;
	if (watch->live.origin)
		TRY(verification_wait(verification, end - watch->live.origin));
	TRY(verification_end(verification, INT64_MAX));
	TRY(verification_judge(verification,
			       (const struct perun_profile *[SIDES]){ [TARGET] = profile }));
	watch->outcome = MAX(watch->outcome, verification->outcome);
	say_property_warnings(verification);
	TRY(verification_print(verification, &watch->terminal));
	fflush(watch->terminal.out);
	return NULL;
}
