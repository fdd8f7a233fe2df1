#include "formats/diffkemp.h"

#include <yaml.h>

#include "base/decode.h"
#include "base/files.h"

#define OUTPUT_NAME "diffkemp-out.yaml"

enum {
	MAX_BYTES = 256 << 20,
	MAX_NESTING = 32,
	MAX_ANCHORS = 20000,	    /* libyaml searches them one by one */
	MAX_ALIASED_STEPS = 1000000 /* aliases may repeat a part any number of times */
};

struct reader {
	struct diffkemp *diffkemp;
	yaml_document_t document;
	size_t steps_left;
};

static void reader_release(struct reader *reader)
{
	yaml_document_delete(&reader->document);
}

static struct perun_error *misshapen(const yaml_node_t *node, const char *expected)
{
	return fail("line %zu: expected %s; give the " OUTPUT_NAME " of 'diffkemp compare'",
		    node->start_mark.line + 1, expected);
}

static struct span text_of(const yaml_node_t *node)
{
	if (!node || node->type != YAML_SCALAR_NODE)
		return span_of("");
	return span_of((const char *)node->data.scalar.value);
}

static yaml_node_t *member(struct reader *reader, const yaml_node_t *map, const char *key)
{
	if (!map || map->type != YAML_MAPPING_NODE)
		return NULL;
	for (yaml_node_pair_t *pair = map->data.mapping.pairs.start;
	     pair < map->data.mapping.pairs.top && reader->steps_left; pair++) {
		reader->steps_left--;
		if (span_is(text_of(yaml_document_get_node(&reader->document, pair->key)), key))
			return yaml_document_get_node(&reader->document, pair->value);
	}
	return NULL;
}

