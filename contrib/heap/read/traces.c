#include <fnmatch.h>

#include "base/string_pool.h"
#include "contrib/heap/read/reader.h"
#include "symbols/elf_file.h"

struct trace_writer {
	const char *path;
	struct elf_file file;
	struct string_pool lines;
	byte_vec line;
};

static void trace_writer_release(struct trace_writer *writer)
{
	elf_file_release(&writer->file);
	string_pool_release(&writer->lines);
	vec_release(&writer->line);
}

static const struct ledger_object *choose_object(const struct ledger *ledger, const char *pattern)
{
	vec_for_each(image, &ledger->images) {
		vec_for_each(record, &image->objects) {
			const struct ledger_object *object = payload_of(*record);
			if (pattern ? !fnmatch(pattern, span_basename(span_of(object->path)).at, 0)
				    : (*record)->value && !image->was_replaced)
				return object;
		}
	}
	return NULL;
}

/* The return address of @site as the linker counts, or 0 if it is in another binary. */
static uint64_t address_of(const struct trace_writer *writer, const struct heap_image *image,
			   uint32_t site)
{
	const struct ledger_record *record =
		site >= FIRST_SITE ? image->sites.at[site - FIRST_SITE] : NULL;
	if (!record || record->value == NONE)
		return 0;
	const struct ledger_object *object = payload_of(image->objects.at[record->value]);
	uint64_t address = 0;
	return !strcmp(object->path, writer->path) &&
			       elf_file_address(&writer->file,
						*(const uint64_t *)payload_of(record), &address)
		       ? address + 1
		       : 0;
}

static struct perun_error *add_trace(struct trace_writer *writer, const struct heap_image *image,
				     const site_vec *sites)
{
	byte_vec *line = &writer->line;
	line->count = 0;
	/* The first is the allocator's entry, and no return address. */
	for (size_t i = 1; i < sites->count; i++) {
		uint64_t address = address_of(writer, image, sites->at[i]);
		char word[24];
		if (address)
			TRY(vec_append(line, word, (size_t)sprintf(word, " %" PRIx64, address)));
		else if (line->count)
			break;
	}
	uint32_t id;
	return line->count ? string_id(&writer->lines, (struct span){ line->at, line->count }, &id)
			   : NULL;
}

struct perun_error *ledger_write_traces(const struct ledger *ledger, const char *pattern, FILE *out,
					size_t *ret)
{
	const struct ledger_object *object = choose_object(ledger, pattern);
	if (!object)
		return fail("no stack has a frame in a file named '%s'", pattern ? pattern : "*");
	SCOPED(trace_writer) writer = { .path = object->path };
	if (!elf_file_open(object->path, &writer.file))
		return fail("cannot read '%s': %m", object->path);
	vec_for_each(image, &ledger->images) {
		SCOPED(recovery) recovery = { .head = ledger->head, .image = image };
		vec_for_each(record, &image->contexts) {
			const struct ledger_context *context = payload_of(*record);
			enum recovery_outcome outcome = UNRESOLVED;
			if (context->alloc_count)
				TRY(recover_stack(&recovery, *record, &outcome));
			if (outcome == RECOVERED)
				TRY(add_trace(&writer, image, &recovery.sites));
		}
	}
	vec_for_each(line, &writer.lines.strings)
		fprintf(out, "ST:%s\n", line->at);
	*ret = writer.lines.strings.count;
	return NULL;
}
