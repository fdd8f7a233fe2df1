/* The "key: value" lines of a Callgrind or Cachegrind file, which begin and end its parts. */
#include "formats/callgrind.h"
#include "formats/callgrind_reader.h"

bool callgrind_number(struct span text, uint64_t *ret)
{
	return span_drop_prefix(&text, "0x") ? span_to_hex(text, ret) : span_to_decimal(text, ret);
}

struct perun_error *callgrind_value(struct span text, int64_t *ret)
{
	struct span digits = text;
	bool negative = span_drop_prefix(&digits, "-");
	if (!negative)
		span_drop_prefix(&digits, "+");
	uint64_t value = 0;
	if ((!callgrind_number(digits, &value) && !span_is(text, ".")) || value > INT64_MAX)
		return fail("'%.*s' is not a whole number below 2^63; the file is damaged",
			    SPAN_EXCERPT(text));
	*ret = negative ? -(int64_t)value : (int64_t)value;
	return NULL;
}

static struct perun_error *too_many_events(void)
{
	return fail("more events than the limit of %d; record fewer", MAX_EVENTS);
}

static uint32_t find_column(const struct callgrind_reader *reader, struct span name)
{
	for (uint32_t i = 0; i < reader->column_count; i++)
		if (span_equal(reader->names.strings.at[reader->columns[i].name], name))
			return i;
	return NONE;
}

static struct perun_error *add_column(struct callgrind_reader *reader, struct span name)
{
	if (reader->column_count == MAX_EVENTS)
		return too_many_events();
	if (find_column(reader, name) != NONE)
		return fail("event '%.*s' is listed twice; rename one", SPAN_EXCERPT(name));
	return string_id(&reader->names, name, &reader->columns[reader->column_count++].name);
}

static struct perun_error *read_events(struct callgrind_reader *reader, struct span list)
{
	reader->column_count = 0;
	for (struct span name; (name = span_next_word(&list)).length;)
		TRY(add_column(reader, name));
	reader->given_columns = reader->column_count;
	return NULL;
}

static struct perun_error *read_positions(struct callgrind_reader *reader, struct span list)
{
	reader->positions = 0;
	reader->address_at = reader->line_at = NONE;
	for (struct span word; (word = span_next_word(&list)).length; reader->positions++) {
		if (span_is(word, "instr") && !reader->positions)
			reader->address_at = reader->positions;
		else if (span_is(word, "line") && reader->line_at == NONE)
			reader->line_at = reader->positions;
		else if (!span_is(word, "bb") || reader->positions > 1 || reader->line_at != NONE)
			return fail("positions are instr, bb and line, in this order, not '%.*s'",
				    SPAN_EXCERPT(word));
	}
	return reader->positions ? NULL : fail("'positions:' names none; give instr or line");
}

/* Cut @text at @separator, and give what followed. */
static struct span cut(struct span *text, char separator)
{
	const char *at = memchr(text->at, separator, text->length);
	struct span rest = at ? span_between(at + 1, span_end(*text)) : span_of("");
	*text = span_trim(at ? span_between(text->at, at) : *text);
	return span_trim(rest);
}

static struct perun_error *define_event(struct callgrind_reader *reader, struct span text)
{
	struct event_definition event;
	TRY(string_keep(&reader->names, cut(&text, ':'), &event.description));
	TRY(string_keep(&reader->names, cut(&text, '='), &event.formula));
	TRY(string_keep(&reader->names, text, &event.name));
	vec_for_each(known, &reader->definitions) {
		if (known->name == event.name) {
			*known = event;
			return NULL;
		}
	}
	return reader->definitions.count == MAX_EVENTS ? too_many_events()
						       : vec_push(&reader->definitions, event);
}

static struct perun_error *derive_event(struct callgrind_reader *reader,
					const struct event_definition *event)
{
	size_t before = reader->terms.count;
	for (struct span term = span_of(event->formula), rest; term.length; term = rest) {
		rest = cut(&term, '+');
		struct span digits = { term.at, 0 };
		while (digits.length < term.length && is_digit(term.at[digits.length]))
			digits.length++;
		term = span_trim(span_from(term, digits.length));
		span_drop_prefix(&term, "*");
		struct term parsed = { find_column(reader, span_trim(term)), reader->column_count,
				       1 };
		if (digits.length)
			TRY(callgrind_value(digits, &parsed.factor));
		if (parsed.from == NONE || reader->terms.count - before == MAX_EVENTS) {
			reader->terms.count = before;
			reader->unknown_formulas++;
			return NULL;
		}
		TRY(vec_push(&reader->terms, parsed));
	}
	return add_column(reader, span_of(event->name));
}

/* The format does not tell counts from measurements, so names have to. */
static bool suggests_noise(const char *text)
{
	static const char *const words[] = { "time",  "tick", "second", "sample", "cycle",
					     "clock", "(ms)", "(us)",	"(ns)" };
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcasestr(text, words[i]))
			return true;
	return !strcmp(text, "ns") || !strcmp(text, "us") || !strcmp(text, "ms");
}

