#include "base/escape.h"
#include "base/memory_output.h"
#include "model/event_fields.h"
#include "views/amounts.h"
#include "views/cells.h"
#include "views/verify_view.h"

enum {
	MOST_FRAMES = 40
};

static void print_value(FILE *out, const struct named_value *named)
{
	const char *unit = named->unit ? named->unit : "";
	if (named->value.type == PERUN_TEXT)
		write_printable(out, span_of(named->value.text));
	else if (named->value.type == PERUN_NULL)
		fputs("unknown", out);
	else if (!named->unit)
		fputs(number_format(named->value).text, out);
	else
		fprintf(out, "%s%s", format_amount(value_as_real(named->value), unit).text,
			strcmp(unit, "per second") ? "" : "/s");
}

static void print_values(FILE *out, const named_value_vec *values)
{
	vec_for_each(value, values) {
		fputs("  ", out);
		write_printable(out, span_of(value->name));
		fputs(value->is_of_baseline ? " in the baseline: " : ": ", out);
		print_value(out, value);
		putc('\n', out);
	}
}

static void print_stack(FILE *out, const text_vec *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		if (i == MOST_FRAMES / 2 && stack->count > MOST_FRAMES) {
			fprintf(out, " > (%zu more)", stack->count - MOST_FRAMES);
			i = stack->count - MOST_FRAMES / 2;
		}
		fputs(i ? " > " : "  in ", out);
		write_printable(out, span_of(stack->at[i]));
	}
	if (stack->count)
		putc('\n', out);
}

struct event_table {
	const struct witness *witness;
	const struct witness_event *culprit;
	char thread[96], time[40];
	char *details;
};

static void event_table_release(struct event_table *table)
{
	free(table->details);
}

static struct perun_error *describe_details(const struct witness_event *event, char **ret)
{
	SCOPED(memory_output) details = { 0 };
	TRY(memory_output_open(&details));
	FILE *out = details.stream;
	if (event->duration >= 0)
		fprintf(out, "duration=%s ", format_amount((double)event->duration, "ns").text);
	if (event->heap >= 0)
		fprintf(out, "heap=%s ", format_amount((double)event->heap, "bytes").text);
	vec_for_each(field, &event->fields) {
		if (event->duration >= 0 && !strcmp(field->name, DURATION_FIELD))
			continue;
		fprintf(out, "%s=", field->name);
		print_value(out, field);
		putc(' ', out);
	}
	TRY(memory_output_close(&details));
	details.bytes.at[details.bytes.count - (details.bytes.count > 0)] = '\0';
	free(*ret);
	*ret = TAKE(details.bytes.at);
	return NULL;
}

static struct perun_error *fill_event(void *context, size_t row, struct cell *cells)
{
	struct event_table *table = context;
	const struct witness_event *event = &table->witness->events.at[row];
	enum style style = event->is_culprit ? STYLE_BOLD : STYLE_PLAIN;
	snprintf(table->time, sizeof(table->time), "%.6f s", (double)event->time / 1e9);
	snprintf(table->thread, sizeof(table->thread),
		 event->tid < 0	  ? "%.60s"
		 : *event->thread ? "%.60s %d"
				  : "%s%d",
		 event->thread, event->tid);
	TRY(describe_details(event, &table->details));
	cells[0].text = event->is_culprit ? "  >" : "";
	cells[1] = (struct cell){ table->time, .style = style };
	if (!event->is_culprit)
		cells[2].number =
			format_change((double)event->time - (double)table->culprit->time, "ns");
	cells[3].text = table->thread;
	cells[4] = (struct cell){ event->kind, .style = style };
	cells[5] = (struct cell){ event->name, .style = style };
	cells[6] = (struct cell){ table->details, .style = STYLE_DIM };
	return NULL;
}

static struct perun_error *print_witness(const struct witness *witness,
					 const struct terminal *terminal)
{
	static const struct table_column columns[] = {
		{ "", FIT_WORD, 0 },	   NUMBER("", 0),	NUMBER("", 0),
		{ "", FIT_KEEP_END, 0 },   { "", FIT_WORD, 0 }, { "", FIT_KEEP_START, 0 },
		{ "", FIT_KEEP_START, 0 },
	};
	SCOPED(event_table) table = { witness };
	vec_for_each(event, &witness->events)
		table.culprit = event->is_culprit ? event : table.culprit;
	if (table.culprit)
		TRY(table_print(terminal, columns, COUNT_OF(columns), witness->events.count,
				fill_event, &table));
	print_stack(terminal->out, table.culprit ? &table.culprit->stack : &witness->stack);
	print_values(terminal->out, &witness->values);
	return NULL;
}

static void print_line(FILE *out, const char *text)
{
	fputs("  ", out);
	write_printable(out, span_of(text));
	putc('\n', out);
}

static struct perun_error *print_finding(const struct property_finding *finding,
					 const struct terminal *terminal)
{
	static const enum style styles[] = { STYLE_GOOD, STYLE_BOLD, STYLE_BAD };
	const struct property *property = finding->property;
	const struct witness *witness = finding_witness(finding);
	FILE *out = terminal->out;
	print_styled(terminal, styles[finding->outcome], property_verdict(finding->outcome));
	fputs(": ", out);
	write_printable(out, span_of(property_title(property)));
	putc('\n', out);
	if (property->label && finding->outcome != OUTCOME_PASS)
		print_line(out, property->formula);
	if (finding->reason)
		print_line(out, finding->reason);
	if (finding->violations > 1)
		fprintf(out,
			property->kind == PROPERTY_OF_TREE ? "  in %s contexts, such as:\n"
							   : "  %s times; the first:\n",
			format_amount((double)finding->violations, "").text);
	if (witness)
		TRY(print_witness(witness, terminal));
	vec_for_each(note, &finding->notes)
		print_line(out, *note);
	return NULL;
}

struct perun_error *verification_print(const struct verification *verification,
				       const struct terminal *terminal)
{
	vec_for_each(check, &verification->checks)
		TRY(print_finding(&check->finding, terminal));
	return NULL;
}
