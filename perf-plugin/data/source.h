/* Splits one file or pipe into records, and unpacks those that "perf record -z" compressed. */
#pragma once

#include <zstd.h>

#include "base/files.h"
#include "base/input.h"
#include "perf-plugin/data/abi.h"

#define TO_THE_END UINT64_MAX

struct record_source {
	struct input *input;
	int32_t file;
	uint64_t end;	 /* the offset after the last record, or TO_THE_END */
	bool may_be_cut; /* perf may have been killed, so half a record at the end is no damage */
	bool was_cut;

	/** What follows a record but is not counted in its size. It is skipped unless consumed. */
	uint64_t payload;
	uint64_t offset; /* of the latest record in the file itself */

	/* All compressed records are pieces of one stream, and split its records anywhere. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	byte_vec unpacked;
	size_t consumed;
	uint64_t unpacked_bytes; /* all so far */
	bool draining;
};

void record_source_release(struct record_source *source);

/** The next record, valid until the next call. At the end, its type is 0. */
struct perun_error *record_source_next(struct record_source *source, struct record *ret) MUST_CHECK;

/** Say where @record is in front of @cause. NULL stays NULL. */
struct perun_error *at_record(struct perun_error *cause, const struct record *record) MUST_CHECK;

/** The error for a file that cannot be right. */
#define damaged(format, ...) fail(format "; the file is damaged, so record again", ##__VA_ARGS__)
#define cut_short(format, ...) \
	fail(format "; the file is cut short, so get a complete copy", ##__VA_ARGS__)
