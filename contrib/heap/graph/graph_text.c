#include "base/decode.h"
#include "contrib/heap/graph/call_graph.h"

enum section {
	TARGET_TYPES,
	CALL_TYPES,
	INDIRECT_SITES,
	DIRECT_SITES,
	FUNCTIONS,
	NO_SECTION
};

static const struct {
	const char *header, *legend;
} sections[NO_SECTION] = {
	{ "INDIRECT TARGET TYPES", "type, entries" },
	{ "INDIRECT CALL TYPES", "type, sites" },
	{ "INDIRECT CALL SITES", "entry, sites" },
	{ "DIRECT CALL SITES", "entry, pairs of site and target" },
	{ "FUNCTIONS", "entry, name" },
};

static bool to_address(struct span word, uint64_t *ret)
{
	if (!span_drop_prefix(&word, "0x"))
		span_drop_prefix(&word, "0X");
	return span_to_hex(word, ret);
}

struct perun_error *take_address(struct span *line, uint64_t *ret)
{
	struct span word = span_next_word(line);
	return to_address(word, ret) ? NULL
				     : fail("'%.*s' is no hexadecimal number of up to 64 bits",
					    SPAN_EXCERPT(word));
}

static struct perun_error *read_function(struct call_graph *graph, uint64_t entry, struct span name)
{
	uint32_t id;
	if (!name.length || memchr(name.at, '\0', name.length))
		return fail("function %" PRIx64 " needs a name", entry);
	TRY(string_id(&graph->names, name, &id));
	return vec_push(&graph->functions, (struct keyed){ entry, id });
}

static struct perun_error *read_row(struct call_graph *graph, enum section section,
				    struct span line)
{
	bool is_dropped = section == TARGET_TYPES && span_drop_prefix(&line, "UNKNOWN");
	uint64_t key = 0, number = 0;
	if (!is_dropped)
		TRY(take_address(&line, &key));
	if (section == FUNCTIONS)
		return read_function(graph, key, span_trim(line));
	pair_vec *const lists[] = { &graph->target_types, &graph->call_types,
				    &graph->indirect_sites };
	while (span_trim(line).length) {
		TRY(take_address(&line, &number));
		if (section != DIRECT_SITES) {
			TRY(is_dropped ? NULL
				       : vec_push(lists[section], (struct keyed){ key, number }));
			continue;
		}
		if (!span_trim(line).length)
			return fail("site %" PRIx64 " has no target", number);
		TRY(vec_push(&graph->direct_calls, (struct direct_call){ key, number, 0 }));
		TRY(take_address(&line, &vec_last(&graph->direct_calls)->target));
	}
	return NULL;
}

static enum section header_of(struct span line)
{
	enum section section = 0;
	while (section < NO_SECTION && !span_starts(line, sections[section].header))
		section++;
	return section;
}

static bool looks_like_row(struct span line)
{
	struct span word = span_next_word(&line);
	uint64_t ignored;
	return span_is(word, "UNKNOWN") || to_address(word, &ignored);
}

struct perun_error *call_graph_read(struct call_graph *graph, struct input **input)
{
	TRY(input_decompress(input));
	TRY(input_decode_text(input));
	enum section section = NO_SECTION;
	unsigned seen = 0;
	bool follows_gap = false;
	for (struct span line;;) {
		TRY(input_line(*input, &line));
		if (!line.at)
			break;
		line = span_trim(line);
		follows_gap |= !line.length;
		if (!line.length || *line.at == '#')
			continue;
		enum section header = header_of(line);
		if (header != NO_SECTION) {
			if (seen >> header & 1)
				return fail("line %" PRIu64 ": there is a second section %s",
					    (*input)->line, sections[header].header);
			seen |= 1U << header;
			section = header;
			follows_gap = false;
			continue;
		}
		/* Rows after a stray empty line would otherwise be lost in silence. */
		if (follows_gap && !looks_like_row(line))
			section = NO_SECTION;
		follows_gap = false;
		if (section != NO_SECTION)
			TRY(error_wrap(read_row(graph, section, line), "line %" PRIu64,
				       (*input)->line));
		else if (looks_like_row(line) && !graph->stray_rows++)
			graph->first_stray_line = (*input)->line;
	}
	if (seen >> FUNCTIONS & 1)
		return NULL;
	return fail("line %" PRIu64
		    ": it ends without a section FUNCTIONS; make a graph with 'perun callgraph'",
		    MAX((*input)->line, 1));
}

static void write_header(enum section section, FILE *out)
{
	fprintf(out, "%s%s (%s)", section ? "\n\n" : "", sections[section].header,
		sections[section].legend);
}

static void write_lists(enum section section, const pair_vec *pairs, FILE *out)
{
	write_header(section, out);
	vec_for_each(pair, pairs) {
		if (pair == pairs->at || pair->key != pair[-1].key)
			fprintf(out, "\n%" PRIx64, pair->key);
		fprintf(out, " %" PRIx64, pair->payload);
	}
}

void call_graph_write(const struct call_graph *graph, FILE *out)
{
	write_lists(TARGET_TYPES, &graph->target_types, out);
	write_lists(CALL_TYPES, &graph->call_types, out);
	write_lists(INDIRECT_SITES, &graph->indirect_sites, out);
	write_header(DIRECT_SITES, out);
	vec_for_each(call, &graph->direct_calls) {
		if (call == graph->direct_calls.at || call->entry != call[-1].entry)
			fprintf(out, "\n%" PRIx64, call->entry);
		fprintf(out, " %" PRIx64 " %" PRIx64, call->site, call->target);
	}
	write_header(FUNCTIONS, out);
	vec_for_each(function, &graph->functions) {
		fprintf(out, "\n%" PRIx64 " ", function->key);
		/* A name is one word, and must not act on a terminal. */
		for (const char *at = string_at(&graph->names, (uint32_t)function->payload); *at;
		     at++)
			fprintf(out, *at > ' ' && *at < 127 ? "%c" : "%%%02X", (uint8_t)*at);
	}
	fputs("\n\n", out);
}
