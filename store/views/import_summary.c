#include "views/import_summary.h"

#include "base/git_history.h"
#include "views/amounts.h"
#include "views/messages.h"

/** The runs that were stored under one name. */
struct named_runs {
	size_t runs, failed, commits, without_commit;
	const char *last_commit;
	const struct addition *first;
};

/** Those of them that have one kind of loss. */
struct shared_loss {
	uint32_t name;
	size_t runs;
	int64_t first_run;
	const char *message;
};

struct summary {
	struct string_pool names, commit_keys, loss_keys;
	VEC(struct named_runs) by_name;
	VEC(struct shared_loss) losses;
};

static void summary_release(struct summary *summary)
{
	string_pool_release(&summary->names);
	string_pool_release(&summary->commit_keys);
	string_pool_release(&summary->loss_keys);
	vec_release(&summary->by_name);
	vec_release(&summary->losses);
}

static struct perun_error *pair_id(struct string_pool *keys, uint32_t name, const char *text,
				   uint32_t *ret)
{
	AUTO_FREE char *key = NULL;
	TRY(format_string(&key, "%" PRIu32 " %s", name, text));
	return string_id(keys, span_of(key), ret);
}

static struct perun_error *count_run(struct summary *summary, const struct addition *addition,
				     const struct run *run)
{
	uint32_t name, id;
	TRY(string_id(&summary->names, span_of(addition->name), &name));
	if (name == summary->by_name.count)
		TRY(vec_push(&summary->by_name, (struct named_runs){ .first = addition }));
	struct named_runs *named = &summary->by_name.at[name];
	named->runs++;
	named->failed += run->failed;
	named->without_commit += !*run->facts[RUN_COMMIT];
	size_t known = summary->commit_keys.strings.count;
	if (*run->facts[RUN_COMMIT]) {
		TRY(pair_id(&summary->commit_keys, name, run->facts[RUN_COMMIT], &id));
		named->commits += id == known;
		named->last_commit = run->facts[RUN_COMMIT];
	}
	vec_for_each(loss, &run->losses) {
		TRY(pair_id(&summary->loss_keys, name, loss->kind, &id));
		if (id == summary->losses.count)
			TRY(vec_push(&summary->losses,
				     (struct shared_loss){ name, 0, addition->id, loss->message }));
		summary->losses.at[id].runs++;
	}
	return NULL;
}

static void print_name(FILE *out, const struct named_runs *named)
{
	char failed[48] = "", commits[48] = "", others[48] = "";
	if (named->failed)
		snprintf(failed, sizeof(failed), " (%zu failed)", named->failed);
	if (named->commits > 1)
		snprintf(commits, sizeof(commits), ", of %zu commits", named->commits);
	else if (named->commits)
		snprintf(commits, sizeof(commits), ", of commit %.*s", SHORT_COMMIT,
			 named->last_commit);
	if (named->commits && named->without_commit)
		snprintf(others, sizeof(others), "; %zu had no commit", named->without_commit);
	print_message(out, "stored %zu run%s%s as '%s'%s%s", named->runs, plural(named->runs),
		      failed, named->first->name, commits, others);
}

static struct perun_error *print_summary(FILE *out, const struct batch *batch, bool tells_changes)
{
	SCOPED(summary) summary = { 0 };
	for (size_t i = 0; i < batch->additions.count; i++) {
		const struct addition *addition = &batch->additions.at[i];
		if (addition->id)
			TRY(count_run(&summary, addition, batch->profiles.at[i]->runs.at));
		if (tells_changes && *addition->change)
			print_message(out, "%s, so the earlier runs are now '%s~1'",
				      addition->change, addition->name);
	}
	vec_for_each(loss, &summary.losses) {
		const struct named_runs *named = &summary.by_name.at[loss->name];
		if (named->runs == 1)
			print_message(out, "warning: %s: %s", named->first->name, loss->message);
		else
			print_message(
				out, "warning: %s: in %zu of %zu runs, such as run %" PRId64 ": %s",
				named->first->name, loss->runs, named->runs, loss->first_run,
				loss->message);
	}
	vec_for_each(named, &summary.by_name)
		print_name(out, named);
	return NULL;
}

struct perun_error *print_import_summary(FILE *out, const struct batch *batch)
{
	return print_summary(out, batch, true);
}

struct perun_error *print_added_once(FILE *out, const struct batch *batch)
{
	TRY(print_summary(out, batch, false));
	size_t added = 0;
	vec_for_each(addition, &batch->additions)
		added += addition->id != 0;
	print_message(out, "added %zu run%s; the store already had %zu", added, plural(added),
		      batch->additions.count - added);
	return NULL;
}
