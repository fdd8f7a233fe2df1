/* One line of "perf stat" output, in any of its three forms and in any locale. */
#pragma once

#include "base/decimal.h"

enum {
	/** perf's lines are far shorter, so a longer one is the program's own. */
	MAX_STAT_LINE = 4096
};

enum stat_state {
	STAT_COUNTED,
	STAT_NOT_COUNTED,
	STAT_NOT_SUPPORTED,
	STAT_DERIVED, /* the line has only a ratio that perf worked out from the counter above */
};

/* [TIME] [PLACE] VALUE UNIT EVENT [CGROUP], then how sure the value is. */
struct stat_line {
	int64_t time;	   /* the end of its interval in nanoseconds, or -1 */
	struct span place; /* a CPU, core, socket or the like, or a thread's COMM-TID */
	bool is_thread;
	enum stat_state state;
	struct decimal value;
	bool has_fraction; /* it was printed with decimals, which is perf's way with scaled counts
			    */
	struct span unit, event, cgroup;
	double spread;	/* the standard error in percent, or -1 */
	double running; /* the percentage of the time for which it had a hardware counter */
};

/* Each is false for a line that is not of its form. */
bool stat_parse_text(struct span line, struct stat_line *ret);
bool stat_parse_csv(struct span line, struct stat_line *ret);
bool stat_parse_json(struct span line, struct stat_line *ret);

/** "1.5 seconds user" and its like. */
bool stat_parse_seconds(struct span line, struct stat_line *ret);

/* For those parsers. What takes something off @text leaves it alone if it fails. */

struct stat_line stat_blank_line(void);

struct span stat_take_digits(struct span *text);
bool stat_take_decimal_mark(struct span *text);

/** Digits, maybe with decimals but without thousands separators. */
bool stat_take_number(struct span *text, struct decimal *ret);
bool stat_take_percent(struct span *text, double *ret);

/** A count without thousands separators, or the words that stand for a missing one. */
bool stat_take_value(struct span *text, struct stat_line *line);

/** The time that starts the line of an interval. */
bool stat_take_time(struct span *text, int64_t *ret);

/** "CPU3", "S0-D0-C1", "N0" and the like. */
bool stat_take_place(struct span *text, struct span *ret);

/** Split "COMM-TID". */
bool stat_split_thread(struct span thread, struct span *name, int32_t *tid);
