#include "formats/pprof_records.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_LENGTH = 2,
	WIRE_32_BITS = 5,
};

enum split {
	SPLIT_WHOLE,
	SPLIT_CUT,
	SPLIT_TOO_LONG,
	SPLIT_INVALID,
};

enum {
	MAX_FILE_BYTES = INT32_MAX, /* protobuf's own limit */
	MAX_VARINT_BYTES = 10,
};

static inline enum split take_varint(struct span *rest, uint64_t *ret)
{
	*ret = 0;
	for (size_t i = 0; i < MAX_VARINT_BYTES; i++) {
		if (i == rest->length)
			return SPLIT_CUT;
		*ret |= (uint64_t)(rest->at[i] & 0x7f) << 7 * i;
		if (!(rest->at[i] & 0x80)) {
			*rest = span_from(*rest, i + 1);
			return SPLIT_WHOLE;
		}
	}
	return SPLIT_INVALID;
}

/* Leaves *@from as it is unless the record is whole. */
static inline enum split take_record(struct span *from, struct pprof_record *ret)
{
	struct span rest = *from;
	uint64_t tag, length = 0, ignored;
	enum split split = take_varint(&rest, &tag);
	if (split != SPLIT_WHOLE)
		return split;
	if (!(tag >> 3) || tag >> 32)
		return SPLIT_INVALID;
	if ((tag & 7) == WIRE_LENGTH)
		split = take_varint(&rest, &length);
	else if ((tag & 7) == WIRE_VARINT)
		split = take_varint(&rest, &ignored);
	else if ((tag & 7) == WIRE_64_BITS || (tag & 7) == WIRE_32_BITS)
		length = (tag & 7) == WIRE_64_BITS ? 8 : 4;
	else
		return SPLIT_INVALID;
	if (split != SPLIT_WHOLE)
		return split;
	if (length > MIN(rest.length, PPROF_MAX_RECORD_BYTES))
		return length > PPROF_MAX_RECORD_BYTES ? SPLIT_TOO_LONG : SPLIT_CUT;
	*ret = (struct pprof_record){ (uint32_t)(tag >> 3),
				      (tag & 7) == WIRE_LENGTH,
				      span_between(from->at, rest.at + length),
				      { rest.at, length } };
	*from = span_from(rest, length);
	return SPLIT_WHOLE;
}

bool pprof_next_record(struct span *rest, struct pprof_record *ret)
{
	return take_record(rest, ret) == SPLIT_WHOLE;
}

/* Its first byte is then a control character that text does not have, or follows one. */
static bool is_message(const struct pprof_record *record)
{
	struct span rest = record->body;
	struct pprof_record field;
	if (!pprof_next_record(&rest, &field) || field.field > 2 ||
	    (field.has_length && record->field != PPROF_SAMPLE))
		return false;
	while (pprof_next_record(&rest, &field))
		;
	return !rest.length;
}

/* The format has no magic number, and writers order their fields as they like. */
bool pprof_sniff(struct span head)
{
	enum {
		TELLING_STRINGS = 3,
		LAST_FIELD = 15
	};
	size_t empty_strings = 0, strings = 0;
	struct pprof_record record;
	while (pprof_next_record(&head, &record) && record.field <= LAST_FIELD &&
	       (record.has_length || record.field > PPROF_STRING)) {
		if (record.field < PPROF_STRING && record.body.length)
			return is_message(&record);
		if (record.field != PPROF_STRING)
			continue;
		empty_strings += !record.body.length;
		strings += record.body.length != 0;
		if (!empty_strings || strings == TELLING_STRINGS)
			return empty_strings;
	}
	return false;
}

static struct perun_error *refuse(enum split split)
{
	if (split == SPLIT_TOO_LONG)
		return fail("a record is longer than the limit of %d MiB; the file may be damaged",
			    PPROF_MAX_RECORD_BYTES >> 20);
	if (split == SPLIT_CUT)
		return fail("the file is cut short; get a complete copy");
	return fail("this is no field of a pprof file; get a new copy");
}

struct perun_error *pprof_load(struct input *input, struct span *ret)
{
	for (size_t checked = 0;;) {
		struct span rest = span_from(input_head(input), checked);
		struct pprof_record record;
		enum split split = take_record(&rest, &record);
		if (split == SPLIT_WHOLE && (record.has_length || record.field > PPROF_STRING)) {
			checked += record.whole.length;
			continue;
		}
		if (split != SPLIT_CUT || (input->ended && rest.length))
			return error_wrap(refuse(split), "offset %zu", checked);
		if (input_buffered(input) > MAX_FILE_BYTES)
			return fail("it is larger than the limit of 2 GiB for pprof; split it");
		if (input->ended)
			break;
		TRY(input_fill(input, input_buffered(input) + 1));
	}
	*ret = input_head(input);
	return NULL;
}
