/* Adding runs. All the heavy work is done in packed_run_create(), before the lock is taken. */
#include "db/generation.h"
#include "db/transfer.h"
#include "model/costs.h"

struct cost_row {
	uint32_t metric, function;
	struct function_cost cost;
};

struct packed_run {
	const struct perun_profile *profile;
	struct packed_columns columns;
	VEC(struct cost_row) function_costs;
};

static struct perun_error *add_cost_rows(struct packed_run *packed, uint32_t metric,
					 const struct function_cost *costs)
{
	for (uint32_t i = 0; i < packed->profile->functions.count; i++)
		if (costs[i].self || costs[i].total)
			TRY(vec_push(&packed->function_costs,
				     (struct cost_row){ metric, i, costs[i] }));
	return NULL;
}

/* Add the rows of the metrics that @tally counts, and from the same walks, its own. */
static struct perun_error *sum_up_counted(struct packed_run *packed, uint32_t tally)
{
	const struct perun_profile *profile = packed->profile;
	AUTO_FREE struct function_cost *counts = NULL;
	TRY(ALLOCATE(counts, profile->functions.count));
	for (uint32_t metric = 0; metric < profile->metrics.count; metric++) {
		if (profile->metrics.at[metric].tally != tally ||
		    profile->metrics.at[metric].derived)
			continue;
		AUTO_FREE struct function_cost *costs = NULL;
		TRY(function_costs(profile, &profile->metrics.at[metric], &costs));
		TRY(add_cost_rows(packed, metric, costs));
		for (size_t i = 0; tally != NONE && i < profile->functions.count; i++) {
			counts[i].self = counts[i].samples += costs[i].samples;
			counts[i].total += costs[i].total_samples;
		}
	}
	return add_cost_rows(packed, tally, counts);
}

static struct perun_error *sum_up_functions(struct packed_run *packed)
{
	for (uint32_t metric = 0; metric < packed->profile->metrics.count; metric++)
		if (packed->profile->metrics.at[metric].derived)
			TRY(sum_up_counted(packed, metric));
	return sum_up_counted(packed, NONE);
}

struct perun_error *packed_run_create(const struct perun_profile *profile, struct packed_run **ret)
{
	if (profile->runs.count != 1)
		return fail("only a profile of one run can be stored, and this one has %zu",
			    profile->runs.count);
	AUTO(packed_run) *packed = NULL;
	TRY(ALLOCATE(packed, 1));
	packed->profile = profile;
	SCOPED(transfer) transfer = { .packing = &packed->columns };
	TRY(transfer_profile(&transfer, (struct perun_profile *)profile, LOAD_ALL));

	TRY(sum_up_functions(packed));
	*ret = TAKE(packed);
	return NULL;
}

void packed_run_free(struct packed_run *packed)
{
	if (!packed)
		return;
	packed_columns_release(&packed->columns);
	vec_release(&packed->function_costs);
	free(packed);
}

static struct perun_error *write_run(struct perun_store *store, struct addition *addition,
				     int64_t generation)
{
	const struct run *run = addition->packed->profile->runs.at;
	const char *const *facts = run->facts;
	TRY(sql_run(
		store,
		"INSERT INTO run VALUES (?, ?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?, coalesce(?, random()))",
		SQL_INT_IF(addition->id, addition->id), SQL_TEXT(addition->name),
		SQL_INT(generation), SQL_INT(run->date),
		SQL_INT_IF(run->exit_status != NO_EXIT_STATUS, run->exit_status),
		SQL_INT(run->failed), SQL_INT(run->dirty),
		SQL_INT_IF(run->timed, run->clock_origin), SQL_INT(run->duration),
		SQL_TEXT(facts[RUN_SOURCE]), SQL_TEXT(facts[RUN_COMMAND]),
		SQL_TEXT(facts[RUN_PROGRAM]), SQL_TEXT(facts[RUN_MACHINE]),
		SQL_TEXT(facts[RUN_CPU]), SQL_TEXT(facts[RUN_ARCHITECTURE]),
		SQL_TEXT(facts[RUN_KERNEL]), SQL_TEXT(facts[RUN_COMMIT]),
		SQL_INT_IF(addition->identity, addition->identity)));
	addition->id = sqlite3_last_insert_rowid(store->db);

	struct parameter id = SQL_INT(addition->id);
	vec_for_each(label, &run->labels)
		TRY(sql_run(store, "INSERT INTO label VALUES (?,?,?)", id, SQL_TEXT(label->key),
			    SQL_TEXT(label->value)));
	vec_for_each(object, &run->objects)
		TRY(sql_run(store, "INSERT INTO object VALUES (?,?,?,?)", id,
			    SQL_INT(object - run->objects.at), SQL_TEXT(object->path),
			    SQL_TEXT(object->build_id)));
	vec_for_each(loss, &run->losses)
		TRY(sql_run(store, "INSERT INTO loss VALUES (?,?,?,?,?)", id,
			    SQL_INT(loss - run->losses.at), SQL_TEXT(loss->kind),
			    SQL_INT(loss->count), SQL_TEXT(loss->message)));
	return NULL;
}

