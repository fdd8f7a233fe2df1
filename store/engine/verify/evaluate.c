#include "engine/verify/evaluate.h"

#include "engine/query/expression.h"

const char *const event_kind_names[] = { "enter", "exit", "marker", "switch", "snapshot" };

struct perun_error *evaluation_init(struct evaluation *evaluation, const struct property *property,
				    const struct perun_profile *profile)
{
	*evaluation = (struct evaluation){ property, profile };
	return ALLOCATE(evaluation->states, property->terms.count);
}

void evaluation_release(struct evaluation *evaluation)
{
	for (size_t i = 0; evaluation->states && i < evaluation->property->terms.count; i++) {
		vec_release(&evaluation->states[i].answers);
		free(evaluation->states[i].by_node);
	}
	free(evaluation->states);
	perun_error_free(evaluation->error);
	*evaluation = (struct evaluation){ 0 };
}

static bool succeeds(struct evaluation *evaluation, struct perun_error *error)
{
	if (evaluation->error)
		perun_error_free(error);
	else
		evaluation->error = error;
	return !error;
}

static bool matches(struct evaluation *evaluation, uint32_t id, const char *text)
{
	bool found = false;
	return succeeds(evaluation, pattern_test(evaluation->property->terms.at[id].pattern, text,
						 false, &found)) &&
	       found;
}

/* A profile that is still being recorded grows. */
static uint8_t *answers_for(struct evaluation *evaluation, uint32_t id, size_t count)
{
	struct term_state *state = &evaluation->states[id];
	return state->answers.count >= count ||
			       succeeds(evaluation, vec_resize(&state->answers, count))
		       ? state->answers.at
		       : NULL;
}

bool name_matches(struct evaluation *evaluation, uint32_t id, uint32_t text)
{
	uint8_t *answers = answers_for(evaluation, id, text + (size_t)1);
	if (UNLIKELY(answers && !answers[text]))
		answers[text] =
			(uint8_t)(1 + matches(evaluation, id,
					      string_at(&evaluation->profile->texts, text)));
	return answers && answers[text] == 2;
}

/* A parent comes before its children, so one pass answers for all nodes up to the one in hand. */
static bool place_matches(struct evaluation *evaluation, uint32_t id)
{
	const struct perun_profile *profile = evaluation->profile;
	const struct term *term = &evaluation->property->terms.at[id];
	size_t known = evaluation->states[id].answers.count;
	uint8_t *answers = answers_for(evaluation, id, evaluation->node + (size_t)1);
	for (size_t i = MAX(known, 1); answers && i <= evaluation->node; i++) {
		const struct function *function =
			&profile->functions.at[profile->nodes.at[i].function];
		bool is_own = false, inherits = term->kind == TERM_UNDER || function->inlined;
		if (!function->inlined)
			succeeds(evaluation,
				 pattern_test(term->pattern,
					      term->kind == TERM_IN_OBJECT ? function->object
									   : function->name,
					      true, &is_own));
		answers[i] = is_own || (inherits && answers[profile->nodes.at[i].parent]);
	}
	return answers && answers[evaluation->node];
}

static struct value field_of(struct evaluation *evaluation, uint32_t id)
{
	const struct string_pool *texts = &evaluation->profile->texts;
	struct term_state *state = &evaluation->states[id];
	for (; !state->key && state->texts_searched < texts->strings.count; state->texts_searched++)
		if (span_is(texts->strings.at[state->texts_searched],
			    evaluation->property->terms.at[id].name))
			state->key = (uint32_t)state->texts_searched + 1;
	for (uint32_t i = 0; i < evaluation->happening->event.field_count; i++) {
		if (evaluation->fields[i].key + 1 == state->key) {
			state->was_found = true;
			return field_value(evaluation->profile, &evaluation->fields[i]);
		}
	}
	return NULL_VALUE;
}

static struct value event_value(struct evaluation *evaluation, uint32_t id)
{
	static const struct thread nobody = { -1, -1, "", "", "" };
	const struct happening *happening = evaluation->happening;
	const struct event *event = &happening->event;
	const struct thread *thread = event->kind == EVENT_SNAPSHOT
					      ? &nobody
					      : &evaluation->profile->threads.at[event->thread];
	switch (evaluation->property->terms.at[id].kind) {
	case TERM_TIME:
		return integer_value(event->time);
	case TERM_CPU:
		return id_value(event->cpu);
	case TERM_KIND:
		return text_value(event_kind_names[event->kind]);
	case TERM_DURATION:
		return id_value(happening->duration);
	case TERM_HEAP:

		return id_value(happening->heap);
	case TERM_FIELD:
		return field_of(evaluation, id);
	case TERM_THREAD:
		return text_value(thread->name);
	case TERM_TID:
		return integer_value(thread->tid);
	case TERM_PROCESS:
		return text_value(thread->process);
	case TERM_PID:
		return integer_value(thread->pid);
	case TERM_TASK:
		return text_value(thread->task);
	default:
		return text_value(string_at(&evaluation->profile->texts, event->name));
	}
}

/* NOLINTBEGIN(misc-no-recursion): there are at most MAX_TERMS */

struct value term_value(struct evaluation *evaluation, uint32_t id)
{
	const struct perun_profile *profile = evaluation->profile;
	const struct term *term = &evaluation->property->terms.at[id];
	const struct term_state *state = &evaluation->states[id];
	if (term->kind == TERM_CONSTANT)
		return term->constant;
	if (term->domain == DOMAIN_BOOLEAN)
		return boolean_value(term_holds(evaluation, id));
	if (term->kind == TERM_CALCULATE) {
		struct value left = term_value(evaluation, term->left);
		return value_calculate(term->variant, left, term_value(evaluation, term->right));
	}
	if (state->by_node)
		return state->divisor == 1 ? integer_value(state->by_node[evaluation->node])
					   : real_value((double)state->by_node[evaluation->node] /
							state->divisor);
	if (term->kind > TERM_NAME)
		return state->measured;
	if (evaluation->happening)
		return event_value(evaluation, id);
	return evaluation->node
		       ? text_value(
				 profile->functions.at[profile->nodes.at[evaluation->node].function]
					 .name)
		       : NULL_VALUE;
}

bool term_holds(struct evaluation *evaluation, uint32_t id)
{
	const struct term *term = &evaluation->property->terms.at[id];
	struct value value;
	switch (term->kind) {
	case TERM_EVENT:
		return term->variant >> evaluation->happening->event.kind & 1 &&
		       name_matches(evaluation, id, evaluation->happening->event.name);
	case TERM_CONSTANT:
		return term->constant.integer;
	case TERM_NOT:
		return !term_holds(evaluation, term->right);
	case TERM_AND:
		return term_holds(evaluation, term->left) && term_holds(evaluation, term->right);
	case TERM_OR:
		return term_holds(evaluation, term->left) || term_holds(evaluation, term->right);
	case TERM_COMPARE:
		value = term_value(evaluation, term->left);
		return values_are(value, term_value(evaluation, term->right), term->variant);
	case TERM_LIKE:
		value = term_value(evaluation, term->right);
		if (value.type != PERUN_TEXT || !matches(evaluation, id, value.text))
			return false;
		return evaluation->states[id].was_found = true;
	default:
		return place_matches(evaluation, id);
	}
}

/* NOLINTEND(misc-no-recursion) */
