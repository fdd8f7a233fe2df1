/* git itself is asked: libgit2's blame is far slower, and knows nothing of revisions to ignore. */
#include "base/child.h"
#include "base/git.h"
#include "engine/explain/edits.h"

enum {
	COMMIT_DIGITS = 40
};

struct candidate {
	struct span commit, author, subject;
	uint64_t lines;
	bool is_old;
};
typedef VEC(struct candidate) candidate_vec;

/* A group of lines starts with "COMMIT OLD-LINE LINE COUNT". A commit's facts come only once. */
static struct perun_error *read_blame(struct span text, candidate_vec *candidates)
{
	struct candidate *current = NULL;
	while (text.length) {
		struct span rest = span_next_line(&text), key = span_next_word(&rest);
		uint64_t lines = 0;
		if (key.length >= COMMIT_DIGITS && span_consists_of(key, "0123456789abcdef")) {
			current = NULL;
			vec_for_each(known, candidates)
				current = span_equal(known->commit, key) ? known : current;
			if (!current) {
				TRY(vec_push(candidates,
					     (struct candidate){ key, span_of(""), span_of("") }));
				current = vec_last(candidates);
			}
			span_next_word(&rest);
			span_next_word(&rest);
			current->lines += span_to_decimal(span_trim(rest), &lines) ? lines : 0;
		} else if (current && span_is(key, "author")) {
			current->author = span_trim(rest);
		} else if (current && span_is(key, "summary")) {
			current->subject = span_trim(rest);
		} else if (current && span_is(key, "boundary")) {
			current->is_old = true;
		}
	}
	return NULL;
}

static struct perun_error *ask_git(const char *const *argv, byte_vec *output,
				   struct candidate *best)
{
	SCOPED_VEC candidate_vec candidates = { 0 };
	TRY(child_capture(argv, output));
	TRY(read_blame((struct span){ output->at, output->count }, &candidates));
	vec_for_each(candidate, &candidates)
		if (!candidate->is_old && candidate->lines > best->lines)
			*best = *candidate;
	return NULL;
}

struct perun_error *edit_blame(const struct source_edits *edits, const struct source_edit *edit,
			       struct string_pool *pool, struct blame *ret)
{
	AUTO_FREE char *top = NULL, *range = NULL, *lines = NULL, *history = NULL;
	TRY(git_work_tree(&top));
	if (!top || edits->is_of_work_tree)
		return NULL;
	TRY(format_string(&range, "%s..%s", edits->commits[BASE].hex, edits->commits[TARGET].hex));
	TRY(format_string(&lines, "-L%" PRIu32 ",%" PRIu32, edit->first_line, edit->last_line));
	TRY(format_string(&history, "%s:%s", lines, edit->file));
	SCOPED_VEC byte_vec blamed = { 0 }, logged = { 0 };
	struct candidate best = { 0 };
	TRY(error_forgive(ask_git((const char *[]){ "git", "-C", top, "blame", "--incremental",
						    "-w", lines, range, "--", edit->file, NULL },
				  &blamed, &best)));
	/* A deletion leaves no line to blame. */
	if (!best.lines)
		TRY(error_forgive(
			ask_git((const char *[]){ "git", "-C", top, "log", "-1", "--no-patch",
						  "--format=%H 1 1 1%nauthor %an%nsummary %s",
						  history, range, NULL },
				&logged, &best)));
	if (!best.lines)
		return NULL;
	memcpy(ret->commit.hex, best.commit.at,
	       MIN(best.commit.length, sizeof(ret->commit.hex) - 1));
	TRY(string_keep(pool, best.author, &ret->author));
	return string_keep(pool, best.subject, &ret->subject);
}
