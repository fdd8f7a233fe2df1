#include "engine/explain/evidence.h"

#include "engine/names.h"

void evidence_release(struct evidence *evidence)
{
	free(evidence->clues);
	source_edits_release(&evidence->edits);
}

static enum code_state compare_code(const struct overlay *overlay, const struct function_pair *pair)
{
	if (pair->is_frozen)
		return CODE_SAME;
	if (pair->id[BASE] == NONE || pair->id[TARGET] == NONE)
		return CODE_UNKNOWN;
	uint32_t base = overlay->profiles[BASE]->functions.at[pair->id[BASE]].code_hash,
		 target = overlay->profiles[TARGET]->functions.at[pair->id[TARGET]].code_hash;
	return !base || !target ? CODE_UNKNOWN : base == target ? CODE_SAME : CODE_RECOMPILED;
}

/** Things by their unqualified names. Namesakes form a chain. */
struct name_index {
	struct string_pool names;
	VEC(uint32_t) last, previous; /* by name, and by thing */
};

static void name_index_release(struct name_index *index)
{
	string_pool_release(&index->names);
	vec_release(&index->last);
	vec_release(&index->previous);
}

static struct perun_error *slot_for(struct name_index *index, const char *name, uint32_t **ret)
{
	uint32_t id;
	TRY(string_id(&index->names, name_identifier(name), &id));
	if (id == index->last.count)
		TRY(vec_push(&index->last, NONE));
	*ret = &index->last.at[id];
	return NULL;
}

static struct perun_error *index_functions(const struct overlay *overlay, struct name_index *index)
{
	for (uint32_t pair = 0, *last; pair < overlay->functions.count; pair++) {
		TRY(slot_for(index, overlay_function(overlay, pair)->name, &last));
		TRY(vec_push(&index->previous, *last));
		*last = pair;
	}
	return NULL;
}

/* A static function has the file that was compiled, which may have included the edited one. */
static bool may_be_in(const struct function *function, const char *path)
{
	static const char *const units[] = { ".c", ".cc", ".cpp", ".cxx" };
	bool is_unit = false;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		is_unit |= span_ends(span_of(path), units[i]);
	return !*function->file || !is_unit ||
	       span_equal(span_basename(span_of(function->file)), span_basename(span_of(path)));
}

/** Give @edit to the functions called @name. Sets *@found if there is one. */
static struct perun_error *mark(struct evidence *evidence, struct name_index *index,
				const char *name, const struct source_edit *edit, bool *found)
{
	const struct overlay *overlay = evidence->overlay;
	bool is_host = name != edit->name;
	uint32_t *last;
	TRY(slot_for(index, name, &last));
	for (uint32_t pair = *last; pair != NONE; pair = index->previous.at[pair]) {
		const struct function *function = overlay_function(overlay, pair);
		struct clue *clue = &evidence->clues[pair];
		bool has_namesakes = index->previous.at[*last] != NONE;
		if (overlay->functions.at[pair].is_frozen ||
		    (has_namesakes && !may_be_in(function, edit->file)))
			continue;
		/* Equal hashes prove little against an edit, as they cover only the start. */
		if (clue->state == CODE_SAME && (is_host || has_namesakes))
			continue;
		*found = true;
		if (!clue->edit)
			*clue = (struct clue){ CODE_EDITED, edit, is_host };
	}
	return NULL;
}

/* Debug information tells what was inlined where, also across files. */
static void mark_hosts_by_sites(struct evidence *evidence)
{
	const struct perun_profile *profile = evidence->overlay->profiles[TARGET];
	const uint32_t *pair_of = evidence->overlay->pair_of[TARGET];
	vec_for_each(site, &profile->sites) {
		if (site == profile->sites.at || site->innermost == site->function)
			continue;
		const struct clue *guest = &evidence->clues[pair_of[site->innermost]];
		struct clue *host = &evidence->clues[pair_of[site->function]];
		if (guest->edit && !host->edit)
			*host = (struct clue){ CODE_EDITED, guest->edit, true };
	}
}

/* A macro may make a function's name. One edit and one new piece of code still belong together. */
static void pair_leftovers(struct evidence *evidence, const bool *is_seen)
{
	const struct source_edit *edit = NULL;
	struct clue *clue = NULL;
	size_t edits = 0, clues = 0;
	for (size_t i = 0; i < evidence->edits.all.count; i++)
		if (!is_seen[i] && !edits++)
			edit = &evidence->edits.all.at[i];
	for (size_t i = 0; i < evidence->overlay->functions.count; i++)
		if (evidence->clues[i].state == CODE_RECOMPILED && !clues++)
			clue = &evidence->clues[i];
	if (edits == 1 && clues == 1 && strpbrk(edit->name, "abcdefghijklmnopqrstuvwxyz") == NULL)
		*clue = (struct clue){ CODE_EDITED, edit };
}

