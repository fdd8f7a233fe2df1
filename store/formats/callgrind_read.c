/* Reads the files of Callgrind, and of Cachegrind, whose format is a subset. */
#include "formats/callgrind.h"
#include "formats/callgrind_reader.h"

enum name_space {
	OBJECTS,
	FILES,
	FUNCTIONS
};

/* Bounds what a short line can make of a long name. */
enum {
	MAX_SPELLED_OUT = 1 << 16
};

/* What "(12)" stands for. */
struct alias {
	uint64_t number;
	uint32_t space, name;
};

struct parser {
	struct callgrind_reader reader;
	VEC(struct alias) aliases;
	struct id_table alias_index;

	uint32_t object, file, file_text;
	struct symbol function, callee; /* the callee's parts are NONE unless given */
	uint32_t vertex;		/* of the function, or NONE until it is needed */
	uint64_t position[MAX_POSITIONS];
	bool in_call; /* the next cost line is that of a call */
	int64_t call_count;
};

static void parser_release(struct parser *parser)
{
	struct callgrind_reader *reader = &parser->reader;
	vec_for_each(costs, &reader->graph.metrics) {
		vec_release(&costs->self);
		vec_release(&costs->inclusive);
	}
	vec_release(&reader->graph.metrics);
	vec_release(&reader->graph.vertices);
	vec_release(&reader->graph.arcs);
	string_pool_release(&reader->names);
	vec_release(&reader->symbols);
	id_table_release(&reader->symbol_index);
	id_table_release(&reader->arc_index);
	vec_release(&reader->definitions);
	vec_release(&reader->terms);
	vec_release(&parser->aliases);
	id_table_release(&parser->alias_index);
}

static struct perun_error *keep_name(struct parser *parser, struct span name, uint32_t *ret)
{
	return string_id(&parser->reader.names, span_is(name, "???") ? span_of("") : name, ret);
}

/* Take "(12)" off @text. */
static bool take_alias(struct span *text, uint64_t *number)
{
	const char *close = span_starts(*text, "(") ? memchr(text->at, ')', text->length) : NULL;
	if (!close || !callgrind_number(span_between(text->at + 1, close), number))
		return false;
	*text = span_trim(span_between(close + 1, span_end(*text)));
	return true;
}

static uint32_t find_alias(const struct parser *parser, enum name_space space, uint64_t number)
{
	const struct alias *aliases = parser->aliases.at;
	return id_table_find(&parser->alias_index, hash_pair(number, space), id,
			     aliases[id].number == number && aliases[id].space == space);
}

/* With --compress-mangled, a name is "(7)'2'(5)". Only its first part has to be spelled out. */
static struct perun_error *keep_definition(struct parser *parser, struct span name, uint32_t *ret)
{
	struct span callers = name;
	uint64_t number;
	uint32_t known = take_alias(&callers, &number) && span_starts(callers, "'")
				 ? find_alias(parser, FUNCTIONS, number)
				 : NONE;
	if (known == NONE)
		return keep_name(parser, name, ret);
	const char *function = string_at(&parser->reader.names, parser->aliases.at[known].name);
	AUTO_FREE char *whole = NULL;
	TRY(format_string(&whole, "%.*s%.*s", MAX_SPELLED_OUT,
			  *function ? function : UNKNOWN_FUNCTION, (int)callers.length,
			  callers.at));
	return keep_name(parser, span_of(whole), ret);
}

static struct perun_error *read_name(struct parser *parser, enum name_space space, struct span text,
				     uint32_t *ret)
{
	struct span name = text;
	uint64_t number;
	if (!take_alias(&name, &number))
		return keep_name(parser, text, ret);
	uint32_t known = find_alias(parser, space, number);
	if (!name.length && known != NONE) {
		*ret = parser->aliases.at[known].name;
		return NULL;
	}
	parser->reader.undefined_names += !name.length;
	TRY(keep_definition(parser, name.length ? name : text, ret));
	if (known != NONE) {
		parser->aliases.at[known].name = *ret;
		return NULL;
	}
	TRY(vec_push(&parser->aliases, (struct alias){ number, space, *ret }));
	return id_table_add(&parser->alias_index, hash_pair(number, space),
			    parser->aliases.count - 1);
}

static struct perun_error *find_vertex(struct callgrind_reader *reader, struct symbol key,
				       uint32_t *ret)
{
	key.thread = reader->thread;
	uint32_t hash = hash_bytes(&key, sizeof(key));
	*ret = id_table_find(&reader->symbol_index, hash, id,
			     !memcmp(&reader->symbols.at[id].key, &key, sizeof(key)));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)reader->symbols.count;
	TRY(vec_push(&reader->symbols, (struct symbol_state){ .key = key }));
	return id_table_add(&reader->symbol_index, hash, *ret);
}

