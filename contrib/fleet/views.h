/* What "fleet list" and "--by" write. */
#pragma once

#include "contrib/fleet/groups.h"
#include "views/table.h"

/** A row for each name, or with @by_run for each run. */
struct perun_error *catalogue_print(const struct catalogue *catalogue, bool by_run,
				    const struct terminal *terminal) MUST_CHECK;
void catalogue_json(const struct catalogue *catalogue, FILE *out);

struct perun_error *fleet_groups_print(const struct fleet_groups *groups, size_t limit,
				       const struct terminal *terminal) MUST_CHECK;
void fleet_groups_json(const struct fleet_groups *groups, size_t limit, FILE *out);
