/* The Firefox Profiler's formats: what their reader and their writer agree on. */
#pragma once

#include "formats/formats.h"
#include "formats/json_export.h"

enum {
	GECKO_NEWEST_RAW = 36,
	GECKO_NEWEST_PROCESSED = 75,
	/** The profiler upgrades older files itself, and refuses newer ones. */
	GECKO_WRITTEN_PROCESSED = 70,
	GECKO_LIBRARY_RESOURCE = 1,
	NS_PER_MS = 1000000,
};

enum gecko_phase {
	PHASE_INSTANT,
	PHASE_INTERVAL,
	PHASE_START,
	PHASE_END,
};

/** The track of costs that belong to no thread. */
#define GECKO_NO_THREAD "[no thread]"
/** The type of the marker that says that a thread or its process took another name. */
#define GECKO_RENAME "PerunRename"
struct perun_error *gecko_write(FILE *out, struct perun_profile **profile,
				const struct write_options *options) MUST_CHECK;
