#include "db/transfer.h"

#include <stdio.h>

void packed_columns_release(struct packed_columns *columns)
{
	vec_release(&columns->streams);
	vec_release(&columns->chunks);
	vec_release(&columns->bytes);
}

void transfer_release(struct transfer *transfer)
{
	chunk_codec_release(&transfer->codec);
}

struct perun_error *run_damaged(const struct perun_store *store, int64_t run, const char *format,
				...)
{
	char what[200];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	return fail("run %" PRId64 " in store '%s'" RUN_IS_DAMAGED "%s; "
		    "restore the store, or drop the run with 'perun rm run:%" PRId64 "'",
		    run, store->path, what, run);
}

static struct perun_error *load_length(struct transfer *transfer, size_t *ret)
{
	int64_t length = -1, chunks = 0;
	TRY(sql_int(transfer->store, &length,
		    "SELECT length FROM stream WHERE run = ? AND name = ?", SQL_INT(transfer->run),
		    SQL_TEXT(transfer->stream)));
	TRY(sql_int(transfer->store, &chunks,
		    "SELECT count(*) FROM chunk WHERE run = ? AND stream = ?",
		    SQL_INT(transfer->run), SQL_TEXT(transfer->stream)));
	if (length < 0 || length > chunks * CHUNK_ROWS || (chunks && !length))
		return run_damaged(transfer->store, transfer->run,
				   "stream '%s' does not match its chunks", transfer->stream);
	*ret = (size_t)length;
	return NULL;
}

static struct perun_error *start_stream(struct transfer *transfer, const char *name,
					size_t row_size)
{
	snprintf(transfer->stream, sizeof(transfer->stream), "%s", name);
	transfer->row_size = row_size;
	return chunk_codec_prepare(&transfer->codec);
}

struct perun_error *transfer_some_rows(struct transfer *transfer, const char *name, void *vec,
				       size_t row_size, size_t first, size_t count)
{
	TRY(start_stream(transfer, name, row_size));
	TRY(load_length(transfer, &transfer->length));
	transfer->first_row = MIN(first * CHUNK_ROWS, transfer->length);
	transfer->end_row = MIN((first + count) * CHUNK_ROWS, transfer->length);
	TRY(vec_resize_bytes(vec, transfer->end_row - transfer->first_row, row_size));
	memcpy(&transfer->rows, vec, sizeof(transfer->rows));
	return NULL;
}

struct perun_error *transfer_rows(struct transfer *transfer, const char *name, void *vec,
				  size_t row_size)
{
	if (!transfer->packing)
		return transfer_some_rows(transfer, name, vec, row_size, 0, SIZE_MAX / CHUNK_ROWS);
	TRY(start_stream(transfer, name, row_size));
	byte_vec rows;
	memcpy(&rows, vec, sizeof(rows));
	transfer->rows = rows.at;
	transfer->end_row = transfer->length = rows.count;
	struct packed_stream stream = { .length = rows.count };
	memcpy(stream.name, transfer->stream, sizeof(stream.name));
	return vec_push(&transfer->packing->streams, stream);
}

/* The seed ties a chunk to its place, so that one that is swapped or moved is caught too. */
static uint64_t checksum(const struct transfer *transfer, const char *field, size_t part,
			 struct span chunk)
{
	char place[100];
	int length = snprintf(place, sizeof(place), "%s %s %zu %zu", transfer->stream, field, part,
			      transfer->length);
	return XXH3_64bits_withSeed(chunk.at, chunk.length, XXH3_64bits(place, (size_t)length));
}

/* Runs COPY(type) with the type of @column. */
#define BY_TYPE(column, COPY)                                         \
	do {                                                          \
		if ((column)->size == 8)                              \
			COPY(uint64_t);                               \
		else if ((column)->size == 4 && !(column)->is_signed) \
			COPY(uint32_t);                               \
		else if ((column)->size == 4)                         \
			COPY(int32_t);                                \
		else if ((column)->size == 2 && !(column)->is_signed) \
			COPY(uint16_t);                               \
		else if ((column)->size == 2)                         \
			COPY(int16_t);                                \
		else                                                  \
			COPY(uint8_t);                                \
	} while (0)

static struct perun_error *pack_chunk(struct transfer *transfer, const struct column *column,
				      size_t part, const char *field, size_t rows)
{
	uint64_t *restrict values = transfer->codec.values;
	size_t stride = transfer->row_size;
#define GATHER(type)                      \
	for (size_t i = 0; i < rows; i++) \
	values[i] = (uint64_t) * (const type *)(const void *)(field + i * stride)
	BY_TYPE(column, GATHER);

	struct packed_columns *packing = transfer->packing;
	struct packed_chunk chunk = { packing->streams.count - 1, column->name, part,
				      .offset = packing->bytes.count };
	TRY(chunk_encode(&transfer->codec, rows, column->coding, &packing->bytes));
	chunk.size = packing->bytes.count - chunk.offset;
	chunk.checksum = checksum(transfer, column->name, part,
				  (struct span){ packing->bytes.at + chunk.offset, chunk.size });
	return vec_push(&packing->chunks, chunk);
}

static struct perun_error *decode_row(struct transfer *transfer, const struct column *column,
				      size_t part, const struct query *row, size_t rows)
{
	struct span chunk = query_bytes(row, 1);
	if ((uint64_t)query_int(row, 0) != checksum(transfer, column->name, part, chunk))
		return fail("fails its checksum");
	TRY(chunk_decode(&transfer->codec, chunk, rows));
	return column->limit == NO_LIMIT || chunk_is_below(&transfer->codec, rows, column->limit)
		       ? NULL
		       : fail("refers to something that is missing");
}

static struct perun_error *load_chunk(struct transfer *transfer, const struct column *column,
				      size_t part, char *field, size_t rows)
{
	SCOPED(query) row = query_start(transfer->store,
					"SELECT checksum, data FROM chunk "
					"WHERE run = ? AND stream = ? AND field = ? AND part = ?",
					SQL_INT(transfer->run), SQL_TEXT(transfer->stream),
					SQL_TEXT(column->name), SQL_INT(part));
	bool found = query_next(&row);
	TRY(query_error(&row));
	AUTO(perun_error) *fault =
		found ? decode_row(transfer, column, part, &row, rows) : fail("is missing");
	if (fault == &out_of_memory)
		return fault;
	if (fault)
		return run_damaged(transfer->store, transfer->run, "chunk %zu of %s.%s %s", part,
				   transfer->stream, column->name, fault->message);

	const uint64_t *restrict values = transfer->codec.values;
	size_t stride = transfer->row_size;
#define SCATTER(type)                     \
	for (size_t i = 0; i < rows; i++) \
	*(type *)(void *)(field + i * stride) = (type)values[i]
	BY_TYPE(column, SCATTER);
	return NULL;
}

/* All columns of a part in a row, while its rows are in the CPU's cache. */
struct perun_error *transfer_table(struct transfer *transfer, const struct column *columns,
				   size_t count)
{
	for (size_t first = transfer->first_row; first < transfer->end_row; first += CHUNK_ROWS) {
		size_t rows = MIN(transfer->end_row - first, CHUNK_ROWS), part = first / CHUNK_ROWS;
		char *row = transfer->rows + (first - transfer->first_row) * transfer->row_size;
		for (const struct column *column = columns; column < columns + count; column++)
			TRY(transfer->packing
				    ? pack_chunk(transfer, column, part, row + column->offset, rows)
				    : load_chunk(transfer, column, part, row + column->offset,
						 rows));
	}
	return NULL;
}
