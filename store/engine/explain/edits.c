#include "engine/explain/edits.h"

#include "engine/definitions.h"

void source_edits_release(struct source_edits *edits)
{
	vec_release(&edits->all);
	vec_release(&edits->uses);
	string_pool_release(&edits->strings);
}

typedef VEC(struct span) span_vec;

static struct perun_error *split_into_tokens(struct span text, span_vec *ret)
{
	for (struct span token; (token = next_source_token(&text)).length;)
		TRY(vec_push(ret, token));
	return NULL;
}

/* Layout and comments do not count. */
static uint64_t fingerprint(const struct definition *definition)
{
	uint64_t hash = XXH3_64bits(definition->name.at, definition->name.length);
	struct span body = definition->body;
	for (struct span token; (token = next_source_token(&body)).length;)
		hash = XXH3_64bits_withSeed(token.at, token.length, hash);
	return hash;
}

/* From the first token of @new that differs to the last. For a deletion, its two neighbours. */
static struct perun_error *differing_part(struct span old, struct span new, struct span *ret)
{
	SCOPED_VEC span_vec before = { 0 }, after = { 0 };
	TRY(split_into_tokens(old, &before));
	TRY(split_into_tokens(new, &after));
	size_t shorter = MIN(before.count, after.count), head = 0, tail = 0;
	while (head < shorter && span_equal(before.at[head], after.at[head]))
		head++;
	while (head + tail < shorter &&
	       span_equal(before.at[before.count - 1 - tail], after.at[after.count - 1 - tail]))
		tail++;
	if (head + tail < after.count)
		*ret = span_between(after.at[head].at, span_end(after.at[after.count - 1 - tail]));
	else
		*ret = span_between(head ? after.at[head - 1].at : new.at,
				    tail ? after.at[head].at : span_end(new));
	return NULL;
}

/** Counts lines on the way through a text. */
struct line_counter {
	const char *at;
	uint32_t line;
};

static uint32_t line_at(struct line_counter *counter, const char *place)
{
	for (; counter->at < place; counter->at++)
		counter->line += *counter->at == '\n';
	return counter->line;
}

/** One file in both commits. */
struct versions {
	definition_vec definitions[SIDES];
	VEC(uint64_t) prints[SIDES];
	struct id_table by_print[SIDES], old_by_name, edits_by_name;
};

static void versions_release(struct versions *file)
{
	for (int side = BASE; side < SIDES; side++) {
		vec_release(&file->definitions[side]);
		vec_release(&file->prints[side]);
		id_table_release(&file->by_print[side]);
	}
	id_table_release(&file->old_by_name);
	id_table_release(&file->edits_by_name);
}

static uint32_t hash_name(struct span name)
{
	return hash_bytes(name.at, name.length);
}

static uint32_t old_namesake(const struct versions *file, struct span name)
{
	return id_table_find(&file->old_by_name, hash_name(name), id,
			     span_equal(file->definitions[BASE].at[id].name, name));
}

static bool has_print(const struct versions *file, enum side side, uint64_t print)
{
	return id_table_find(&file->by_print[side], (uint32_t)print, id,
			     file->prints[side].at[id] == print) != NONE;
}

static uint32_t edit_named(const struct source_edits *edits, const struct versions *file,
			   struct span name)
{
	return id_table_find(&file->edits_by_name, hash_name(name), id,
			     span_is(name, edits->all.at[id].name));
}

static struct perun_error *read_version(struct versions *file, enum side side, struct span text)
{
	TRY(find_definitions(text, &file->definitions[side]));
	vec_for_each(definition, &file->definitions[side]) {
		uint64_t print = fingerprint(definition);
		if (!has_print(file, side, print))
			TRY(id_table_add(&file->by_print[side], (uint32_t)print,
					 file->prints[side].count));
		TRY(vec_push(&file->prints[side], print));
	}
	return NULL;
}

