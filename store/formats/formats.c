#include "formats/formats.h"

#include "base/decode.h"
#include "formats/upstream.h"

/* In the order of sniffing: nearly any line that ends in a number passes for folded. */
/* clang-format off */
static const struct format *const formats[] = {
	&perf_data_format, &part_format,
	&heap_format,
	&llvm_format,
	&pprof_format,
	&itt_format,
	&massif_format,
	&dhat_format,
	&memcheck_format,
	&gecko_format,
	&chrome_format,
	&upstream_format,
	&cachegrind_format,
	&callgrind_format,
	&perf_stat_format,
	&perf_script_format,
	&folded_format,
};
/* clang-format on */

enum {
	FIRST_SNIFF_BYTES = 64 << 10,
	LAST_SNIFF_BYTES = 16 << 20
};

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcmp(formats[i]->name, name))
			return formats[i];
	return NULL;
}

struct span sniff_any_line(struct span *head)
{
	/* JSON is one long line, which every format looks at. Lines may end in CR alone. */
	enum {
		STEP = 4096
	};
	struct span line = { head->at, 0 };
	for (const char *end = NULL; !end && line.length < head->length;) {
		const char *from = line.at + line.length;
		size_t size = MIN(head->length - line.length, STEP);
		const char *feed = memchr(from, '\n', size);
		end = memchr(from, '\r', feed ? (size_t)(feed - from) : size);
		end = end ? end : feed;
		line.length += end ? (size_t)(end - from) : size;
	}
	*head = span_from(*head, MIN(line.length + 1, head->length));
	return without_marks(line);
}

struct span sniff_line(struct span *head)
{
	while (head->length) {
		struct span line = sniff_any_line(head), text = span_trim(line);
		if (text.length && text.at[0] != '#')
			return line;
	}
	return span_of("");
}

static const struct format *sniff(struct span head, bool text)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i]->is_text == text && formats[i]->sniff && formats[i]->sniff(head))
			return formats[i];
	return NULL;
}

/* Comments may fill the first block, and one stack may be longer than it. */
static struct perun_error *buffer_first_line(struct input *input)
{
	for (size_t wanted = FIRST_SNIFF_BYTES; wanted <= MAX_LINE_BYTES; wanted *= 4) {
		TRY(input_fill(input, wanted));
		struct span rest = input_head(input);
		sniff_line(&rest);
		if (input->ended || rest.length >= FIRST_SNIFF_BYTES / 16)
			break;
	}
	return NULL;
}

static struct perun_error *unrecognised(struct span head)
{
	struct span rest = head, line = sniff_line(&rest);
	if (!line.length)
		return fail("it is empty; check the command that wrote it");
	if (span_starts(head, "SQLite format 3"))
		return fail("this is a database, not a profile; give a store with --store");
	if (span_starts(head, "\177ELF"))
		return fail("this is a program, not a profile; record it with 'perun record'");
	if (memchr(line.at, '\0', line.length))
		return fail("offset 0: not a profile in a known format (" READABLE_FORMATS ")");
	size_t number = 1;
	for (const char *at = head.at; at < line.at; at++)
		number += *at == '\n';
	return fail("line %zu: '%.*s' starts no profile in a known format (" READABLE_FORMATS ")",
		    number, SPAN_EXCERPT(line));
}

/* Also stacks the decoders that the format needs. */
static struct perun_error *choose_format(struct input **input, const struct format **format)
{
	TRY(input_decompress(input));
	if (!*format)
		*format = sniff(input_head(*input), false);
	if (*format && !(*format)->is_text)
		return NULL;
	TRY(input_decode_text(input));
	if (*format)
		return NULL;
	TRY(buffer_first_line(*input));
	*format = sniff(input_head(*input), true);
	if (!*format) {
		/* "perf stat" writes its counters after all that the program wrote. */
		TRY(input_fill(*input, LAST_SNIFF_BYTES));
		*format = sniff(input_head(*input), true);
	}
	return *format ? NULL : unrecognised(input_head(*input));
}

static struct perun_error *read_as(const struct format *format, struct input **input,
				   const struct read_options *options, const struct run_sink *sink)
{
	TRY(choose_format(input, &format));
	if (format->read_runs)
		return format->read_runs(input, options, sink);
	AUTO(perun_builder) *builder = NULL;
	TRY(perun_builder_create(format->source, &builder));
	if (S_ISREG((*input)->file.st_mode))
		builder_run(builder)->date = (*input)->file.st_mtime;
	TRY(format->read(input, options, builder));
	struct perun_profile *profile;
	TRY(perun_builder_finish(TAKE(builder), &profile));
	return sink->take(sink->context, profile);
}

static struct perun_error *read_runs_from(struct input **input, const struct read_options *options,
					  const struct run_sink *sink)
{
	const struct format *format = options->format ? format_named(options->format) : NULL;
	if (options->format && (!format || (!format->read && !format->read_runs)))
		return fail("cannot read format '%s'; choose " READABLE_FORMATS, options->format);
	const char *name = (*input)->name;
	return error_wrap(read_as(format, input, options, sink), "%s", name);
}

struct perun_error *read_profile_from(struct input **input, const struct read_options *options,
				      struct perun_profile **ret)
{
	SCOPED(run_merger) merger = { 0 };
	TRY(read_runs_from(input, options, &(struct run_sink){ run_merger_take, &merger }));
	return run_merger_finish(&merger, ret);
}

struct perun_error *read_runs(const char *path, const struct read_options *options,
			      const struct run_sink *sink)
{
	if (is_upstream_directory(path))
		return fail("%s: this directory holds many profiles; 'perun import' stores them",
			    path);
	/* "perf record --threads" writes a directory, whose main file leads to the others. */
	AUTO_FREE char *main_file = NULL;
	struct stat status;
	if (!stat(path, &status) && S_ISDIR(status.st_mode)) {
		TRY(format_string(&main_file, "%s/data", path));
		if (!access(path, X_OK) && access(main_file, F_OK))
			return fail("%s: this directory holds no perf recording; name a file",
				    path);
	}
	AUTO(input) *input = NULL;
	TRY(error_wrap(input_open(main_file && !access(path, X_OK) ? main_file : path,
				  options->progress, &input),
		       "%s", path));
	return read_runs_from(&input, options, sink);
}

struct perun_error *read_profile(const char *path, const struct read_options *options,
				 struct perun_profile **ret)
{
	SCOPED(run_merger) merger = { 0 };
	TRY(read_runs(path, options, &(struct run_sink){ run_merger_take, &merger }));
	return run_merger_finish(&merger, ret);
}

struct perun_error *perun_profile_read(const char *path, struct perun_profile **ret)
{
	return read_profile(path, &(struct read_options){ 0 }, ret);
}
