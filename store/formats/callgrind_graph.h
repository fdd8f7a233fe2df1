/* A call graph as a Callgrind file has it, and the tree that is estimated from one. */
#pragma once

#include "model/builder.h"

/** A function in one thread, apart for each recursion level and chain of callers in its name. */
struct vertex {
	uint32_t function, thread; /* of the builder */
};

struct arc {
	uint32_t from, to;
	uint32_t file, line;
	int64_t count;
	enum call_nesting nesting;
};

/** Values that are 0 may be left out, and one place may have several. */
struct graph_costs {
	cost_vec self;	    /* by vertex; the absolute values add up to less than 2^63 */
	cost_vec inclusive; /* by arc */
};

struct call_graph {
	VEC(struct vertex) vertices;
	VEC(struct arc) arcs;
	VEC(struct graph_costs) metrics; /* by the builder's ids */
};

/** The graph cut into strongly connected components: a cycle, or a vertex that is in none. */
struct components {
	uint32_t count;
	uint32_t *of;			  /* by vertex; callees have lower numbers than callers */
	uint32_t *first_member, *members; /* by component, and one more */
	uint32_t *first_out, *outs;	  /* arcs by the vertex that they leave, likewise */
	uint32_t *first_in, *ins;	  /* arcs by the component that they end in */
};

struct perun_error *components_find(const struct call_graph *graph,
				    struct components *ret) MUST_CHECK;
void components_release(struct components *components);

/**
 * Add the graph's costs to @builder on an estimated tree, and the counts of its arcs to the metric
 * @calls unless that is NONE. Marks the arcs whose costs show them to be CALL_MIXED.
 */
struct perun_error *estimate_tree(struct call_graph *graph, uint32_t calls,
				  struct perun_builder *builder) MUST_CHECK;
