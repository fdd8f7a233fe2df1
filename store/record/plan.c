#include "record/plan.h"

#include "base/files.h"

static bool invites(const struct collector *host, const struct collector *guest)
{
	for (const char *const *name = host->shares_with; name && *name; name++)
		if (!strcmp(*name, guest->name))
			return true;
	return false;
}

static bool may_share(const struct collector *a, const struct collector *b)
{
	if ((a->distorts && b->needs_true_time) || (b->distorts && a->needs_true_time))
		return false;
	return invites(a, b) || invites(b, a);
}

static bool may_join(const struct step *step, const struct collector *collector)
{
	vec_for_each(member, &step->members)
		if (!may_share(member->collector, collector))
			return false;
	return true;
}

static struct perun_error *join(struct step *step, const struct collector *collector)
{
	TRY(vec_push(&step->members, (struct collection){ .collector = collector }));
	vec_last(&step->members)->state = allocate_zeroed(1, MAX(collector->state_size, 1));
	return vec_last(&step->members)->state ? NULL : &out_of_memory;
}

static struct perun_error *place(struct plan *plan, const struct collector *collector)
{
	size_t index = 0;
	while (index < plan->steps.count && !may_join(&plan->steps.at[index], collector))
		index++;
	if (index == plan->steps.count)
		TRY(vec_resize(&plan->steps, index + 1));
	return join(&plan->steps.at[index], collector);
}

static struct perun_error *place_everywhere(struct plan *plan, const struct collector *collector)
{
	vec_for_each(step, &plan->steps)
		if (may_join(step, collector))
			TRY(join(step, collector));
	return plan_has(plan, collector) ? NULL : place(plan, collector);
}

/* Times from executions of different kinds would mix into one mean, so only one gives them. */
static void choose_timed_step(struct plan *plan)
{
	struct step *chosen = NULL;
	vec_for_each(step, &plan->steps) {
		bool distorted = false, wanted = false;
		vec_for_each(member, &step->members) {
			distorted |= member->collector->distorts;
			wanted |= member->collector->needs_true_time;
		}
		if (!distorted && (wanted || !chosen))
			chosen = step;
	}
	if (chosen)
		chosen->is_timed = true;
}

static struct perun_error *unknown(const struct collector *const *table, struct span name)
{
	SCOPED_VEC byte_vec choices = { 0 };
	for (; *table; table++) {
		TRY(vec_append(&choices, ", ", choices.count ? 2 : 0));
		TRY(vec_append(&choices, (*table)->name, strlen((*table)->name)));
	}
	return fail("there is no collector '%.*s'; choose from %.*s", SPAN_EXCERPT(name),
		    (int)choices.count, choices.at);
}

struct perun_error *plan_make(struct plan *plan, const struct collector *const *table,
			      const char *names)
{
	const struct collector *steering = NULL;
	for (const char *at = names;; at++) {
		const char *end = strchrnul(at, ',');
		struct span name = span_trim(span_between(at, end));
		const struct collector *const *row = table;
		while (*row && !span_is(name, (*row)->name))
			row++;
		if (!*row)
			return unknown(table, name);
		if ((*row)->steers)
			steering = *row;
		else if (!plan_has(plan, *row))
			TRY(place(plan, *row));
		if (!*(at = end))
			break;
	}
	if (steering)
		TRY(place_everywhere(plan, steering));
	choose_timed_step(plan);
	return NULL;
}

void plan_release(struct plan *plan)
{
	vec_for_each(step, &plan->steps) {
		vec_for_each(member, &step->members) {
			if (member->state && member->collector->release)
				member->collector->release(member->state);
			free(member->state);
		}
		vec_release(&step->members);
	}
	vec_release(&plan->steps);
}

bool plan_has(const struct plan *plan, const struct collector *collector)
{
	vec_for_each(step, &plan->steps)
		vec_for_each(member, &step->members)
			if (member->collector == collector)
				return true;
	return false;
}

bool plan_is_timed(const struct plan *plan)
{
	vec_for_each(step, &plan->steps)
		if (step->is_timed)
			return true;
	return false;
}

bool step_is_steered(const struct step *step)
{
	return step->members.count && vec_last(&step->members)->collector->steers;
}
