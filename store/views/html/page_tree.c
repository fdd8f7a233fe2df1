/* The frames of a page, and by metric their costs and what a diff says of them. */
#include "views/html/page_data.h"

struct perun_error *add_tree(struct page_data *data)
{
	const struct frames *frames = &data->frames;
	const struct frame *all = frames->all.at;
	json_open(&data->json, "tree", '{');
	json_integer(&data->json, "contexts", (int64_t)frames->contexts);
	json_integer(&data->json, "leftOut", (int64_t)frames->left_out);
	/* The root is -1, and what is left out is -2. */
	TRY(COLUMN(data, "functions", frames->all.count, i, (int32_t)all[i].function));
	/* How many frames end before this one begins. */
	TRY(COLUMN(data, "returns", frames->all.count, i,
		   i ? all[i - 1].depth + 1 - all[i].depth : 0));
	json_close(&data->json, '}');
	return NULL;
}

static struct perun_error *add_changes(struct page_data *data, const struct frame_changes *changes)
{
	struct json *json = &data->json;
	const struct frame_mark *marks = changes->marks.at;
	stack_counts_json(json, changes->counts);
	TRY(COLUMN(data, "marks", changes->marks.count, i,
		   marks[i].total | marks[i].self << 2 | marks[i].kind << 4));

	const struct frame_move *moves = changes->moves.at;
	json_open(json, "moves", '{');
	TRY(COLUMN(data, "from", changes->moves.count, i, moves[i].from));
	TRY(COLUMN(data, "to", changes->moves.count, i, moves[i].to));
	json_open(json, "costs", '[');
	for (int side = BASE; side < SIDES; side++)
		TRY(COLUMN(data, NULL, changes->moves.count, i, moves[i].value[side]));
	json_close(json, ']');
	json_close(json, '}');

	const struct frame_pairing *pairings = changes->pairings.at;
	json_open(json, "pairings", '{');
	TRY(COLUMN(data, "frames", changes->pairings.count, i, pairings[i].frame));
	TRY(COLUMN(data, "toBase", changes->pairings.count, i,
		   (int64_t)pairings[i].base - pairings[i].frame));
	TRY(COLUMN(data, "reasons", changes->pairings.count, i, pairings[i].reasons));
	json_close(json, '}');
	return NULL;
}

struct perun_error *add_frame_costs(struct page_data *data, size_t metric)
{
	const struct frames *frames = &data->frames;
	json_open(&data->json, "frames", '[');
	for (int side = BASE; side < overlay_sides(data->overlay); side++) {
		data->values.count = 0;
		TRY(vec_resize(&data->values, frames->all.count));
		vec_for_each(cost, &data->overlay->metrics.at[metric].of[side]->costs)
			data->values.at[frames->frame_of[side][cost->place]] += cost->value;
		TRY(add_column(data, NULL));
	}
	json_close(&data->json, ']');
	return frames->changes.count ? add_changes(data, &frames->changes.at[metric]) : NULL;
}