/* Among overloads, an edited function comes from one that is no longer there. */
static struct perun_error *index_vanished(struct versions *file)
{
	for (size_t id = 0; id < file->prints[BASE].count; id++) {
		struct span name = file->definitions[BASE].at[id].name;
		if (!has_print(file, TARGET, file->prints[BASE].at[id]) &&
		    old_namesake(file, name) == NONE)
			TRY(id_table_add(&file->old_by_name, hash_name(name), id));
	}
	return NULL;
}

static struct perun_error *add_uses(struct source_edits *edits, const struct versions *file)
{
	vec_for_each(user, &file->definitions[TARGET]) {
		struct span body = user->body;
		for (struct span token; (token = next_source_token(&body)).length;) {
			struct edit_use use = { .edit = edit_named(edits, file, token) };
			if (use.edit == NONE)
				continue;
			TRY(string_keep(&edits->strings, user->name, &use.user));
			TRY(vec_push(&edits->uses, use));
		}
	}
	return NULL;
}

static struct perun_error *add_file(void *context, const char *path, struct span old_text,
				    struct span new_text)
{
	struct source_edits *edits = context;
	SCOPED(versions) file = { 0 };
	TRY(read_version(&file, BASE, old_text));
	TRY(read_version(&file, TARGET, new_text));
	TRY(index_vanished(&file));
	struct line_counter counter = { new_text.at, 1 };
	vec_for_each(new, &file.definitions[TARGET]) {
		if (has_print(&file, BASE, fingerprint(new)))
			continue;
		uint32_t old = old_namesake(&file, new->name);
		struct span part = new->body;
		if (old != NONE)
			TRY(differing_part(file.definitions[BASE].at[old].body, new->body, &part));
		struct source_edit edit = { .first_line = line_at(&counter, part.at) };
		edit.last_line = line_at(&counter, span_end(part));
		TRY(string_keep(&edits->strings, new->name, &edit.name));
		TRY(string_keep(&edits->strings, span_of(path), &edit.file));
		if (edit_named(edits, &file, new->name) == NONE)
			TRY(id_table_add(&file.edits_by_name, hash_name(new->name),
					 edits->all.count));
		TRY(vec_push(&edits->all, edit));
	}
	return file.edits_by_name.count ? add_uses(edits, &file) : NULL;
}

static struct perun_error *compare_sources(const struct run *const runs[SIDES],
					   struct source_edits *edits)
{
	AUTO(repository) *git = NULL;
	struct commit_id head;
	if (!*runs[BASE]->facts[RUN_COMMIT] || !*runs[TARGET]->facts[RUN_COMMIT])
		return fail("the profiles were not both recorded in a git repository");
	if (runs[BASE]->dirty)
		return fail("the base was recorded with changes that were not committed");
	TRY(repository_open(&git));
	if (!git)
		return fail("this directory is in no git repository");
	for (int side = BASE; side < SIDES; side++)
		TRY(repository_resolve(git, runs[side]->facts[RUN_COMMIT], &edits->commits[side]));
	TRY(repository_find(git, "HEAD", &head));
	edits->is_of_work_tree = runs[TARGET]->dirty;
	if (edits->is_of_work_tree && strcmp(head.hex, edits->commits[TARGET].hex) != 0)
		return fail("the target was recorded with changes that were not committed");
	return repository_each_change(git, &edits->commits[BASE],
				      edits->is_of_work_tree ? NULL : &edits->commits[TARGET],
				      &(struct change_visitor){ is_source_file, add_file, edits });
}

struct perun_error *source_edits_find(const struct overlay *overlay, struct source_edits *ret)
{
	const struct run *const runs[SIDES] = { vec_last(&overlay->profiles[BASE]->runs),
						vec_last(&overlay->profiles[TARGET]->runs) };
	AUTO(perun_error) *error = compare_sources(runs, ret);
	if (!error || error == &out_of_memory)
		return TAKE(error);
	ret->all.count = ret->uses.count = 0;
	return string_format(&ret->strings, &ret->obstacle, "No git diff: %s.", error->message);
}