/* The source files that the target is known to have code of, without their directories. */
static struct perun_error *list_files(const struct perun_profile *profile, struct string_pool *ret)
{
	uint32_t id;
	vec_for_each(function, &profile->functions)
		if (*function->file)
			TRY(string_id(ret, span_basename(span_of(function->file)), &id));
	vec_for_each(site, &profile->sites)
		if (site->file && (site == profile->sites.at || site->file != site[-1].file))
			TRY(string_id(ret, span_basename(profile->texts.strings.at[site->file]),
				      &id));
	return NULL;
}

/* Each test and tool of a repository has a main. If in doubt, its file must be known. */
static bool is_foreign_main(const struct source_edit *edit, const char *name,
			    const struct string_pool *files, bool is_one_of_many)
{
	return !strcmp(name, "main") && files->strings.count &&
	       (is_one_of_many || strstr(edit->file, "test")) &&
	       !string_is_known(files, span_basename(span_of(edit->file)));
}

static struct perun_error *mark_edits(struct evidence *evidence, struct name_index *index)
{
	const struct source_edits *edits = &evidence->edits;
	AUTO_FREE bool *is_seen = NULL;
	bool found;
	TRY(ALLOCATE(is_seen, edits->all.count));
	SCOPED(string_pool) files = { 0 };
	TRY(list_files(evidence->overlay->profiles[TARGET], &files));
	size_t mains = 0;
	vec_for_each(edit, &edits->all)
		mains += !strcmp(edit->name, "main");
	vec_for_each(edit, &edits->all)
		if (!is_foreign_main(edit, edit->name, &files, mains > 1))
			TRY(mark(evidence, index, edit->name, edit,
				 &is_seen[edit - edits->all.at]));
	mark_hosts_by_sites(evidence);
	vec_for_each(use, &edits->uses)
		if (!is_seen[use->edit] &&
		    !is_foreign_main(&edits->all.at[use->edit], use->user, &files, mains > 1))
			TRY(mark(evidence, index, use->user, &edits->all.at[use->edit], &found));
	pair_leftovers(evidence, is_seen);
	return NULL;
}

/* A changed callee that the profiles lack was inlined, so its change is its caller's. */
static struct perun_error *mark_semantic_changes(struct evidence *evidence,
						 struct name_index *index)
{
	for (uint32_t pair = 0, *last; pair < evidence->overlay->functions.count; pair++) {
		struct semantic_changes changes = diffkemp_find(
			evidence->diffkemp, overlay_function(evidence->overlay, pair)->name);
		vec_for_each(change, &changes) {
			TRY(slot_for(index, change->callee ? change->callee : "", &last));
			if (!change->callee || !change->callee_is_function || *last == NONE)
				evidence->clues[pair].state = CODE_EDITED;
		}
	}
	return NULL;
}

struct perun_error *evidence_gather(struct evidence *evidence)
{
	const struct overlay *overlay = evidence->overlay;
	if (evidence->clues)
		return NULL;
	TRY(ALLOCATE(evidence->clues, overlay->functions.count));
	for (size_t i = 0; i < overlay->functions.count && !evidence->without_code; i++)
		evidence->clues[i].state = compare_code(overlay, &overlay->functions.at[i]);
	if (evidence->without_git)
		evidence->edits.obstacle = evidence->without_code
						   ? "No git diff: --costs-only was given."
						   : "No git diff: --no-git was given.";
	else
		TRY(source_edits_find(overlay, &evidence->edits));

	SCOPED(name_index) index = { 0 };
	if (evidence->edits.all.count || evidence->diffkemp) {
		TRY(index_functions(overlay, &index));
		TRY(mark_edits(evidence, &index));
		TRY(mark_semantic_changes(evidence, &index));
	}
	for (size_t i = 0; i < overlay->functions.count; i++) {
		struct clue *clue = &evidence->clues[i];
		if (clue->state == CODE_UNKNOWN && evidence->edits.all.count)
			clue->state = CODE_UNEDITED;
		evidence->knows_code |= clue->state != CODE_UNKNOWN;
	}
	return NULL;
}
