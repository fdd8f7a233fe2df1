#include "symbols/line_table.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor all = cursor_over(data, size);
	SCOPED(line_table) table = { 0 };
	must(line_table_read(&(struct line_sections){ all, all, all }, 0, &table));
	vec_for_each(row, &table.rows) {
		const struct line_row *found = line_table_find(&table, row->address);
		if (found &&
		    (found->address != row->address || !strlen(table.files.at[found->file].name)))
			abort();
	}
	return 0;
}
