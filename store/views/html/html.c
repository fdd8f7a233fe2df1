#include <zlib.h>

#include "base/escape.h"
#include "base/memory_output.h"
#include "views/html/page_data.h"

static const unsigned char style[] = {
#include "store/views/html/page.css.inc"
	0
};

static const unsigned char script[] = {
#include "store/views/html/page.js.inc"
	0
};

static void page_data_release(struct page_data *data)
{
	frames_release(&data->frames);
	evidence_release(&data->evidence);
	vec_for_each(rows, &data->rankings)
		vec_release(rows);
	vec_release(&data->rankings);
	vec_release(&data->columns);
	vec_release(&data->values);
}

static struct perun_error *add_metric(struct page_data *data, size_t index)
{
	struct json *json = &data->json;
	const struct metric_pair *metric = &data->overlay->metrics.at[index];
	json_open(json, NULL, '{');
	json_integer(json, "index", (int64_t)index);
	json_boolean(json, "higherIsBetter", metric->of[BASE]->higher_is_better);
	bool is_estimated = false;
	json_open(json, "divisors", '[');
	for (int side = BASE; side < overlay_sides(data->overlay); side++) {
		json_integer(json, NULL, metric_divisor(metric->of[side]));
		is_estimated |= metric_is_estimated(metric->profiles[side], metric->of[side]);
	}
	json_close(json, ']');
	json_integer(json, "scale", metric->of[BASE]->scale);
	json_boolean(json, "isEstimated", is_estimated);
	TRY(add_function_costs(data, index));
	TRY(add_frame_costs(data, index));
	TRY(add_history(data, index));
	TRY(add_explanation(data, index));
	json_close(json, '}');
	return NULL;
}

static struct perun_error *add_document(struct page_data *data)
{
	struct json *json = &data->json;
	const struct overlay *overlay = data->overlay;
	TRY(vec_resize(&data->rankings, overlay->metrics.count));
	for (size_t i = 0; i < overlay->metrics.count; i++)
		if (metric_pair_has_stacks(&overlay->metrics.at[i]))
			TRY(rank_functions(overlay, &overlay->metrics.at[i], SELF_COST,
					   &data->rankings.at[i]));
	TRY(frames_build(overlay, data->rankings.at, data->options->max_frames, &data->frames));
	json_open(json, NULL, '{');
	json_string(json, "version", PERUN_VERSION);
	json_string(json, "filters", data->options->filters);
	json_open(json, "summary", '{');
	TRY(view_summary_json(json, data->view, NULL));
	json_close(json, '}');
	TRY(add_functions(data));
	TRY(add_semantic_marks(data));
	TRY(add_tree(data));
	json_open(json, "metrics", '[');
	for (size_t i = 0; i < overlay->metrics.count; i++)
		if (data->rankings.at[i].count)
			TRY(add_metric(data, i));
	json_close(json, ']');
	TRY(add_listings(data));
	TRY(add_activity(data));
	TRY(add_heap(data));
	TRY(add_loops(data));
	json_close(json, '}');
	return NULL;
}

/* The document, a NUL and the columns, compressed in a way that browsers undo by themselves. */
static struct perun_error *pack(struct page_data *data, byte_vec *ret)
{
	enum {
		LARGE = 4 << 20
	};
	SCOPED(memory_output) plain = { 0 };
	TRY(memory_output_open(&plain));
	data->json.out = plain.stream;
	TRY(add_document(data));
	putc('\0', plain.stream);
	if (data->columns.count)
		fwrite(data->columns.at, 1, data->columns.count, plain.stream);
	TRY(memory_output_close(&plain));
	size_t size = plain.bytes.count;
	uLongf packed = compressBound(size);
	TRY(vec_reserve(ret, packed));
	if (compress2((Bytef *)ret->at, &packed, (const Bytef *)plain.bytes.at, size,
		      size > LARGE ? 4 : Z_DEFAULT_COMPRESSION) != Z_OK)
		return &out_of_memory;
	ret->count = packed;
	return NULL;
}

static void write_base64(FILE *out, const byte_vec *bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < bytes->count; at += 3) {
		size_t left = MIN(bytes->count - at, 3);
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < left ? (uint8_t)bytes->at[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= left ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

/* Apart from the title, all text from a profile is in the packed data, where no markup can be. */
struct perun_error *view_html(const struct view *view, const struct html_options *options,
			      FILE *out)
{
	SCOPED(page_data) data = { view, view->overlay, options,
				   .evidence = { view->overlay, view->diffkemp } };
	SCOPED_VEC byte_vec packed = { 0 };
	TRY(pack(&data, &packed));
	fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<link rel=\"icon\" href=\"data:,\">\n<title>",
	      out);
	for (int side = BASE; side < overlay_sides(view->overlay); side++) {
		fputs(side == TARGET ? " &#8594; " : "", out);
		write_xml_text(out, span_of(view->names[side]));
	}
	fprintf(out,
		" - Perun</title>\n<style>\n%s</style>\n<body>\n"
		"<noscript>This report needs JavaScript. It asks the network for nothing.</noscript>\n"
		"<script id=\"data\" type=\"application/octet-stream\">",
		(const char *)style);
	write_base64(out, &packed);
	fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
		(const char *)script);
	return NULL;
}
