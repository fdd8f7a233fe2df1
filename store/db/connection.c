/* Finding, opening and making the store's file, and transactions on it. */
#include "db/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/git.h"

enum {
	LOCK_WAIT_MINUTES = 10
};

static const unsigned char schema[] = {
#include "store/db/schema.sql.inc"
	0
};

static struct perun_error *default_path(char **ret)
{
	AUTO_FREE char *git = NULL;
	TRY(git_common_directory(&git));
	return git ? format_string(ret, "%s/perun/profiles.db", git)
		   : format_string(ret, ".perun/profiles.db");
}

struct perun_error *perun_store_open(const char *path, struct perun_store **ret)
{
	if (path && !*path)
		return fail("the store's path is empty; name a file");
	if (!path)
		path = getenv("PERUN_STORE");
	AUTO(perun_store) *store = NULL;
	TRY(ALLOCATE(store, 1));
	TRY(path && *path ? format_string(&store->path, "%s", path) : default_path(&store->path));
	*ret = TAKE(store);
	return NULL;
}

static void disconnect(struct perun_store *store)
{
	vec_for_each(cached, &store->statements)
		sqlite3_finalize(cached->statement);
	vec_release(&store->statements);
	if (!store->is_borrowed)
		sqlite3_close(store->db);
	store->db = NULL;
	vec_release(&store->image);
}

void perun_store_close(struct perun_store *store)
{
	if (!store)
		return;
	disconnect(store);
	free(store->path);
	free(store);
}

const char *store_path(const struct perun_store *store)
{
	return store->path;
}

static struct perun_error *not_a_store(struct perun_store *store)
{
	store->met_damage = true;
	return fail("'%s' is not a Perun store; name another file with --store, "
		    "or if it was one, try 'perun fsck'",
		    store->path);
}

struct perun_error *store_failure(struct perun_store *store)
{
	int system_error = sqlite3_system_errno(store->db);
	const char *detail = sqlite3_errmsg(store->db);
	switch (sqlite3_errcode(store->db)) {
	case SQLITE_NOMEM:
		return &out_of_memory;
	case SQLITE_NOTADB:
		return not_a_store(store);
	case SQLITE_FULL:
		return fail("cannot write store '%s': the disk is full; free some space",
			    store->path);
	case SQLITE_READONLY:
		if (sqlite3_extended_errcode(store->db) == SQLITE_READONLY_ROLLBACK)
			return fail("store '%s' is read-only, so what a killed writer left cannot "
				    "be undone; copy it together with '%s-journal'",
				    store->path, store->path);
		return fail("store '%s' or its directory is read-only; name another with --store",
			    store->path);
	case SQLITE_BUSY:
		return fail(
			"store '%s' stayed locked for %d minutes; end the program that holds it",
			store->path, LOCK_WAIT_MINUTES);
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return fail("cannot use store '%s': %s; mend that, or name another with --store",
			    store->path, system_error ? strerror(system_error) : detail);
	default:
		store->met_damage = true;
		return fail(
			"store '%s' is damaged (%s); restore it from a copy, or try 'perun fsck'",
			store->path, detail);
	}
}

static struct perun_error *execute(struct perun_store *store, const char *sql)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) ? store_failure(store) : NULL;
}

static void configure(sqlite3 *db)
{
	sqlite3_busy_timeout(db, LOCK_WAIT_MINUTES * 60 * 1000);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
}

/* Leaves the connection NULL if there is no file. */
static struct perun_error *connect_to_file(struct perun_store *store)
{
	struct stat status;
	if (store->db)
		return NULL;
	if (stat(store->path, &status))
		return errno == ENOENT ? NULL : fail("cannot use store '%s': %m", store->path);
	/* SQLite would take a file of one byte for an empty database. */
	if (!S_ISREG(status.st_mode) || status.st_size == 1)
		return not_a_store(store);

	/* SQLite gives names such as ":memory:" and "file:x" a meaning of their own. */
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s%s", *store->path == '/' ? "" : "./", store->path));
	/* Readers ask for write access too, to undo what a killed writer left. */
	if (sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) {
		struct perun_error *error = store_failure(store);
		disconnect(store);
		return error;
	}
	configure(store->db);
	return NULL;
}

