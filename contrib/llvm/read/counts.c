/* From the counts of blocks to costs, by function and by line. */
#include "contrib/llvm/read/reader.h"

static void derived_release(struct derived *derived)
{
	flow_counts_release(&derived->counts);
}

struct charge {
	struct tally_reader *reader;
	const struct counted_in *in;
	uint32_t node;
};

static struct perun_error *charge_line(const struct charge *charge, uint32_t metric, uint32_t place,
				       int64_t value)
{
	struct cost cost = { .thread = charge->in->thread, .value = value };
	if (charge->reader->has_overflowed)
		return tally_overflow();
	if (!value || !place || metric == NONE)
		return NULL;
	TRY(function_site(charge->reader, charge->in->module, charge->in->function, place,
			  &cost.place));
	return builder_site_cost(charge->reader->builder, metric, cost);
}

static struct perun_error *charge_node(const struct charge *charge, uint32_t metric, int64_t value)
{
	return value && metric != NONE
		       ? builder_cost(charge->reader->builder, metric,
				      (struct cost){ charge->node, charge->in->thread, value, 0 })
		       : NULL;
}

static struct perun_error *charge_both(const struct charge *charge, uint32_t metric, uint32_t place,
				       int64_t value)
{
	TRY(charge_line(charge, metric, place, value));
	return charge_node(charge, metric, value);
}

static struct perun_error *charge_work(const struct charge *charge, const int64_t *blocks)
{
	const struct tally_function *function = charge->in->function;
	const uint32_t *metrics = charge->in->module->metrics;
	int64_t sums[WORK_KINDS] = { 0 };
	for (uint32_t block = 0; block < function->cfg.blocks.count; block++) {
		if (!blocks[block])
			continue;
		for_each_work(work, function, block) {
			int64_t value = tally_times(charge->reader, blocks[block], work->amount);
			tally_add(charge->reader, &sums[work->kind], value);
			TRY(charge_line(charge, metrics[work->kind], work->place, value));
		}
	}
	for (size_t kind = 0; kind < WORK_KINDS; kind++)
		TRY(charge_node(charge, metrics[kind], sums[kind]));
	return NULL;
}

static void accumulate(struct tally_reader *reader, const struct cfg *cfg, struct flow_counts *sums,
		       const struct flow_counts *counts)
{
	for (size_t i = 0; i < cfg->blocks.count; i++)
		tally_add(reader, &sums->blocks[i], counts->blocks[i]);
	for (size_t i = 0; i < cfg->edges.count; i++)
		tally_add(reader, &sums->edges[i], counts->edges[i]);
}

struct perun_error *add_counts(struct tally_reader *reader, const struct counted_in *in,
			       const struct hit *hits, size_t count)
{
	struct tally_function *function = in->function;
	if (!count || function->described->counting == COUNT_NOTHING)
		return NULL;
	SCOPED(derived) derived = { 0 };
	TRY(derive_counts(reader, function, hits, count, &derived));
	struct charge charge = { reader, in, in->context };
	uint32_t id, place = function->described->place;
	TRY(function_id(reader, in->module, function, &id));
	if (in->context == PERUN_ROOT)
		TRY(builder_child(reader->builder, PERUN_ROOT, id, &charge.node));
	TRY(charge_work(&charge, derived.counts.blocks));
	TRY(charge_both(&charge, reader->calls, place, derived.calls));
	TRY(charge_both(&charge, reader->abandoned, place, derived.abandoned));
	tally_add(reader, &function->abandoned, derived.abandoned);
	tally_add(reader, &reader->abandoned_paths, derived.abandoned);

	AUTO_FREE int64_t *iterations = NULL;
	TRY(count_iterations(reader, function, &derived.counts, &iterations));
	for (size_t i = 0; i < function->cfg.loops.count; i++)
		if (function->loops[i].id)
			TRY(charge_both(&charge, reader->iterations, function->loops[i].place,
					iterations[i]));
	accumulate(reader, &function->cfg, &function->total, &derived.counts);
	if (in->context != PERUN_ROOT)
		return add_loop_rows(reader, in, &derived.counts);
	accumulate(reader, &function->cfg, &function->without_context, &derived.counts);
	return NULL;
}

static struct perun_error *read_record(struct tally_reader *reader, struct thread_record *record,
				       struct tally_module *module)
{
	if (record->size != sizeof(uint64_t) * module->description->counter_count)
		return fail("counters do not fit their module" TALLY_DAMAGED);
	struct hit *hits = record->hits.at;
	size_t next = 0;
	vec_for_each(function, &module->functions) {
		uint64_t first = function->described->first_counter,
			 end = first + function->described->counter_count;
		size_t own = next;
		for (; next < record->hits.count && hits[next].index < end; next++)
			hits[next].index -= first;
		if (next > own)
			TRY(add_counts(reader,
				       &(struct counted_in){ module, function, PERUN_ROOT,
							     record->thread },
				       hits + own, next - own));
	}
	return NULL;
}

struct perun_error *read_counters(struct tally_reader *reader)
{
	vec_for_each(record, &reader->records) {
		if (record->kind != TALLY_COUNTERS)
			continue;
		struct tally_module *module = find_module(reader, record->module_id);
		if (module)
			TRY(read_record(reader, record, module));
		else
			reader->orphans++;
	}
	return NULL;
}
