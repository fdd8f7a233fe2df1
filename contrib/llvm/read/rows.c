/* A function's loops, paths, blocks and edges, as the profile keeps them. */
#include "base/sort.h"
#include "contrib/llvm/read/reader.h"

typedef VEC(uint32_t) place_vec;

struct perun_error *count_iterations(struct tally_reader *reader,
				     const struct tally_function *function,
				     const struct flow_counts *counts, int64_t **ret)
{
	const struct cfg *cfg = &function->cfg;
	TRY(ALLOCATE(*ret, cfg->loops.count));
	if (reader->has_overflowed)
		return tally_overflow();
	int64_t *iterations = *ret;
	for (size_t i = 0; i < cfg->loops.count; i++)
		iterations[i] = counts->blocks[cfg->loops.at[i].header];
	vec_for_each(edge, &cfg->edges) {
		const struct cfg_block *from = &cfg->blocks.at[edge->from];
		if (from->flags & BLOCK_TESTS_FIRST && from->loop != NONE &&
		    !cfg_loop_holds(cfg, from->loop, edge->to))
			iterations[from->loop] -=
				MIN(iterations[from->loop], counts->edges[edge - cfg->edges.at]);
	}
	return NULL;
}

/* A line is not repeated at once. */
static struct perun_error *append_lines(const struct tally_function *function, uint32_t block,
					place_vec *places)
{
	for_each_work(work, function, block)
		if (work->place && (!places->count || *vec_last(places) != work->place))
			TRY(vec_push(places, work->place));
	return NULL;
}

static int64_t work_in(const struct tally_function *function, uint32_t block, enum work_kind kind)
{
	int64_t sum = 0;
	for_each_work(work, function, block)
		sum += work->kind == kind ? work->amount : 0;
	return sum;
}

/* This uses up @places. */
static struct perun_error *keep_lines(struct tally_reader *reader, const struct counted_in *in,
				      place_vec *places, struct steps *ret)
{
	vec_for_each(place, places)
		TRY(function_site(reader, in->module, in->function, *place, place));
	TRY(builder_steps(reader->builder, places->at, places->count, ret));
	places->count = 0;
	return NULL;
}

static uint64_t place_key(const void *place)
{
	return *(const uint32_t *)place;
}

static struct perun_error *make_distinct(place_vec *places)
{
	TRY(vec_sort_by_key(places, place_key));
	size_t kept = 0;
	vec_for_each(place, places)
		if (!kept || places->at[kept - 1] != *place)
			places->at[kept++] = *place;
	places->count = kept;
	return NULL;
}

struct loop_sum {
	int64_t flop, bytes;
	place_vec places;
};

struct loop_sums {
	VEC(struct loop_sum) loops;
};

static void loop_sums_release(struct loop_sums *sums)
{
	vec_for_each(sum, &sums->loops)
		vec_release(&sum->places);
	vec_release(&sums->loops);
}

static struct perun_error *sum_loops(struct tally_reader *reader,
				     const struct tally_function *function, const int64_t *blocks,
				     struct loop_sums *sums)
{
	const struct cfg *cfg = &function->cfg;
	TRY(vec_resize(&sums->loops, cfg->loops.count));
	for (uint32_t block = 0; block < cfg->blocks.count; block++) {
		if (cfg->blocks.at[block].loop == NONE || !blocks[block])
			continue;
		struct loop_sum *sum = &sums->loops.at[cfg->blocks.at[block].loop];
		tally_add(reader, &sum->flop,
			  tally_times(reader, blocks[block], work_in(function, block, WORK_FLOP)));
		tally_add(reader, &sum->bytes,
			  tally_times(reader, blocks[block], work_in(function, block, WORK_BYTES)));
		TRY(append_lines(function, block, &sum->places));
	}
	for (size_t i = cfg->loops.count; i-- > 0;) {
		struct loop_sum *inner = &sums->loops.at[i];
		TRY(make_distinct(&inner->places));
		if (cfg->loops.at[i].parent == NONE)
			continue;
		struct loop_sum *outer = &sums->loops.at[cfg->loops.at[i].parent];
		tally_add(reader, &outer->flop, inner->flop);
		tally_add(reader, &outer->bytes, inner->bytes);
		TRY(vec_append(&outer->places, inner->places.at, inner->places.count));
	}
	return NULL;
}