static size_t length_of(const yaml_node_t *list)
{
	return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

static yaml_node_t *item(struct reader *reader, const yaml_node_t *list, size_t index)
{
	return yaml_document_get_node(&reader->document, list->data.sequence.items.start[index]);
}

static struct perun_error *list_in(struct reader *reader, const yaml_node_t *map, const char *key,
				   const char *expected, yaml_node_t **ret)
{
	*ret = member(reader, map, key);
	return *ret && (*ret)->type == YAML_SEQUENCE_NODE ? NULL : misshapen(map, expected);
}

/* A name may end in " (macro)" or " (type)". */
static struct perun_error *name_in(struct reader *reader, const yaml_node_t *map, const char *key,
				   const char **ret, bool *is_function)
{
	struct span name = text_of(member(reader, map, key));
	*is_function = !span_drop_suffix(&name, " (macro)") && !span_drop_suffix(&name, " (type)");
	if (!name.length)
		return misshapen(map, "the name of a function");
	return string_keep(&reader->diffkemp->strings, name, ret);
}

static struct perun_error *place_in(struct reader *reader, const yaml_node_t *map,
				    struct semantic_change *change)
{
	uint64_t line = 0;
	bool has_line = span_to_decimal(text_of(member(reader, map, "line")), &line);
	change->line = has_line && line < NONE ? (uint32_t)line : 0;
	return string_keep(&reader->diffkemp->strings, text_of(member(reader, map, "file")),
			   &change->file);
}

/* Each function on the way from the compared one to the one that differs is changed by it. */
static struct perun_error *read_difference(struct reader *reader, const char *compared,
					   const yaml_node_t *difference)
{
	struct semantic_change change = { .function = compared, .file = "" };
	yaml_node_t *stack;
	const char *last;
	bool is_function = true, ends_in_function = true;
	TRY(name_in(reader, difference, "function", &change.callee, &change.callee_is_function));
	TRY(list_in(reader, difference, "new-callstack", "a list 'new-callstack'", &stack));
	size_t calls = length_of(stack);
	if (calls)
		TRY(name_in(reader, item(reader, stack, calls - 1), "name", &last,
			    &ends_in_function));
	change.callee_is_function &= ends_in_function;
	for (size_t i = 0; i < MAX(calls, 1); i++) {
		if (calls)
			TRY(place_in(reader, item(reader, stack, i), &change));
		if (is_function && change.function != change.callee)
			TRY(vec_push(&reader->diffkemp->changes, change));
		if (calls)
			TRY(name_in(reader, item(reader, stack, i), "name", &change.function,
				    &is_function));
	}
	if (!change.callee_is_function)
		return NULL;
	return vec_push(&reader->diffkemp->changes,
			(struct semantic_change){ .function = change.callee, .file = "" });
}

static struct perun_error *read_result(struct reader *reader, const yaml_node_t *result)
{
	const char *compared;
	bool is_function;
	yaml_node_t *differences;
	TRY(name_in(reader, result, "function", &compared, &is_function));
	TRY(list_in(reader, result, "diffs", "a list 'diffs'", &differences));
	for (size_t i = 0; i < length_of(differences); i++)
		TRY(read_difference(reader, compared, item(reader, differences, i)));
	return NULL;
}

/* A comparison of sysctl options has a group of results for each. */
static struct perun_error *read_results(struct reader *reader, const yaml_node_t *root)
{
	yaml_node_t *results, *group;
	TRY(list_in(reader, root, "results", "a list 'results'", &results));
	for (size_t i = 0; i < length_of(results); i++) {
		const yaml_node_t *entry = item(reader, results, i);
		if (!member(reader, entry, "results")) {
			TRY(read_result(reader, entry));
			continue;
		}
		TRY(list_in(reader, entry, "results", "a list 'results'", &group));
		for (size_t j = 0; j < length_of(group); j++)
			TRY(read_result(reader, item(reader, group, j)));
	}
	return NULL;
}

static int by_names(const void *left, const void *right)
{
	const struct semantic_change *a = left, *b = right;
	int order = strcmp(a->function, b->function);
	return order ? order : strcmp(a->callee ? a->callee : "", b->callee ? b->callee : "");
}

static void sort_changes(struct diffkemp *diffkemp)
{
	size_t kept = 0;
	vec_sort(&diffkemp->changes, by_names);
	vec_for_each(change, &diffkemp->changes)
		if (!kept || by_names(change, &diffkemp->changes.at[kept - 1]))
			diffkemp->changes.at[kept++] = *change;
	diffkemp->changes.count = kept;
}

static struct perun_error *read_definitions(struct reader *reader, const yaml_node_t *map)
{
	if (!map || map->type != YAML_MAPPING_NODE)
		return NULL;
	for (yaml_node_pair_t *pair = map->data.mapping.pairs.start;
	     pair < map->data.mapping.pairs.top; pair++) {
		struct span name = text_of(yaml_document_get_node(&reader->document, pair->key));
		struct semantic_changes found = diffkemp_find(reader->diffkemp, name.at);
		const yaml_node_t *definition =
			yaml_document_get_node(&reader->document, pair->value);
		if (found.count && !found.at->callee)
			TRY(place_in(reader, member(reader, definition, "new"),
				     (struct semantic_change *)found.at));
	}
	return NULL;
}

static struct perun_error *not_yaml(const yaml_parser_t *parser, struct span text)
{
	if (parser->error == YAML_MEMORY_ERROR)
		return &out_of_memory;
	size_t line = parser->problem_mark.line + 1;
	for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
		line += i < text.length && text.at[i] == '\n';
	return fail("line %zu: %s; give the " OUTPUT_NAME " of 'diffkemp compare'", line,
		    parser->problem ? parser->problem : "this is not YAML");
}

static struct perun_error *start_parser(yaml_parser_t *parser, struct span text)
{
	if (!yaml_parser_initialize(parser))
		return &out_of_memory;
	yaml_parser_set_input_string(parser, (const unsigned char *)text.at, text.length);
	return NULL;
}

/* Past these limits, libyaml's loader takes quadratic time. */
static struct perun_error *check_limits(struct span text)
{
	__attribute__((cleanup(yaml_parser_delete))) yaml_parser_t parser = { 0 };
	TRY(start_parser(&parser, text));
	size_t depth = 0, anchors = 0, documents = 0;
	for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
		yaml_event_t event;
		if (!yaml_parser_parse(&parser, &event))
			return not_yaml(&parser, text);
		type = event.type;
		size_t line = event.start_mark.line + 1;
		depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
		depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
		anchors +=
			(type == YAML_MAPPING_START_EVENT && event.data.mapping_start.anchor) ||
			(type == YAML_SEQUENCE_START_EVENT && event.data.sequence_start.anchor) ||
			(type == YAML_SCALAR_EVENT && event.data.scalar.anchor);
		documents += type == YAML_DOCUMENT_START_EVENT;
		yaml_event_delete(&event);
		if (depth > MAX_NESTING)
			return fail("line %zu: nested deeper than the limit of %d", line,
				    MAX_NESTING);
		if (anchors > MAX_ANCHORS)
			return fail("line %zu: more anchors than the limit of %d", line,
				    MAX_ANCHORS);
		if (documents > 1)
			return fail("line %zu: a second document; give one comparison", line);
	}
	return NULL;
}

