/*
 * A flame graph as one SVG file. It is complete without its script, which adds zoom and search.
 * In a difference a frame is as wide as both sides together, so new and vanished code both show.
 */
#include <math.h>

#include "base/escape.h"
#include "views/amounts.h"
#include "views/views.h"

static const unsigned char script[] = {
#include "store/views/flamegraph.js.inc"
	0
};

/* In pixels. Widths are percentages, and labels are cut to fit a page of the usual width. */
enum {
	ROW = 17,
	HEAD = 78,
	FOOT = 34,
	USUAL_WIDTH = 1200,
	LETTER = 7,
	PADDING = 3,
	THIN = 3 /* a narrower frame would vanish under its separator */
};
#define MARGIN_PERCENT 1.0

struct colour {
	int red, green, blue;
};

static const struct colour worse = { 226, 88, 62 }, better = { 74, 144, 217 },
			   unchanged = { 226, 226, 222 };

struct graph {
	const struct view *view;
	const struct metric_pair *metric;
	FILE *out;
	uint32_t levels;
	double whole;
};

static double width_of(const struct graph *graph, const int64_t total[SIDES])
{
	return fabs(metric_mean(graph->metric, BASE, total[BASE])) +
	       fabs(metric_mean(graph->metric, TARGET, total[TARGET]));
}

/* @strength is from -1, for code that is gone, to 1, for code that is new. */
static struct colour change_colour(const struct graph *graph, double strength)
{
	struct colour full =
		(strength > 0) == graph->metric->of[BASE]->higher_is_better ? better : worse;
	double mix = fmin(1, pow(fabs(strength), 0.7));
	return (struct colour){ unchanged.red + (int)(mix * (full.red - unchanged.red)),
				unchanged.green + (int)(mix * (full.green - unchanged.green)),
				unchanged.blue + (int)(mix * (full.blue - unchanged.blue)) };
}

static struct colour frame_colour(const struct graph *graph, const struct function *function,
				  const int64_t total[SIDES])
{
	if (view_is_diff(graph->view)) {
		double change = metric_change(graph->metric, total[BASE], total[TARGET]);
		return change_colour(graph, change == 0 ? 0 : change / width_of(graph, total));
	}
	/* By name, so that a function has one colour in every graph. */
	uint32_t hash = hash_bytes(function->name, strlen(function->name));
	int a = (int)(hash % 32), b = (int)(hash / 32 % 80);
	if (!strcmp(function->name, UNKNOWN_FUNCTION))
		return unchanged;
	if (function_is_in_kernel(function))
		return (struct colour){ 120 + b / 2, 190 + a, 170 + a };
	return (struct colour){ 224 + a, 135 + b, 70 + a };
}

static void write_numbers(const struct graph *graph, const int64_t total[SIDES])
{
	const struct metric_pair *metric = graph->metric;
	const char *unit = metric->of[BASE]->unit;
	double base = metric_mean(metric, BASE, total[BASE]);
	fputs(format_amount(base, unit).text, graph->out);
	if (!view_is_diff(graph->view)) {
		fprintf(graph->out, ", %s",
			format_share((double)total[BASE], (double)metric->of[BASE]->total).text);
		return;
	}
	double change = metric_change(metric, total[BASE], total[TARGET]);
	fprintf(graph->out, " &#8594; %s, %s (%s)",
		format_amount(metric_mean(metric, TARGET, total[TARGET]), unit).text,
		format_change(change, unit).text, format_growth(base, change).text);
}

/* Fonts are the viewer's, whatever our locale: allow two letters for any script that may be wide.
 */
static double letters_of(struct glyph glyph)
{
	enum {
		FIRST_WIDE = 0x900
	};
	return (double)MAX(glyph_width(glyph), glyph.code >= FIRST_WIDE ? 2U : 1U);
}

