#include "engine/match_classes.h"

#include "engine/names.h"

void classes_release(struct classes *classes)
{
	vec_release(&classes->members);
	string_pool_release(&classes->strings);
}

uint32_t class_of(const struct classes *classes, uint32_t member)
{
	struct member *all = classes->members.at;
	while (all[member].parent != member)
		member = all[member].parent = all[all[member].parent].parent;
	return member;
}

void classes_join(struct classes *classes, uint32_t a, uint32_t b, unsigned reasons)
{
	struct member *kept = &classes->members.at[class_of(classes, a)],
		      *other = &classes->members.at[class_of(classes, b)];
	kept->sides |= other->sides;
	kept->inlined_on |= other->inlined_on;
	kept->physical_on |= other->physical_on;
	kept->reasons |= other->reasons | reasons;
	kept->common_name = kept->common_name ? kept->common_name : other->common_name;
	other->parent = kept->parent;
}

static const char *build_of(const struct perun_profile *profile, const char *object)
{
	const char *found = "";
	vec_for_each(run, &profile->runs) {
		/* Its symbols come from the running kernel, which need not have a build id. */
		if (!*found && !run->objects.count && span_starts(span_of(object), "[kernel"))
			found = run->facts[RUN_KERNEL];
		vec_for_each(known, &run->objects)
			if (*known->build_id &&
			    span_is(span_basename(span_of(known->path)), object))
				return known->build_id;
	}
	return found;
}

bool is_same_build(const struct perun_profile *const profiles[SIDES], const char *object)
{
	const char *base = build_of(profiles[BASE], object);
	return *base && !strcmp(base, build_of(profiles[TARGET], object));
}

struct object_use {
	uint8_t sides, sides_of_stem;
	bool is_frozen;
	uint32_t stem;
};

/* Objects correspond if they have one name, or if two that do not differ only by their version. */
static struct perun_error *pair_objects(struct classes *classes)
{
	SCOPED(string_pool) names = { 0 };
	SCOPED_VEC VEC(struct object_use) uses = { 0 };
	SCOPED_VEC byte_vec stem = { 0 };
	uint8_t named_on = 0;
	TRY(string_id(&names, span_of(""), &(uint32_t){ 0 }));
	vec_for_each(member, &classes->members) {
		TRY(string_id(&names, span_of(member->function->object), &member->object));
		TRY(vec_resize(&uses, names.strings.count));
		uses.at[member->object].sides |= member->sides;
		named_on |= member->object ? member->sides : 0;
	}
	for (uint32_t id = 1, count = (uint32_t)uses.count; id < count; id++) {
		if (uses.at[id].sides == BOTH_SIDES) {
			uses.at[id].is_frozen =
				is_same_build(classes->profiles, string_at(&names, id));
			continue;
		}
		uint32_t found = 0;
		TRY(object_without_version(string_at(&names, id), &stem));
		TRY(vec_push(&stem, '/')); /* which no object's name has */
		TRY(string_id(&names, span_of_bytes(&stem), &found));
		TRY(vec_resize(&uses, names.strings.count));
		uses.at[id].stem = found;
		uses.at[found].sides_of_stem |= uses.at[id].sides;
	}
	vec_for_each(member, &classes->members) {
		const struct object_use *use = &uses.at[member->object];
		member->is_frozen = use->is_frozen;
		if (use->sides != BOTH_SIDES || named_on != BOTH_SIDES)
			member->object =
				uses.at[use->stem].sides_of_stem == BOTH_SIDES ? use->stem : 0;
	}
	return NULL;
}

static bool has_same_identity(const struct function *a, const struct function *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->object, b->object) &&
	       !strcmp(a->file, b->file);
}

/* Both sides are sorted, and a function's inlined twin comes right after it. */
static void join_equal(struct classes *classes)
{
	const struct member *all = classes->members.at;
	uint32_t next[SIDES] = { 0, classes->first[TARGET] }, last = NONE;
	const uint32_t end[SIDES] = { classes->first[TARGET], (uint32_t)classes->members.count };
	while (next[BASE] < end[BASE] || next[TARGET] < end[TARGET]) {
		bool from_base = next[TARGET] == end[TARGET] ||
				 (next[BASE] < end[BASE] &&
				  function_compare(all[next[BASE]].function,
						   all[next[TARGET]].function) <= 0);
		uint32_t member = next[from_base ? BASE : TARGET]++;
		if (last != NONE && has_same_identity(all[last].function, all[member].function))
			classes_join(classes, last, member, 0);
		last = member;
	}
}

struct entry {
	uint32_t name, object, member;
	const char *file;
};

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	if (a->name != b->name || a->object != b->object)
		return a->name != b->name ? COMPARE(a->name, b->name)
					  : COMPARE(a->object, b->object);
	int order = strcmp(a->file, b->file);
	return order ? order : COMPARE(a->member, b->member);
}

/* Static functions of one name are different ones, but a clone of a global function is static too.
 */
