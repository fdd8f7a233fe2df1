#include <sys/utsname.h>

#include "collect/part.h"
#include "symbols/jit.h"

#define MALFORMED "; the file is damaged, so record again"

static struct perun_error *take_number(struct span *fields, uint64_t *ret)
{
	struct span word = span_next_word(fields);
	return span_to_hex(word, ret)
		       ? NULL
		       : fail("'%.*s' is no hexadecimal number" MALFORMED, SPAN_EXCERPT(word));
}

static struct perun_error *take_count(struct span *fields, int64_t *ret)
{
	uint64_t number = 0;
	TRY(take_number(fields, &number));
	*ret = (int64_t)number;
	return *ret >= 0 ? NULL : fail("a count passes the limit of 2^63" MALFORMED);
}

static bool has_more(const struct span *fields)
{
	return span_trim(*fields).length;
}

static struct perun_error *append_byte(byte_vec *bytes, const char *digits, const char *end)
{
	uint64_t byte;
	if (end - digits < 2 || !span_to_hex((struct span){ digits, 2 }, &byte))
		return fail("a byte needs two hexadecimal digits" MALFORMED);
	return vec_push(bytes, (char)byte);
}

static struct perun_error *take_bytes(struct span *fields, byte_vec *ret)
{
	struct span word = span_next_word(fields);
	for (const char *at = word.at; at < span_end(word); at += 2)
		TRY(append_byte(ret, at, span_end(word)));
	return NULL;
}

static struct perun_error *take_text(struct part_reader *reader, struct span *fields,
				     const char **ret)
{
	struct span word = span_next_word(fields);
	byte_vec *text = &reader->text;
	text->count = 0;
	for (const char *at = word.at; at < span_end(word) && !span_is(word, "%");
	     at += *at == '%' ? 3 : 1)
		TRY(*at == '%' ? append_byte(text, at + 1, span_end(word)) : vec_push(text, *at));
	TRY(vec_push(text, '\0'));
	return profile_keep(reader->builder->profile, span_of(text->at), ret);
}

static uint32_t hash_of(const struct part_reader *reader, enum definition_kind kind, uint64_t id)
{
	return hash_pair(id, (uint64_t)reader->image << 3 | kind);
}

static struct definition *find(const struct part_reader *reader, enum definition_kind kind,
			       uint64_t id)
{
	struct definition *all = reader->definitions.at;
	uint32_t found = id_table_find(&reader->by_id, hash_of(reader, kind, id), at,
				       all[at].id == id && all[at].image == reader->image &&
					       all[at].kind == kind);
	return found == NONE ? NULL : &all[found];
}

static struct perun_error *define(struct part_reader *reader, enum definition_kind kind,
				  uint64_t id, uint32_t value, uint32_t thread)
{
	struct definition definition = { id, reader->image, kind, value, thread },
			  *known = find(reader, kind, id);
	if (known) {
		*known = definition;
		return NULL;
	}
	TRY(id_table_add(&reader->by_id, hash_of(reader, kind, id), reader->definitions.count));
	return vec_push(&reader->definitions, definition);
}

/* Objects and blocks may be 0, which gives NONE. */
static struct perun_error *take_defined(const struct part_reader *reader, struct span *fields,
					enum definition_kind kind, struct definition *ret)
{
	static const char *const kinds[] = { "metric", "object", "function", "context", "block" };
	uint64_t id = 0;
	TRY(take_number(fields, &id));
	const struct definition *found = find(reader, kind, id);
	*ret = found ? *found : (struct definition){ .value = NONE };
	if (found || (!id && (kind == DEFINES_OBJECT || kind == DEFINES_BLOCK)))
		return NULL;
	return fail("%s %" PRIx64 " is not defined" MALFORMED, kinds[kind], id);
}

static struct image *image_of(const struct part_reader *reader)
{
	return &reader->images.at[reader->image];
}

static struct perun_error *take_place(struct part_reader *reader, struct span *fields,
				      struct code_place *ret)
{
	struct definition object;
	TRY(take_defined(reader, fields, DEFINES_OBJECT, &object));
	TRY(take_number(fields, &ret->offset));
	TRY(take_number(fields, &ret->time));
	if (object.value == NONE)
		return jit_binary(&reader->namer.binaries, image_of(reader)->pid, &ret->binary);
	ret->binary = reader->namer.binaries.binaries.at[object.value];
	return NULL;
}

