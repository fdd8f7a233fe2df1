#include "engine/selection.h"

#include "base/files.h"
#include "base/git_history.h"
#include "db/history.h"
#include "db/timeline.h"

enum {
	MIN_DIGITS = 7,
	NAMES_SHOWN = 8,
};

struct search {
	struct perun_store *store;
	struct repository *repository;
	char *name; /* or NULL for any */
	const char *revision;
	struct string_pool profiled; /* commits */
};

static void search_release(struct search *search)
{
	repository_close(search->repository);
	free(search->name);
	string_pool_release(&search->profiled);
}

void run_selection_release(struct run_selection *selection)
{
	vec_release(&selection->runs);
	free(selection->warning);
}

static struct perun_error *join_names(const struct string_pool *names, const char *suffix,
				      char **ret)
{
	SCOPED_VEC byte_vec text = { 0 };
	for (uint32_t i = 0; i < MIN(names->strings.count, NAMES_SHOWN); i++) {
		TRY(vec_append(&text, ", ", i ? 2 : 0));
		TRY(vec_append(&text, string_at(names, i), names->strings.at[i].length));
		TRY(vec_append(&text, suffix, strlen(suffix)));
	}
	TRY(vec_push(&text, '\0'));
	return format_string(ret, "%s%s", text.at,
			     names->strings.count > NAMES_SHOWN ? " and others" : "");
}

const char *sole_workload(const struct string_pool *names)
{
	const char *found = NULL;
	vec_for_each(name, &names->strings) {
		if (names->strings.count > 1 && span_ends(*name, BISECT_SUFFIX))
			continue;
		if (found)
			return NULL;
		found = name->at;
	}
	return found;
}

static bool is_hash(const char *text)
{
	return strlen(text) >= MIN_DIGITS && span_consists_of(span_of(text), "0123456789abcdef");
}

/* Whether nobody would take @text for the name of a profile, or of one of its generations. */
static bool is_surely_revision(const char *text)
{
	return is_hash(text) || span_starts(span_of(text), "HEAD") || strpbrk(text, "^@");
}

/* A store can outlive its repository, or come from a deeper clone. */
static void find_stored_hash(const struct search *search, struct commit_id *ret)
{
	const struct span *found = NULL;
	vec_for_each(commit, &search->profiled.strings) {
		if (!span_starts(*commit, search->revision))
			continue;
		if (found)
			return;
		found = commit;
	}
	if (found)
		memcpy(ret->hex, found->at, MIN(found->length, sizeof(ret->hex) - 1));
}

/* Leaves *@commit empty if there is none. */
static struct perun_error *find_profiled(struct search *search, bool exact,
					 struct commit_id *commit, size_t *distance)
{
	for (*distance = 0; *commit->hex; ++*distance) {
		if (string_is_known(&search->profiled, span_of(commit->hex)))
			return NULL;
		struct commit read = { 0 };
		if (!exact && search->profiled.strings.count && *distance < MAX_UNPROFILED)
			TRY(repository_read_commit(search->repository, commit, &read));
		*commit = read.first_parent;
	}
	return NULL;
}

static struct perun_error *select_at(const struct search *search, const char *commit,
				     run_id_vec *ret)
{
	if (search->name)
		return store_select_commit(search->store, search->name, commit, ret);
	SCOPED(string_pool) names = { 0 };
	TRY(store_names_at(search->store, commit, &names));
	const char *name = sole_workload(&names);
	if (name)
		return store_select_commit(search->store, name, commit, ret);
	AUTO_FREE char *suffix = NULL, *choices = NULL;
	TRY(format_string(&suffix, "@%s", search->revision));
	TRY(join_names(&names, suffix, &choices));
	return fail("commit %.*s has several profiles; choose from %s", SHORT_COMMIT, commit,
		    choices);
}

