#include "cli/command.h"
#include "cli/console.h"
#include "contrib/heap/graph/simulation.h"
#include "views/json.h"

#define DEFAULT_STEPS UINT64_C(10000000)
#define MOST_STEPS UINT64_C(1000000000000)

struct reconstruct_choices {
	bool list;
	const char *max_steps;
};

static const struct own_options options = {
	{ "Searching",
	  (const struct option_spec[]){
		  OPTION_IN(reconstruct_choices, "list", 0, NULL, list,
			    "show each trace's hash and outcome"),
		  OPTION_IN(reconstruct_choices, "max-steps", 0, "N", max_steps,
			    "give a trace up after trying N callers; else 10 million"),
		  { 0 },
	  } },
	sizeof(struct reconstruct_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static const struct {
	const char *key, *label;
} outcomes[SEARCH_OUTCOMES] = {
	[SEARCH_MATCHED] = { "matched", "matched" },
	[SEARCH_AMBIGUOUS] = { "ambiguous", "ambiguous" },
	[SEARCH_MISSING] = { "missing", "not in the graph" },
	[SEARCH_GIVEN_UP] = { "given_up", "given up" },
};

struct totals {
	uint64_t outcomes[SEARCH_OUTCOMES], collisions;
};

static void print_json(const struct simulation *simulation, const struct totals *totals)
{
	struct json json = { .out = stdout };
	json_open(&json, NULL, '{');
	for (int i = 0; i < SEARCH_OUTCOMES; i++)
		json_integer(&json, outcomes[i].key, (int64_t)totals->outcomes[i]);
	json_integer(&json, "collisions", (int64_t)totals->collisions);
	json_integer(&json, "cut", (int64_t)simulation->cut);
	json_integer(&json, "skipped", (int64_t)simulation->skipped);
	json_integer(&json, "steps", (int64_t)simulation->steps);
	json_real(&json, "seconds", (double)simulation->search_time / 1e9);
	json_open(&json, "traces", '[');
	vec_for_each(result, &simulation->results) {
		char hash[17];
		snprintf(hash, sizeof(hash), "%016" PRIx64, result->hash);
		json_open(&json, NULL, '{');
		json_integer(&json, "line", (int64_t)result->line);
		json_integer(&json, "depth", result->depth);
		json_string(&json, "hash", hash);
		json_string(&json, "outcome", outcomes[result->outcome].key);
		json_integer(&json, "collisions", (int64_t)result->collisions);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

static void print_list(const struct simulation *simulation)
{
	printf("%8s  %5s  %-16s  %s\n", "Line", "Depth", "Hash", "Outcome");
	vec_for_each(result, &simulation->results)
		printf("%8" PRIu64 "  %5" PRIu32 "  %016" PRIx64 "  %s\n", result->line,
		       result->depth, result->hash, outcomes[result->outcome].label);
	putchar('\n');
}

static void print_totals(const struct simulation *simulation, const struct totals *totals)
{
	size_t count = simulation->results.count;
	printf("%-16s %8zu\n", "traces", count);
	for (int i = 0; i < SEARCH_OUTCOMES; i++)
		printf("%-16s %8" PRIu64 "  %5.1f%%\n", outcomes[i].label, totals->outcomes[i],
		       100.0 * (double)totals->outcomes[i] / (double)count);
	printf("%-16s %8" PRIu64 "\n", "collisions", totals->collisions);
	printf("%-16s %8.3f s, %" PRIu64 " steps\n", "time", (double)simulation->search_time / 1e9,
	       simulation->steps);
}

static struct perun_error *parse_number(const char *name, const char *text, uint64_t least,
					uint64_t most, uint64_t *ret)
{
	return span_to_decimal(span_of(text), ret) && *ret >= least && *ret <= most
		       ? NULL
		       : fail("%s is a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
			      least, most, text);
}

static struct perun_error *parse_settings(char *const *words, const char *max_steps,
					  struct simulation_settings *ret)
{
	uint64_t *checkpoints = ret->checkpoints;
	TRY(parse_number("DEPTH", words[0], 1, MAX_TRACE_DEPTH, &ret->depth));
	TRY(parse_number("P1", words[1], 0, MAX_TRACE_DEPTH - 1, &checkpoints[0]));
	TRY(parse_number("P2", words[2], checkpoints[0] + 1, MAX_TRACE_DEPTH, &checkpoints[1]));
	ret->max_steps = DEFAULT_STEPS;
	return max_steps ? parse_number("--max-steps", max_steps, 1, MOST_STEPS, &ret->max_steps)
			 : NULL;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)store, (void)status;
	const struct reconstruct_choices *choices = values_of(arguments, &options)->values;
	char *const *words = arguments->operands;
	SCOPED(simulation) simulation = { 0 };
	SCOPED(call_graph) graph = { 0 };
	AUTO(input) *graph_file = NULL;
	AUTO(input) *traces = NULL;
	TRY(parse_settings(words + 2, choices->max_steps, &simulation.settings));
	TRY(error_wrap(input_open(words[0], NULL, &graph_file), "%s", words[0]));
	TRY(error_wrap(input_open(words[1], console_progress(), &traces), "%s", words[1]));
	TRY(error_wrap(call_graph_read(&graph, &graph_file), "%s", words[0]));
	if (graph.stray_rows)
		say("warning: %s: line %" PRIu64 ": %" PRIu64
		    " rows are in no known section, and are ignored; check the line above",
		    words[0], graph.first_stray_line, graph.stray_rows);
	TRY(error_wrap(simulate(&simulation, &graph, &traces), "%s", words[1]));
	console_clear_progress();

	struct totals totals = { 0 };
	vec_for_each(result, &simulation.results) {
		totals.outcomes[result->outcome]++;
		totals.collisions += result->collisions;
	}
	if (simulation.cut || simulation.skipped)
		say("warning: at an address that is no call site of the graph, %" PRIu64
		    " traces were cut and %" PRIu64 " skipped",
		    simulation.cut, simulation.skipped);
	if (arguments->json) {
		print_json(&simulation, &totals);
		return NULL;
	}
	if (choices->list)
		print_list(&simulation);
	print_totals(&simulation, &totals);
	return NULL;
}

const struct command reconstruct_command = {
	.name = "reconstruct",
	.operands = "GRAPH TRACES DEPTH P1 P2",
	.summary = "try how well a static call graph gives stacks back from hashes",
	.description =
		"Compress the innermost DEPTH frames of each trace to 64 bits: a CRC, and 16 bits of\n"
		"what it was after P1 and after P2 frames. Then search the graph backwards for all\n"
		"stacks of that hash. GRAPH comes from 'perun callgraph', and TRACES from\n"
		"'perun record --with heap --exact --traces FILE'.",
	.min_operands = 5,
	.max_operands = 5,
	.groups = { &plain_output_options, &common_options },
	.own_options = own_options,
	.run = run,
};