static struct perun_error *read_position(struct parser *parser, struct span *line)
{
	for (uint32_t i = 0; i < parser->reader.positions; i++) {
		struct span word = span_next_word(line), digits = word;
		if (span_is(word, "*"))
			continue;
		bool up = span_drop_prefix(&digits, "+");
		bool down = !up && span_drop_prefix(&digits, "-");
		uint64_t number, *position = &parser->position[i];
		if (!callgrind_number(digits, &number))
			return fail("'%.*s' is no line or address; the file is damaged",
				    SPAN_EXCERPT(word));
		*position = up ? *position + number : down ? *position - number : number;
	}
	return NULL;
}

static uint32_t current_line(const struct parser *parser)
{
	uint32_t at = parser->reader.line_at;
	return at != NONE && parser->position[at] <= INT32_MAX ? (uint32_t)parser->position[at] : 0;
}

static struct perun_error *too_large(const struct callgrind_reader *reader, uint32_t column)
{
	return fail("the total of '%s' passes the limit of 2^63; use a larger unit",
		    string_at(&reader->names, reader->columns[column].name));
}

static struct perun_error *read_values(struct callgrind_reader *reader, struct span line,
				       int64_t *values)
{
	memset(values, 0, reader->column_count * sizeof(*values));
	uint32_t count = 0;
	for (struct span word; (word = span_next_word(&line)).length; count++) {
		if (count == reader->given_columns)
			return fail(
				"it has more costs than 'events:' has names; the file is damaged");
		if (span_is(word, "*"))
			reader->odd_lines++;
		else
			TRY(callgrind_value(word, &values[count]));
	}
	vec_for_each(term, &reader->terms) {
		int64_t product;
		if (__builtin_mul_overflow(values[term->from], term->factor, &product) ||
		    __builtin_add_overflow(values[term->to], product, &values[term->to]))
			return too_large(reader, term->to);
	}
	return NULL;
}

static struct perun_error *add_self_cost(struct parser *parser, const int64_t *values)
{
	struct callgrind_reader *reader = &parser->reader;
	struct site site = { .function = parser->vertex,
			     .innermost = parser->vertex,
			     .file = parser->file_text,
			     .line = current_line(parser) };
	if (reader->address_at != NONE)
		site.address = parser->position[reader->address_at];
	uint32_t place = NONE;
	for (uint32_t i = 0; i < reader->column_count; i++) {
		if (!values[i])
			continue;
		uint32_t metric = reader->columns[i].metric;
		reader->magnitudes[metric] += magnitude_of(values[i]);
		if (reader->magnitudes[metric] > INT64_MAX)
			return too_large(reader, i);
		reader->columns[i].sum += values[i];
		cost_vec *self = &reader->graph.metrics.at[metric].self;
		if (!self->count || vec_last(self)->place != parser->vertex)
			TRY(vec_push(self, (struct cost){ .place = parser->vertex }));
		vec_last(self)->value += values[i];
		if (place == NONE)
			TRY(builder_site(reader->builder, &site, &place));
		TRY(builder_site_cost(reader->builder, metric,
				      (struct cost){ place, reader->thread, values[i], 0 }));
	}
	return NULL;
}

static struct perun_error *find_arc(struct callgrind_reader *reader, struct arc arc, uint32_t *ret)
{
	size_t key_size = offsetof(struct arc, count);
	uint32_t hash = hash_bytes(&arc, key_size);
	*ret = id_table_find(&reader->arc_index, hash, id,
			     !memcmp(&reader->graph.arcs.at[id], &arc, key_size));
	if (*ret != NONE)
		return NULL;
	*ret = (uint32_t)reader->graph.arcs.count;
	TRY(vec_push(&reader->graph.arcs, arc));
	return id_table_add(&reader->arc_index, hash, *ret);
}

static struct perun_error *add_call(struct parser *parser, const int64_t *values)
{
	struct callgrind_reader *reader = &parser->reader;
	struct symbol callee = parser->callee;
	callee.object = callee.object == NONE ? parser->object : callee.object;
	callee.file = callee.file == NONE ? parser->file : callee.file;
	struct arc arc = { parser->vertex, .file = parser->file_text,
			   .line = current_line(parser) };
	TRY(find_vertex(reader, callee, &arc.to));
	reader->symbols.at[arc.to].has_object |= parser->callee.object != NONE;
	parser->callee.object = parser->callee.file = NONE;
	parser->in_call = false;

