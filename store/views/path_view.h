/* "paths": whole paths as source lines, blocks and edges as a table, and all as JSON. */
#pragma once

#include "engine/own_sources.h"
#include "engine/path_table.h"
#include "views/table.h"

struct perun_error *paths_print(const struct path_table *table, struct own_sources *sources,
				size_t limit, const struct terminal *terminal) MUST_CHECK;
void paths_json(const struct path_table *table, size_t limit, FILE *out);

/** "paths", "blocks" or "edges". */
const char *path_kind_name(enum path_kind kind);