static struct span start_of(struct span name, double letters)
{
	struct span rest = name;
	while (rest.length && (letters -= letters_of(glyph_at(rest))) >= 0)
		rest = span_from(rest, (size_t)glyph_at(rest).size);
	return span_between(name.at, rest.at);
}

static void write_label(FILE *out, struct span name, double pixels)
{
	double letters = (pixels - 2 * PADDING) / LETTER;
	if (letters < 3)
		return;
	bool fits = start_of(name, letters).length == name.length;
	write_xml_text(out, fits ? name : start_of(name, letters - 1));
	fputs(fits ? "" : "&#8230;", out);
}

static void write_frame(const struct graph *graph, const struct function *function, uint32_t level,
			const int64_t total[SIDES], double start)
{
	FILE *out = graph->out;
	double share = graph->whole > 0 ? width_of(graph, total) / graph->whole : 1;
	double usable = 100 - 2 * MARGIN_PERCENT;
	double x = MARGIN_PERCENT + (graph->whole > 0 ? usable * start / graph->whole : 0);
	uint32_t y = HEAD + ROW * (graph->view->kind == VIEW_BOTTOM_UP ? level
								       : graph->levels - 1 - level);
	struct colour fill = frame_colour(graph, function, total);
	double pixels = share * USUAL_WIDTH * usable / 100;

	fprintf(out, "<g%s data-frame=\"%u %.10g %.10g\"><title>",
		pixels < THIN ? " class=\"thin\"" : "", level,
		metric_mean(graph->metric, BASE, total[BASE]),
		metric_mean(graph->metric, TARGET, total[TARGET]));
	write_xml_text(out, span_of(function->name));
	putc('\n', out);
	write_numbers(graph, total);
	fputs(*function->object ? "\n" : "", out);
	write_xml_text(out, span_of(function->object));
	fprintf(out,
		"</title><rect x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
		"fill=\"#%02x%02x%02x\"/><text x=\"%.4f%%\" dx=\"%d\" y=\"%u\">",
		x, y, usable * share, ROW - 1, fill.red, fill.green, fill.blue, x, PADDING,
		y + ROW - 5);
	write_label(out, span_of(function->name), pixels);
	fputs("</text></g>\n", out);
}

static void write_legend(const struct graph *graph)
{
	static const char *const steps[] = { "gone", "half", "same", "double", "new" };
	static const double strengths[] = { -1, -1.0 / 3, 0, 1.0 / 3, 1 };
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		struct colour fill = change_colour(graph, strengths[i]);
		fprintf(graph->out,
			"<rect x=\"1%%\" y=\"52\" width=\"55\" height=\"16\" fill=\"#%02x%02x%02x\" "
			"transform=\"translate(%zu)\"/><text x=\"1%%\" dx=\"%zu\" y=\"64\">%s</text>\n",
			fill.red, fill.green, fill.blue, 56 * i, 56 * i + 5, steps[i]);
	}
	fputs("<text class=\"control\" x=\"1%\" dx=\"310\" y=\"64\">width: "
	      "<tspan id=\"both\" class=\"button chosen\">both</tspan> "
	      "<tspan id=\"before\" class=\"button\">before</tspan> "
	      "<tspan id=\"after\" class=\"button\">after</tspan></text>\n",
	      graph->out);
}

static void write_title(const struct graph *graph)
{
	write_xml_text(graph->out, span_of(graph->view->names[BASE]));
	if (view_is_diff(graph->view)) {
		fputs(" &#8594; ", graph->out);
		write_xml_text(graph->out, span_of(graph->view->names[TARGET]));
	}
	if (view_is_estimated(graph->view))
		fputs(" (estimated stacks)", graph->out);
}

