#include "tests/unit/unit.h"

#include "symbols/address_space.h"

enum {
	ADDRESSES = 96,
	PROCESSES = 3
};

/* The reference keeps each address by itself. */
struct process {
	struct address_space *space;
	struct {
		struct binary *binary;
		uint64_t offset;
	} bytes[ADDRESSES];
};

static void check(const struct process *process)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *found = address_space_find(process->space, address);
		assert_ptr_equal(found ? found->binary : NULL, process->bytes[address].binary);
		if (found)
			assert_int_equal(found->offset + address - found->start,
					 process->bytes[address].offset);
	}
}

static void map_something(struct process *process, uint64_t *seed)
{
	static struct binary binaries[4];
	struct mapping mapping = { .start = random_below(seed, ADDRESSES) };
	uint64_t end = mapping.start + random_below(seed, 30);
	mapping.end = MIN(end, ADDRESSES);
	mapping.offset = random_below(seed, 10000);
	mapping.binary = &binaries[random_below(seed, COUNT_OF(binaries))];
	assert_ok(address_space_map(&process->space, mapping));
	for (uint64_t address = mapping.start; address < mapping.end; address++) {
		process->bytes[address].binary = mapping.binary;
		process->bytes[address].offset = mapping.offset + address - mapping.start;
	}
}

TEST(mapping_forking_and_exec_match_a_table_of_bytes)
{
	static struct process processes[PROCESSES];
	uint64_t seed = 5;
	for (int step = 0; step < 5000; step++) {
		struct process *process = &processes[random_below(&seed, PROCESSES)];
		uint32_t action = random_below(&seed, 20);
		if (action < 2) {
			struct process next = { 0 };
			if (action)
				next = processes[random_below(&seed, PROCESSES)];
			address_space_share(next.space);
			address_space_drop(process->space);
			*process = next;
		} else {
			map_something(process, &seed);
		}
		for (int i = 0; i < PROCESSES; i++)
			check(&processes[i]);
	}
	for (int i = 0; i < PROCESSES; i++)
		address_space_drop(TAKE(processes[i].space));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mapping_forking_and_exec_match_a_table_of_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
