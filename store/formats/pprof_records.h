/*
 * A pprof file is one protobuf message. Its fields, the records, are taken apart here and decoded
 * one at a time, so that an error has an offset and memory does not grow with the decoded samples.
 */
#pragma once

#include "base/files.h"
#include "base/input.h"

/** The numbers of the fields of Profile that need a record's own treatment. */
enum pprof_field {
	PPROF_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
};

enum {
	PPROF_MAX_RECORD_BYTES = 16 << 20
};

struct pprof_record {
	uint32_t field;
	bool has_length;
	struct span whole, body;
};

bool pprof_sniff(struct span head);

/** Buffer all of @input, and check that it consists of whole records. */
struct perun_error *pprof_load(struct input *input, struct span *ret) MUST_CHECK;

/** Take a record off @rest, a part of what pprof_load() gave. False at its end. */
bool pprof_next_record(struct span *rest, struct pprof_record *ret);