	uint32_t id;
	TRY(find_arc(reader, arc, &id));
	int64_t *count = &reader->graph.arcs.at[id].count;
	if (!reader->calls_are_uncounted &&
	    __builtin_add_overflow(*count, parser->call_count, count))
		return fail("the number of calls passes the limit of 2^63; the file is damaged");
	for (uint32_t i = 0; i < reader->column_count; i++)
		if (values[i])
			TRY(vec_push(&reader->graph.metrics.at[reader->columns[i].metric].inclusive,
				     (struct cost){ .place = id, .value = values[i] }));
	return NULL;
}

static struct perun_error *read_costs(struct parser *parser, struct span line)
{
	int64_t values[MAX_EVENTS];
	TRY(read_position(parser, &line));
	TRY(read_values(&parser->reader, line, values));
	if (parser->vertex == NONE) {
		TRY(find_vertex(&parser->reader, parser->function, &parser->vertex));
		parser->reader.symbols.at[parser->vertex].has_lines = true;
	}
	return parser->in_call ? add_call(parser, values) : add_self_cost(parser, values);
}

static struct perun_error *begin_call(struct parser *parser, struct span value)
{
	if (parser->callee.name == NONE)
		return fail("no 'cfn=' line names the target of this call; the file is damaged");
	parser->in_call = true;
	parser->reader.is_cachegrind = false;
	TRY(callgrind_value(span_next_word(&value), &parser->call_count));
	return parser->call_count < 0 ? fail("a count of calls is negative; the file is damaged")
				      : NULL;
}

static struct perun_error *read_specification(struct parser *parser, struct span key,
					      struct span value)
{
	struct callgrind_reader *reader = &parser->reader;
	uint32_t ignored;
	if (span_is(key, "fn")) {
		parser->vertex = NONE;
		/* Cachegrind lists a function once for each file that was inlined into it. */
		parser->function =
			(struct symbol){ .object = parser->object,
					 .file = reader->is_cachegrind ? 0 : parser->file };
		return read_name(parser, FUNCTIONS, value, &parser->function.name);
	}
	if (span_is(key, "fl") || span_is(key, "fi") || span_is(key, "fe")) {
		TRY(read_name(parser, FILES, value, &parser->file));
		return builder_text(reader->builder, reader->names.strings.at[parser->file],
				    &parser->file_text);
	}
	if (span_is(key, "calls"))
		return begin_call(parser, value);
	if (span_is(key, "cfn"))
		return read_name(parser, FUNCTIONS, value, &parser->callee.name);
	if (span_is(key, "cfi") || span_is(key, "cfl"))
		return read_name(parser, FILES, value, &parser->callee.file);
	if (span_is(key, "cob"))
		return read_name(parser, OBJECTS, value, &parser->callee.object);
	if (span_is(key, "ob"))
		return read_name(parser, OBJECTS, value, &parser->object);
	/* Jumps have no cost, but their targets may define names. */
	if (span_is(key, "jfi"))
		return read_name(parser, FILES, value, &ignored);
	if (span_is(key, "jfn") || span_is(key, "frfn"))
		return read_name(parser, FUNCTIONS, value, &ignored);
	reader->odd_lines += !span_is(key, "jump") && !span_is(key, "jcnd") && !span_is(key, "rec");
	return NULL;
}

/* Take "key:" or "key=" off @line, and give that last character; else 0. */
static char take_key(struct span *line, struct span *key)
{
	*key = (struct span){ line->at, 0 };
	while (key->length < line->length && line->at[key->length] >= 'a' &&
	       line->at[key->length] <= 'z')
		key->length++;
	if (!key->length || key->length == line->length ||
	    (*span_end(*key) != ':' && *span_end(*key) != '='))
		return 0;
	*line = span_trim(span_from(*line, key->length + 1));
	return *span_end(*key);
}

static struct perun_error *call_without_cost(void)
{
	return fail("no costs follow a 'calls=' line; the file is damaged or cut short");
}

static struct perun_error *read_line(struct parser *parser, struct span line)
{
	/* Xdebug puts a rule between the runs that it appends to one file. */
	if (!line.length || line.at[0] == '#' || span_starts(line, "===="))
		return NULL;
	struct span key;
	char separator = take_key(&line, &key);
	if (separator && parser->in_call)
		return call_without_cost();
	if (separator == ':')
		return callgrind_header_line(&parser->reader, key, line);
	if (!separator && !is_digit(line.at[0]) && !strchr("+-*", line.at[0]))
		return fail("'%.*s' is no line of a Callgrind or Cachegrind file; remove it",
			    SPAN_EXCERPT(line));
	if (!parser->reader.in_body) {
		TRY(callgrind_begin_body(&parser->reader));
		parser->vertex = NONE;
		memset(parser->position, 0, sizeof(parser->position));
	}
	parser->reader.is_closed = false;
	return separator ? read_specification(parser, key, line) : read_costs(parser, line);
}

