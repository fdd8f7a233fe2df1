/* The start of a perf.data file, and the sections outside its records that it points at. */
#include "perf-plugin/data/reader.h"

enum {
	PIPE_HEADER_BYTES = 16,
	OLD_HEADER_BYTES = 72, /* without feature bits */
	HEADER_BYTES = 104,
	SECTION_BYTES = 16,
};

struct section {
	uint64_t offset, size;
};

static struct section take_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);
	return (struct section){ offset, cursor_u64(cursor) };
}

static struct perun_error *check_bounds(const struct input *input, struct section section,
					const char *what)
{
	uint64_t size = (uint64_t)input->file.st_size;
	if (section.offset <= size && section.size <= size - section.offset)
		return NULL;
	return cut_short("offset %" PRIu64 ": it ends here, though %s should take %" PRIu64
			 " bytes from offset %" PRIu64,
			 size, what, section.size, section.offset);
}

static struct perun_error *load_section(const struct input *input, struct section section,
					const char *what, byte_vec *buffer, struct cursor *ret)
{
	TRY(check_bounds(input, section, what));
	if (section.size > MAX_SECTION_BYTES)
		return damaged("offset %" PRIu64 ": %s are larger than the limit of %d MiB",
			       section.offset, what, MAX_SECTION_BYTES >> 20);
	TRY(vec_reserve(buffer, section.size + 1));
	if (pread(input->fd, buffer->at, section.size, (off_t)section.offset) !=
	    (ssize_t)section.size)
		return fail("offset %" PRIu64 ": cannot read %s: %m", section.offset, what);
	*ret = cursor_over(buffer->at, section.size);
	return NULL;
}

static struct perun_error *read_events(struct perf_reader *reader, const struct input *input,
				       struct section section, uint64_t entry_size)
{
	SCOPED_VEC byte_vec entries = { 0 };
	SCOPED_VEC byte_vec id_bytes = { 0 };
	struct cursor all = { 0 }, ids = { 0 };
	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || !section.size ||
	    section.size % entry_size)
		return damaged("offset 16: the header's list of events makes no sense");
	TRY(load_section(input, section, "its events", &entries, &all));
	while (cursor_left(&all)) {
		size_t attr_size = entry_size - SECTION_BYTES;
		struct cursor attr = cursor_over(cursor_take(&all, attr_size, 1), attr_size);
		TRY(load_section(input, take_section(&all), "an event's ids", &id_bytes, &ids));
		TRY(event_list_add(&reader->events, attr, ids));
	}
	return NULL;
}

static bool has_feature(const uint8_t *bits, unsigned feature)
{
	return bits && load_u64(bits + (size_t)feature / 64 * 8) >> feature % 64 & 1;
}

static struct perun_error *read_features(struct perf_reader *reader, const struct input *input,
					 const uint8_t *bits, uint64_t table_offset)
{
	SCOPED_VEC byte_vec buffer = { 0 };
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_feature(bits, feature))
			continue;
		struct cursor data = { 0 };
		TRY(load_section(input, (struct section){ table_offset, SECTION_BYTES },
				 "its list of descriptions", &buffer, &data));
		table_offset += SECTION_BYTES;
		struct section section = take_section(&data);
		TRY(load_section(input, section, "its descriptions", &buffer, &data));
		TRY(error_wrap(read_feature(reader, feature, data), "offset %" PRIu64,
			       section.offset));
	}
	return NULL;
}

static struct perun_error *read_file_header(struct perf_reader *reader, struct input *input,
					    uint64_t size, struct record_source *source)
{
	SCOPED_VEC byte_vec buffer = { 0 };
	struct cursor header = { 0 };
	TRY(load_section(input, (struct section){ 0, size }, "its header", &buffer, &header));
	cursor_take(&header, PIPE_HEADER_BYTES, 1);
	uint64_t entry_size = cursor_u64(&header);
	struct section events = take_section(&header), data = take_section(&header);
	take_section(&header);
	const uint8_t *features = cursor_take(&header, FEATURE_BITS / 8, 1);
	if (has_feature(features, FEATURE_STAT))
		return fail("'perf stat record' wrote it, so it has no samples; use 'perf record'");

	TRY(read_events(reader, input, events, entry_size));
	TRY(check_bounds(input, data, "its records"));
	reader->is_directory = has_feature(features, FEATURE_DIRECTORY);
	/* perf fills in the size, and adds the descriptions, only when it ends in good order. */
	source->may_be_cut = reader->losses.unfinished = !data.size;
	if (data.size) {
		source->end = data.offset + data.size;
		TRY(read_features(reader, input, features, source->end));
	}
	return input_seek(input, data.offset);
}

struct perun_error *read_header(struct perf_reader *reader, struct input **input,
				struct record_source *source)
{
	TRY(input_fill(*input, PIPE_HEADER_BYTES));
	struct span head = input_head(*input);
	if (span_starts(head, "2ELIFREP"))
		return fail(
			"it has the other byte order; convert it with 'perf script' and read that");
	if (span_starts(head, "PERFFILE"))
		return fail(
			"a perf older than 3.4 wrote it; convert it with 'perf script' and read that");
	if (!span_starts(head, "PERFILE2"))
		return fail("offset 0: it does not start as perf.data does; leave out --format");
	if (head.length < PIPE_HEADER_BYTES)
		return cut_short("offset %zu: it ends in its header", head.length);

	uint64_t size = load_u64(head.at + 8);
	*source = (struct record_source){ .input = *input, .file = -1, .end = TO_THE_END };
	if (size == PIPE_HEADER_BYTES) {
		source->may_be_cut = true;
		return input_skip(*input, PIPE_HEADER_BYTES);
	}
	if (size != HEADER_BYTES && size != OLD_HEADER_BYTES)
		return damaged("offset 8: the header claims a size of %" PRIu64 " bytes", size);
	/* Build ids and event names come last, and are needed first. */
	TRY(input_make_seekable(input));
	source->input = *input;
	return read_file_header(reader, *input, size, source);
}