static struct perun_error *find_place(struct part_reader *reader, const struct code_place *start,
				      uint64_t into, uint32_t *ret)
{
	uint64_t offset = start->offset + into;
	if (start->binary->jit)
		TRY(jit_find(&reader->namer.binaries, start->binary, offset, start->time, &offset));
	return namer_place(&reader->namer, start->binary, offset, ret);
}

/* The tree has no inlined frames, so neither do the sites. */
struct perun_error *part_site(struct part_reader *reader, const struct code_place *start,
			      uint64_t into, uint32_t *ret)
{
	uint32_t place = UNMAPPED_PLACE;
	struct leaf leaf;
	TRY(find_place(reader, start, into, &place));
	TRY(namer_leaf(&reader->namer, place, &leaf));
	*ret = leaf.site;
	struct site *site = &reader->builder->profile->sites.at[leaf.site];
	site->innermost = site->function;
	return NULL;
}

/* The head */

static struct perun_error *read_version(struct part_reader *reader, struct span *fields)
{
	(void)reader;
	return span_is(span_next_word(fields), "1")
		       ? NULL
		       : fail("a newer Perun wrote it; import it with that");
}

static struct perun_error *read_source(struct part_reader *reader, struct span *fields)
{
	return take_text(reader, fields, &builder_run(reader->builder)->facts[RUN_SOURCE]);
}

static struct perun_error *read_machine(struct part_reader *reader, struct span *fields)
{
	const char **facts = builder_run(reader->builder)->facts;
	TRY(take_text(reader, fields, &facts[RUN_MACHINE]));
	TRY(take_text(reader, fields, &facts[RUN_KERNEL]));
	struct utsname here;
	reader->namer.binaries.origin.same_machine =
		!uname(&here) && !strcmp(here.nodename, facts[RUN_MACHINE]);
	return take_text(reader, fields, &facts[RUN_ARCHITECTURE]);
}

static struct perun_error *read_command(struct part_reader *reader, struct span *fields)
{
	SCOPED_VEC VEC(const char *) words = { 0 };
	while (has_more(fields)) {
		TRY(vec_push(&words, NULL));
		TRY(take_text(reader, fields, vec_last(&words)));
	}
	return run_set_command(builder_run(reader->builder), &reader->builder->profile->strings,
			       words.at, words.count);
}

static struct perun_error *read_batch(struct part_reader *reader, struct span *fields)
{
	uint64_t id = 0;
	TRY(take_number(fields, &id));
	reader->image = id_table_find(&reader->images_by_id, hash_pair(id, 0), at,
				      reader->images.at[at].id == id);
	if (reader->image == NONE) {
		TRY(id_table_add(&reader->images_by_id, hash_pair(id, 0), reader->images.count));
		TRY(vec_push(&reader->images, (struct image){ id, -1, .name = "" }));
		reader->image = (uint32_t)reader->images.count - 1;
	}
	image_of(reader)->peak.count = 0;
	image_of(reader)->ending = IMAGE_UNFINISHED;
	return NULL;
}

/* Definitions */

static struct perun_error *read_process(struct part_reader *reader, struct span *fields)
{
	uint64_t pid = 0;
	TRY(take_number(fields, &pid));
	image_of(reader)->pid = (int32_t)pid;
	return take_text(reader, fields, &image_of(reader)->name);
}

static struct perun_error *read_metric(struct part_reader *reader, struct span *fields)
{
	struct metric kind = { .source = builder_run(reader->builder)->facts[RUN_SOURCE] };
	uint64_t id = 0;
	uint32_t metric;
	TRY(take_number(fields, &id));
	TRY(take_text(reader, fields, &kind.name));
	TRY(take_text(reader, fields, &kind.unit));
	struct span how = span_next_word(fields);
	kind.combination = span_is(how, "peak") ? COMBINE_PEAK : COMBINE_SUM;
	kind.noise = span_is(how, "timed") ? PERUN_TIMED : PERUN_EXACT;
	TRY(builder_metric(reader->builder, &kind, &metric));
	return define(reader, DEFINES_METRIC, id, metric, 0);
}

static struct perun_error *read_object(struct part_reader *reader, struct span *fields)
{
	uint64_t id = 0;
	const char *path = "", *build_id = "";
	struct binary *binary = NULL;
	TRY(take_number(fields, &id));
	TRY(take_text(reader, fields, &path));
	TRY(take_text(reader, fields, &build_id));
	TRY(binary_set_add(&reader->namer.binaries, span_of(path),
			   (struct binary_identity){ .id = build_id_parse(build_id) }, &binary));
	return define(reader, DEFINES_OBJECT, id, binary->index, 0);
}

