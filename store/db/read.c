/* Loading one run. Nothing in the file is trusted. */
#include "base/decimal.h"
#include "db/transfer.h"
#include "model/costs.h"

struct loader {
	struct perun_store *store;
	int64_t id;
	struct perun_profile *profile;
};

static struct perun_error *keep(const struct loader *loader, const struct query *row, int column,
				const char **ret)
{
	return profile_keep(loader->profile, query_text(row, column), ret);
}

static struct perun_error *load_run_row(const struct loader *loader, struct run *run)
{
	SCOPED(query) row = query_start(
		loader->store,
		"SELECT name, generation, date, exit_status, failed, dirty, clock_origin NOTNULL, "
		"clock_origin, duration, source, command, program, machine, cpu, architecture, "
		"kernel, git_commit FROM run WHERE id = ?",
		SQL_INT(loader->id));
	if (!query_next(&row))
		return row.error ? query_error(&row)
				 : run_damaged(loader->store, loader->id, "its row is missing");
	run->id = loader->id;
	TRY(keep(loader, &row, 0, &run->name));
	run->generation = query_int(&row, 1);
	run->date = query_int(&row, 2);
	run->exit_status = (int)query_int_or(&row, 3, NO_EXIT_STATUS);
	run->failed = query_int(&row, 4);
	run->dirty = query_int(&row, 5);
	run->timed = query_int(&row, 6);
	run->clock_origin = query_int(&row, 7);
	run->duration = query_int(&row, 8);
	for (int fact = 0; fact < RUN_FACTS; fact++)
		TRY(keep(loader, &row, 9 + fact, &run->facts[fact]));
	return NULL;
}

/* Call @load on each row that @sql gives for the run. */
static struct perun_error *each_row(const struct loader *loader, const char *sql,
				    struct perun_error *(*load)(const struct loader *,
								const struct query *))
{
	SCOPED(query) rows = query_start(loader->store, sql, SQL_INT(loader->id));
	while (query_next(&rows))
		TRY(load(loader, &rows));
	return query_error(&rows);
}

static struct perun_error *load_label(const struct loader *loader, const struct query *row)
{
	struct label label;
	TRY(keep(loader, row, 0, &label.key));
	TRY(keep(loader, row, 1, &label.value));
	return vec_push(&loader->profile->runs.at->labels, label);
}

static struct perun_error *load_object(const struct loader *loader, const struct query *row)
{
	struct object object;
	TRY(keep(loader, row, 0, &object.path));
	TRY(keep(loader, row, 1, &object.build_id));
	return vec_push(&loader->profile->runs.at->objects, object);
}

static struct perun_error *load_loss(const struct loader *loader, const struct query *row)
{
	struct loss loss = { .count = query_int(row, 1) };
	TRY(keep(loader, row, 0, &loss.kind));
	TRY(keep(loader, row, 2, &loss.message));
	return vec_push(&loader->profile->runs.at->losses, loss);
}

static struct perun_error *load_metric(const struct loader *loader, const struct query *row)
{
	struct metric metric = {
		.noise = (enum perun_noise)query_int(row, 3),
		.combination = (enum combination)query_int(row, 4),
		.higher_is_better = query_int(row, 5),
		.scale = (int)query_int(row, 6),
		.runs = 1,
		.tally = (uint32_t)query_int_or(row, 7, NONE),
		.total = query_int(row, 8),
		.samples = query_int(row, 9),
	};
	if (metric.noise > PERUN_TIMED || metric.combination > COMBINE_PEAK ||
	    (unsigned)metric.scale > MAX_SCALE || loader->profile->metrics.count == MAX_METRICS)
		return run_damaged(loader->store, loader->id, "a metric is of no known kind");
	TRY(keep(loader, row, 0, &metric.source));
	TRY(keep(loader, row, 1, &metric.name));
	TRY(keep(loader, row, 2, &metric.unit));
	metric.label = metric.name;
	return vec_push(&loader->profile->metrics, metric);
}

