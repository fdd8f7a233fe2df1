/*
 * Valgrind's blocks overlap: one that falls into a loop holds its first iteration too. So they are
 * cut at the start of every other, and the pieces are the nodes of the flow graph.
 */
#include "base/sort.h"
#include "collect/flow_graph.h"
#include "collect/part.h"
#include "symbols/instruction.h"

struct piece {
	uint64_t key;
	/* Its last instruction. */
	uint32_t block;
	uint64_t into;
	bool has_several;
};

struct block_use {
	int64_t count, flop, iterations; /* the last two are of one run of it */
	uint32_t first, last;		 /* pieces */
};

struct surveyor {
	struct part_reader *reader;
	VEC(struct piece) pieces;
	struct block_use *uses;
	struct flow_graph graph;
	uint32_t flop, iterations; /* metrics */
};

static void surveyor_release(struct surveyor *surveyor)
{
	vec_release(&surveyor->pieces);
	free(surveyor->uses);
	flow_graph_release(&surveyor->graph);
}

static uint64_t key_of(const struct part_block *block)
{
	return (uint64_t)block->start.binary->index << 48 |
	       (block->start.offset & ((UINT64_C(1) << 48) - 1));
}

static uint64_t piece_key(const void *piece)
{
	return ((const struct piece *)piece)->key;
}

static int64_t capped_product(int64_t a, int64_t b)
{
	int64_t product;
	return __builtin_mul_overflow(a, b, &product) ? INT64_MAX - 1 : product;
}

static struct perun_error *find_pieces(struct surveyor *surveyor)
{
	const struct part_reader *reader = surveyor->reader;
	vec_for_each(block, &reader->blocks)
		TRY(vec_push(&surveyor->pieces,
			     (struct piece){ key_of(block),
					     .block = (uint32_t)(block - reader->blocks.at) }));
	TRY(vec_sort_by_key(&surveyor->pieces, piece_key));
	size_t kept = 0;
	vec_for_each(piece, &surveyor->pieces)
		if (!kept || surveyor->pieces.at[kept - 1].key != piece->key)
			surveyor->pieces.at[kept++] = *piece;
	surveyor->pieces.count = kept;
	return vec_resize(&surveyor->graph.nodes, kept);
}

static struct perun_error *cut_block(struct surveyor *surveyor, uint32_t id)
{
	struct part_reader *reader = surveyor->reader;
	const struct part_block *block = &reader->blocks.at[id];
	struct block_use *use = &surveyor->uses[id];
	struct piece *pieces = surveyor->pieces.at;
	struct flow_node *nodes = surveyor->graph.nodes.at;
	uint32_t at = use->first =
		(uint32_t)vec_upper_bound(&surveyor->pieces, key, key_of(block)) - 1;
	nodes[at].count = capped_sum(nodes[at].count, use->count);
	for (uint64_t into = 0; into < block->size;) {
		uint64_t key = key_of(block) + into;
		while (at + 1 < surveyor->pieces.count && pieces[at + 1].key <= key) {
			TRY(vec_push(&surveyor->graph.edges,
				     (struct flow_edge){ at, at + 1, use->count, false }));
			at++;
			nodes[at].count = capped_sum(nodes[at].count, use->count);
		}
		pieces[at] = (struct piece){ pieces[at].key, id, into, key > pieces[at].key };
		struct instruction instruction;
		TRY(decode_instruction(reader->code.at + block->first_byte + into,
				       block->size - into, &instruction));
		struct cost cost = { .value = capped_product(instruction.flop, use->count) };
		if (cost.value) {
			TRY(part_site(reader, &block->start, into, &cost.place));
			TRY(builder_site_cost(reader->builder, surveyor->flop, cost));
		}
		use->flop += instruction.flop;
		nodes[at].flop = capped_sum(nodes[at].flop, cost.value);
		into += instruction.length;
	}
	use->last = at;
	return NULL;
}

static struct perun_error *add_cost(const struct surveyor *surveyor, uint32_t metric,
				    const struct part_visit *visit, int64_t each)
{
	struct cost cost = { visit->node, visit->thread, capped_product(each, visit->count), 0 };
	return cost.value ? builder_cost(surveyor->reader->builder, metric, cost) : NULL;
}

static struct perun_error *link_blocks(struct surveyor *surveyor)
{
	vec_for_each(visit, &surveyor->reader->visits) {
		uint32_t from = visit->from == NONE ? NONE : surveyor->uses[visit->from].last,
			 to = surveyor->uses[visit->to].first;
		surveyor->graph.nodes.at[to].is_entry |= from == NONE;
		/* Valgrind makes a loop of a string instruction. */
		if (from != NONE && (from != to || surveyor->pieces.at[to].has_several))
			TRY(vec_push(&surveyor->graph.edges,
				     (struct flow_edge){ from, to, visit->count, false }));
	}
	return find_loops(&surveyor->graph);
}

static struct perun_error *add_loops(struct surveyor *surveyor)
{
	struct part_reader *reader = surveyor->reader;
	TRY(link_blocks(surveyor));
	vec_for_each(found, &surveyor->graph.loops) {
		const struct piece *test = &surveyor->pieces.at[found->test];
		struct loop loop = { 0, found->entries, found->iterations, found->flop };
		TRY(part_site(reader, &reader->blocks.at[test->block].start, test->into,
			      &loop.site));
		TRY(vec_push(&reader->builder->profile->loops, loop));
	}
	for (struct block_use *use = surveyor->uses; use < surveyor->uses + reader->blocks.count;
	     use++)
		for (uint32_t piece = use->first; piece <= use->last; piece++)
			use->iterations += surveyor->graph.nodes.at[piece].is_header;
	vec_for_each(visit, &reader->visits) {
		const struct block_use *to = &surveyor->uses[visit->to];
		const struct flow_edge *edge =
			visit->from == NONE
				? NULL
				: flow_edge(&surveyor->graph, surveyor->uses[visit->from].last,
					    to->first);
		TRY(add_cost(surveyor, surveyor->iterations, visit,
			     to->iterations - (edge && edge->skips_body)));
	}
	return NULL;
}

struct perun_error *part_survey(struct part_reader *reader)
{
	SCOPED(surveyor) surveyor = { .reader = reader };
	TRY(perun_builder_metric(reader->builder, "flop", "count", PERUN_EXACT, &surveyor.flop));
	TRY(ALLOCATE(surveyor.uses, reader->blocks.count));
	vec_for_each(visit, &reader->visits)
		surveyor.uses[visit->to].count =
			capped_sum(surveyor.uses[visit->to].count, visit->count);
	TRY(find_pieces(&surveyor));
	for (uint32_t block = 0; block < reader->blocks.count; block++)
		TRY(cut_block(&surveyor, block));
	vec_for_each(visit, &reader->visits)
		TRY(add_cost(&surveyor, surveyor.flop, visit, surveyor.uses[visit->to].flop));
	if (reader->survey != SURVEY_LOOPS)
		return NULL;
	TRY(perun_builder_metric(reader->builder, "iterations", "count", PERUN_EXACT,
				 &surveyor.iterations));
	return add_loops(&surveyor);
}
