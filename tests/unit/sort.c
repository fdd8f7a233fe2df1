#include "tests/unit/unit.h"

#include "base/sort.h"

enum {
	MOST = 5000
};

static int by_key_then_payload(const void *first, const void *second)
{
	const struct keyed *a = first, *b = second;
	return a->key == b->key ? COMPARE(a->payload, b->payload) : COMPARE(a->key, b->key);
}

TEST(sorts_stably_like_qsort)
{
	static const size_t counts[] = { 0, 1, 2, 64, 65, MOST };
	static const uint64_t masks[] = { 0, 1, 0xfff, 0x8000000100000801, UINT64_MAX };
	static struct keyed items[MOST], expected[MOST];
	uint64_t seed = 2;
	for (size_t mask = 0; mask < COUNT_OF(masks); mask++) {
		for (const size_t *count = counts; count < counts + COUNT_OF(counts); count++) {
			for (size_t i = 0; i < *count; i++)
				expected[i] = items[i] =
					(struct keyed){ random_next(&seed) & masks[mask], i };
			qsort(expected, *count, sizeof(*expected), by_key_then_payload);
			assert_ok(sort_keyed(items, *count));
			assert_memory_equal(items, expected, *count * sizeof(*items));
		}
	}
}

TEST(merges_a_few_runs_stably)
{
	static struct keyed items[MOST], expected[MOST];
	uint64_t seed = 4;
	for (size_t runs = 2; runs < 20; runs++) {
		for (size_t i = 0; i < MOST; i++) {
			uint64_t last = i % (MOST / runs + 1) ? items[i - 1].key : 0;
			expected[i] = items[i] = (struct keyed){ last + random_below(&seed, 3), i };
		}
		qsort(expected, MOST, sizeof(*expected), by_key_then_payload);
		assert_ok(sort_keyed(items, MOST));
		assert_memory_equal(items, expected, sizeof(items));
	}
}

struct row {
	int32_t number, position, copy;
};

static uint64_t key_of(const void *row)
{
	return signed_key(((const struct row *)row)->number);
}

TEST(moves_whole_structs_by_a_signed_key)
{
	static struct row rows[MOST];
	uint64_t seed = 3;
	for (int32_t i = 0; i < MOST; i++) {
		int32_t number = (int32_t)random_below(&seed, 200) - 100;
		rows[i] = (struct row){ number, i, number };
	}
	assert_ok(sort_by_key(rows, MOST, sizeof(*rows), key_of));
	for (const struct row *row = rows + 1; row < rows + MOST; row++) {
		assert_int_equal(row->copy, row->number);
		assert_true(row[-1].number < row->number ||
			    (row[-1].number == row->number && row[-1].position < row->position));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_stably_like_qsort),
		cmocka_unit_test(merges_a_few_runs_stably),
		cmocka_unit_test(moves_whole_structs_by_a_signed_key),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