static struct perun_error *write_threads_and_metrics(struct perun_store *store, int64_t run,
						     const struct perun_profile *profile)
{
	vec_for_each(thread, &profile->threads)
		TRY(sql_run(store, "INSERT INTO thread VALUES (?,?,?,?,?,?,?)", SQL_INT(run),
			    SQL_INT(thread - profile->threads.at), SQL_INT(thread->pid),
			    SQL_INT(thread->tid), SQL_TEXT(thread->process), SQL_TEXT(thread->name),
			    SQL_TEXT(thread->task)));
	vec_for_each(metric, &profile->metrics)
		TRY(sql_run(
			store, "INSERT INTO metric VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", SQL_INT(run),
			SQL_INT(metric - profile->metrics.at), SQL_TEXT(metric->source),
			SQL_TEXT(metric->name), SQL_TEXT(metric->unit), SQL_INT(metric->noise),
			SQL_INT(metric->combination), SQL_INT(metric->higher_is_better),
			SQL_INT(metric->scale), SQL_INT_IF(metric->tally != NONE, metric->tally),
			SQL_INT(metric->total), SQL_INT(metric->samples)));
	return NULL;
}

static struct perun_error *function_id(struct perun_store *store, const struct function *function,
				       int64_t *ret)
{
	const struct parameter key[] = { SQL_INT(function_hash(function)), SQL_TEXT(function->name),
					 SQL_TEXT(function->object), SQL_TEXT(function->file) };
	*ret = 0;
	TRY(query_finish(query_with(store,
				    "SELECT id FROM function "
				    "WHERE hash = ? AND name = ? AND object = ? AND file = ?",
				    key),
			 ret));
	if (*ret)
		return NULL;
	TRY(query_finish(query_with(store, "INSERT INTO function VALUES (NULL, ?,?,?,?)", key),
			 NULL));
	*ret = sqlite3_last_insert_rowid(store->db);
	return NULL;
}

static struct perun_error *write_functions(struct perun_store *store, int64_t run,
					   const struct packed_run *packed)
{
	const struct perun_profile *profile = packed->profile;
	AUTO_FREE int64_t *ids = NULL;
	TRY(ALLOCATE(ids, profile->functions.count));
	for (size_t i = 0; i < profile->functions.count; i++) {
		TRY(function_id(store, &profile->functions.at[i], &ids[i]));
		TRY(sql_run(store, "INSERT INTO run_function VALUES (?,?,?,?,?)", SQL_INT(run),
			    SQL_INT(i), SQL_INT(ids[i]), SQL_INT(profile->functions.at[i].inlined),
			    SQL_INT((int32_t)profile->functions.at[i].code_hash)));
	}
	vec_for_each(row, &packed->function_costs)
		TRY(sql_run(store, "INSERT INTO function_cost VALUES (?,?,?,?,?,?)", SQL_INT(run),
			    SQL_INT(row->metric), SQL_INT(ids[row->function]),
			    SQL_INT(row->cost.self), SQL_INT(row->cost.total),
			    SQL_INT(row->cost.samples)));
	return NULL;
}