static struct perun_error *read_jitdump(struct part_reader *reader, struct span *fields)
{
	const char *path = "";
	TRY(take_text(reader, fields, &path));
	return jit_notice_file(&reader->namer.binaries, image_of(reader)->pid, span_of(path));
}

static struct perun_error *read_function(struct part_reader *reader, struct span *fields)
{
	uint64_t id = 0;
	struct code_place start = { 0 };
	struct named_stack *entry = &reader->entry;
	TRY(take_number(fields, &id));
	TRY(take_place(reader, fields, &start));
	TRY(find_place(reader, &start, 0, &entry->leaf.place));
	entry->leaf.frame = reader->namer.places.at[entry->leaf.place].frame;
	TRY(define(reader, DEFINES_FUNCTION, id, namer_function(&reader->namer, entry->leaf.frame),
		   0));
	/* Count it if it has no name, as a stack of one frame; but Valgrind's own has no symbols to
	 * be had. */
	if (span_starts(span_basename(span_of(start.binary->identity.path)), "vgpreload_"))
		return NULL;
	entry->frames.count = 0;
	TRY(vec_push(&entry->frames, entry->leaf.frame));
	return namer_finish_stack(&reader->namer, entry);
}

static struct perun_error *read_region(struct part_reader *reader, struct span *fields)
{
	struct function region = { .object = REGION_OBJECT };
	uint64_t id = 0;
	uint32_t function;
	TRY(take_number(fields, &id));
	TRY(take_text(reader, fields, &region.name));
	TRY(builder_copy_function(reader->builder, &region, &function));
	return define(reader, DEFINES_FUNCTION, id, function, 0);
}

static struct perun_error *read_thread(struct part_reader *reader, struct span *fields)
{
	struct thread thread = { image_of(reader)->pid, .process = image_of(reader)->name };
	uint64_t id = 0, tid = 0;
	uint32_t label;
	TRY(take_number(fields, &id));
	TRY(take_number(fields, &tid));
	thread.tid = (int32_t)tid;
	TRY(take_text(reader, fields, &thread.name));
	TRY(builder_thread(reader->builder, &thread, &label));
	return define(reader, DEFINES_CONTEXT, id, PERUN_ROOT, label);
}

static struct perun_error *read_context(struct part_reader *reader, struct span *fields)
{
	struct definition parent, function;
	uint64_t id = 0;
	uint32_t node;
	TRY(take_number(fields, &id));
	TRY(take_defined(reader, fields, DEFINES_CONTEXT, &parent));
	TRY(take_defined(reader, fields, DEFINES_FUNCTION, &function));
	TRY(builder_child(reader->builder, parent.value, function.value, &node));
	return define(reader, DEFINES_CONTEXT, id, node, parent.thread);
}

static struct perun_error *read_block(struct part_reader *reader, struct span *fields)
{
	struct part_block block = { .first_byte = reader->code.count };
	uint64_t id = 0;
	TRY(take_number(fields, &id));
	TRY(take_place(reader, fields, &block.start));
	TRY(take_bytes(fields, &reader->code));
	block.size = reader->code.count - block.first_byte;
	TRY(vec_push(&reader->blocks, block));
	return define(reader, DEFINES_BLOCK, id, (uint32_t)reader->blocks.count - 1, 0);
}

/* Counts */

static struct perun_error *read_cost(struct part_reader *reader, struct span *fields)
{
	struct definition context, metric;
	TRY(take_defined(reader, fields, DEFINES_CONTEXT, &context));
	for (struct cost cost = { context.value, .thread = context.thread }; has_more(fields);) {
		TRY(take_defined(reader, fields, DEFINES_METRIC, &metric));
		TRY(take_count(fields, &cost.value));
		TRY(reader->builder->profile->metrics.at[metric.value].combination == COMBINE_PEAK
			    ? vec_push(&image_of(reader)->peak,
				       (struct peak_cost){ metric.value, cost })
			    : builder_cost(reader->builder, metric.value, cost));
	}
	return NULL;
}

static struct perun_error *read_code(struct part_reader *reader, struct span *fields)
{
	struct code_place start = { 0 };
	struct definition metric;
	struct cost cost = { 0 };
	reader->text.count = 0;
	TRY(take_place(reader, fields, &start));
	TRY(take_bytes(fields, &reader->text));
	TRY(take_defined(reader, fields, DEFINES_METRIC, &metric));
	TRY(take_count(fields, &cost.value));
	uint64_t into = 0;
	vec_for_each(length, &reader->text) {
		TRY(part_site(reader, &start, into, &cost.place));
		TRY(builder_site_cost(reader->builder, metric.value, cost));
		into += (uint8_t)*length;
	}
	return NULL;
}

