#include "cli/command.h"
#include "cli/console.h"
#include "contrib/heap/graph/call_graph.h"

struct callgraph_choices {
	bool no_types;
};

static const struct own_options options = {
	{ "Disassembling",
	  (const struct option_spec[]){
		  OPTION_IN(callgraph_choices, "no-types", 0, NULL, no_types,
			    "ignore clang's call graph section"),
		  { 0 },
	  } },
	sizeof(struct callgraph_choices),
};

static const struct own_options *own_options(size_t index)
{
	return index ? NULL : &options;
}

static struct perun_error *run(struct arguments *arguments, struct perun_store *store, int *status)
{
	(void)store, (void)status;
	const struct callgraph_choices *choices = values_of(arguments, &options)->values;
	const char *path = arguments->operands[0];
	SCOPED(call_graph) graph = { 0 };
	struct extraction_counts counts = { 0 };
	TRY(error_wrap(call_graph_extract(&graph, path, &arguments->open.read.symbols,
					  !choices->no_types, &counts),
		       "%s", path));
	call_graph_write(&graph, stdout);
	if (counts.undecoded_bytes)
		say("warning: %zu bytes of code are no instructions, so calls near them may be wrong",
		    counts.undecoded_bytes);
	say("%zu functions, %zu direct calls, %zu indirect calls (%zu with types), %zu possible targets",
	    graph.functions.count, counts.direct_sites, counts.indirect_sites, counts.typed_sites,
	    counts.targets);
	return NULL;
}

static const struct option_group output_options = {
	"Options",
	(const struct option_spec[]){
		RESULT_FILE_OPTION,
		{ 0 },
	},
};

const struct command callgraph_command = {
	.name = "callgraph",
	.operands = "BINARY",
	.summary = "write the static call graph of a program, library or object file",
	.description =
		"Disassemble an x86 ELF file, which may be stripped, and write which functions\n"
		"each call may reach, also by tail calls, the PLT and pointers. 'perun reconstruct'\n"
		"reads the result.",
	.min_operands = 1,
	.max_operands = 1,
	.groups = { &output_options, &common_options },
	.own_options = own_options,
	.run = run,
};
