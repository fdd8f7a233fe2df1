#include "symbols/kallsyms.h"

/* No size is given, and the last function of a stretch of code is followed by a gap. */
enum {
	LARGEST_FUNCTION = 256 << 10
};

void kallsyms_release(struct kallsyms *kallsyms)
{
	symbol_table_release(&kallsyms->table);
	vec_release(&kallsyms->in_modules);
	string_pool_release(&kallsyms->modules);
}

struct perun_error *kallsyms_read(struct input *input, const char *anchor, struct kallsyms *ret)
{
	for (struct span wanted = span_of(anchor);;) {
		struct span line;
		TRY(input_line(input, &line));
		if (!line.at)
			return NULL;
		struct span address = span_next_word(&line), type = span_next_word(&line);
		struct span name = span_next_word(&line), module = span_next_word(&line);
		struct symbol symbol = { .open_ended = true };
		if (!address.length || *address.at == '#' || span_is(address, "(null)"))
			continue;
		if (!span_to_hex(address, &symbol.start) || type.length != 1 || !name.length)
			return fail("line %" PRIu64 " is not 'ADDRESS TYPE NAME'; "
				    "give a copy of /proc/kallsyms",
				    input->line);
		if (!module.length && span_equal(name, wanted))
			ret->anchor_address = symbol.start;
		char kind = (char)(*type.at | 0x20);
		if (!symbol.start || (kind != 't' && kind != 'w') || *name.at == '$')
			continue;

		symbol.end = symbol.start + MIN(LARGEST_FUNCTION, UINT64_MAX - symbol.start);
		/* Of aliases, perf shows the one listed last. */
		symbol.preference = (uint32_t)input->line;
		TRY(arena_copy(&ret->table.names, name, &symbol.name));
		if (module.length)
			TRY(string_keep(&ret->modules, module, &symbol.file));
		TRY(module.length ? vec_push(&ret->in_modules, symbol)
				  : vec_push(&ret->table.symbols, symbol));
	}
}
