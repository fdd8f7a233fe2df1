/* Writes a gzipped pprof file, a record at a time. */
#include "base/gzip_output.h"
#include "formats/pprof_shares.h"
#include "formats/pprof_writer.h"

enum {
	FLUSH_BYTES = 256 << 10
};

/** What it takes to write the samples. */
struct sampler {
	struct pprof_writer *writer;
	pprof_column_vec columns;
	uint32_t *column_of; /* by metric */
	/* By column. */
	int64_t *values, *remainders;
	bool *rounded;

	struct pprof_thread_labels thread_labels;
	Pprof__Label time, cpu;
	VEC(Pprof__Label *) labels;
	uint64_t *stack;
};

static void sampler_release(struct sampler *sampler)
{
	vec_release(&sampler->columns);
	free(sampler->column_of);
	free(sampler->values);
	free(sampler->remainders);
	free(sampler->rounded);
	vec_release(&sampler->thread_labels.all);
	vec_release(&sampler->thread_labels.first);
	vec_release(&sampler->labels);
	free(sampler->stack);
}

static void pprof_writer_release(struct pprof_writer *writer)
{
	/* If this fails, so has the stream below, and its owner says why. */
	if (writer->out)
		fclose(writer->out);
	string_pool_release(&writer->strings);
	vec_release(&writer->packed);
	free(writer->functions);
	free(writer->frames);
	vec_release(&writer->locations);
	vec_release(&writer->location_functions);
	id_table_release(&writer->location_index);
}

static void flush(struct pprof_writer *writer)
{
	fwrite(writer->packed.at, 1, writer->packed.count, writer->out);
	writer->packed.count = 0;
}

struct perun_error *pprof_put(struct pprof_writer *writer, const Pprof__Profile *part)
{
	byte_vec *packed = &writer->packed;
	TRY(vec_reserve(packed, pprof__profile__get_packed_size(part)));
	packed->count += pprof__profile__pack(part, (uint8_t *)packed->at + packed->count);
	if (packed->count >= FLUSH_BYTES)
		flush(writer);
	return NULL;
}

struct perun_error *pprof_text(struct pprof_writer *writer, struct span text, uint64_t *ret)
{
	uint32_t id;
	TRY(string_id(&writer->strings, text, &id));
	*ret = id;
	return NULL;
}

static struct perun_error *add_column(struct sampler *sampler, uint32_t index)
{
	const struct metric *metric = &sampler->writer->profile->metrics.at[index];
	/* pprof would no longer know these two units, and their parts matter little. */
	int scale =
		!strcmp(metric->unit, "ns") || !strcmp(metric->unit, "bytes") ? 0 : metric->scale;
	sampler->column_of[index] = (uint32_t)sampler->columns.count;
	return vec_push(&sampler->columns,
			(struct pprof_written_column){
				metric, scale, metric_divisor(metric) / power_of_ten(scale) });
}

/* The default comes last, where readers that ignore default_sample_type expect it. */
static struct perun_error *sampler_init(struct sampler *sampler,
					const struct write_options *options)
{
	struct pprof_writer *writer = sampler->writer;
	size_t count = writer->profile->metrics.count;
	TRY(ALLOCATE(sampler->column_of, count));
	TRY(ALLOCATE(sampler->values, count));
	TRY(ALLOCATE(sampler->remainders, count));
	TRY(ALLOCATE(sampler->rounded, count));
	TRY(ALLOCATE(sampler->stack, writer->profile->depth + 1));
	for (uint32_t i = 0; i < count; i++)
		TRY(i == options->metric ? NULL : add_column(sampler, i));
	TRY(add_column(sampler, options->metric));
	pprof__label__init(&sampler->time);
	pprof__label__init(&sampler->cpu);
	return NULL;
}

static struct perun_error *find_labels(struct sampler *sampler, const struct pprof_share *share)
{
	struct pprof_writer *writer = sampler->writer;
	const struct pprof_thread_labels *known = &sampler->thread_labels;
	sampler->labels.count = 0;
	for (size_t i = known->first.at[share->thread]; i < known->first.at[share->thread + 1]; i++)
		TRY(vec_push(&sampler->labels, &known->all.at[i]));
	if (share->time == UNTIMED)
		return NULL;
	if (!sampler->time.key_text) {
		TRY(pprof_text(writer, span_of(pprof_key_of(ROLE_TIME)), &sampler->time.key_text));
		TRY(pprof_text(writer, span_of("nanoseconds"), &sampler->time.unit_text));
		TRY(pprof_text(writer, span_of(pprof_key_of(ROLE_CPU)), &sampler->cpu.key_text));
		/* pprof drops a 0 that has no unit. */
		sampler->cpu.unit_text = sampler->cpu.key_text;
	}
	sampler->time.number = share->time;
	sampler->cpu.number = share->cpu;
	TRY(vec_push(&sampler->labels, &sampler->time));
	return share->cpu < 0 ? NULL : vec_push(&sampler->labels, &sampler->cpu);
}

/* What rounding takes from one sample goes to the next, so the sum of any subtree stays right. */
static bool round_values(struct sampler *sampler)
{
	bool any = false;
	for (size_t i = 0; i < sampler->columns.count; i++) {
		int64_t divisor = sampler->columns.at[i].divisor, *value = &sampler->values[i];
		if (divisor > 1 && *value) {
			int64_t remainder = sampler->remainders[i] + *value % divisor;
			int carry = (2 * remainder > divisor) - (2 * remainder < -divisor);
			sampler->rounded[i] |= *value % divisor != 0;
			sampler->remainders[i] = remainder - carry * divisor;
			*value = *value / divisor + carry;
		}
		any |= *value != 0;
	}
	return any;
}

