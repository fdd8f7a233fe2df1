/* The input is both the graph and the traces, as each reader passes over the other's lines. */
#include "contrib/heap/graph/simulation.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(input) *graph_file = NULL;
	AUTO(input) *traces = NULL;
	SCOPED(call_graph) graph = { 0 };
	SCOPED(simulation) simulation = { .settings = { 8, { 1, 3 }, 1000 } };
	must(input_from_memory("graph", data, size, &graph_file));
	must(input_from_memory("traces", data, size, &traces));
	if (succeeds(call_graph_read(&graph, &graph_file)))
		succeeds(simulate(&simulation, &graph, &traces));
	return 0;
}