struct perun_error *store_compare_function_costs(struct perun_store *store, int64_t run,
						 const struct packed_run *packed,
						 enum cost_agreement *ret)
{
	int64_t stored = 0;
	size_t found = 0, same = 0;
	TRY(sql_int(store, &stored, "SELECT count(*) FROM function_cost WHERE run = ?",
		    SQL_INT(run)));
	vec_for_each(row, &packed->function_costs) {
		int64_t is_same = -1;
		TRY(sql_int(
			store, &is_same,
			"SELECT self = ? AND total = ? AND samples = ? FROM run_function JOIN function_cost "
			"USING (run, function) WHERE run = ? AND position = ? AND metric = ?",
			SQL_INT(row->cost.self), SQL_INT(row->cost.total),
			SQL_INT(row->cost.samples), SQL_INT(run), SQL_INT(row->function),
			SQL_INT(row->metric)));
		found += is_same >= 0;
		same += is_same > 0;
	}
	size_t expected = packed->function_costs.count;
	*ret = (size_t)stored != found || (found && found != expected) ? OTHER_FUNCTIONS
	       : same != expected				       ? OTHER_COSTS
								       : SAME_COSTS;
	return NULL;
}

static struct perun_error *write_columns(struct perun_store *store, int64_t run,
					 const struct packed_columns *columns)
{
	vec_for_each(stream, &columns->streams)
		TRY(sql_run(store, "INSERT INTO stream VALUES (?,?,?)", SQL_INT(run),
			    SQL_TEXT(stream->name), SQL_INT(stream->length)));
	vec_for_each(chunk, &columns->chunks)
		TRY(sql_run(store, "INSERT INTO chunk VALUES (?,?,?,?,?,?)", SQL_INT(run),
			    SQL_TEXT(columns->streams.at[chunk->stream].name),
			    SQL_TEXT(chunk->field), SQL_INT(chunk->part), SQL_INT(chunk->checksum),
			    SQL_BLOB(columns->bytes.at + chunk->offset, chunk->size)));
	return NULL;
}

struct perun_error *store_write_locked(struct perun_store *store, struct addition *run,
				       int64_t generation)
{
	TRY(write_run(store, run, generation));
	TRY(write_threads_and_metrics(store, run->id, run->packed->profile));
	TRY(write_functions(store, run->id, run->packed));
	return write_columns(store, run->id, &run->packed->columns);
}

static struct perun_error *write_unknown(struct perun_store *store, struct addition *runs,
					 size_t count)
{
	SCOPED(generations) generations = { store };
	SCOPED(string_pool) changed = { 0 };
	for (struct addition *run = runs; run < runs + count; run++) {
		int64_t generation = 0;
		uint32_t id;
		run->id = 0;
		if (run->identity)
			TRY(generation_of_run(store, run->identity, &generation));
		if (!generation) {
			TRY(generation_choose(&generations, run, run->packed->profile->runs.at,
					      &generation));
			TRY(store_write_locked(store, run, generation));
		} else if (string_is_known(&changed, span_of(run->name))) {
			/* Runs come oldest first, so this has to stay above new ones before it. */
			TRY(generation_raise(store, run->name, generation));
		}
		if (*run->change)
			TRY(string_id(&changed, span_of(run->name), &id));
	}
	return NULL;
}

struct perun_error *store_write(struct perun_store *store, struct addition *runs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(store_check_name(runs[i].name));
	TRY(store_begin_write(store));
	return store_end(store, write_unknown(store, runs, count));
}

struct perun_error *perun_store_add(struct perun_store *store, const char *name,
				    const struct perun_profile *profile, int64_t *run_id)
{
	AUTO(packed_run) *packed = NULL;
	TRY(packed_run_create(profile, &packed));
	struct addition addition = { .name = name, .packed = packed };
	TRY(store_write(store, &addition, 1));
	if (run_id)
		*run_id = addition.id;
	return NULL;
}
