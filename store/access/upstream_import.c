#include "access/upstream_import.h"

#include "base/git_history.h"
#include "engine/selection.h"

void upstream_import_release(struct upstream_import *import)
{
	upstream_listing_release(&import->listing);
}

struct reading {
	struct batch *batch;
	const struct upstream_entry *entry;
	uint64_t repeat;
	const char *first_name;
};

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/*
 * A pending profile gets other bytes when upstream adds it to a commit, and another date when it
 * is copied. Its file name and what it measured stay.
 */
static uint64_t identity_of(const struct reading *reading, const struct perun_profile *profile)
{
	const struct run *run = profile->runs.at;
	uint64_t hash = hash_text(reading->entry->name, reading->repeat), metrics = 0;
	hash = hash_text(reading->batch->name ? reading->batch->name : run->name, hash);
	hash = hash_text(run->facts[RUN_COMMIT], hash);
	hash = hash_text(run->facts[RUN_MACHINE], hash);
	vec_for_each(metric, &profile->metrics)
		metrics += hash_text(metric->name, hash + (uint64_t)metric->total);
	return hash + metrics;
}

static struct perun_error *take_run(void *context, struct perun_profile *profile)
{
	struct reading *reading = context;
	AUTO(perun_profile) *owned = profile;
	struct run *run = profile->runs.at;
	run->date = reading->entry->date;
	if (*reading->entry->commit)
		TRY(profile_keep(profile, span_of(reading->entry->commit),
				 &run->facts[RUN_COMMIT]));
	TRY(run_set_label(run, &profile->strings, span_of("file"), span_of(reading->entry->name)));
	if (!reading->first_name)
		reading->first_name = run->name;
	if (reading->batch->name && strcmp(run->name, reading->first_name) != 0)
		return fail("'%s' and '%s' measure different things, and cannot share a --name",
			    reading->first_name, run->name);
	uint64_t identity = identity_of(reading, profile);
	reading->repeat++;
	TRY(batch_add(reading->batch, TAKE(owned), span_of(run->name)));
	struct addition *addition = vec_last(&reading->batch->additions);
	addition->identity = (int64_t)(identity | 1);
	addition->generation = GENERATION_BY_COMMIT;
	return NULL;
}

/** The commits of a batch. */
struct commits {
	struct string_pool ids;
	VEC(size_t) ranks; /* higher is newer among HEAD's first parents; 0 is not among them */
};

static void commits_release(struct commits *commits)
{
	string_pool_release(&commits->ids);
	vec_release(&commits->ranks);
}

static struct perun_error *rank_commits(struct commits *commits, size_t *foreign)
{
	AUTO(repository) *repository = NULL;
	struct commit_id at = { 0 };
	struct commit commit;
	size_t wanted = 0;
	TRY(repository_open(&repository));
	vec_for_each(id, &commits->ids.strings) {
		if (repository && id->length)
			TRY(repository_find(repository, id->at, &at));
		wanted += id->length && *at.hex;
		*foreign += id->length && !*at.hex;
	}
	if (wanted)
		TRY(repository_find(repository, "HEAD", &at));
	for (size_t gap = 0; wanted && *at.hex && gap < MAX_UNPROFILED; gap++) {
		uint32_t id;
		if (string_is_known(&commits->ids, span_of(at.hex))) {
			TRY(string_id(&commits->ids, span_of(at.hex), &id));
			commits->ranks.at[id] = wanted--;
			gap = 0;
		}
		TRY(repository_read_commit(repository, &at, &commit));
		at = commit.first_parent;
	}
	return NULL;
}

struct ranked_run {
	uint32_t commit;
	size_t rank, position;
	struct perun_profile *profile;
	struct addition addition;
};

static int oldest_first(const void *left, const void *right)
{
	const struct ranked_run *a = left, *b = right;
	int64_t a_date = a->profile->runs.at->date, b_date = b->profile->runs.at->date;
	return a->rank != b->rank ? COMPARE(a->rank, b->rank)
	       : a_date != b_date ? COMPARE(a_date, b_date)
				  : COMPARE(a->position, b->position);
}

/* A name means its last generation, which should be the newest commit's. */
static struct perun_error *order_runs(struct batch *batch, size_t *foreign_commits)
{
	SCOPED(commits) commits = { 0 };
	SCOPED_VEC VEC(struct ranked_run) runs = { 0 };
	for (size_t i = 0; i < batch->additions.count; i++) {
		struct ranked_run run = { .position = i,
					  .profile = batch->profiles.at[i],
					  .addition = batch->additions.at[i] };
		TRY(string_id(&commits.ids, span_of(run.profile->runs.at->facts[RUN_COMMIT]),
			      &run.commit));
		TRY(vec_push(&runs, run));
	}
	TRY(vec_resize(&commits.ranks, commits.ids.strings.count));
	/* Without git, dates have to do. */
	TRY(error_forgive(rank_commits(&commits, foreign_commits)));
	vec_for_each(run, &runs)
		run->rank = commits.ranks.at[run->commit];
	vec_sort(&runs, oldest_first);
	for (size_t i = 0; i < runs.count; i++) {
		batch->profiles.at[i] = runs.at[i].profile;
		batch->additions.at[i] = runs.at[i].addition;
	}
	return NULL;
}

struct perun_error *upstream_import_read(struct batch *batch, const char *directory,
					 struct progress *progress, struct upstream_import *ret)
{
	TRY(upstream_list(directory, &ret->listing));
	if (!ret->listing.entries.count)
		return fail("%s: it holds no profiles, neither of commits nor pending ones",
			    directory);
	/* These runs are old, so the state of the working tree says nothing about them. */
	batch->head = (struct git_head){ 0 };
	struct reading reading = { .batch = batch };
	vec_for_each(entry, &ret->listing.entries) {
		reading.entry = entry;
		reading.repeat = 0;
		TRY(upstream_read_entry(entry, progress, &(struct run_sink){ take_run, &reading }));
	}
	return order_runs(batch, &ret->foreign_commits);
}
