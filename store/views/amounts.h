/* Numbers as people read them. */
#pragma once

#include "base/decimal.h"

/** Such as "1.52 s", "3.20 MiB", "48,200" or "1.25G". */
struct number_text format_amount(double value, const char *unit);

/** Likewise, with a sign. */
struct number_text format_change(double change, const char *unit);

/** @unit, or "" if amounts say it themselves or need none. */
const char *unit_beside_amount(const char *unit);

/** "12.3%" */
struct number_text format_share(double part, double whole);

/** "+12.3%", "14.2x", "new" or "gone". */
struct number_text format_growth(double base, double change);

/** A Unix time as "2024-03-01 14:05", in the local zone. */
struct number_text format_date(int64_t date);

/** One character of a sparkline, for a @height from 0 to 1. */
const char *bar_of_height(double height);

/** The ending of a regular plural. */
static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}