static struct perun_error *read_lines(struct parser *parser, struct input *input)
{
	for (;;) {
		struct span line;
		TRY(input_line(input, &line));
		struct perun_error *error = line.at	      ? read_line(parser, span_trim(line))
					    : parser->in_call ? call_without_cost()
							      : callgrind_end_part(&parser->reader);
		if (error || !line.at)
			return error_wrap(error, "line %" PRIu64, input->line);
	}
}

static struct perun_error *read_file(struct input **input, const struct read_options *options,
				     struct perun_builder *builder)
{
	SCOPED(parser) parser = {
		.reader = { builder, .positions = 1, .address_at = NONE, .pid = -1, .tid = -1 },
		.callee = { NONE, NONE, NONE, NONE },
	};
	struct callgrind_reader *reader = &parser.reader;
	reader->is_cachegrind =
		!strcmp(builder_run(builder)->facts[RUN_SOURCE], cachegrind_format.source);
	TRY(keep_name(&parser, span_of(""), &parser.file));
	TRY(read_lines(&parser, *input));
	if (!reader->parts || (!reader->symbols.count && !options->allow_empty))
		return fail(
			"it holds no costs; check that collection was on while the program ran");
	TRY(callgrind_finish(reader));
	TRY(builder_loss(builder, "unknown_lines", reader->odd_lines,
			 "%" PRIu64 " lines or costs are not of the Callgrind format, and were "
			 "skipped; check the program that wrote them",
			 reader->odd_lines));
	TRY(builder_loss(builder, "undefined_names", reader->undefined_names,
			 "names that are used but never defined show as their numbers: %" PRIu64
			 "; check that the file is whole",
			 reader->undefined_names));
	TRY(builder_loss(builder, "derived_events", reader->unknown_formulas,
			 "%" PRIu64 " derived events were left out, as they are not sums of events "
			 "that the file has",
			 reader->unknown_formulas));
	/* A summary may be larger, and is by a few instructions in most files. */
	const struct metric *first = builder->profile->metrics.at;
	if (reader->unexplained <= reader->magnitudes[0] / 1000)
		return NULL;
	return builder_loss(builder, "summary", reader->unexplained,
			    "its summary has %" PRIu64 " more %s than its functions; totals are "
			    "those of the functions",
			    reader->unexplained, first->name);
}

enum dialect {
	NO_DIALECT,
	CACHEGRIND,
	CALLGRIND
};

/* Cachegrind writes descriptions, a command and events, then only files, functions and costs. */
static enum dialect dialect_of(struct span head)
{
	bool has_events = false, has_command = false, is_plain = true;
	for (struct span line, key; (line = span_trim(sniff_line(&head))).length;) {
		char separator = take_key(&line, &key);
		if (!has_events && separator != ':' && !span_starts(line, "===="))
			return NO_DIALECT;
		has_events |= span_is(key, "events");
		has_command |= span_is(key, "cmd");
		is_plain &= !separator || span_is(key, "desc") || span_is(key, "cmd") ||
			    span_is(key, "events") || span_is(key, "summary") ||
			    span_is(key, "fl") || span_is(key, "fi") || span_is(key, "fe") ||
			    span_is(key, "fn");
		if (span_is(key, "creator") && span_starts(line, "callgrind-"))
			return CALLGRIND;
	}
	return !has_events ? NO_DIALECT : is_plain && has_command ? CACHEGRIND : CALLGRIND;
}

static bool callgrind_sniff(struct span head)
{
	return span_starts(head, "# callgrind format") || dialect_of(head) == CALLGRIND;
}

static bool cachegrind_sniff(struct span head)
{
	return !span_starts(head, "# callgrind format") && dialect_of(head) == CACHEGRIND;
}

const struct format callgrind_format = {
	.name = "callgrind",
	.source = "callgrind",
	.is_text = true,
	.writes_streams = true,
	.sniff = callgrind_sniff,
	.read = read_file,
	.write = callgrind_write,
};

const struct format cachegrind_format = {
	.name = "cachegrind",
	.source = "cachegrind",
	.is_text = true,
	.sniff = cachegrind_sniff,
	.read = read_file,
};
