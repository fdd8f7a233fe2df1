/* The collector "heap": a preloaded library that counts allocations by stack. */
#include "base/output_file.h"
#include "cli/console.h"
#include "cli/installation.h"
#include "cli/record.h"
#include "contrib/heap/read/reader.h"

struct heap_choices {
	bool exact;
	const char *max_depth, *ledger, *traces, *traces_in;
};

static const struct own_options options = {
	{ "With heap",
	  (const struct option_spec[]){
		  OPTION_IN(heap_choices, "exact", 0, NULL, exact,
			    "keep the frames of each stack, not its hash"),
		  OPTION_IN(heap_choices, "max-depth", 0, "N", max_depth,
			    "keep the innermost N frames; else 1024"),
		  OPTION_IN(heap_choices, "ledger", 0, "FILE", ledger,
			    "count in FILE and keep it, for 'perun import'"),
		  OPTION_IN(heap_choices, "traces", 0, "FILE", traces,
			    "write the stacks, for 'perun reconstruct'"),
		  OPTION_IN(heap_choices, "traces-in", 0, "GLOB", traces_in,
			    "their frames in this library, not in the program"),
		  { 0 },
	  } },
	sizeof(struct heap_choices),
};

struct heap_state {
	const struct heap_choices *choices;
	uint64_t max_depth;
	char *library;
};

static struct perun_error *find_library(char **ret)
{
	TRY(own_part("lib/perun/" LEDGER_LIBRARY, ret));
	return access(*ret, R_OK)
		       ? fail("there is no '%s'; it is built on x86-64 with glibc 2.35 or later",
			      *ret)
		       : NULL;
}

static struct perun_error *configure(void *state, const void *values,
				     const struct recording *recording)
{
	struct heap_state *heap = state;
	const struct heap_choices *choices = heap->choices = values;
	heap->max_depth = DEFAULT_STACK_DEPTH;
	if (choices->max_depth &&
	    (!span_to_decimal(span_of(choices->max_depth), &heap->max_depth) ||
	     heap->max_depth < 2 || heap->max_depth > MAX_STACK_DEPTH))
		return fail("--max-depth is a number from 2 to %d, not '%s'", MAX_STACK_DEPTH,
			    choices->max_depth);
	if (choices->traces_in && !choices->traces)
		return fail("--traces-in needs --traces FILE");
	if ((choices->traces || choices->ledger) && recording_is_series(recording))
		return fail("--%s is for a single run", choices->traces ? "traces" : "ledger");
	SCOPED(output_file) trial = { 0 };
	if (choices->traces)
		TRY(output_file_open(&trial, choices->traces));
	for (size_t i = 0; i < recording->command_count; i++) {
		AUTO_FREE char *program = NULL;
		TRY(find_program(recording->commands[i][0], &program));
		if (program)
			TRY(check_preloadable(program));
	}
	return find_library(&heap->library);
}

/* The loader splits its list at spaces and colons, and knows no quoting. */
static struct perun_error *preload(struct execution *execution, const char *library)
{
	if (strpbrk(library, " :")) {
		const char *link = NULL;
		TRY(execution_file(execution, LEDGER_LIBRARY, &link));
		if (strpbrk(link, " :") || symlink(library, link))
			return fail(
				"cannot preload '%s', as its path has a space or a colon; set TMPDIR to one that has none",
				library);
		library = link;
	}
	const char *others = getenv("LD_PRELOAD");
	AUTO_FREE char *list = NULL;
	TRY(format_string(&list, "%s%s%s", library, others ? ":" : "", others ? others : ""));
	return execution_set_variable(execution, "LD_PRELOAD", list);
}

static struct perun_error *prepare(void *state, struct execution *execution)
{
	const struct heap_state *heap = state;
	const char *path = heap->choices->ledger;
	if (!path)
		TRY(execution_file(execution, "run.heap", &path));
	TRY(ledger_create(path, execution->command, (uint32_t)heap->max_depth, heap->choices->exact,
			  execution->recording->start_paused));
	TRY(execution_share_file(execution, LEDGER_VARIABLE, path, &execution->raw_file));
	return preload(execution, heap->library);
}

static struct perun_error *write_traces(const struct heap_choices *choices, const char *path)
{
	AUTO(input) *input = NULL;
	SCOPED(ledger) ledger = { 0 };
	SCOPED(output_file) file = { 0 };
	size_t count = 0;
	TRY(input_open(path, NULL, &input));
	TRY(ledger_parse(&ledger, input));
	TRY(output_file_open(&file, choices->traces));
	TRY(ledger_write_traces(&ledger, choices->traces_in, file.stream, &count));
	TRY(output_file_commit(&file));
	say("wrote %zu traces to %s", count, choices->traces);
	return NULL;
}

static struct perun_error *read_output(void *state, struct execution *execution,
				       struct perun_profile **ret)
{
	const struct heap_choices *choices = ((struct heap_state *)state)->choices;
	if (choices->traces)
		TRY(error_wrap(write_traces(choices, execution->raw_file), "--traces"));
	return execution_read(execution, ret);
}

static void release(void *state)
{
	free(((struct heap_state *)state)->library);
}

const struct collector heap_collector = {
	.name = "heap",
	.distorts = true,
	.options = &options,
	.state_size = sizeof(struct heap_state),
	.configure = configure,
	.prepare = prepare,
	.read = read_output,
	.release = release,
};
