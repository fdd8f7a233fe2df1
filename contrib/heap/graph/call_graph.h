/* A static call graph, as docs/call-graphs.md describes it. A site is a return address. */
#pragma once

#include <stdio.h>

#include "base/input.h"
#include "base/sort.h"
#include "base/string_pool.h"
#include "base/symbol_paths.h"

typedef VEC(struct keyed) pair_vec;

struct call_graph {
	pair_vec target_types;	 /* type, entry */
	pair_vec call_types;	 /* type, site */
	pair_vec indirect_sites; /* the entry of its function, site */
	VEC(struct direct_call {
		uint64_t entry;
		uint64_t site;
		uint64_t target;
	}) direct_calls;
	pair_vec functions; /* entry, name */
	struct string_pool names;
	/** Lines of a file that look like rows but are in no section, as after a mistyped name. */
	uint64_t stray_rows, first_stray_line;
};

void call_graph_release(struct call_graph *graph);

/** Sort by key and then by payload, and keep each pair once. */
struct perun_error *pairs_sort(pair_vec *pairs) MUST_CHECK;

struct pair_range {
	const struct keyed *at, *end;
};

/** Those of the sorted @pairs that have @key. */
struct pair_range pairs_with(const pair_vec *pairs, uint64_t key);

#define range_for_each(pair, range)                                                            \
	for (struct pair_range pair##_rest = (range); pair##_rest.end; pair##_rest.end = NULL) \
		for (const struct keyed *pair = pair##_rest.at; pair < pair##_rest.end; pair++)

/* graph_text.c */

struct perun_error *call_graph_read(struct call_graph *graph, struct input **input) MUST_CHECK;
void call_graph_write(const struct call_graph *graph, FILE *out);

/** Take the next word off @line; "0x" may come before its digits. */
struct perun_error *take_address(struct span *line, uint64_t *ret) MUST_CHECK;

/* extract.c */

struct extraction_counts {
	size_t direct_sites, indirect_sites, typed_sites, targets, undecoded_bytes;
};

struct perun_error *call_graph_extract(struct call_graph *graph, const char *path,
				       const struct symbol_paths *paths, bool uses_types,
				       struct extraction_counts *ret) MUST_CHECK;
