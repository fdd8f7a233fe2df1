#include "views/amounts.h"

#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

/* Each is a thousand of the one before. Files of pprof may count in the larger ones. */
static const char *const time_units[] = { "ns", "microseconds", "milliseconds", "seconds", NULL };

PRINTF(1, 2) static struct number_text print(const char *format, ...)
{
	struct number_text number;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(number.text, sizeof(number.text), format, arguments);
	va_end(arguments);
	return number;
}

/* Three significant digits, with the largest of @suffixes that leaves a whole part. */
static struct number_text with_suffix(double size, double step, const char *const *suffixes)
{
	bool is_whole = size == floor(size) && size < 999.5;
	for (; size >= 999.5 && suffixes[1]; suffixes++)
		size /= step;
	int decimals = is_whole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
	return print("%.*f%s", decimals, size, *suffixes);
}

static struct number_text format_size(double size, const char *unit)
{
	static const char *const times[] = { " ns", " us", " ms", " s", NULL };
	static const char *const sizes[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };
	static const char *const counts[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	if (size == 0)
		return print("0");
	for (int i = 0; time_units[i]; i++)
		if (!strcmp(unit, time_units[i]))
			return with_suffix(size * (double)power_of_ten(3 * i), 1000, times);
	if (!strcmp(unit, "bytes"))
		return with_suffix(size, 1024, sizes);
	if (!strcmp(unit, "%"))
		return print("%.2f%%", size);
	if (size >= 999999.5)
		return with_suffix(size, 1000, counts);
	if (size >= 999.5)
		return print("%ld,%03ld", lround(size) / 1000, lround(size) % 1000);
	return print("%.*g", size < 1 ? 3 : 4, size);
}

struct number_text format_amount(double value, const char *unit)
{
	return print("%s%s", value < 0 ? "-" : "", format_size(fabs(value), unit).text);
}

struct number_text format_change(double change, const char *unit)
{
	return print("%s%s", change > 0 ? "+" : "", format_amount(change, unit).text);
}

const char *unit_beside_amount(const char *unit)
{
	static const char *const others[] = { "bytes", "%", "count", "samples", NULL };
	bool is_implied =
		span_is_among(span_of(unit), time_units) || span_is_among(span_of(unit), others);
	return is_implied ? "" : unit;
}

struct number_text format_share(double part, double whole)
{
	return print("%.1f%%", whole == 0 ? 0 : 100 * part / whole);
}

struct number_text format_growth(double base, double change)
{
	if (change == 0)
		return print("0%%");
	if (base == 0 || fabs(base + change) < fabs(base) * 1e-12)
		return print(base == 0 ? "new" : "gone");
	double growth = change / fabs(base);
	if (growth >= 9)
		return print("%sx", format_size(round(10 * growth + 10) / 10, "").text);
	return fabs(growth) < 0.0005 ? print("%+.1g%%", 100 * growth)
				     : print("%+.1f%%", 100 * growth);
}

struct number_text format_date(int64_t date)
{
	struct number_text text = { "" };
	struct tm local;
	if (localtime_r(&(time_t){ date }, &local))
		strftime(text.text, sizeof(text.text), "%F %R", &local);
	return text;
}

const char *bar_of_height(double height)
{
	enum {
		HEIGHTS = 8
	};
	static const char *const bars[2][HEIGHTS] = {
		{ "_", ".", ",", "-", "=", "+", "*", "#" },
		{ "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588" },
	};
	return bars[!strcmp(nl_langinfo(CODESET), "UTF-8")][lround(height * (HEIGHTS - 1))];
}
