#include "db/archive.h"

#include <fcntl.h>
#include <zstd.h>

#include "base/decode.h"
#include "db/connection.h"

struct perun_error *store_identify_runs(struct perun_store *store, identified_run_vec *ret)
{
	if (!store->has_tables)
		return NULL;
	SCOPED(query) rows = query_start(
		store,
		"SELECT id, identity, max(date) OVER (ORDER BY id) FROM run ORDER BY generation, id");
	while (query_next(&rows))
		TRY(vec_push(ret, (struct identified_run){ query_int(&rows, 0), query_int(&rows, 1),
							   query_int(&rows, 2) }));
	return query_error(&rows);
}

static struct perun_error *copy_rows(struct perun_store *from, const char *select, int64_t id,
				     struct perun_store *to, const char *insert)
{
	SCOPED(query) rows = query_start(from, select, SQL_INT(id));
	sqlite3_stmt *statement = NULL;
	int code = sqlite3_prepare_v2(to->db, insert, -1, &statement, NULL);
	while (!code && query_next(&rows)) {
		for (int i = 0; !code && i < sqlite3_column_count(rows.statement); i++)
			code = sqlite3_bind_value(statement, i + 1,
						  sqlite3_column_value(rows.statement, i));
		if (!code)
			sqlite3_step(statement);
		code = code ? code : sqlite3_reset(statement);
	}
	struct perun_error *error = code ? store_failure(to) : NULL;
	sqlite3_finalize(statement);
	return error ? error : query_error(&rows);
}

static struct perun_error *compress_store(struct perun_store *store, byte_vec *ret)
{
	sqlite3_int64 size = 0;
	void *bytes = sqlite3_serialize(store->db, "main", &size, 0);
	ZSTD_CCtx *context = ZSTD_createCCtx();
	struct perun_error *error = bytes && context
					    ? vec_reserve(ret, ZSTD_compressBound((size_t)size))
					    : &out_of_memory;
	if (!error) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
		size_t packed =
			ZSTD_compress2(context, ret->at, ret->capacity, bytes, (size_t)size);
		ret->count = ZSTD_isError(packed) ? 0 : packed;
		error = ret->count ? NULL : &out_of_memory;
	}
	ZSTD_freeCCtx(context);
	sqlite3_free(bytes);
	return error;
}

/* The costs by function are left out, as store_absorb() works them out again. */
struct perun_error *store_archive_run(struct perun_store *store, int64_t id, byte_vec *ret)
{
#define OF_RUN(table, places)                                       \
	{                                                           \
		"SELECT * FROM " table " WHERE run = ?",            \
			"INSERT INTO " table " VALUES (" places ")" \
	}
	static const char *const statements[][2] = {
		{ "SELECT * FROM run WHERE id = ?",
		  "INSERT INTO run VALUES (?,?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?)" },
		{ "SELECT function.* FROM run_function JOIN function ON id = function WHERE run = ?",
		  "INSERT OR IGNORE INTO function VALUES (?,?,?,?,?)" },
		OF_RUN("label", "?,?,?"),
		OF_RUN("object", "?,?,?,?"),
		OF_RUN("loss", "?,?,?,?,?"),
		OF_RUN("thread", "?,?,?,?,?,?,?"),
		OF_RUN("metric", "?,?,?,?,?,?,?,?,?,?,?,?"),
		OF_RUN("run_function", "?,?,?,?,?"),
		OF_RUN("stream", "?,?,?"),
		OF_RUN("chunk", "?,?,?,?,?,?"),
	};
	AUTO(perun_store) *copy = NULL;
	TRY(store_begin_in_memory(store->path, &copy));
	if (sqlite3_exec(copy->db, "DROP INDEX function_by_hash", NULL, NULL, NULL))
		return store_failure(copy);
	for (size_t i = 0; i < COUNT_OF(statements); i++)
		TRY(copy_rows(store, statements[i][0], id, copy, statements[i][1]));
	TRY(store_end(copy, NULL));
	return compress_store(copy, ret);
}

struct perun_error *archive_unpack(const byte_vec *archive, const char *path, bool *is_whole)
{
	unsigned long long size = archive->count
					  ? ZSTD_getFrameContentSize(archive->at, archive->count)
					  : ZSTD_CONTENTSIZE_ERROR;
	AUTO(perun_error) *too_large = check_expansion(archive->count, size, MAX_ZSTD_RATIO);
	AUTO_FREE char *bytes = NULL;
	*is_whole = false;
	if (size >= ZSTD_CONTENTSIZE_ERROR || too_large)
		return NULL;
	TRY(ALLOCATE(bytes, size));
	if (!(*is_whole = ZSTD_decompress(bytes, size, archive->at, archive->count) == size))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return error_wrap(fd < 0 ? fail("%m") : write_all(fd, bytes, size), "%s", path);
}
