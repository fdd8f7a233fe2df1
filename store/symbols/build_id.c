#include "symbols/build_id.h"

#include <elf.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/files.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, BUILD_ID_BYTES) };
	memcpy(id.bytes, bytes, id.size);
	return build_id_equal(&id, &(struct build_id){ 0 }) ? (struct build_id){ 0 } : id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text text = { "" };
	for (size_t i = 0; i < id->size; i++)
		snprintf(text.hex + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

struct build_id build_id_from_notes(const char *path)
{
	char bytes[4096];
	AUTO_CLOSE int fd = open_regular(path);
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));
	for (struct cursor notes = cursor_over(bytes, (size_t)MAX(size, 0)); cursor_left(&notes);) {
		size_t name_size = cursor_u32(&notes), data_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct span name = cursor_text(&notes, (name_size + 3) / 4 * 4);
		const uint8_t *data = cursor_take(&notes, (data_size + 3) / 4, 4);
		if (data && type == NT_GNU_BUILD_ID && span_is(name, "GNU"))
			return build_id_from(data, data_size);
	}
	return (struct build_id){ 0 };
}

struct build_id build_id_parse(const char *hex)
{
	uint8_t bytes[BUILD_ID_BYTES];
	size_t size = MIN(strlen(hex) / 2, BUILD_ID_BYTES); /* cut like that of a file */
	for (size_t i = 0; i < size; i++) {
		uint64_t byte;
		if (!span_to_hex((struct span){ hex + 2 * i, 2 }, &byte))
			return (struct build_id){ 0 };
		bytes[i] = (uint8_t)byte;
	}
	return size ? build_id_from(bytes, size) : (struct build_id){ 0 };
}