/* In files that were joined, all results but the first would be lost in silence. */
static struct perun_error *check_one_comparison(struct reader *reader, const yaml_node_t *root)
{
	size_t seen = 0;
	for (yaml_node_pair_t *pair = root->data.mapping.pairs.start;
	     pair < root->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = yaml_document_get_node(&reader->document, pair->key);
		if (span_is(text_of(key), "results") && seen++)
			return misshapen(key, "'results' only once");
	}
	return NULL;
}

static struct perun_error *read_text(struct span text, struct diffkemp *diffkemp)
{
	TRY(check_limits(text));
	__attribute__((cleanup(yaml_parser_delete))) yaml_parser_t parser = { 0 };
	SCOPED(reader) reader = { diffkemp, .steps_left = 2 * text.length + MAX_ALIASED_STEPS };
	TRY(start_parser(&parser, text));
	if (!yaml_parser_load(&parser, &reader.document))
		return not_yaml(&parser, text);
	const yaml_node_t *root = yaml_document_get_root_node(&reader.document);
	if (!root)
		return fail("it is empty; give the " OUTPUT_NAME " of 'diffkemp compare'");
	AUTO(perun_error) *error = read_results(&reader, root);
	if (!reader.steps_left)
		return fail("its aliases repeat more than the limit of %d members",
			    MAX_ALIASED_STEPS);
	TRY(TAKE(error));
	TRY(check_one_comparison(&reader, root));
	sort_changes(diffkemp);
	return read_definitions(&reader, member(&reader, root, "definitions"));
}

struct perun_error *diffkemp_read(struct input **input, struct diffkemp *ret)
{
	TRY(input_decompress(input));
	TRY(input_decode_text(input));
	SCOPED_VEC byte_vec text = { 0 };
	for (;;) {
		struct span line;
		TRY(input_line(*input, &line));
		if (!line.at)
			break;
		if (text.count + line.length >= MAX_BYTES)
			return fail("it is larger than the limit of %d MiB", MAX_BYTES >> 20);
		TRY(vec_append(&text, line.at, line.length));
		TRY(vec_push(&text, '\n'));
	}
	return read_text(span_of_bytes(&text), ret);
}

struct perun_error *diffkemp_open(const char *path, struct diffkemp *ret)
{
	struct stat status;
	bool is_directory = !stat(path, &status) && S_ISDIR(status.st_mode);
	AUTO_FREE char *file = NULL;
	TRY(format_string(&file, is_directory ? "%s/" OUTPUT_NAME : "%s", path));
	if (strcmp(path, "-") != 0 && access(file, F_OK))
		return fail(
			"cannot open '%s': %m; DiffKemp writes it only if it finds a difference",
			file);
	AUTO(input) *input = NULL;
	TRY(input_open(file, NULL, &input));
	return error_wrap(diffkemp_read(&input, ret), "%s", file);
}
