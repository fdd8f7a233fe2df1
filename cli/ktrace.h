/* The parts of "ktrace". Those in ktrace/ are built only with libbpf. */
#pragma once

#include "cli/record.h"

struct ktrace_choices {
	pattern_vec verify, properties;
	pattern_vec probes, probe_files, plans, skip, skip_from;
	const char *from, *kind, *overhead, *frequency, *max_probes, *save_plan;
	const char *comm, *cgroup, *contexts, *buffer;
	bool timeline, as_root;
};

struct perun_error *ktrace_run(struct arguments *arguments, const struct ktrace_choices *choices,
			       const struct recording *recording, struct perun_store *store,
			       int *status) MUST_CHECK;

/** What plainly keeps ktrace from working here, and the remedy; or NULL. */
const char *ktrace_obstacle(void);
