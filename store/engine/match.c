#include "engine/match_classes.h"
#include "model/copy.h"

void matching_release(struct matching *matching)
{
	vec_release(&matching->matches);
	string_pool_release(&matching->strings);
}

static struct perun_error *keep_function(struct string_pool *strings,
					 const struct function *function, struct function *ret)
{
	TRY(string_keep(strings, span_of(function->name), &ret->name));
	TRY(string_keep(strings, span_of(function->object), &ret->object));
	return string_keep(strings, span_of(function->file), &ret->file);
}

struct perun_error *matching_add(struct matching *matching, const struct function *base,
				 const struct function *target, unsigned reasons)
{
	struct match match = { .reasons = reasons };
	TRY(keep_function(&matching->strings, base, &match.base));
	TRY(keep_function(&matching->strings, target, &match.target));
	return vec_push(&matching->matches, match);
}

/* On each side, a class goes by its plainest member that has code of its own. */
static void choose_leaders(const struct classes *classes, const struct function *(*leaders)[SIDES])
{
	for (uint32_t id = 0; id < classes->members.count; id++) {
		const struct function *function = classes->members.at[id].function;
		const struct function **best =
			&leaders[class_of(classes, id)][side_of(classes, id)];
		if (!*best || ((*best)->inlined != function->inlined
				       ? (*best)->inlined
				       : strlen(function->name) < strlen((*best)->name)))
			*best = function;
	}
}

/* What one build inlines and the other calls gets frames in both. */
static bool is_inlined_differently(const struct member *class)
{
	return !class->is_frozen && ((class->inlined_on << 1 | class->inlined_on >> 1) &
				     class->physical_on & BOTH_SIDES);
}

static struct perun_error *find_identities(const struct classes *classes, struct matching *matching,
					   struct function *identities, bool changed[SIDES])
{
	const struct function *(*leaders)[SIDES] AUTO_FREE = NULL;
	TRY(ALLOCATE(leaders, classes->members.count));
	choose_leaders(classes, leaders);
	for (uint32_t id = 0; id < classes->members.count; id++) {
		uint32_t root = class_of(classes, id);
		const struct member *class = &classes->members.at[root];
		const struct function *own = classes->members.at[id].function;
		struct function *identity = &identities[id];
		*identity = class->sides == BOTH_SIDES ? *leaders[root][TARGET] : *own;
		identity->name = class->common_name ? class->common_name : identity->name;
		identity->code_hash = own->code_hash;
		identity->inlined = own->inlined && !is_inlined_differently(class);
		changed[side_of(classes, id)] |= own->inlined || function_compare(identity, own);

		unsigned reasons =
			class->reasons |
			(is_inlined_differently(class) && (class->inlined_on != BOTH_SIDES ||
							   class->physical_on != BOTH_SIDES)
				 ? MATCH_INLINED
				 : 0);
		if (id == root && reasons && (class->physical_on || is_inlined_differently(class)))
			TRY(matching_add(matching, leaders[root][BASE], identity, reasons));
	}
	return NULL;
}

struct perun_error *match_profiles(struct perun_profile *profiles[SIDES], struct matching *ret)
{
	SCOPED(classes) classes = { 0 };
	AUTO_FREE struct function *identities = NULL;
	bool changed[SIDES] = { false, false };
	TRY(classes_init(&classes, profiles[BASE], profiles[TARGET]));
	TRY(join_renamed(&classes));
	TRY(ALLOCATE(identities, classes.members.count));
	TRY(find_identities(&classes, ret, identities, changed));
	/* The base's identities point into the target, so that is replaced last. */
	for (int side = BASE; side < SIDES; side++)
		if (changed[side])
			TRY(profile_select(
				&profiles[side],
				&(struct selection){ .identities =
							     identities + classes.first[side] }));
	return NULL;
}
