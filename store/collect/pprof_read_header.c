/* From pprof's sample types and comments to metrics and to what is known of the run. */
#include "collect/pprof_reader.h"
#include "model/noise.h"

#define NS_PER_SECOND 1000000000

enum {
	MAX_COMMENTS = 16384
};

/** What a comment of ours says about a sample type. */
struct metric_note {
	struct span type, source;
	struct metric kind;
	uint64_t period;
};

struct header {
	struct pprof_reader *reader;
	const Pprof__Profile *from;
	struct span period_type, period_unit;
	VEC(struct metric_note) notes;
	byte_vec comments;
	struct string_pool names; /* of the metrics so far, and other short-lived text */
};

static void header_release(struct header *header)
{
	vec_release(&header->notes);
	vec_release(&header->comments);
	string_pool_release(&header->names);
}

static bool parse_metric_note(struct span text, struct metric_note *note)
{
	struct span noise = span_next_word(&text);
	while (!span_is(noise, noise_names[note->kind.noise]))
		if (note->kind.noise++ == PERUN_TIMED)
			return false;
	note->kind.combination =
		span_is(span_next_word(&text), "peak") ? COMBINE_PEAK : COMBINE_SUM;
	note->kind.higher_is_better = span_is(span_next_word(&text), "higher");
	if (!span_to_decimal(span_next_word(&text), &note->period))
		return false;
	note->source = span_next_word(&text);
	note->type = span_trim(text);
	return note->type.length;
}

static struct perun_error *read_comment(struct header *header, struct span comment)
{
	struct perun_builder *builder = header->reader->builder;
	struct span rest = comment;
	struct metric_note note = { 0 };
	const char *equals = memchr(rest.at, '=', rest.length);
	if (span_drop_prefix(&rest, PPROF_METRIC_NOTE)) {
		if (parse_metric_note(rest, &note))
			return vec_push(&header->notes, note);
	} else if (span_drop_prefix(&rest, PPROF_FACT_NOTE)) {
		struct span name = span_next_word(&rest);
		for (int fact = RUN_COMMAND; fact < RUN_COMMIT; fact++)
			if (span_is(name, run_fact_names[fact]))
				return builder_fact(builder, (enum run_fact)fact, span_trim(rest));
	} else if (equals && span_drop_prefix(&rest, PPROF_LABEL_NOTE)) {
		return run_set_label(builder_run(builder), &builder->profile->strings,
				     span_between(rest.at, equals),
				     span_between(equals + 1, span_end(rest)));
	}
	TRY(vec_append(&header->comments, "\n", header->comments.count ? 1 : 0));
	return vec_append(&header->comments, comment.at, comment.length);
}

static struct perun_error *describe_run(struct header *header)
{
	struct pprof_reader *reader = header->reader;
	struct perun_builder *builder = reader->builder;
	const Pprof__Profile *from = header->from;
	if (from->start_ns > 0)
		builder_run(builder)->date = from->start_ns / NS_PER_SECOND;
	builder_run(builder)->duration = MAX(from->duration_ns, 0);
	if (reader->mappings.count && !span_starts(reader->mappings.at->path, "["))
		TRY(builder_fact(builder, RUN_PROGRAM, span_basename(reader->mappings.at->path)));
	struct span text;
	for (size_t i = 0, bytes = 0; i < from->n_comments_text; i++) {
		TRY(pprof_string(reader, from->comments_text[i], &text));
		if (i == MAX_COMMENTS || (bytes += text.length) > PPROF_MAX_RECORD_BYTES)
			return fail("its comments pass the limit of %d, or of %d MiB", MAX_COMMENTS,
				    PPROF_MAX_RECORD_BYTES >> 20);
		TRY(read_comment(header, text));
	}
	if (header->comments.count)
		TRY(run_set_label(builder_run(builder), &builder->profile->strings,
				  span_of(PPROF_COMMENT_LABEL),
				  (struct span){ header->comments.at, header->comments.count }));
	TRY(pprof_string(reader, from->drop_frames_text, &text));
	return builder_loss(builder, "drop_frames", text.length != 0,
			    "the file asks to drop frames that match '%.*s'; they are kept, "
			    "and --hide leaves frames out",
			    SPAN_EXCERPT(text));
}

/* Go's heap profiles have pairs such as "alloc_objects" and "alloc_space". */
static uint32_t find_partner(const struct pprof_reader *reader, struct span type,
			     const char *suffix)
{
	if (!span_drop_suffix(&type, "objects") && !span_drop_suffix(&type, "space"))
		return NONE;
	for (uint32_t i = 0; i < reader->columns.count; i++) {
		struct span other = reader->columns.at[i].type;
		if (span_drop_suffix(&other, suffix) && span_equal(other, type))
			return i;
	}
	return NONE;
}

/* A verdict needs to know how many samples a value rests on. Without that, runs must tell. */
static enum perun_noise find_basis(const struct header *header, uint32_t index)
{
	const struct pprof_reader *reader = header->reader;
	struct pprof_column *column = &reader->columns.at[index];
	uint32_t space = find_partner(reader, column->type, "space");
	if (header->from->period > 0 && span_is(header->period_type, "space") && space != NONE) {
		column->basis = space;
		column->ceiling = find_partner(reader, column->type, "objects");
		column->period = (uint64_t)header->from->period;
	} else if (reader->count_column != NONE) {
		column->basis = reader->count_column;
	} else if (header->from->period > 0 && span_equal(column->type, header->period_type) &&
		   span_equal(column->unit, header->period_unit)) {
		column->basis = index;
		column->period = (uint64_t)header->from->period;
	}
	return column->basis != NONE || span_is(column->unit, "count") ? PERUN_SAMPLED
								       : PERUN_TIMED;
}

