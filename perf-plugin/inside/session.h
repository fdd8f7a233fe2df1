/*
 * One run that is collected inside "perf script", by the plugin or by the script hook. perf
 * supplies the samples and their mappings; the reader of perf.data does all the rest, so that all
 * three give one tree.
 *
 * This is a front end: it prints, and on failure it ends perf with status 2, as perf would
 * otherwise carry on and exit with 0.
 */
#pragma once

#include "engine/batch.h"
#include "perf-plugin/data/reader.h"

struct session {
	struct perf_reader reader;
	struct read_options options;
	pattern_vec labels;
	struct batch batch;
	struct string_pool strings;
	bool has_header; /* perf reads a file, whose build ids and formats we have read too */
	int32_t pid;	 /* of the current sample */
};

extern struct session session;

/** End perf if there is an @error. */
void session_check(struct perun_error *error);

/** The run is stored when perf exits with 0. @arguments are name=, store=, label= and so on. */
struct perun_error *session_start(char *const *arguments, int count,
				  mapping_finder *finder) MUST_CHECK;

struct foreign_event {
	const char *name;
	struct cursor attr;
};

/** Add a sample of the thread that is called @comm. */
struct perun_error *session_add(struct foreign_event foreign, const char *comm,
				const struct perf_sample *sample) MUST_CHECK;

enum offset_kind {
	OFFSET_IN_FILE,
	OFFSET_IN_CODE, /* from the file's first page of code */
	OFFSET_UNKNOWN,
};

/** What perf has found out about an address. */
struct resolution {
	const char *object, *symbol; /* either may be NULL */
	uint64_t offset;
	enum offset_kind offset_kind;
	uint64_t into_symbol, symbol_size;
	struct build_id id;
};

/** For a mapping_finder: the mapping around @address, as far as it follows from @found. */
struct perun_error *session_mapping(const struct locator *locator, uint64_t address,
				    const struct resolution *found, struct mapping *ret) MUST_CHECK;
