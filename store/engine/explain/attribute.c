/*
 * The change of each context's self cost rises through the tree for as long as more calls account
 * for it, and settles on the function that made them. If that is known to be the same code, it
 * goes on to the nearest one that is not. Nothing is lost, so the effects add up to the change.
 */
#include <math.h>

#include "engine/explain/growth.h"

struct flow {
	double change, variance;
};

struct attribution {
	const struct growth *growth;
	const struct evidence *evidence;
	bool *is_by_caller; /* by context */
	struct nearest_change *suspects;
	struct flow *rising; /* by context: what its caller has to answer for */
	effect_vec *effects;
	struct id_table index;
};

static void attribution_release(struct attribution *self)
{
	free(self->is_by_caller);
	free(self->suspects);
	free(self->rising);
	id_table_release(&self->index);
}

static struct perun_error *add_effect(struct attribution *self, struct effect effect)
{
	uint32_t hash = hash_pair((uint64_t)effect.cause << 8 | effect.kind, effect.subject);
	struct effect *all = self->effects->at;
	uint32_t known =
		id_table_find(&self->index, hash, id,
			      all[id].cause == effect.cause && all[id].kind == effect.kind &&
				      all[id].subject == effect.subject);
	if (known == NONE) {
		TRY(id_table_add(&self->index, hash, self->effects->count));
		return vec_push(self->effects, effect);
	}
	all[known].change += effect.change;
	all[known].variance += effect.variance;
	return NULL;
}

static bool is_counted(const struct context *context)
{
	return context->of.calls[BASE] > 0 || context->of.calls[TARGET] > 0;
}

static double clamped(double part)
{
	return part > 0 ? fmin(part, 1) : 0;
}

/** How much of a change in @context, that came from @child or else its own code, is its caller's.
 */
static double part_of_caller(const struct attribution *self, const struct context *context,
			     const struct context *child)
{
	if (context->parent == 0)
		return 0;
	const struct amounts *own = &context->of;
	if (!is_counted(context)) {
		const struct edge *edge = &self->growth->edges.at[context->edge];
		enum code_state state = self->evidence->clues[context->function].state;
		if (edge->caller == edge->callee)
			return 1;
		if (state < CODE_RECOMPILED)
			return self->is_by_caller[context - self->growth->contexts.at];
		return self->is_by_caller[context - self->growth->contexts.at] &&
		       self->evidence->clues[edge->caller].state >= state;
	}
	if (own->calls[BASE] == 0 || own->calls[TARGET] == 0)
		return 1;
	double rate = !child		  ? rate_of(own->self)
		      : is_counted(child) ? rate_of(child->of.calls)
					  : rate_of(child->of.total);
	return rate == 0 ? 0 : clamped(rate_of(own->calls) / rate);
}

/* Only code that is known to be the same is let off, and only if there is another suspect. */
static uint32_t answerable(const struct attribution *self, uint32_t at, enum effect_kind *kind)
{
	uint32_t function = self->growth->contexts.at[at].function;
	const struct nearest_change *suspect = &self->suspects[at];
	enum code_state state = self->evidence->clues[function].state;
	if ((state != CODE_SAME && state != CODE_UNEDITED) || suspect->function == NONE)
		return function;
	*kind = suspect->is_above ? EFFECT_MORE_WORK : EFFECT_NEARBY;
	return suspect->function;
}

static struct perun_error *settle(struct attribution *self, uint32_t at,
				  const struct context *child, struct flow flow)
{
	const struct context *context = &self->growth->contexts.at[at];
	double part = part_of_caller(self, context, child);
	self->rising[at].change += part * flow.change;
	self->rising[at].variance += part * flow.variance;
	if (part == 1)
		return NULL;
	struct effect effect = { .subject = (child ? child : context)->function,
				 .kind = EFFECT_OWN_CODE,
				 .change = (1 - part) * flow.change,
				 .variance = (1 - part) * flow.variance };
	const struct amounts *of = child ? &self->growth->edges.at[child->edge].of
					 : &self->growth->functions[context->function].of;
	if (child)
		effect.kind = of->total[BASE] == 0 && of->calls[BASE] == 0 ? EFFECT_NEW_CALL
									   : EFFECT_MORE_CALLS;
	effect.cause = answerable(self, at, &effect.kind);
	if (effect.cause != context->function)
		of = &self->growth->functions[effect.subject].of;
	memcpy(effect.cost, effect.kind == EFFECT_OWN_CODE ? of->self : of->total,
	       sizeof(effect.cost));
	memcpy(effect.calls, of->calls, sizeof(effect.calls));
	return add_effect(self, effect);
}

struct perun_error *attribute(const struct growth *growth, const struct evidence *evidence,
			      effect_vec *ret)
{
	SCOPED(attribution) self = { growth, evidence, .effects = ret };
	TRY(infer_callers(growth, &self.is_by_caller));
	TRY(find_nearest_changes(growth, evidence, &self.suspects));
	TRY(ALLOCATE(self.rising, growth->contexts.count));
	for (uint32_t at = (uint32_t)growth->contexts.count; at-- > 1;) {
		const struct context *context = &growth->contexts.at[at];
		const double *cost = context->of.self;
		struct flow own = { change_of(cost),
				    growth->functions[context->function].noise *
					    (fabs(cost[BASE]) + fabs(cost[TARGET])) };
		if (own.change != 0 || own.variance != 0)
			TRY(settle(&self, at, NULL, own));
		if (self.rising[at].change != 0 || self.rising[at].variance != 0)
			TRY(settle(&self, context->parent, context, self.rising[at]));
	}
	return NULL;
}