static struct perun_error *load_thread(const struct loader *loader, const struct query *row)
{
	struct thread thread = { .pid = (int32_t)query_int(row, 0),
				 .tid = (int32_t)query_int(row, 1) };
	TRY(keep(loader, row, 2, &thread.process));
	TRY(keep(loader, row, 3, &thread.name));
	TRY(keep(loader, row, 4, &thread.task));
	return vec_push(&loader->profile->threads, thread);
}

static struct perun_error *load_function(const struct loader *loader, const struct query *row)
{
	struct perun_profile *profile = loader->profile;
	struct function function = { .inlined = query_int(row, 5),
				     .code_hash = (uint32_t)query_int(row, 6) };
	TRY(keep(loader, row, 0, &function.name));
	TRY(keep(loader, row, 1, &function.object));
	TRY(keep(loader, row, 2, &function.file));
	if (query_int(row, 3) != function_hash(&function) ||
	    (size_t)query_int(row, 4) != profile->functions.count ||
	    (profile->functions.count &&
	     function_compare(vec_last(&profile->functions), &function) >= 0))
		return run_damaged(loader->store, loader->id, "function %zu is missing or altered",
				   profile->functions.count);
	return vec_push(&profile->functions, function);
}

static struct perun_error *load_summary(const struct loader *loader)
{
	struct perun_profile *profile = loader->profile;
	TRY(vec_resize(&profile->runs, 1));
	run_init(profile->runs.at);
	TRY(load_run_row(loader, profile->runs.at));
	TRY(each_row(loader, "SELECT key, value FROM label WHERE run = ? ORDER BY key",
		     load_label));
	TRY(each_row(loader, "SELECT path, build_id FROM object WHERE run = ? ORDER BY position",
		     load_object));
	TRY(each_row(loader,
		     "SELECT kind, count, message FROM loss WHERE run = ? ORDER BY position",
		     load_loss));
	return each_row(loader,
			"SELECT source, name, unit, noise, combination, higher_is_better, scale, "
			"tally, total, samples FROM metric WHERE run = ? ORDER BY position",
			load_metric);
}

static bool link_tallies(struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics) {
		if (metric->tally == NONE)
			continue;
		if (metric->tally >= profile->metrics.count ||
		    profile->metrics.at[metric->tally].tally != NONE)
			return false;
		profile->metrics.at[metric->tally].derived = true;
	}
	return profile->metrics.count;
}

static struct perun_error *load_costs(const struct loader *loader, enum load_depth depth)
{
	struct perun_profile *profile = loader->profile;
	if (!link_tallies(profile))
		return run_damaged(loader->store, loader->id, "a metric is missing");
	TRY(each_row(loader,
		     "SELECT pid, tid, process, name, task FROM thread WHERE run = ? "
		     "ORDER BY position",
		     load_thread));
	TRY(each_row(
		loader,
		"SELECT name, object, file, hash, position, inlined, code_hash FROM run_function "
		"LEFT JOIN function ON id = function WHERE run = ? ORDER BY position",
		load_function));
	TRY(vec_push(&profile->sites, (struct site){ .function = NONE }));
	SCOPED(transfer) transfer = { .store = loader->store, .run = loader->id };
	TRY(transfer_profile(&transfer, profile, depth));

	SCOPED_VEC VEC(int64_t) stated = { 0 };
	vec_for_each(metric, &profile->metrics)
		TRY(vec_push(&stated, metric->total));
	TRY(profile_sum_up(profile));
	for (size_t i = 0; i < stated.count; i++)
		if (stated.at[i] != profile->metrics.at[i].total)
			return run_damaged(loader->store, loader->id,
					   "the costs of metric %zu do not add up to its total", i);
	return NULL;
}

struct perun_error *store_load_run(struct perun_store *store, int64_t id, enum load_depth depth,
				   struct perun_profile **ret)
{
	AUTO(perun_profile) *profile = NULL;
	TRY(profile_create(&profile));
	struct loader loader = { store, id, profile };
	TRY(load_summary(&loader));
	if (depth != LOAD_SUMMARY)
		TRY(load_costs(&loader, depth));
	*ret = TAKE(profile);
	return NULL;
}
