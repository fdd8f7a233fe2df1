/*
 * A definition that vanished pairs with one that appeared if most of their lines are equal, both
 * by count and by weight. A line weighs less the more functions have it, so boilerplate proves
 * little. Only functions that share a line are compared.
 */
#include "engine/git_renames.h"

#include "base/git_history.h"
#include "engine/definitions.h"

enum {
	OLD,
	NEW,
	VERSIONS
};

enum {
	MAX_OWNERS = 32, /* a line that more functions have is ignored, which bounds the work */
	MIN_SHARED_BYTES = 16, /* "return 0;" tells nothing */
};

static const double MIN_WEIGHT_SHARE = 0.6;

struct amount {
	size_t lines, bytes;
	double weight;
};

/** A function that only one version of its file has. */
struct loner {
	const char *name;
	struct amount size;
	struct amount shared; /* with the old function that is being compared */
	uint32_t best;
	double best_score;
	bool tied;
};

struct line {
	uint64_t hash;
	uint32_t bytes, version;
	uint32_t loner; /* or NONE for a function that both versions have */
	/* Set by weigh(): the new version's equal lines are those from @first_new up to @end. */
	size_t first_new, end;
	double weight;
};

struct finder {
	struct rename_hints *hints;
	VEC(struct loner) loners[VERSIONS];
	VEC(struct line) lines;
};

static void finder_release(struct finder *finder)
{
	vec_release(&finder->loners[OLD]);
	vec_release(&finder->loners[NEW]);
	vec_release(&finder->lines);
}

void rename_hints_release(struct rename_hints *hints)
{
	vec_release(&hints->all);
	string_pool_release(&hints->strings);
}

/* Lines end where statements do, so that layout and comments do not matter. */
static struct perun_error *add_lines(struct finder *finder, const struct definition *definition,
				     uint32_t version, uint32_t loner)
{
	const struct line empty = { .version = version, .loner = loner };
	struct line line = empty;
	struct span body = definition->body;
	int depth = 0;
	for (struct span token; (token = next_source_token(&body)).length;) {
		depth += (*token.at == '(') - (*token.at == ')');
		if (*token.at == '{' || *token.at == '}' || (*token.at == ';' && depth <= 0)) {
			if (line.bytes)
				TRY(vec_push(&finder->lines, line));
			line = empty;
		} else if (!span_equal(token, definition->name)) {
			line.hash = XXH3_64bits_withSeed(token.at, token.length, line.hash);
			line.bytes += (uint32_t)token.length;
		}
	}
	return NULL;
}

static struct perun_error *add_version(struct finder *finder, uint32_t version,
				       const definition_vec *own, const definition_vec *other)
{
	SCOPED(string_pool) others = { 0 };
	uint32_t id;
	vec_for_each(definition, other)
		TRY(string_id(&others, definition->name, &id));
	vec_for_each(definition, own) {
		id = NONE;
		if (!string_is_known(&others, definition->name)) {
			struct loner loner = { .best = NONE };
			id = (uint32_t)finder->loners[version].count;
			TRY(string_keep(&finder->hints->strings, definition->name, &loner.name));
			TRY(vec_push(&finder->loners[version], loner));
		}
		TRY(add_lines(finder, definition, version, id));
	}
	return NULL;
}

static struct perun_error *add_file(void *finder, const char *path, struct span old_text,
				    struct span new_text)
{
	(void)path;
	SCOPED_VEC definition_vec old = { 0 }, new = { 0 };
	TRY(find_definitions(old_text, &old));
	TRY(find_definitions(new_text, &new));
	TRY(add_version(finder, OLD, &old, &new));
	return add_version(finder, NEW, &new, &old);
}

static int by_text(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return a->hash != b->hash	  ? COMPARE(a->hash, b->hash)
	       : a->version != b->version ? COMPARE(a->version, b->version)
					  : COMPARE(a->loner, b->loner);
}

static int by_loner(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return a->loner != b->loner ? COMPARE(a->loner, b->loner) : COMPARE(a->hash, b->hash);
}

static void count_line(struct amount *amount, const struct line *line)
{
	amount->lines++;
	amount->bytes += line->bytes;
	amount->weight += line->weight;
}

