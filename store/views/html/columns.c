/* Columns are zigzag varints, divided by their common factor: a sampling period then costs nothing.
 */
#include "views/html/page_data.h"

enum {
	LONGEST_VARINT = 10
};

struct perun_error *add_column(struct page_data *data, const char *key)
{
	uint64_t factor = 0;
	for (size_t i = 0; i < data->values.count && factor != 1; i++)
		factor = greatest_common_divisor(factor, magnitude_of(data->values.at[i]));
	factor = factor && factor <= INT64_MAX ? factor : 1;
	json_open(&data->json, key, '[');
	json_integer(&data->json, NULL, (int64_t)data->columns.count);
	json_integer(&data->json, NULL, (int64_t)data->values.count);
	json_integer(&data->json, NULL, (int64_t)factor);
	json_close(&data->json, ']');

	TRY(vec_reserve(&data->columns, data->values.count * LONGEST_VARINT));
	vec_for_each(value, &data->values) {
		int64_t number = factor == 1 ? *value : *value / (int64_t)factor;
		uint64_t rest = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
		for (; rest >= 0x80; rest >>= 7)
			data->columns.at[data->columns.count++] = (char)(rest | 0x80);
		data->columns.at[data->columns.count++] = (char)rest;
	}
	return NULL;
}

int64_t real_bits(double number)
{
	float single = (float)number;
	uint32_t bits;
	memcpy(&bits, &single, sizeof(bits));
	return (bits + 0x80) >> 8;
}