static struct perun_error *select_from(struct search *search, const char *text, bool exact,
				       const struct commit_id *named, struct run_selection *ret)
{
	struct commit_id commit = *named;
	size_t distance;
	int64_t dirty;
	TRY(find_profiled(search, exact, &commit, &distance));
	TRY(store_count_dirty(search->store, search->name, named->hex, &dirty));
	const char *apart = dirty ? ", apart from those with uncommitted changes" : "";
	if (!*commit.hex) {
		ret->not_found = true;
		return fail("'%s' (%.*s)%s no runs in store '%s'%s; check it out and record one",
			    text, SHORT_COMMIT, named->hex,
			    exact ? " has" : " and its ancestors have", store_path(search->store),
			    apart);
	}
	TRY(select_at(search, commit.hex, &ret->runs));
	if (distance)
		return format_string(
			&ret->warning,
			"it has no runs%s; using its nearest profiled ancestor, %.*s, %zu commit%s back",
			apart, SHORT_COMMIT, commit.hex, distance, distance == 1 ? "" : "s");
	return dirty ? format_string(&ret->warning,
				     "runs with uncommitted changes are left out (%" PRId64 ")",
				     dirty)
		     : NULL;
}

/* A word that could be a name and is no revision selects nothing. */
static struct perun_error *select_revision(struct perun_store *store, const char *text, bool exact,
					   struct run_selection *ret)
{
	struct span rest = span_of(text);
	bool forced = span_drop_prefix(&rest, "rev:");
	SCOPED(search) search = { .store = store, .revision = rest.at };
	/* In "@~1" and "main@{1}", the sign is git's. */
	const char *sign = strchr(rest.at, '@');
	if (!forced && sign && sign > rest.at && sign[1] != '{') {
		TRY(format_string(&search.name, "%.*s", (int)(sign - rest.at), rest.at));
		search.revision = sign + 1;
	}
	TRY(store_commits(store, search.name, &search.profiled));

	struct commit_id commit = { 0 };
	if (is_hash(search.revision))
		find_stored_hash(&search, &commit);
	if (!*commit.hex)
		TRY(error_wrap(repository_open(&search.repository),
			       "'%s' is no file, profile or run", text));
	if (!*commit.hex && (forced || is_surely_revision(text)))
		TRY(repository_resolve(search.repository, search.revision, &commit));
	else if (!*commit.hex && search.repository)
		TRY(repository_find(search.repository, search.revision, &commit));
	return *commit.hex ? select_from(&search, text, exact, &commit, ret) : NULL;
}

/* Whether @text is a name that has no runs yet, rather than a mistaken path or revision. */
static struct perun_error *is_unused_name(struct perun_store *store, const char *text, bool *ret)
{
	const char *tilde = strrchr(text, '~');
	if (!tilde) {
		*ret = *text && !strchr(text, '/');
		return NULL;
	}
	AUTO_FREE char *stem = NULL;
	SCOPED_VEC run_id_vec newest = { 0 };
	TRY(format_string(&stem, "%.*s", (int)(tilde - text), text));
	TRY(store_select_name(store, stem, &newest));
	*ret = newest.count;
	return NULL;
}

struct perun_error *select_runs(struct perun_store *store, const char *text, bool is_file,
				bool exact, struct run_selection *ret)
{
	TRY(store_select_name(store, text, &ret->runs));
	if (ret->runs.count || is_file)
		return NULL;
	TRY(store_select_id(store, text, &ret->runs));
	if (ret->runs.count)
		return NULL;
	if (span_starts(span_of(text), "run:"))
		return fail("there is no '%s' in store '%s'; 'perun list --runs' shows the ids",
			    text, store_path(store));
	TRY(select_revision(store, text, exact, ret));
	if (ret->runs.count)
		return NULL;
	TRY(is_unused_name(store, text, &ret->not_found));
	struct advice guess;
	TRY(store_guess_name(store, text, &guess));
	return fail("'%s' is no file or revision, and no profile or run in store '%s'; "
		    "%s'perun list' shows what there is",
		    text, store_path(store), guess.text);
}