/* A function's second copy of a line is dropped. */
static void sort_lines(struct finder *finder)
{
	size_t kept = 0;
	vec_sort(&finder->lines, by_text);
	vec_for_each(line, &finder->lines)
		if (!kept || line->loner == NONE || by_text(line, &finder->lines.at[kept - 1]))
			finder->lines.at[kept++] = *line;
	finder->lines.count = kept;
}

static void weigh(struct finder *finder)
{
	struct line *lines = finder->lines.at;
	for (size_t start = 0, end = 0; start < finder->lines.count; start = end) {
		size_t first_new = start;
		for (; end < finder->lines.count && lines[end].hash == lines[start].hash; end++)
			first_new += lines[end].version == OLD;
		size_t owners = MAX(first_new - start, end - first_new);
		for (struct line *line = lines + start; line < lines + end; line++) {
			if (owners > MAX_OWNERS)
				line->loner = NONE;
			if (line->loner == NONE)
				continue;
			line->first_new = first_new;
			line->end = end;
			line->weight = line->bytes / (double)owners;
			count_line(&finder->loners[line->version].at[line->loner].size, line);
		}
	}
}

static void offer(struct loner *loner, uint32_t partner, double score)
{
	if (score < loner->best_score)
		return;
	loner->tied = score == loner->best_score;
	loner->best = partner;
	loner->best_score = score;
}

static void compare(struct finder *finder, uint32_t old_id, uint32_t new_id)
{
	struct loner *old = &finder->loners[OLD].at[old_id], *new = &finder->loners[NEW].at[new_id];
	struct amount shared = new->shared;
	new->shared = (struct amount){ 0 };
	double score = shared.weight / MAX(old->size.weight, new->size.weight);
	bool namesakes = old->name == new->name;
	if (2 * shared.lines <= MAX(old->size.lines, new->size.lines) || score < MIN_WEIGHT_SHARE ||
	    (shared.bytes < MIN_SHARED_BYTES && !namesakes))
		return;
	offer(old, new_id, score + namesakes);
	offer(new, old_id, score + namesakes);
}

static struct perun_error *compare_all(struct finder *finder)
{
	SCOPED_VEC VEC(struct line) vanished = { 0 };
	SCOPED_VEC VEC(uint32_t) candidates = { 0 };
	vec_for_each(line, &finder->lines)
		if (line->version == OLD && line->loner != NONE)
			TRY(vec_push(&vanished, *line));
	vec_sort(&vanished, by_loner);
	vec_for_each(line, &vanished) {
		for (size_t i = line->first_new; i < line->end; i++) {
			uint32_t owner = finder->lines.at[i].loner;
			if (owner == NONE)
				break;
			struct amount *shared = &finder->loners[NEW].at[owner].shared;
			if (!shared->lines)
				TRY(vec_push(&candidates, owner));
			count_line(shared, line);
		}
		if (line != vec_last(&vanished) && line[1].loner == line->loner)
			continue;
		vec_for_each(candidate, &candidates)
			compare(finder, line->loner, *candidate);
		candidates.count = 0;
	}
	return NULL;
}

static struct perun_error *read_changes(struct finder *finder, const char *base_commit,
					const char *target_commit)
{
	AUTO(repository) *repository = NULL;
	struct commit_id base, target;
	TRY(repository_open(&repository));
	TRY(repository_resolve(repository, base_commit, &base));
	TRY(repository_resolve(repository, target_commit, &target));
	return repository_each_change(repository, &base, &target,
				      &(struct change_visitor){ is_source_file, add_file, finder });
}

struct perun_error *git_find_renames(const char *base_commit, const char *target_commit,
				     struct rename_hints *ret)
{
	if (!*base_commit || !*target_commit || !strcmp(base_commit, target_commit))
		return NULL;
	SCOPED(finder) finder = { .hints = ret };
	struct perun_error *error = read_changes(&finder, base_commit, target_commit);
	if (error)
		return error_forgive(error);
	sort_lines(&finder);
	weigh(&finder);
	TRY(compare_all(&finder));
	vec_for_each(old, &finder.loners[OLD]) {
		if (old->best == NONE || old->tied)
			continue;
		const struct loner *new = &finder.loners[NEW].at[old->best];
		if (!new->tied &&&finder.loners[OLD].at[new->best] == old)
			TRY(vec_push(&ret->all, (struct rename_hint){ old->name, new->name }));
	}
	return NULL;
}
