#include "tests/unit/unit.h"

#include "db/chunk.h"

static uint64_t values[CHUNK_ROWS];

static void encode(struct chunk_codec *codec, size_t rows, enum coding coding, byte_vec *out)
{
	assert_ok(chunk_codec_prepare(codec));
	memcpy(codec->values, values, rows * sizeof(*values));
	assert_ok(chunk_encode(codec, rows, coding, out));
}

/* Gives the size of the chunk. */
static size_t round_trip(size_t rows, enum coding coding)
{
	SCOPED(chunk_codec) codec = { 0 };
	SCOPED_VEC byte_vec chunk = { 0 };
	encode(&codec, rows, coding, &chunk);
	memset(codec.values, 0xa5, rows * sizeof(*values));
	assert_ok(chunk_decode(&codec, (struct span){ chunk.at, chunk.count }, rows));
	assert_memory_equal(codec.values, values, rows * sizeof(*values));
	return chunk.count;
}

TEST(every_width_base_and_step_comes_back)
{
	uint64_t seed = 1;
	for (int bits = 1; bits <= 64; bits++) {
		size_t rows = bits % 8 ? 1 + random_below(&seed, 300) : CHUNK_ROWS;
		uint64_t base = random_next(&seed), step = bits % 3 ? 1 : random_below(&seed, 999);
		for (size_t i = 0; i < rows; i++)
			values[i] = base + step * (random_next(&seed) >> (64 - bits));
		round_trip(rows, PLAIN);
		round_trip(rows, DELTA);
	}
}

TEST(extremes_come_back_in_any_order)
{
	static const uint64_t extremes[] = { 0, 1, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX };
	for (size_t choice = 0; choice < 5 * 5 * 5; choice++) {
		values[0] = extremes[choice % 5];
		values[1] = extremes[choice / 5 % 5];
		values[2] = extremes[choice / 25];
		for (size_t rows = 1; rows <= 3; rows++) {
			round_trip(rows, PLAIN);
			round_trip(rows, DELTA);
		}
	}
}

TEST(regular_columns_take_almost_no_room)
{
	for (size_t i = 0; i < CHUNK_ROWS; i++)
		values[i] = 250000;
	assert_in_range(round_trip(CHUNK_ROWS, PLAIN), 1, 100);
	for (size_t i = 0; i < CHUNK_ROWS; i++)
		values[i] = 1000000007 + 250000 * i;
	assert_in_range(round_trip(CHUNK_ROWS, DELTA), 1, 100);
}

TEST(a_cut_chunk_or_a_wrong_row_count_is_refused)
{
	SCOPED(chunk_codec) codec = { 0 };
	SCOPED_VEC byte_vec chunk = { 0 };
	for (size_t i = 0; i < 100; i++)
		values[i] = i * i;
	encode(&codec, 100, PLAIN, &chunk);
	for (size_t size = 0; size < chunk.count; size++)
		assert_fails(chunk_decode(&codec, (struct span){ chunk.at, size }, 100), "");
	assert_fails(chunk_decode(&codec, (struct span){ chunk.at, chunk.count }, 99), "");
	assert_fails(chunk_decode(&codec, (struct span){ chunk.at, chunk.count }, 101), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_width_base_and_step_comes_back),
		cmocka_unit_test(extremes_come_back_in_any_order),
		cmocka_unit_test(regular_columns_take_almost_no_room),
		cmocka_unit_test(a_cut_chunk_or_a_wrong_row_count_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