static struct perun_error *write_sample(struct sampler *sampler, const struct pprof_share *share)
{
	struct pprof_writer *writer = sampler->writer;
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *one = &sample;
	for (uint32_t node = share->node, site = share->site;
	     node != PERUN_ROOT || !sample.n_location_ids; site = 0) {
		struct pprof_frame at_site = { 0 },
				   *frame = site ? &at_site : &writer->frames[node];
		if (!frame->location)
			TRY(pprof_find_frame(writer, node, site, frame));
		sampler->stack[sample.n_location_ids++] = frame->location;
		node = frame->caller;
	}
	TRY(find_labels(sampler, share));
	sample.location_ids = sampler->stack;
	sample.n_values = sampler->columns.count;
	sample.values = sampler->values;
	sample.n_labels = sampler->labels.count;
	sample.labels = sampler->labels.at;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	part.n_samples = 1;
	part.samples = &one;
	return pprof_put(writer, &part);
}

static bool same_sample(const struct pprof_share *a, const struct pprof_share *b)
{
	return a->node == b->node && a->thread == b->thread && a->site == b->site &&
	       a->time == b->time && a->cpu == b->cpu;
}

static void add_value(struct sampler *sampler, uint32_t column, int64_t value)
{
	/* Wraps around, so that values from a damaged store are wrong rather than undefined. */
	sampler->values[column] = (int64_t)((uint64_t)sampler->values[column] + (uint64_t)value);
}

/* Add up the shares of one sample, from @first on. Its count is of one metric alone. */
static const struct pprof_share *gather(struct sampler *sampler, const struct pprof_share *first,
					const struct pprof_share *end)
{
	const struct metric *metrics = sampler->writer->profile->metrics.at;
	memset(sampler->values, 0, sampler->columns.count * sizeof(*sampler->values));
	const struct pprof_share *share = first;
	for (uint32_t counted = NONE; share < end && same_sample(first, share); share++) {
		uint32_t column = sampler->column_of[share->metric];
		uint32_t tally = metrics[share->metric].tally;
		bool is_counted = tally != NONE;
		bool is_timed = share->time != UNTIMED;
		if ((is_timed && sampler->values[column]) ||
		    (is_counted && counted != NONE && (is_timed || counted != share->metric)))
			break;
		add_value(sampler, column, share->value);
		if (is_counted) {
			add_value(sampler, sampler->column_of[tally], share->samples);
			counted = share->metric;
		}
	}
	return share;
}

static struct perun_error *write_samples(struct sampler *sampler)
{
	SCOPED_VEC pprof_share_vec shares = { 0 };
	TRY(pprof_find_shares(sampler->writer->profile, &shares));
	TRY(pprof_label_threads(sampler->writer, &sampler->thread_labels));
	for (size_t at = 0; at < shares.count && !ferror_unlocked(sampler->writer->out);) {
		const struct pprof_share *first = &shares.at[at];
		at = (size_t)(gather(sampler, first, shares.at + shares.count) - shares.at);
		if (round_values(sampler))
			TRY(write_sample(sampler, first));
	}
	return NULL;
}

static struct perun_error *write_strings(struct pprof_writer *writer)
{
	vec_for_each(text, &writer->strings.strings) {
		Pprof__Profile part = PPROF__PROFILE__INIT;
		part.n_strings = 1;
		part.strings = &(ProtobufCBinaryData){ text->length, (uint8_t *)text->at };
		TRY(pprof_put(writer, &part));
	}
	return NULL;
}

static struct perun_error *warn_of_losses(const struct sampler *sampler)
{
	struct perun_profile *profile = sampler->writer->profile;
	for (size_t i = 0; i < sampler->columns.count; i++)
		if (sampler->rounded[i])
			TRY(profile_warn(profile,
					 "pprof holds whole numbers, so '%s' is rounded; "
					 "for exact values, give run:ID",
					 sampler->columns.at[i].metric->label));
	if (sampler->writer->foreign_lines)
		TRY(profile_warn(profile,
				 "%" PRIu64 " places are written without their line, "
				 "which is in another file than the rest of its function",
				 sampler->writer->foreign_lines));
	if (profile->events.count || profile->snapshots.count)
		TRY(profile_warn(profile, "pprof has no place for its %s; --format gecko has",
				 !profile->snapshots.count ? "events"
				 : !profile->events.count  ? "snapshots"
							   : "events and snapshots"));
	return NULL;
}

struct perun_error *pprof_write(FILE *out, struct perun_profile **profile,
				const struct write_options *options)
{
	if (options->to_terminal)
		return fail("pprof files are binary; give --output FILE, or redirect the output");
	SCOPED(pprof_writer) writer = { .profile = *profile };
	SCOPED(sampler) sampler = { .writer = &writer };
	uint64_t empty;
	TRY(pprof_text(&writer, span_of(""), &empty));
	TRY(sampler_init(&sampler, options));
	TRY(gzip_output_open(out, &writer.out));
	TRY(pprof_write_header(&writer, &sampler.columns));
	TRY(pprof_write_functions(&writer));
	TRY(write_samples(&sampler));
	TRY(write_strings(&writer));
	flush(&writer);
	return warn_of_losses(&sampler);
}
