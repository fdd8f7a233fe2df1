#include "views/messages.h"

#include "base/escape.h"
#include "views/amounts.h"

void vprint_message(FILE *out, const char *format, va_list arguments)
{
	/* Without memory, a long message is cut. */
	char start[1024], *whole = NULL;
	va_list again;
	va_copy(again, arguments);
	if (vsnprintf(start, sizeof(start), format, arguments) >= (int)sizeof(start) &&
	    vasprintf(&whole, format, again) < 0)
		whole = NULL;
	va_end(again);
	fputs("perun: ", out);
	write_printable(out, span_of(whole ? whole : start));
	putc('\n', out);
	free(whole);
}

void print_message(FILE *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vprint_message(out, format, arguments);
	va_end(arguments);
}

static bool is_inside_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void print_place(FILE *out, const char *text, size_t offset)
{
	enum {
		BEFORE = 60,
		AFTER = 30
	};
	const char *place = text + offset, *start = place, *end = place;
	while (start > text && start[-1] != '\n' &&
	       (place - start < BEFORE || is_inside_character(*start)))
		start--;
	while (!strchr("\r\n", *end) && (end - place < AFTER || is_inside_character(*end)))
		end++;
	const char *cut = start > text && start[-1] != '\n' ? "..." : "";
	start += MIN(strspn(start, " \t"), (size_t)(place - start));
	fprintf(out, "  %s", cut);
	write_printable(out, span_between(start, end));
	fprintf(out, "%s\n  %*s^\n", strchr("\r\n", *end) ? "" : "...",
		(int)(strlen(cut) + printable_width(span_between(start, place))), "");
}

void print_error(FILE *out, const struct perun_error *error)
{
	print_message(out, "%s", error->message);
	if (error->subject)
		print_place(out, error->subject, error->offset);
}

/* The runs of one profile mostly lose the same things, so each kind is said once. */
static void print_loss(FILE *out, const char *name, const struct perun_profile *profile,
		       const struct run *run, const struct loss *loss)
{
	size_t runs = 0;
	vec_for_each(other_run, &profile->runs) {
		vec_for_each(other, &other_run->losses) {
			if (other->kind == loss->kind && other_run < run)
				return;
			runs += other->kind == loss->kind;
		}
	}
	if (profile->runs.count == 1)
		print_message(out, "warning: %s: %s", name, loss->message);
	else if (!run->id)
		print_message(out, "warning: %s: in %zu of %zu runs: %s", name, runs,
			      profile->runs.count, loss->message);
	else
		print_message(out, "warning: %s: in %zu of %zu runs, such as run %" PRId64 ": %s",
			      name, runs, profile->runs.count, run->id, loss->message);
}

void print_warnings(FILE *out, const char *name, const struct perun_profile *profile)
{
	vec_for_each(run, &profile->runs)
		vec_for_each(loss, &run->losses)
			print_loss(out, name, profile, run, loss);
	vec_for_each(warning, &profile->warnings)
		print_message(out, "warning: %s: %s", name, *warning);
}

static void print_addition(FILE *out, const struct addition *addition,
			   const struct perun_profile *profile)
{
	const struct metric *metric = profile->metrics.at;
	char samples[64] = "", runs[48] = "";
	if (metric->samples)
		snprintf(samples, sizeof(samples), " in %s sample%s",
			 format_amount((double)metric->samples, "").text,
			 plural((size_t)metric->samples));
	if (addition->siblings > 1)
		snprintf(runs, sizeof(runs), ", which now has %" PRId64 " runs",
			 addition->siblings);
	print_warnings(out, addition->name, profile);
	if (*addition->change)
		print_message(out, "%s, so the earlier runs are now '%s~1'", addition->change,
			      addition->name);
	print_message(
		out, "stored %srun %" PRId64 " as '%s'%s: %s %s%s",
		profile->runs.at->failed ? "failed " : "", addition->id, addition->name, runs,
		metric->label,
		format_amount((double)metric->total / (double)metric_divisor(metric), metric->unit)
			.text,
		samples);
}

void print_stored(FILE *out, const struct batch *batch)
{
	for (size_t i = 0; i < batch->additions.count; i++)
		print_addition(out, &batch->additions.at[i], batch->profiles.at[i]);
}