struct perun_error *store_tolerate_damage(struct perun_store *store)
{
	TRY(connect_to_file(store));
	if (!store->db)
		return NULL;
	/* Only in this mode does SQLite open a file that is shorter than its header says. */
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
	return execute(store, "PRAGMA query_only = ON");
}

/* Call it inside a transaction, as another writer may be making the tables. */
static struct perun_error *check_format(struct perun_store *store)
{
	int64_t application = 0, version = 0, tables = 0;
	TRY(sql_int(store, &application, "PRAGMA application_id"));
	TRY(sql_int(store, &version, "PRAGMA user_version"));
	if (application == APPLICATION_ID && version > FORMAT_VERSION)
		return fail("store '%s' has format version %" PRId64
			    ", and this Perun reads up to %d; upgrade Perun",
			    store->path, version, FORMAT_VERSION);
	store->has_tables = application == APPLICATION_ID && version >= 1;
	if (store->has_tables)
		return NULL;
	TRY(sql_int(store, &tables, "SELECT count(*) FROM sqlite_master"));
	return application || version || tables ? not_a_store(store) : NULL;
}

struct perun_error *store_end(struct perun_store *store, struct perun_error *error)
{
	if (!store->db || sqlite3_get_autocommit(store->db))
		return error;
	if (!error)
		error = execute(store, "COMMIT");
	if (!error || sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL) != SQLITE_NOMEM)
		return error;
	/* The transaction is still open, so the caller must not go on. */
	perun_error_free(error);
	return &out_of_memory;
}

struct perun_error *store_begin_read(struct perun_store *store)
{
	TRY(connect_to_file(store));
	if (!store->db)
		return NULL;
	TRY(execute(store, "BEGIN"));
	struct perun_error *error = check_format(store);
	return error ? store_end(store, error) : NULL;
}

struct perun_error *store_exists(struct perun_store *store, bool *ret)
{
	TRY(store_begin_read(store));
	*ret = store->has_tables;
	return store_end(store, NULL);
}

struct perun_error *store_borrow(sqlite3 *db, struct perun_store **ret)
{
	AUTO(perun_store) *store = NULL;
	TRY(ALLOCATE(store, 1));
	*store = (struct perun_store){ .db = db, .is_borrowed = true };
	TRY(format_string(&store->path, "%s", span_of(sqlite3_db_filename(db, "main")).at));
	TRY(check_format(store));
	if (!store->has_tables)
		return fail("the main database is no Perun store; open one first");
	*ret = TAKE(store);
	return NULL;
}