struct perun_error *add_loop_rows(struct tally_reader *reader, const struct counted_in *in,
				  const struct flow_counts *counts)
{
	const struct cfg *cfg = &in->function->cfg;
	SCOPED(loop_sums) sums = { 0 };
	AUTO_FREE int64_t *iterations = NULL;
	TRY(sum_loops(reader, in->function, counts->blocks, &sums));
	TRY(count_iterations(reader, in->function, counts, &iterations));
	for (size_t i = 0; i < cfg->loops.count; i++) {
		const struct described_loop *described = &in->function->loops[i];
		const struct cfg_block *header = &cfg->blocks.at[cfg->loops.at[i].header];
		if (!described->id || !counts->blocks[cfg->loops.at[i].header])
			continue;
		struct loop loop = {
			.iterations = iterations[i],
			.flop = sums.loops.at[i].flop,
			.id = described->id,
			.node = in->context,
			.bytes = sums.loops.at[i].bytes,
			.depth = cfg->loops.at[i].depth,
			.vector_width = MAX(described->vector_width, 1),
			.marks = described->marks,
		};
		for (uint32_t arrival = 0; arrival < header->arrival_count; arrival++) {
			const struct cfg_edge *edge = cfg_arrival(cfg, header, arrival);
			if (!edge->is_back)
				tally_add(reader, &loop.entries,
					  counts->edges[edge - cfg->edges.at]);
		}
		TRY(function_site(reader, in->module, in->function, described->place, &loop.site));
		TRY(keep_lines(reader, in, &sums.loops.at[i].places, &loop.lines));
		TRY(vec_push(&reader->builder->profile->loops, loop));
	}
	return NULL;
}

/** The source files of those that are one function of the profile. */
struct namesakes {
	const char *file; /* the first */
	size_t common;	  /* the length of the start that all share */
	bool differ;
};

static const char *source_of(const struct tally_module *module,
			     const struct tally_function *function)
{
	uint32_t place = function->described->place;
	return place < module->description->place_count ? module->texts + module->places[place].file
							: "";
}

static void add_namesake(struct namesakes *all, const char *file)
{
	if (!all->file)
		*all = (struct namesakes){ file, strlen(file) };
	size_t same = 0;
	while (same < all->common && file[same] == all->file[same])
		same++;
	all->common = same;
	all->differ |= strcmp(file, all->file) != 0;
}

/*
 * Overloads, and the static functions of a/util.c and b/util.c, are one function of the profile,
 * but their paths must stay apart. The salt is the same in a build in another directory.
 */
struct perun_error *salt_ids(struct tally_reader *reader)
{
	enum {
		OWN_BITS = 16
	};
	AUTO_FREE struct namesakes *by_id = NULL;
	TRY(ALLOCATE(by_id, reader->builder->profile->functions.count));
	vec_for_each(module, &reader->modules)
		vec_for_each(function, &module->functions)
			if (function->total.blocks)
				add_namesake(&by_id[function->id], source_of(module, function));
	vec_for_each(module, &reader->modules) {
		vec_for_each(function, &module->functions) {
			if (!function->total.blocks)
				continue;
			const struct namesakes *all = &by_id[function->id];
			struct span name = span_of(module->texts + function->described->name),
				    rest = span_of(source_of(module, function) + all->common);
			uint32_t salt =
				span_starts(name, "_Z") ? hash_bytes(name.at, name.length) : 0;
			salt += all->differ ? hash_bytes(rest.at, rest.length) : 0;
			function->id_salt = salt << OWN_BITS;
		}
	}
	return NULL;
}

