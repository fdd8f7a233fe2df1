#include "collect/part.h"

#define SIGNATURE "perun-part "

static void part_reader_release(struct part_reader *reader)
{
	namer_release(&reader->namer);
	vec_release(&reader->entry.frames);
	vec_for_each(image, &reader->images)
		vec_release(&image->peak);
	vec_release(&reader->images);
	id_table_release(&reader->images_by_id);
	vec_release(&reader->definitions);
	id_table_release(&reader->by_id);
	vec_release(&reader->text);
	vec_release(&reader->blocks);
	vec_release(&reader->code);
	vec_release(&reader->visits);
}

static struct perun_error *read_batch(struct part_reader *reader, const byte_vec *batch,
				      uint64_t number)
{
	for (const char *at = batch->at, *end; at < batch->at + batch->count;
	     at = end + 1, number++) {
		end = rawmemchr(at, '\n');
		TRY(error_wrap(part_read_record(reader, span_between(at, end)), "line %" PRIu64,
			       number));
	}
	reader->image = NONE;
	return NULL;
}

/* A batch counts only once its end is there, as its writer may have been killed. */
static struct perun_error *read_lines(struct part_reader *reader, struct input *input)
{
	SCOPED_VEC byte_vec batch = { 0 };
	uint64_t first = 0;
	for (struct span line;;) {
		TRY(input_line(input, &line));
		bool begins = line.at && span_starts(line, "batch ");
		if (begins || !line.at) {
			reader->cut_batches += batch.count > 0;
			batch.count = 0;
			first = input->line;
		}
		if (!line.at)
			return NULL;
		if (batch.count && span_is(span_trim(line), "end")) {
			TRY(read_batch(reader, &batch, first));
			batch.count = 0;
		} else if (batch.count || begins) {
			TRY(vec_append(&batch, line.at, line.length));
			TRY(vec_push(&batch, '\n'));
		} else if (input->unterminated) {
			reader->cut_batches++;
		} else {
			TRY(error_wrap(part_read_record(reader, line), "line %" PRIu64,
				       input->line));
		}
	}
}

/* Processes have heaps of their own, which need not peak together. */
static struct perun_error *add_highest_peak(struct part_reader *reader)
{
	const struct image *highest = NULL;
	double most = 0;
	vec_for_each(image, &reader->images) {
		double sum = 0;
		vec_for_each(entry, &image->peak)
			sum += (double)entry->cost.value;
		highest = sum > most ? image : highest;
		most = MAX(most, sum);
	}
	for (size_t i = 0; highest && i < highest->peak.count; i++)
		TRY(builder_cost(reader->builder, highest->peak.at[i].metric,
				 highest->peak.at[i].cost));
	return NULL;
}

/* The first process stands for the run, through all its execs. */
static struct perun_error *describe_ending(struct part_reader *reader)
{
	struct run *run = builder_run(reader->builder);
	size_t unfinished = 0;
	vec_for_each(image, &reader->images) {
		unfinished += image->ending == IMAGE_UNFINISHED;
		if (image->pid != reader->images.at->pid)
			continue;
		run->exit_status = image->ending == IMAGE_EXITED ? image->status : NO_EXIT_STATUS;
		run->failed = image->ending == IMAGE_EXITED ? image->status != 0
							    : image->ending != IMAGE_EXECUTED;
	}
	TRY(builder_fact(reader->builder, RUN_PROGRAM, span_of(reader->images.at->name)));
	TRY(builder_loss(reader->builder, "cut_batch", reader->cut_batches,
			 "%" PRIu64 " checkpoints were cut short, and are left out",
			 reader->cut_batches));
	return builder_loss(
		reader->builder, "unfinished", unfinished,
		"%zu of %zu processes were killed or still ran, and count only up to their last checkpoint",
		unfinished, reader->images.count);
}

static bool has_costs(const struct perun_profile *profile)
{
	vec_for_each(metric, &profile->metrics)
		if (metric->costs.count)
			return true;
	return false;
}

static struct perun_error *part_read(struct input **input, const struct read_options *options,
				     struct perun_builder *builder)
{
	SCOPED(part_reader) reader = { .builder = builder, .image = NONE };
	TRY(namer_init(&reader.namer, builder, &options->symbols));
	reader.namer.noun = "entry points";
	struct recording_origin *origin = &reader.namer.binaries.origin;
	origin->same_machine = origin->monotonic_clock = true;
	if (S_ISREG((*input)->file.st_mode))
		origin->end = (*input)->file.st_mtim;
	TRY(read_lines(&reader, *input));
	if (!reader.images.count || (!has_costs(builder->profile) && !options->allow_empty))
		return fail(
			"nothing was counted; the program was killed before its first checkpoint, was never resumed, or never reached a function to collect in");
	TRY(add_highest_peak(&reader));
	TRY(describe_ending(&reader));
	if (reader.survey)
		TRY(part_survey(&reader));
	return namer_finish(&reader.namer);
}

static bool part_sniff(struct span head)
{
	return span_starts(sniff_line(&head), SIGNATURE);
}

const struct format part_format = {
	.name = "part",
	.source = "part",
	.is_text = true,
	.sniff = part_sniff,
	.read = part_read,
};
