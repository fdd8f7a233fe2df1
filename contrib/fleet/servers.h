/* Where the fleet's servers are. Addresses may hold credentials, so no message ever quotes one. */
#pragma once

#include "base/input.h"
#include "base/string_pool.h"

/** Add the addresses in $PERUN_FLEET_URL, else in $PERUN_FLEET_FILE, else in the user's file. */
struct perun_error *find_servers(struct string_pool *ret) MUST_CHECK;

/** Add those of a file: blanks or lines part them, and a word that begins with '#' starts a
 * comment. */
struct perun_error *read_servers(struct input **input, struct string_pool *ret) MUST_CHECK;