static struct perun_error *add_path(struct tally_reader *reader, const struct counted_in *in,
				    struct path path, place_vec *places)
{
	path.id += in->function->id_salt;
	TRY(function_id(reader, in->module, in->function, &path.function));
	TRY(keep_lines(reader, in, places, &path.lines));
	return vec_push(&reader->builder->profile->paths, path);
}

static enum path_end end_at(const struct cfg *cfg, uint32_t head)
{
	return !head ? PATH_AT_CALL : cfg->blocks.at[head].is_header ? PATH_AT_LOOP : PATH_AT_CUT;
}

static struct perun_error *add_whole_path(struct tally_reader *reader, const struct counted_in *in,
					  struct hit hit)
{
	const struct cfg *cfg = &in->function->cfg;
	SCOPED_VEC place_vec places = { 0 };
	struct path_walk walk = path_start(cfg, hit.index);
	struct path path = { .id = (uint32_t)hit.index,
			     .kind = PATH_WHOLE,
			     .begins = end_at(cfg, walk.block),
			     .count = hit.count };
	for (; walk.block != NONE; path_step(cfg, &walk)) {
		path.instructions += work_in(in->function, walk.block, WORK_INSTRUCTIONS);
		TRY(append_lines(in->function, walk.block, &places));
	}
	path.ends = walk.edge ? end_at(cfg, walk.edge->to) : PATH_AT_CALL;
	return add_path(reader, in, path, &places);
}

static uint64_t hit_key(const void *hit)
{
	return ((const struct hit *)hit)->index;
}

static struct perun_error *add_whole_paths(struct tally_reader *reader, const struct counted_in *in)
{
	hit_vec *paths = &in->function->paths;
	TRY(vec_sort_by_key(paths, hit_key));
	for (size_t i = 0; i < paths->count;) {
		struct hit sum = paths->at[i];
		while (++i < paths->count && paths->at[i].index == sum.index)
			tally_add(reader, &sum.count, paths->at[i].count);
		TRY(add_whole_path(reader, in, sum));
	}
	return NULL;
}

/* Its lines are the last of its source and the first of its target. */
static struct perun_error *add_edge(struct tally_reader *reader, const struct counted_in *in,
				    uint32_t id, place_vec *places)
{
	const struct tally_function *function = in->function;
	const struct cfg_edge *edge = &function->cfg.edges.at[id];
	const uint32_t *first_work = function->first_work;
	if (first_work[edge->from] < first_work[edge->from + 1] &&
	    function->work[first_work[edge->from + 1] - 1].place)
		TRY(vec_push(places, function->work[first_work[edge->from + 1] - 1].place));
	if (first_work[edge->to] < first_work[edge->to + 1] &&
	    function->work[first_work[edge->to]].place)
		TRY(vec_push(places, function->work[first_work[edge->to]].place));
	return add_path(
		reader, in,
		(struct path){ .id = id, .kind = PATH_EDGE, .count = function->total.edges[id] },
		places);
}

struct perun_error *add_flow_rows(struct tally_reader *reader, struct tally_module *module,
				  struct tally_function *function)
{
	struct counted_in in = { module, function, PERUN_ROOT };
	SCOPED_VEC place_vec places = { 0 };
	if (!function->total.blocks)
		return NULL;
	TRY(add_loop_rows(reader, &in, &function->without_context));
	TRY(add_whole_paths(reader, &in));
	for (uint32_t id = 0; id < function->cfg.blocks.count; id++) {
		struct path block = { .id = id,
				      .kind = PATH_BLOCK,
				      .count = function->total.blocks[id],
				      .instructions = work_in(function, id, WORK_INSTRUCTIONS) };
		if (!block.count)
			continue;
		TRY(append_lines(function, id, &places));
		TRY(add_path(reader, &in, block, &places));
	}
	for (uint32_t id = 0; id < function->cfg.edges.count; id++)
		if (function->total.edges[id])
			TRY(add_edge(reader, &in, id, &places));
	return NULL;
}
