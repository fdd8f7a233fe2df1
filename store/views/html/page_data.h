/*
 * The data of a page: a JSON document, and columns of numbers that it refers to as
 * [offset, count, factor]. page/data.js reads both, and names their members.
 */
#pragma once

#include "engine/explain/evidence.h"
#include "engine/frames.h"
#include "views/html/html.h"

struct page_data {
	const struct view *view;
	const struct overlay *overlay;
	const struct html_options *options;
	struct frames frames;
	struct evidence evidence;
	VEC(function_row_vec) rankings; /* by the overlay's metrics; empty for a counter */

	struct json json;
	byte_vec columns;
	VEC(int64_t) values; /* of the column that is being made */
};

/** Write data->values as a column. */
struct perun_error *add_column(struct page_data *data, const char *key) MUST_CHECK;

/** Write a column that has @value for each @index below @length. */
#define COLUMN(data, key, length, index, value)                                                 \
	({                                                                                      \
		struct perun_error *column_error_ = vec_resize(&(data)->values, length);        \
		for (size_t index = 0; !column_error_ && index < (data)->values.count; index++) \
			(data)->values.at[index] = (int64_t)(value);                            \
		column_error_ ? column_error_ : add_column(data, key);                          \
	})

/** A real number for a column, to four digits. */
int64_t real_bits(double number);

/* Each of these writes members of the document. */
struct perun_error *add_functions(struct page_data *data) MUST_CHECK;
struct perun_error *add_tree(struct page_data *data) MUST_CHECK;
struct perun_error *add_activity(struct page_data *data) MUST_CHECK;
struct perun_error *add_heap(struct page_data *data) MUST_CHECK;
struct perun_error *add_loops(struct page_data *data) MUST_CHECK;
struct perun_error *add_listings(struct page_data *data) MUST_CHECK;
struct perun_error *add_semantic_marks(struct page_data *data) MUST_CHECK;

/* And these, members of the object for one metric. */
struct perun_error *add_function_costs(struct page_data *data, size_t metric) MUST_CHECK;
struct perun_error *add_frame_costs(struct page_data *data, size_t metric) MUST_CHECK;
struct perun_error *add_history(struct page_data *data, size_t index) MUST_CHECK;
struct perun_error *add_explanation(struct page_data *data, size_t index) MUST_CHECK;
