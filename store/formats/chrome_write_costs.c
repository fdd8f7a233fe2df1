/* Costs that have no times: drawn as a flame graph of slices, and listed with their stacks. */
#include "base/escape.h"
#include "base/json_column.h"
#include "formats/chrome_writer.h"

/** A slice, by the entry of its node. */
struct box {
	int64_t self, total;
	int64_t width;	    /* in nanoseconds */
	int64_t next_start; /* of its children */
};

struct drawing {
	struct chrome_subtree tree;
	VEC(struct box) boxes;
	long double ns_per_value;
};

static void drawing_release(struct drawing *drawing)
{
	chrome_subtree_release(&drawing->tree);
	vec_release(&drawing->boxes);
}

static size_t end_of_thread(const cost_vec *costs, size_t first)
{
	size_t end = first;
	while (end < costs->count && costs->at[end].thread == costs->at[first].thread)
		end++;
	return end;
}

/* Time is drawn as it is, and any other unit as a microsecond; less, if doubles would round that.
 */
static long double choose_width(const struct metric *metric)
{
	long double width = strcmp(metric->unit, "ns") ? NS_PER_US : 1, size = 0;
	width /= (long double)metric_divisor(metric);
	vec_for_each(cost, &metric->costs)
		size += (long double)magnitude_of(cost->value);
	while (size * width > 1e15L)
		width /= 1000;
	return width;
}

static struct perun_error *measure(struct drawing *drawing, const struct perun_profile *profile,
				   const struct cost *costs, size_t count)
{
	chrome_subtree_clear(&drawing->tree);
	drawing->boxes.count = 0;
	for (const struct cost *cost = costs; cost < costs + count; cost++) {
		uint32_t entry;
		TRY(chrome_subtree_add(&drawing->tree, profile, cost->place, &entry));
		TRY(vec_resize(&drawing->boxes, drawing->tree.entries.count));
		long double width = (long double)magnitude_of(cost->value) * drawing->ns_per_value;
		drawing->boxes.at[entry] =
			(struct box){ cost->value, cost->value, .width = (int64_t)(width + 0.5L) };
	}
	for (size_t i = drawing->boxes.count; i-- > 1;) {
		struct box *parent = &drawing->boxes.at[drawing->tree.entries.at[i].parent];
		parent->total += drawing->boxes.at[i].total;
		parent->width += drawing->boxes.at[i].width;
	}
	return NULL;
}

static void write_box(struct chrome_writer *writer, struct chrome_head head, const struct box *box,
		      const char *object)
{
	FILE *out = writer->out;
	int64_t divisor = metric_divisor(writer->metric);
	chrome_begin_event(writer, head);
	fprintf(out, ",\"dur\":%s,\"args\":{", chrome_microseconds(box->width).text);
	if (*object)
		write_text_member(out, "object", object);
	fprintf(out, "\"self\":%s,\"total\":%s}}", quotient_format(box->self, divisor).text,
		quotient_format(box->total, divisor).text);
}

/* Parents come first, which is how viewers order slices of the same extent. */
static struct perun_error *draw_thread(struct chrome_writer *writer, struct drawing *drawing,
				       uint32_t thread)
{
	AUTO_FREE char *title = NULL;
	TRY(format_string(&title, "[%s, not a timeline]", writer->metric->label));
	struct chrome_head head = { 'X', thread, 0, title, CHROME_PICTURE };
	write_box(writer, head, drawing->boxes.at, "");
	for (size_t i = 1; i < drawing->boxes.count && !ferror(writer->out); i++) {
		const struct chrome_branch *branch = &drawing->tree.entries.at[i];
		const struct function *function = chrome_function_of(writer->profile, branch->node);
		struct box *box = &drawing->boxes.at[i],
			   *parent = &drawing->boxes.at[branch->parent];
		head.name = function->name;
		head.time = box->next_start = parent->next_start;
		parent->next_start += box->width;
		if (box->width)
			write_box(writer, head, box, function->object);
	}
	return NULL;
}

struct perun_error *chrome_draw_costs(struct chrome_writer *writer, const cost_vec *costs)
{
	SCOPED(drawing) drawing = { .ns_per_value = choose_width(writer->metric) };
	TRY(chrome_subtree_init(&drawing.tree, writer->profile));
	for (size_t first = 0, end; first < costs->count; first = end) {
		end = end_of_thread(costs, first);
		TRY(measure(&drawing, writer->profile, costs->at + first, end - first));
		TRY(draw_thread(writer, &drawing, costs->at[first].thread));
	}
	return NULL;
}

void chrome_list_costs(struct chrome_writer *writer, const cost_vec *costs)
{
	FILE *out = writer->out;
	fputs("\"costs\":[", out);
	for (size_t first = 0, end; first < costs->count; first = end) {
		const struct cost *rows = costs->at + first;
		end = end_of_thread(costs, first);
		fputs(first ? ",\n{" : "\n{", out);
		COLUMN_OF(out, "sf", i, end - first, rows[i].place);
		COLUMN_OF(out, "weights", i, end - first, chrome_weigh(writer, rows[i].value));
		COLUMN_OF(out, "samples", i, end - first, rows[i].samples);
		fprintf(out, "%s}", writer->tracks[rows->thread].ids);
	}
	putc(']', out);
}

struct perun_error *chrome_write_frames(const struct chrome_writer *writer, const cost_vec *costs)
{
	FILE *out = writer->out;
	const struct perun_profile *profile = writer->profile;
	AUTO_FREE bool *used = NULL;
	TRY(ALLOCATE(used, profile->nodes.count));
	vec_for_each(event, &profile->events)
		used[event->node] = true;
	vec_for_each(cost, costs)
		used[cost->place] = true;
	for (size_t node = profile->nodes.count; node-- > 1;)
		used[profile->nodes.at[node].parent] |= used[node];

	const char *separator = "";
	fputs("\"stackFrames\":{", out);
	for (uint32_t node = 1; node < profile->nodes.count && !ferror(out); node++) {
		if (!used[node])
			continue;
		const struct function *function = chrome_function_of(profile, node);
		fprintf(out, "%s\n\"%" PRIu32 "\":{", separator, node);
		if (profile->nodes.at[node].parent != PERUN_ROOT)
			fprintf(out, "\"parent\":%" PRIu32 ",", profile->nodes.at[node].parent);
		if (*function->object)
			write_text_member(out, "category", function->object);
		if (*function->file)
			write_text_member(out, "file", function->file);
		fputs("\"name\":", out);
		write_json_string(out, span_of(function->name));
		putc('}', out);
		separator = ",";
	}
	fputs("},\n", out);
	return NULL;
}
