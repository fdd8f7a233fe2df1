/* The parts of perf.data that the kernel's header does not describe, or only a recent one. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

enum {
	RECORD_DEFERRED_CHAIN = 22,
	RECORD_LAST_FROM_KERNEL = RECORD_DEFERRED_CHAIN,

	RECORD_FIRST_FROM_PERF = 64,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	/* No version of perf comes near, so a type beyond this is damage. */
	RECORD_TYPE_LIMIT = 128,
	/* Android's simpleperf adds its own from here. */
	RECORD_FIRST_FROM_SIMPLEPERF = 32768,
};

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPU_DESCRIPTION = 8,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESCRIPTION = 12,
	FEATURE_STAT = 19,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_CPU_CAPABILITIES = 28,
	FEATURE_BITS = 256,
};

enum {
	EVENT_UPDATE_NAME = 2,
	MISC_BUILD_ID_SIZE = 1 << 15,
	MISC_MMAP_BUILD_ID = 1 << 14,
	MISC_LOST_TO_FILTER = 1 << 15,
	FORMAT_LOST = 1 << 4,
	BRANCH_HW_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
	RECORD_HEADER_BYTES = 8,
	MAX_SECTION_BYTES = 256 << 20
};

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
	/* Where it is, for messages: the N of data.N or -1, and an offset in that file. */
	int32_t file;
	uint64_t offset;
};
