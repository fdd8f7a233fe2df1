/* The foreign formats that Perun reads and writes. A new one is a file and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "base/input.h"
#include "base/symbol_paths.h"
#include "formats/runs.h"

struct read_options {
	const char *format; /* NULL to tell by content */
	struct symbol_paths symbols;
	struct progress *progress;
	/** Drop the samples that this process took before its first exec; 0 for none. */
	int32_t launched_pid;
	bool allow_empty; /* a recording without samples is no error */
	bool in_manifest; /* the file is one that a manifest names */
};

struct write_options {
	uint32_t metric;
	bool metric_chosen; /* by the user, and not as the default */
	bool to_terminal;
};

struct format {
	const char *name;
	const char *source; /* of its runs and metrics */
	bool is_text;
	bool writes_streams; /* so samples, events and snapshots have to be loaded */
	bool writes_inlined; /* so inlined frames stay marked */
	/** Whether content that begins with @head is in this format. */
	bool (*sniff)(struct span head);
	/** May replace *@input. Errors name the place, and the caller adds the file. */
	struct perun_error *(*read)(struct input **input, const struct read_options *options,
				    struct perun_builder *builder);
	/** In place of read(), for a format whose files hold several runs. */
	struct perun_error *(*read_runs)(struct input **input, const struct read_options *options,
					 const struct run_sink *sink);
	/** May replace *@profile with one in the shape that the format needs. */
	struct perun_error *(*write)(FILE *out, struct perun_profile **profile,
				     const struct write_options *options);
};

extern const struct format part_format, heap_format;
extern const struct format llvm_format;
extern const struct format perf_data_format, perf_script_format, folded_format;
extern const struct format itt_format;
extern const struct format callgrind_format, cachegrind_format;
extern const struct format gecko_format, perf_stat_format;
extern const struct format massif_format, dhat_format, memcheck_format;
extern const struct format pprof_format, chrome_format, upstream_format;

/* For messages. */
#define READABLE_FORMATS                                                                           \
	"perf-data, perf-script, perf-stat, folded, gecko, chrome, pprof, callgrind, cachegrind, " \
	"massif, dhat, memcheck or upstream"
#define WRITABLE_FORMATS "callgrind, chrome, csv, folded, gecko, pprof or svg"

/** NULL if there is none of that name. */
const struct format *format_named(const char *name);

/** Read the file at @path, "-" for standard input, as a profile of its runs. */
struct perun_error *read_profile(const char *path, const struct read_options *options,
				 struct perun_profile **ret) MUST_CHECK;
struct perun_error *read_profile_from(struct input **input, const struct read_options *options,
				      struct perun_profile **ret) MUST_CHECK;

/** Likewise, but give each run to @sink by itself, failed ones too. */
struct perun_error *read_runs(const char *path, const struct read_options *options,
			      const struct run_sink *sink) MUST_CHECK;

/** For sniffers: take the next line off @head. */
struct span sniff_any_line(struct span *head);
/** Likewise, but pass over blank lines and comments. */
struct span sniff_line(struct span *head);
