#include "base/list_file.h"

#include <fnmatch.h>

#include "tests/fuzz/fuzz.h"

struct reading {
	const char *name; /* that each entry must match, or NULL */
	size_t entries;
};

static struct perun_error *check_entry(void *state, struct span entry)
{
	struct reading *reading = state;
	AUTO_FREE char *glob = strndup(entry.at, entry.length);
	if (!entry.length || strlen(glob) != entry.length || strchr(glob, '\n') ||
	    (reading->name && fnmatch(glob, reading->name, 0)))
		abort();
	reading->entries++;
	return NULL;
}

static struct perun_error *read_list(const void *bytes, size_t size, struct reading *reading)
{
	AUTO(input) *input = NULL;
	must(input_from_memory("list", bytes, size, &input));
	return list_read(&input, check_entry, reading);
}

/* Whatever a name holds, it is written as one entry that matches it. */
static void check_round_trip(const char *name)
{
	AUTO_FREE char *text = NULL;
	struct reading reading = { name };
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	fputs("# As in the lists of 'advise', a comment comes first.\n", out);
	list_file_write_name(out, name);
	fclose(out);
	must(read_list(text, size, &reading));
	if (reading.entries != 1)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = strndup((const char *)data, size);
	succeeds(read_list(data, size, &(struct reading){ 0 }));
	if (*name && without_marks(span_of(name)).at == name)
		check_round_trip(name);
	return 0;
}