static const struct metric_note *find_note(const struct header *header, struct span type)
{
	vec_for_each(note, &header->notes)
		if (span_equal(note->type, span_trim(type)))
			return note;
	return NULL;
}

static void apply_note(const struct header *header, const struct metric_note *note, uint32_t index)
{
	const struct pprof_reader *reader = header->reader;
	struct pprof_column *column = &reader->columns.at[index];
	const struct metric_note *count =
		reader->count_column == NONE
			? NULL
			: find_note(header, reader->columns.at[reader->count_column].type);
	if (note->kind.noise != PERUN_SAMPLED)
		return;
	if (count && span_equal(count->source, note->source)) {
		column->basis = reader->count_column;
	} else if (note->period) {
		column->basis = index;
		column->period = note->period;
	}
}

/* Values with decimals are written in a unit such as "count/100". */
static int take_scale(struct span *unit)
{
	struct span rest = *unit;
	int scale = 0;
	while (scale < MAX_SCALE && span_drop_suffix(&rest, "0"))
		scale++;
	if (!scale || !span_drop_suffix(&rest, "/1"))
		return 0;
	*unit = rest;
	return scale;
}

static struct perun_error *add_metric(struct header *header, uint32_t index)
{
	struct pprof_reader *reader = header->reader;
	struct pprof_column *column = &reader->columns.at[index];
	struct span name = column->type, unit = column->unit, source = span_of("pprof");
	const struct metric_note *note = find_note(header, name);
	struct metric kind = note ? note->kind : (struct metric){ 0 };
	if (note) {
		apply_note(header, note, index);
		source = note->source;
	} else {
		kind.noise = find_basis(header, index);
	}
	int scale = take_scale(&unit);
	if (span_is(unit, "nanoseconds") || index == reader->count_column)
		unit = span_of(index == reader->count_column ? "samples" : "ns");
	TRY(profile_keep(reader->builder->profile, source, &kind.source));
	TRY(profile_keep(reader->builder->profile, unit, &kind.unit));

	/* The type of one of two namesakes is "source:name". */
	struct span bare = name;
	if (note && span_drop_prefix(&bare, kind.source) && span_drop_prefix(&bare, ":"))
		name = bare;
	name = name.length ? name : span_of("value");
	/* Types of one name must not add up. */
	for (uint32_t number = 1;; number++) {
		AUTO_FREE char *key = NULL;
		TRY(format_string(&key, number > 1 ? "%s %.*s#%" PRIu32 : "%s %.*s", kind.source,
				  (int)name.length, name.at, number));
		if (string_is_known(&header->names, span_of(key)))
			continue;
		TRY(string_keep(&header->names, span_of(key), &kind.name));
		kind.name += source.length + 1;
		break;
	}
	TRY(builder_metric(reader->builder, &kind, &column->metric));
	reader->builder->profile->metrics.at[column->metric].scale = scale;
	return NULL;
}

static struct perun_error *read_type(const struct pprof_reader *reader, const Pprof__Type *from,
				     struct span *name, struct span *unit)
{
	TRY(pprof_string(reader, from ? from->name_text : 0, name));
	TRY(pprof_string(reader, from ? from->unit_text : 0, unit));
	return MAX(name->length, unit->length) > PPROF_MAX_LABEL_BYTES
		       ? fail("a sample type is longer than the limit of %d bytes",
			      PPROF_MAX_LABEL_BYTES)
		       : NULL;
}

static struct perun_error *read_types(struct header *header)
{
	struct pprof_reader *reader = header->reader;
	const Pprof__Profile *from = header->from;
	if (!from->n_types)
		return pprof_damaged("it has no sample types");
	if (from->n_types > MAX_METRICS)
		return fail("more sample types than the limit of %d", MAX_METRICS);
	struct span preferred;
	uint32_t first = NONE;
	TRY(read_type(reader, from->period_type, &header->period_type, &header->period_unit));
	TRY(pprof_string(reader, from->default_type_text, &preferred));
	for (uint32_t i = 0; i < from->n_types; i++) {
		struct pprof_column column = { .basis = NONE, .period = 1, .ceiling = NONE };
		TRY(read_type(reader, from->types[i], &column.type, &column.unit));
		if (first == NONE && preferred.length && span_equal(column.type, preferred))
			first = i;
		if (reader->count_column == NONE && span_is(column.type, "samples") &&
		    span_is(column.unit, "count"))
			reader->count_column = i;
		TRY(vec_push(&reader->columns, column));
	}
	first = first == NONE ? (uint32_t)from->n_types - 1 : first;
	reader->count_is_derived = reader->count_column != NONE && reader->count_column != first;
	TRY(add_metric(header, first));
	for (uint32_t i = 0; i < from->n_types; i++)
		TRY(i == first ? NULL : add_metric(header, i));
	return NULL;
}

struct perun_error *pprof_read_header(struct pprof_reader *reader, struct span fields)
{
	SCOPED(header) header = { .reader = reader };
	TRY(pprof_decode(&reader->decoder, &pprof__profile__descriptor, fields, &header.from));
	TRY(describe_run(&header));
	return read_types(&header);
}