struct perun_error *store_connect_again(struct perun_store *store, sqlite3 **ret)
{
	bool exists;
	TRY(store_exists(store, &exists));
	if (!exists)
		return fail("there is no store '%s' yet; record or import a run first",
			    store->path);
	if (sqlite3_open_v2(sqlite3_db_filename(store->db, "main"), ret,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
		return fail("cannot use store '%s': %s", store->path, sqlite3_errmsg(*ret));
	configure(*ret);
	return NULL;
}

static struct perun_error *cannot_make(const struct perun_store *store)
{
	return fail("cannot write store '%s': %m; name another with --store", store->path);
}

struct perun_error *store_check_writable(struct perun_store *store)
{
	bool exists;
	TRY(store_exists(store, &exists));
	if (store->db && access(store->path, W_OK))
		return cannot_make(store);
	/* The journal, and any directory still to be made, go into the nearest one that exists. */
	AUTO_FREE char *directory = NULL;
	TRY(format_string(&directory, "%s/%s", *store->path == '/' ? "/." : ".", store->path));
	for (char *slash; (slash = strrchr(directory, '/'));) {
		*slash = '\0';
		if (!access(directory, W_OK | X_OK))
			return NULL;
		if (errno != ENOENT)
			break;
	}
	return cannot_make(store);
}

static struct perun_error *create_file(struct perun_store *store)
{
	TRY(make_parents(store->path));
	AUTO_CLOSE int fd = open(store->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return errno == EEXIST ? NULL : cannot_make(store);
	give_to_sudo_user(store->path);
	return NULL;
}

static struct perun_error *ensure_tables(struct perun_store *store)
{
	TRY(check_format(store));
	if (store->has_tables)
		return NULL;
	AUTO_FREE char *identify = NULL;
	TRY(format_string(&identify, "PRAGMA application_id = %d; PRAGMA user_version = %d",
			  APPLICATION_ID, FORMAT_VERSION));
	TRY(execute(store, identify));
	TRY(execute(store, (const char *)schema));
	store->has_tables = true;
	return NULL;
}

struct perun_error *store_begin_write(struct perun_store *store)
{
	bool exists;
	TRY(store_exists(store, &exists));
	if (!store->db) {
		TRY(create_file(store));
		TRY(connect_to_file(store));
		if (!store->db)
			return cannot_make(store);
	}
	/* This works only before the first table; without it, deleting never shrinks the file. */
	if (!exists)
		TRY(execute(store, "PRAGMA auto_vacuum = FULL"));
	/* Debian's default overwrites every freed page. */
	TRY(execute(store, "PRAGMA secure_delete = FAST; BEGIN IMMEDIATE"));
	struct perun_error *error = ensure_tables(store);
	return error ? store_end(store, error) : NULL;
}

static struct perun_error *connect_to_memory(struct perun_store *store)
{
	if (sqlite3_open_v2(":memory:", &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			    NULL))
		return store_failure(store);
	return NULL;
}

struct perun_error *store_begin_in_memory(const char *name, struct perun_store **ret)
{
	TRY(perun_store_open(name, ret));
	TRY(connect_to_memory(*ret));
	TRY(execute(*ret, "BEGIN"));
	return ensure_tables(*ret);
}

/* It has the header and the tables' definitions, whose roots only VACUUM puts elsewhere. */
static struct perun_error *new_first_page(const char *name, bool is_vacuumed, byte_vec *ret)
{
	enum {
		PAGE_COUNT_AT = 28 /* 0 there stands for the size of the file */
	};
	AUTO(perun_store) *empty = NULL;
	int64_t size = 0;
	TRY(perun_store_open(name, &empty));
	TRY(connect_to_memory(empty));
	TRY(execute(empty, "PRAGMA auto_vacuum = FULL"));
	TRY(ensure_tables(empty));
	if (is_vacuumed)
		TRY(execute(empty, "VACUUM"));
	TRY(sql_int(empty, &size, "PRAGMA page_size"));
	unsigned char *pages = sqlite3_serialize(empty->db, "main", NULL, 0);
	if (!pages)
		return &out_of_memory;
	memset(pages + PAGE_COUNT_AT, 0, sizeof(uint32_t));
	struct perun_error *error = vec_append(ret, pages, (size_t)size);
	sqlite3_free(pages);
	return error;
}

struct perun_error *store_assume_first_page(struct perun_store *store, bool is_vacuumed)
{
	disconnect(store);
	byte_vec *image = &store->image;
	TRY(new_first_page(store->path, is_vacuumed, image));
	AUTO_CLOSE int fd = open_regular(store->path);
	if (fd < 0 || lseek(fd, (off_t)image->count, SEEK_SET) < 0)
		return fail("cannot use store '%s': %m", store->path);
	TRY(read_all(fd, image));
	TRY(connect_to_memory(store));
	if (sqlite3_deserialize(store->db, "main", (unsigned char *)image->at,
				(int64_t)image->count, (int64_t)image->count,
				SQLITE_DESERIALIZE_READONLY))
		return &out_of_memory;
	return NULL;
}

int32_t function_hash(const struct function *function)
{
	uint64_t hash = XXH3_64bits(function->name, strlen(function->name));
	hash = XXH3_64bits_withSeed(function->object, strlen(function->object), hash);
	return (int32_t)XXH3_64bits_withSeed(function->file, strlen(function->file), hash);
}
