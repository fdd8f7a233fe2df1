/* Records come in any order and refer to each other, so each kind gets a pass over the file. */
#include "collect/pprof_reader.h"

static void ids_release(struct pprof_ids *ids)
{
	vec_release(&ids->ids);
	id_table_release(&ids->index);
}

static void pprof_reader_release(struct pprof_reader *reader)
{
	pprof_decoder_release(&reader->decoder);
	namer_release(&reader->namer);
	vec_release(&reader->strings);
	vec_release(&reader->roles);
	arena_release(&reader->mended_strings);
	ids_release(&reader->mapping_ids);
	ids_release(&reader->function_ids);
	ids_release(&reader->location_ids);
	vec_release(&reader->mappings);
	vec_release(&reader->functions);
	vec_release(&reader->locations);
	vec_release(&reader->leaves);
	vec_release(&reader->frames);
	vec_release(&reader->columns);
	vec_release(&reader->path);
	vec_release(&reader->labels);
	vec_release(&reader->text);
}

static struct perun_error *find_location(const struct pprof_reader *reader, uint64_t id,
					 uint32_t *ret)
{
	*ret = pprof_position(&reader->location_ids, id);
	return UNLIKELY(*ret == NONE) ? pprof_damaged("there is no location %" PRIu64, id) : NULL;
}

static struct perun_error *read_stack(struct pprof_reader *reader, const Pprof__Sample *from,
				      struct sample *sample)
{
	const uint64_t *ids = from->location_ids;
	size_t left = from->n_location_ids, known = 0;
	if (!left)
		return NULL;
	for (; left && known < reader->path.count && reader->path.at[known].id == ids[left - 1];
	     left--)
		known++;
	reader->path.count = known;
	struct pprof_step step = known ? *vec_last(&reader->path) : (struct pprof_step){ 0 };
	uint32_t position;
	while (left--) {
		step.id = ids[left];
		TRY(find_location(reader, step.id, &position));
		struct pprof_location location = reader->locations.at[position];
		if (UNLIKELY((step.depth += location.frame_count) > MAX_DEPTH))
			return stack_too_deep();
		const uint32_t *functions = reader->frames.at + location.first_frame;
		while (location.frame_count--)
			TRY(builder_child(reader->builder, step.node,
					  functions[location.frame_count], &step.node));
		TRY(vec_push(&reader->path, step));
	}
	sample->node = step.node;
	TRY(find_location(reader, ids[0], &position));
	return pprof_site(reader, position, &sample->site);
}

static int64_t samples_behind(const struct pprof_column *column, const int64_t *values)
{
	if (column->basis == NONE)
		return 0;
	uint64_t count = magnitude_of(values[column->basis]) / column->period;
	if (column->ceiling != NONE)
		count = MIN(count, magnitude_of(values[column->ceiling]));
	return (int64_t)MAX(MIN(count, INT64_MAX), 1);
}

static struct perun_error *add_value(struct perun_builder *builder, const struct sample *sample,
				     int64_t samples, bool timed)
{
	struct cost cost = { sample->node, sample->thread, sample->value, samples };
	TRY(builder_cost(builder, sample->metric, cost));
	cost.place = sample->site;
	TRY(sample->site ? builder_site_cost(builder, sample->metric, cost) : NULL);
	return timed ? vec_push(&builder->profile->samples, *sample) : NULL;
}

static struct perun_error *read_sample(struct pprof_reader *reader, struct span body)
{
	const Pprof__Sample *from;
	TRY(pprof_decode(&reader->decoder, &pprof__sample__descriptor, body, &from));
	if (from->n_values != reader->columns.count)
		return pprof_damaged("a sample has %zu values for %zu sample types", from->n_values,
				     reader->columns.count);
	struct sample sample = { 0 };
	bool timed;
	TRY(read_stack(reader, from, &sample));
	TRY(pprof_read_labels(reader, from, &sample, &timed));
	reader->samples++;
	reader->timed_samples += timed;

	size_t counted = 0;
	for (uint32_t i = 0; i < from->n_values; i++) {
		const struct pprof_column *column = &reader->columns.at[i];
		if (!from->values[i])
			continue;
		sample.metric = (uint16_t)column->metric;
		sample.value = from->values[i];
		TRY(add_value(reader->builder, &sample, samples_behind(column, from->values),
			      timed));
		counted += i != reader->count_column && column->basis == reader->count_column;
	}
	if (reader->count_is_derived) {
		int64_t count = from->values[reader->count_column];
		reader->count_is_derived =
			counted ? counted == 1 && count > 0 && (count == 1 || !timed) : !count;
	}
	return NULL;
}