static struct perun_error *add_metric(struct callgrind_reader *reader, struct event_column *column)
{
	struct metric kind = { .source = builder_run(reader->builder)->facts[RUN_SOURCE],
			       .name = string_at(&reader->names, column->name),
			       .unit = "count" };
	const char *description = "";
	vec_for_each(event, &reader->definitions)
		if (event->name == kind.name && !*event->formula)
			description = event->description;
	if (span_ends(span_of(description), " ns)") || span_ends(span_of(kind.name), "(ns)"))
		kind.unit = "ns";
	else if (span_ends(span_of(description), " bytes)") ||
		 span_ends(span_of(kind.name), "(bytes)"))
		kind.unit = "bytes";
	if (!strstr(description, "(exact") &&
	    (suggests_noise(kind.name) || suggests_noise(description)))
		kind.noise = PERUN_TIMED;
	TRY(builder_metric(reader->builder, &kind, &column->metric));
	if (column->metric >= MAX_EVENTS)
		return too_many_events();
	column->sum = 0;
	return vec_resize(&reader->graph.metrics, reader->builder->profile->metrics.count);
}

struct perun_error *callgrind_begin_body(struct callgrind_reader *reader)
{
	if (!reader->given_columns)
		return fail("no 'events:' line comes before the costs; the start of the file is "
			    "missing");
	reader->column_count = reader->given_columns;
	reader->terms.count = 0;
	vec_for_each(event, &reader->definitions)
		if (*event->formula && find_column(reader, span_of(event->name)) == NONE)
			TRY(derive_event(reader, event));
	for (uint32_t i = 0; i < reader->column_count; i++)
		TRY(add_metric(reader, &reader->columns[i]));
	reader->in_body = true;
	reader->is_closed = false;
	reader->parts++;
	const char *program = builder_run(reader->builder)->facts[RUN_PROGRAM];
	struct thread thread = { .pid = reader->pid, .tid = reader->tid };
	thread.process = reader->pid >= 0 ? program : NULL;
	return builder_thread(reader->builder, &thread, &reader->thread);
}

static struct perun_error *check_totals(struct callgrind_reader *reader, struct span totals)
{
	if (!reader->in_body)
		TRY(callgrind_begin_body(reader));
	reader->is_closed = true;
	for (uint32_t i = 0; i < reader->given_columns; i++) {
		struct span word = span_next_word(&totals);
		int64_t total = 0;
		if (word.length)
			TRY(callgrind_value(word, &total));
		if (total != reader->columns[i].sum)
			return fail("the costs of '%s' add up to %" PRId64 ", not to %" PRId64
				    "; the file is damaged, so record it again",
				    string_at(&reader->names, reader->columns[i].name),
				    reader->columns[i].sum, total);
	}
	return NULL;
}

struct perun_error *callgrind_end_part(struct callgrind_reader *reader)
{
	if (!reader->is_closed && (reader->by_valgrind || reader->is_cachegrind))
		return fail("the closing '%s:' line is missing; the file is cut short, so record "
			    "it again",
			    reader->is_cachegrind ? "summary" : "totals");
	int64_t sum = reader->columns[0].sum;
	if (!reader->columns[0].metric && sum >= 0 && reader->summary > sum)
		reader->unexplained =
			MIN(reader->unexplained + (uint64_t)(reader->summary - sum), INT64_MAX);
	reader->summary = 0;
	reader->in_body = false;
	return NULL;
}

static struct perun_error *read_id(struct span text, int32_t *ret)
{
	uint64_t id;
	if (!callgrind_number(text, &id) || id > INT32_MAX)
		return fail("'%.*s' is no process or thread id; the file is damaged",
			    SPAN_EXCERPT(text));
	*ret = (int32_t)id;
	return NULL;
}

/* Which caches were simulated decides whether two runs can be compared. */
static struct perun_error *read_description(struct callgrind_reader *reader, struct span text)
{
	reader->calls_are_uncounted |= span_is(text, UNCOUNTED_CALLS);
	struct span value = cut(&text, ':');
	if (!value.length || text.length != strlen("LL cache") || !span_ends(text, " cache"))
		return NULL;
	return run_set_label(builder_run(reader->builder), &reader->builder->profile->strings, text,
			     value);
}

static struct perun_error *read_command(struct callgrind_reader *reader, struct span command)
{
	TRY(builder_fact(reader->builder, RUN_COMMAND, command));
	return builder_fact(reader->builder, RUN_PROGRAM, span_basename(span_next_word(&command)));
}

struct perun_error *callgrind_header_line(struct callgrind_reader *reader, struct span key,
					  struct span value)
{
	bool is_summary = span_is(key, "summary");
	if (span_is(key, "totals") || (is_summary && reader->is_cachegrind))
		return check_totals(reader, value);
	if (is_summary)
		return value.length ? callgrind_value(span_next_word(&value), &reader->summary)
				    : NULL;
	if (reader->in_body)
		TRY(callgrind_end_part(reader));
	reader->is_closed = false;

	if (span_is(key, "events"))
		return read_events(reader, value);
	if (span_is(key, "event"))
		return define_event(reader, value);
	if (span_is(key, "positions"))
		return read_positions(reader, value);
	if (span_is(key, "pid"))
		return read_id(value, &reader->pid);
	if (span_is(key, "thread"))
		return read_id(value, &reader->tid);
	if (span_is(key, "cmd"))
		return read_command(reader, value);
	if (span_is(key, "desc"))
		return read_description(reader, value);
	if (span_is(key, "creator"))
		reader->by_valgrind = span_starts(value, "callgrind-");
	else if (span_is(key, "version") && !span_is(value, "1") && !span_is(value, "0") &&
		 !span_starts(value, "0.") && !span_starts(value, "1."))
		return fail("format version '%.*s' is unknown; only 1 can be read",
			    SPAN_EXCERPT(value));
	else if (!span_is(key, "version") && !span_is(key, "part"))
		reader->odd_lines++;
	return NULL;
}
