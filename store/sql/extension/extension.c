/*
 * The views for any program that has SQLite. That may have a copy of its own, so store/db and
 * store/sql are compiled again to call the host's.
 */
#include "sql/views.h"

SQLITE_EXTENSION_INIT1

enum {
	OLDEST_SQLITE = 3031000
};

__attribute__((visibility("default"))) int sqlite3_perun_init(sqlite3 *db, char **message,
							      const sqlite3_api_routines *host);

static struct perun_error *add_views(sqlite3 *db)
{
	if (sqlite3_libversion_number() < OLDEST_SQLITE)
		return fail("Perun's views need SQLite 3.31 or later; upgrade it");
	AUTO(perun_store) *store = NULL;
	TRY(store_borrow(db, &store));
	return views_register(db);
}

int sqlite3_perun_init(sqlite3 *db, char **message, const sqlite3_api_routines *host)
{
	SQLITE_EXTENSION_INIT2(host);
	AUTO(perun_error) *error = add_views(db);
	if (error)
		*message = sqlite3_mprintf("%s", error->message);
	return error ? SQLITE_ERROR : SQLITE_OK;
}
