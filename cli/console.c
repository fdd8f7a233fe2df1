#include "cli/console.h"

#include <sys/ioctl.h>
#include <time.h>

#include "base/escape.h"
#include "views/amounts.h"
#include "views/messages.h"

static struct {
	int64_t due; /* in milliseconds */
	bool visible;
} progress_line;

static bool is_capable_terminal(int fd)
{
	const char *kind = getenv("TERM");
	return isatty(fd) && !(kind && !strcmp(kind, "dumb"));
}

static size_t width_of(int fd)
{
	uint64_t columns;
	struct winsize size;
	if (span_to_decimal(span_of(getenv("COLUMNS")), &columns) && columns && columns < 10000)
		return columns;
	return !ioctl(fd, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

void console_clear_progress(void)
{
	if (progress_line.visible)
		fputs("\r\033[K", stderr);
	fflush(stderr);
	progress_line.visible = false;
}

static void show_progress(struct progress *self, const char *what, uint64_t done, uint64_t total)
{
	enum {
		QUIET_AT_FIRST = 300,
		INTERVAL = 100,
		ROOM_FOR_NUMBERS = 24
	};
	(void)self;
	struct timespec clock;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
	int64_t now = clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
	if (!progress_line.due)
		progress_line.due = now + QUIET_AT_FIRST;
	if (now < progress_line.due)
		return;
	progress_line.due = now + INTERVAL;
	progress_line.visible = true;

	struct span name = span_basename(span_of(what));
	while (name.length && printable_width(name) + ROOM_FOR_NUMBERS > width_of(STDERR_FILENO))
		name.length--;
	fputs("\r\033[Kreading ", stderr);
	write_printable(stderr, name);
	fprintf(stderr, ": %s",
		total ? format_share((double)done, (double)total).text
		      : format_amount((double)done, "bytes").text);
	fflush(stderr);
}

struct progress *console_progress(void)
{
	static struct progress progress = { show_progress };
	return is_capable_terminal(STDERR_FILENO) ? &progress : NULL;
}

void say(const char *format, ...)
{
	console_clear_progress();
	va_list arguments;
	va_start(arguments, format);
	vprint_message(stderr, format, arguments);
	va_end(arguments);
}

void say_warnings(const char *name, const struct perun_profile *profile)
{
	console_clear_progress();
	print_warnings(stderr, name, profile);
}

struct terminal console_terminal(const char *colour)
{
	const char *no_colour = getenv("NO_COLOR");
	struct terminal terminal = { stdout, isatty(STDOUT_FILENO) ? width_of(STDOUT_FILENO) : 0,
				     false };
	if (colour && strcmp(colour, "auto") != 0)
		terminal.colour = !strcmp(colour, "always");
	else
		terminal.colour = is_capable_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
	return terminal;
}