static void write_start(const struct graph *graph)
{
	FILE *out = graph->out;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n<title>",
		HEAD + ROW * graph->levels + FOOT);
	write_title(graph);
	fputs("</title>\n<style>\n"
	      "text { font: 11.5px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1b1b1b }\n"
	      "#heading { font: bold 17px sans-serif }\n"
	      "#frames g, .button { cursor: pointer }\n"
	      "#frames g:not(.thin) rect { stroke: #fff; stroke-width: 0.7 }\n"
	      "#frames g[data-frame]:hover rect { stroke: #1b1b1b; stroke-width: 1 }\n"
	      "#frames .match rect { fill: #d878e6 }\n"
	      "#frames .ancestor { opacity: 0.5 }\n"
	      "#frames .hidden, .control { display: none }\n"
	      ".live .control { display: inline }\n"
	      ".button { fill: #0b57b0; text-decoration: underline }\n"
	      ".chosen { fill: #1b1b1b; font-weight: bold; text-decoration: none }\n"
	      "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
	      out);
}

/* The script keeps the head and the foot in the window, over the frames. */
static void write_head(const struct graph *graph, const int64_t total[SIDES], bool pruned)
{
	FILE *out = graph->out;
	fprintf(out,
		"<g id=\"head\"><rect width=\"100%%\" height=\"%d\" fill=\"#fff\"/>\n"
		"<text id=\"heading\" x=\"1%%\" y=\"24\">",
		HEAD - PADDING);
	write_title(graph);
	fputs("</text>\n<text x=\"1%\" y=\"43\">", out);
	write_xml_text(out, span_of(graph->metric->of[BASE]->label));
	fputs(": ", out);
	if (view_is_diff(graph->view))
		write_numbers(graph, total);
	else
		fputs(format_amount(graph->whole, graph->metric->of[BASE]->unit).text, out);
	if (pruned)
		fprintf(out, "; frames under %g%% are left out", 100 * graph->view->min_share);
	fputs("</text>\n", out);
	if (view_is_diff(graph->view))
		write_legend(graph);
	fputs("<text class=\"control\" x=\"99%\" y=\"64\" text-anchor=\"end\"><tspan id=\"found\"/> "
	      "<tspan id=\"search\" class=\"button\">search</tspan> "
	      "<tspan id=\"reset\" class=\"button\">reset</tspan></text></g>\n",
	      out);
}

static void write_foot(const struct graph *graph)
{
	uint32_t top = HEAD + ROW * graph->levels;
	fprintf(graph->out,
		"<g id=\"foot\"><rect y=\"%u\" width=\"100%%\" height=\"%d\" fill=\"#fff\"/>"
		"<text id=\"details\" x=\"1%%\" y=\"%u\"/></g>\n",
		top, FOOT, top + 20);
}

struct perun_error *view_flame_graph(const struct view *view, FILE *out)
{
	const struct metric_pair *metric = view->overlay->metrics.at;
	struct outline_options options = { .bottom_up = view->kind == VIEW_BOTTOM_UP,
					   .by_name = true,
					   .min_share = view->min_share };
	SCOPED(outline) outline = { 0 };
	AUTO_FREE double *next_start = NULL; /* by depth */
	TRY(outline_build(view->overlay, metric, &options, &outline));
	TRY(ALLOCATE(next_start, outline.depth + 1));

	const int64_t total[] = { metric->of[BASE]->total,
				  metric->of[TARGET] ? metric->of[TARGET]->total : 0 };
	struct graph graph = { view, metric, out, outline.depth + 1, 0 };
	graph.whole = width_of(&graph, total);
	write_start(&graph);
	fputs("<g id=\"frames\">\n", out);
	write_frame(&graph, &(struct function){ .name = "all", .object = "" }, 0, total, 0);
	vec_for_each(row, &outline.rows) {
		double start = next_start[row->depth + 1] = next_start[row->depth];
		next_start[row->depth] += width_of(&graph, row->total);
		write_frame(&graph, overlay_function(view->overlay, row->function), row->depth + 1,
			    row->total, start);
	}
	fputs("</g>\n", out);
	write_head(&graph, total, outline.pruned);
	write_foot(&graph);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", (const char *)script);
	return NULL;
}