static bool is_told_apart_by_file(const struct classes *classes, const struct entry *first,
				  const struct entry *end)
{
	const char *global[SIDES] = { 0 }, *file = NULL;
	bool apart = false;
	for (const struct entry *entry = first; entry < end; entry++) {
		const struct function *function = classes->members.at[entry->member].function;
		enum side side = side_of(classes, entry->member);
		/* It is from a header, and each source file that does not inline it has a copy. */
		if (!*entry->file && function->inlined)
			return false;
		if (!*entry->file)
			global[side] = function->name;
		else
			apart |= function->name == global[side] ||
				 (file && strcmp(file, entry->file) != 0);
		file = *entry->file ? entry->file : NULL;
	}
	return apart;
}

/* A group in which all have their exact counterparts stays as it is. */
static void join_group(struct classes *classes, const struct entry *first, const struct entry *end,
		       bool needs_both)
{
	const struct member *all = classes->members.at;
	const struct function *one = all[first->member].function, *of_side[SIDES] = { 0 };
	unsigned present = 0, lonely = 0, reasons = 0;
	bool several = false;
	for (const struct entry *entry = first; entry < end; entry++) {
		const struct function *function = all[entry->member].function;
		enum side side = side_of(classes, entry->member);
		present |= 1U << side;
		lonely |= is_paired(classes, entry->member) ? 0 : 1U << side;
		reasons |= strcmp(function->name, one->name) ? MATCH_NAME : 0;
		reasons |=
			first->object && strcmp(function->object, one->object) ? MATCH_VERSION : 0;
		several |= of_side[side] && of_side[side]->name != function->name;
		of_side[side] = function;
	}
	if (present != BOTH_SIDES || !lonely || (needs_both && lonely != BOTH_SIDES))
		return;
	for (const struct entry *entry = first; entry < end; entry++)
		classes_join(classes, first->member, entry->member, reasons);
	if (several)
		classes->members.at[class_of(classes, first->member)].common_name =
			string_at(&classes->strings, first->name);
}

static struct perun_error *join_by_name(struct classes *classes,
					struct perun_error *(*simplify)(const char *, byte_vec *))
{
	SCOPED_VEC VEC(struct entry) entries = { 0 };
	SCOPED_VEC VEC(bool) is_wanted = { 0 };
	SCOPED_VEC byte_vec name = { 0 };
	for (uint32_t id = 0; id < classes->members.count; id++) {
		const struct member *member = &classes->members.at[id];
		struct entry entry = { 0, member->object, id, member->function->file };
		if (member->is_frozen ||
		    (!member->object && !strcmp(member->function->name, UNKNOWN_FUNCTION)))
			continue;
		TRY(simplify(member->function->name, &name));
		TRY(string_id(&classes->strings, span_of_bytes(&name), &entry.name));
		TRY(vec_resize(&is_wanted, classes->strings.strings.count));
		is_wanted.at[entry.name] |= !is_paired(classes, id);
		TRY(vec_push(&entries, entry));
	}
	size_t kept = 0;
	vec_for_each(entry, &entries)
		if (is_wanted.at[entry->name])
			entries.at[kept++] = *entry;
	entries.count = kept;
	vec_sort(&entries, compare_entries);
	for (size_t at = 0, end = 0; at < kept;) {
		while (end < kept && entries.at[end].name == entries.at[at].name &&
		       entries.at[end].object == entries.at[at].object)
			end++;
		bool by_file = is_told_apart_by_file(classes, entries.at + at, entries.at + end);
		for (size_t stop = at; at < end; at = stop) {
			while (stop < end &&
			       (!by_file || !strcmp(entries.at[stop].file, entries.at[at].file)))
				stop++;
			/* A lambda that was added is not the one beside it under another number. */
			join_group(classes, entries.at + at, entries.at + stop,
				   simplify == name_without_numbers);
		}
	}
	return NULL;
}

struct perun_error *classes_init(struct classes *classes, const struct perun_profile *base,
				 const struct perun_profile *target)
{
	*classes = (struct classes){ { base, target },
				     .first[TARGET] = (uint32_t)base->functions.count };
	for (int side = BASE; side < SIDES; side++) {
		vec_for_each(function, &classes->profiles[side]->functions) {
			struct member member = { function, (uint32_t)classes->members.count,
						 .sides = (uint8_t)(1 << side) };
			*(function->inlined ? &member.inlined_on : &member.physical_on) =
				member.sides;
			TRY(vec_push(&classes->members, member));
		}
	}
	TRY(pair_objects(classes));
	join_equal(classes);
	unsigned lonely = 0;
	for (uint32_t id = 0; id < classes->members.count; id++)
		lonely |= is_paired(classes, id) || classes->members.at[id].is_frozen
				  ? 0
				  : 1U << side_of(classes, id);
	if (lonely)
		TRY(join_by_name(classes, name_without_build));
	return lonely == BOTH_SIDES ? join_by_name(classes, name_without_numbers) : NULL;
}