/* Then "samples" is as for perf: it takes no room, and no timed sample is there twice. */
static struct perun_error *derive_count(struct pprof_reader *reader)
{
	struct perun_profile *profile = reader->builder->profile;
	uint32_t count = reader->columns.at[reader->count_column].metric;
	struct metric *metrics = profile->metrics.at;
	if (!metrics[count].costs.count)
		return NULL;
	vec_for_each(column, &reader->columns)
		if (column->basis == reader->count_column &&
		    metrics[column->metric].source != metrics[count].source)
			return NULL;
	metrics[count].costs.count = metrics[count].site_costs.count = 0;
	metrics[count].derived = true;
	vec_for_each(column, &reader->columns)
		if (column->basis == reader->count_column && column->metric != count)
			metrics[column->metric].tally = count;
	size_t kept = 0;
	vec_for_each(sample, &profile->samples)
		if (sample->metric != count)
			profile->samples.at[kept++] = *sample;
	profile->samples.count = kept;
	return NULL;
}

typedef struct perun_error *record_reader(struct pprof_reader *reader, struct span body);

static struct perun_error *read_each(struct pprof_reader *reader, struct span part,
				     enum pprof_field field, record_reader *read_one)
{
	struct pprof_record record;
	while (pprof_next_record(&part, &record)) {
		struct perun_error *error =
			record.field == field ? read_one(reader, record.body) : NULL;
		if (error)
			return error_wrap(error, "offset %td",
					  record.whole.at - reader->content.at);
	}
	return NULL;
}

/* Find the stretch of the file that has each table, and gather the other fields. */
static struct perun_error *survey(struct span content, struct span *parts, byte_vec *header)
{
	struct pprof_record record;
	while (pprof_next_record(&content, &record)) {
		if (record.field == PPROF_TYPE || record.field > PPROF_STRING) {
			TRY(vec_append(header, record.whole.at, record.whole.length));
			if (header->count > PPROF_MAX_RECORD_BYTES)
				return fail("its sample types and other fields pass the limit of "
					    "%d MiB; the file may be damaged",
					    PPROF_MAX_RECORD_BYTES >> 20);
			continue;
		}
		struct span *part = &parts[record.field];
		*part = span_between(part->at ? part->at : record.whole.at, content.at);
	}
	return NULL;
}

static struct perun_error *report_losses(const struct pprof_reader *reader)
{
	uint64_t untimed = reader->timed_samples ? reader->samples - reader->timed_samples : 0;
	TRY(builder_loss(reader->builder, "untimed", untimed,
			 "%" PRIu64 " of %" PRIu64 " samples have no time; "
			 "they count in the totals, but --time leaves them out",
			 untimed, reader->samples));
	return builder_loss(reader->builder, "cut_labels", reader->cut_labels,
			    "%" PRIu64 " labels were cut short or left out, "
			    "as those of a sample may have %d bytes",
			    reader->cut_labels, PPROF_MAX_LABEL_BYTES);
}

static struct perun_error *pprof_read(struct input **input, const struct read_options *options,
				      struct perun_builder *builder)
{
	SCOPED(pprof_reader) reader = { .builder = builder, .count_column = NONE };
	SCOPED_VEC byte_vec header = { 0 };
	struct span parts[PPROF_STRING + 1] = { 0 };
	TRY(namer_init(&reader.namer, builder, &options->symbols));
	reader.namer.noun = "unnamed locations";
	TRY(pprof_load(*input, &reader.content));
	TRY(survey(reader.content, parts, &header));
	if (!parts[PPROF_STRING].length || !header.count)
		return fail("offset %zu: it ends without its %s; get a complete copy",
			    reader.content.length, header.count ? "strings" : "sample types");

	TRY(read_each(&reader, parts[PPROF_STRING], PPROF_STRING, pprof_read_string));
	TRY(read_each(&reader, parts[PPROF_MAPPING], PPROF_MAPPING, pprof_read_mapping));
	TRY(read_each(&reader, parts[PPROF_FUNCTION], PPROF_FUNCTION, pprof_read_function));
	TRY(read_each(&reader, parts[PPROF_LOCATION], PPROF_LOCATION, pprof_read_location));
	TRY(error_wrap(pprof_read_header(&reader, (struct span){ header.at, header.count }),
		       "its header"));
	TRY(read_each(&reader, parts[PPROF_SAMPLE], PPROF_SAMPLE, read_sample));
	if (!reader.samples && !options->allow_empty)
		return fail("it holds no samples; profile for longer");
	if (reader.count_is_derived)
		TRY(derive_count(&reader));
	TRY(pprof_finish_tables(&reader));
	return report_losses(&reader);
}

const struct format pprof_format = {
	.name = "pprof",
	.source = "pprof",
	.writes_streams = true,
	.writes_inlined = true,
	.sniff = pprof_sniff,
	.read = pprof_read,
	.write = pprof_write,
};