static struct perun_error *read_snapshot(struct part_reader *reader, struct span *fields)
{
	struct snapshot snapshot = { .kind = PERUN_HEAP };
	struct definition metric, context;
	TRY(take_count(fields, &snapshot.time));
	TRY(take_defined(reader, fields, DEFINES_METRIC, &metric));
	TRY(builder_snapshot(reader->builder, snapshot));
	while (has_more(fields)) {
		TRY(take_defined(reader, fields, DEFINES_CONTEXT, &context));
		struct snapshot_entry entry = { 0, context.value, context.thread, metric.value };
		TRY(take_count(fields, &entry.value));
		TRY(builder_snapshot_entry(reader->builder, entry));
	}
	return NULL;
}

static struct perun_error *read_visit(struct part_reader *reader, struct span *fields)
{
	struct definition context, from, to;
	TRY(take_defined(reader, fields, DEFINES_CONTEXT, &context));
	TRY(take_defined(reader, fields, DEFINES_BLOCK, &from));
	TRY(take_defined(reader, fields, DEFINES_BLOCK, &to));
	struct part_visit visit = { context.value, context.thread, from.value, to.value, 0 };
	TRY(take_count(fields, &visit.count));
	return to.value == NONE ? fail("a visit is of no block" MALFORMED)
				: vec_push(&reader->visits, visit);
}

static struct perun_error *read_survey(struct part_reader *reader, struct span *fields)
{
	reader->survey = span_is(span_next_word(fields), "loops") ? SURVEY_LOOPS : SURVEY_FLOPS;
	return NULL;
}

static struct perun_error *read_loss(struct part_reader *reader, struct span *fields)
{
	const char *kind = "", *message = "";
	TRY(take_text(reader, fields, &kind));
	TRY(take_text(reader, fields, &message));
	vec_for_each(known, &builder_run(reader->builder)->losses) {
		if (known->kind == kind) {
			known->count++;
			return NULL;
		}
	}
	return builder_loss(reader->builder, kind, 1, "%s", message);
}

static struct perun_error *read_ending(struct part_reader *reader, struct span *fields)
{
	struct span how = span_next_word(fields);
	uint64_t status = 0;
	TRY(take_number(fields, &status));
	image_of(reader)->ending = span_is(how, "exit")	  ? IMAGE_EXITED
				   : span_is(how, "exec") ? IMAGE_EXECUTED
							  : IMAGE_SIGNALLED;
	image_of(reader)->status = (int)(status & 0xff);
	return NULL;
}

struct perun_error *part_read_record(struct part_reader *reader, struct span line)
{
	static const struct {
		const char *keyword;
		struct perun_error *(*read)(struct part_reader *reader, struct span *fields);
		bool is_of_head;
	} records[] = {
		{ "code", read_code, false },	      { "cost", read_cost, false },
		{ "context", read_context, false },   { "visit", read_visit, false },
		{ "block", read_block, false },	      { "function", read_function, false },
		{ "snapshot", read_snapshot, false }, { "region", read_region, false },
		{ "thread", read_thread, false },     { "object", read_object, false },
		{ "jitdump", read_jitdump, false },   { "metric", read_metric, false },
		{ "process", read_process, false },   { "survey", read_survey, false },
		{ "loss", read_loss, false },	      { "ending", read_ending, false },
		{ "batch", read_batch, true },	      { "perun-part", read_version, true },
		{ "source", read_source, true },      { "machine", read_machine, true },
		{ "command", read_command, true },
	};
	struct span keyword = span_next_word(&line);
	if (!keyword.length || *keyword.at == '#')
		return NULL;
	for (size_t i = 0; i < COUNT_OF(records); i++) {
		if (!span_is(keyword, records[i].keyword))
			continue;
		if (records[i].is_of_head != (reader->image == NONE))
			return fail("'%s' is out of place" MALFORMED, records[i].keyword);
		TRY(records[i].read(reader, &line));
		return has_more(&line)
			       ? fail("'%s' has too many fields" MALFORMED, records[i].keyword)
			       : NULL;
	}
	return fail("'%.*s' is no known record" MALFORMED, SPAN_EXCERPT(keyword));
}
