/* The condition is evaluated on a source of one row, which is set to each occasion in turn. */
#include "engine/query/where.h"

#include "engine/query/parser.h"
#include "model/subtrees.h"

struct where {
	struct query_host host;
	struct pipeline *pipeline;
	struct expression *condition;
};

/* The keys of the source. */
enum {
	TIME,
	CPU,
	KEYS,
};

static struct value read_key(struct source *source, const struct source_column *column, size_t row)
{
	(void)row;
	return id_value((int64_t)source->keys.at[column->argument]);
}

static struct perun_error *prepare_costs(struct source *source, struct source_column *column)
{
	return costs_by_node(source->profile, &source->profile->metrics.at[column->argument], false,
			     &column->values);
}

static struct value read_cost(struct source *source, const struct source_column *column, size_t row)
{
	return read_mean(source, column, source->nodes.at[row]);
}

static struct perun_error *add_columns(struct source *source)
{
	const struct source_column columns[] = {
		{ "time", { DOMAIN_NUMBER, "ns", true }, read_key, TIME },
		{ "cpu", NUMBER_HEADING, read_key, CPU },
	};
	TRY(source_add_stack_columns(source, ""));
	TRY(source_add_thread_columns(source, false));
	TRY(source_add(source, columns, COUNT_OF(columns)));
	return source_add_family(source,
				 (struct source_column){ .read = read_cost,
							 .family = "value",
							 .prepare = prepare_costs },
				 false);
}

static struct perun_error *make_row(struct source *source)
{
	TRY(vec_resize(&source->nodes, source->rows = 1));
	TRY(vec_resize(&source->threads, 1));
	return vec_resize(&source->keys, KEYS);
}

static const struct source_kind occasion_source = {
	.has_stacks = true,
	.add_columns = add_columns,
	.find_rows = make_row,
};

struct perun_error *where_create(const char *text, const char *metric,
				 const struct perun_profile *profile, bool skips_inlined,
				 struct where **ret)
{
	AUTO(where) *where = NULL;
	struct scanner scanner;
	TRY(ALLOCATE(where, 1));
	TRY(ALLOCATE(where->pipeline, 1));
	where->pipeline->source =
		(struct source){ &occasion_source, profile, .skips_inlined = skips_inlined };
	/* A run that lacks it has no part in what is shown. */
	uint32_t chosen = metric ? profile_find_metric(profile, metric) : NONE;
	where->pipeline->source.default_metric = chosen == NONE ? 0 : chosen;
	SCOPED(parser) parser = { &scanner, &where->host, where->pipeline };
	TRY(scanner_start(&scanner, text, &where->host.strings));
	TRY(parser_start(&parser));
	TRY(parse_condition(&parser, &where->condition));
	if (*scan_place(&scanner))
		return scan_expected(&scanner, "'and', 'or' or the end of the condition");
	/* The other runs would stay, empty, and lower the mean. */
	if (source_uses_runs(&where->pipeline->source))
		return fail("a condition cannot choose runs; name the profile like 'run:7'");
	TRY(source_fill(&where->pipeline->source));
	*ret = TAKE(where);
	return NULL;
}

void where_free(struct where *where)
{
	pipeline_free(where->pipeline);
	query_host_release(&where->host);
	free(where);
}

static bool uses(const struct where *where, column_reader *reader)
{
	vec_for_each(column, &where->pipeline->source.columns)
		if (column->is_used && column->read == reader)
			return true;
	return false;
}

bool where_may_use_time(const char *text)
{
	return strstr(text, "time") || strstr(text, "cpu");
}

bool where_uses_time(const struct where *where)
{
	return uses(where, read_key);
}

bool where_uses_costs(const struct where *where)
{
	return uses(where, read_cost);
}

bool where_uses_stacks(const struct where *where)
{
	return where_uses_costs(where) || source_uses_stacks(&where->pipeline->source);
}

bool where_accepts(void *context, const struct occasion *occasion)
{
	struct where *where = context;
	struct source *source = &where->pipeline->source;
	source->nodes.at[0] = occasion->node;
	source->threads.at[0] = occasion->thread;
	source->keys.at[TIME] = (uint64_t)occasion->time;
	source->keys.at[CPU] = (uint64_t)(int64_t)occasion->cpu;
	return value_is_true(evaluate(where->condition, 0));
}

struct perun_error *where_finish(struct where *where, struct perun_profile *profile)
{
	vec_for_each(warning, &where->host.warnings)
		TRY(profile_warn(profile, "%s", *warning));
	return pipeline_error(where->pipeline);
}
