/*
 * Moves arrays of structs to or from chunks, one field at a time. The same calls serve both
 * directions, so the layout of a run is written down once, in layout.c.
 */
#pragma once

#include "db/chunk.h"
#include "db/connection.h"

enum {
	STREAM_NAME_SIZE = 24
};

struct packed_stream {
	char name[STREAM_NAME_SIZE];
	size_t length;
};

struct packed_chunk {
	size_t stream; /* an index into the packed streams */
	const char *field;
	size_t part, offset, size;
	uint64_t checksum;
};

struct packed_columns {
	VEC(struct packed_stream) streams;
	VEC(struct packed_chunk) chunks;
	byte_vec bytes;
};

void packed_columns_release(struct packed_columns *columns);

struct transfer {
	struct packed_columns *packing; /* where chunks go; NULL when loading */
	struct perun_store *store;	/* where they come from */
	int64_t run;

	struct chunk_codec codec;
	/* The current stream. */
	char stream[STREAM_NAME_SIZE];
	char *rows;
	size_t length, row_size;
	size_t first_row, end_row; /* those that @rows has */
};

void transfer_release(struct transfer *transfer);

/** Start a stream whose rows are in @vec. Loading sizes the empty @vec and zeroes it. */
#define transfer_stream(transfer, name, vec) transfer_rows(transfer, name, vec, sizeof(*(vec)->at))
struct perun_error *transfer_rows(struct transfer *transfer, const char *name, void *vec,
				  size_t row_size) MUST_CHECK;

/** Start loading only @count chunks of a stream, or as many as it has from @first on, into @vec. */
#define transfer_parts(transfer, name, vec, first, count) \
	transfer_some_rows(transfer, name, vec, sizeof(*(vec)->at), first, count)
struct perun_error *transfer_some_rows(struct transfer *transfer, const char *name, void *vec,
				       size_t row_size, size_t first, size_t count) MUST_CHECK;

#define NO_LIMIT UINT64_MAX

struct column {
	const char *name;
	size_t offset, size;
	bool is_signed;
	enum coding coding;
	uint64_t limit; /* loading refuses values that are not below it */
};

/** The column for @member of rows that are of @type. */
#define COLUMN(type, member, coding, limit)                                    \
	{                                                                      \
#member, offsetof(type, member), sizeof(((type *)0)->member),  \
			(__typeof__(((type *)0)->member))-1 < 1, coding, limit \
	}

/** Transfer these COLUMNs of the current stream's rows. */
#define transfer_columns(transfer, ...)                                 \
	({                                                              \
		const struct column columns_[] = { __VA_ARGS__ };       \
		transfer_table(transfer, columns_, COUNT_OF(columns_)); \
	})
struct perun_error *transfer_table(struct transfer *transfer, const struct column *columns,
				   size_t count) MUST_CHECK;

/* In the message of run_damaged(), this comes before the cause. */
#define RUN_IS_DAMAGED " is damaged: "

/** The error for a run whose stored data cannot be right. */
struct perun_error *run_damaged(const struct perun_store *store, int64_t run, const char *format,
				...) PRINTF(3, 4) ERROR_MAKER;

/* The layout of a run. When packing, @profile is only read. */
struct perun_error *transfer_tree(struct transfer *transfer,
				  struct perun_profile *profile) MUST_CHECK;
struct perun_error *transfer_profile(struct transfer *transfer, struct perun_profile *profile,
				     enum load_depth depth) MUST_CHECK;
/* Of a stream that has been started. */
struct perun_error *transfer_event_columns(struct transfer *transfer,
					   const struct perun_profile *profile) MUST_CHECK;
struct perun_error *transfer_field_columns(struct transfer *transfer,
					   const struct perun_profile *profile,
					   const field_vec *fields) MUST_CHECK;
