/*
 * The example format of docs/extending.md: the table of "strace -c".
 *
 *   % time     seconds  usecs/call     calls    errors syscall
 *   ------ ----------- ----------- --------- --------- ----------------
 *    75.00    0.000030           3        10         1 read
 *   ------ ----------- ----------- --------- --------- ----------------
 *   100.00    0.000040           3        12         1 total
 */
#include "formats/formats.h"

enum {
	CALLS_COLUMN = 4
};

static bool sniff(struct span head)
{
	struct span line = span_trim(sniff_line(&head));
	return span_starts(line, "% time") && span_ends(line, "syscall");
}

static struct perun_error *read_row(struct perun_builder *builder, uint32_t metric, struct span row,
				    bool *has_total)
{
	struct span name = { 0 }, count = { 0 }, word;
	for (int column = 1; (word = span_next_word(&row)).length; column++)
		*(column <= CALLS_COLUMN ? &count : &name) = word;
	uint64_t calls;
	if (!name.length || !span_to_decimal(count, &calls) || calls > INT64_MAX)
		return fail("this row lacks its calls or its name; keep strace's default columns");
	if ((*has_total = span_is(name, "total")))
		return NULL;

	uint32_t function;
	struct cost cost = { .thread = PERUN_NO_THREAD, .value = (int64_t)calls };
	TRY(builder_function(builder, name, builder->empty_string, builder->empty_string,
			     &function));
	TRY(builder_child(builder, PERUN_ROOT, function, &cost.place));
	return builder_cost(builder, metric, cost);
}

static struct perun_error *read_table(struct input **input, const struct read_options *options,
				      struct perun_builder *builder)
{
	(void)options;
	uint32_t metric;
	bool has_total = false;
	TRY(perun_builder_metric(builder, "system_calls", "count", PERUN_EXACT, &metric));
	for (;;) {
		struct span line;
		TRY(input_line(*input, &line));
		if (!line.at)
			return has_total ? NULL : fail("it has no total, so it is cut short");
		line = span_trim(line);
		if (line.length && !strchr("#%-", line.at[0]))
			TRY(error_wrap(read_row(builder, metric, line, &has_total), "line %" PRIu64,
				       (*input)->line));
	}
}

const struct format strace_format = {
	.name = "strace",
	.source = "strace",
	.is_text = true,
	.sniff = sniff,
	.read = read_table,
};
