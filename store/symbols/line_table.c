#include "symbols/line_table.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "base/sort.h"

struct line_header {
	const struct line_sections *sections;
	bool wide; /* offsets have 64 bits */
	uint8_t instruction_size, line_range, first_special;
	int line_base;
	const uint8_t *operand_counts;
};

void line_table_release(struct line_table *table)
{
	vec_release(&table->files);
	vec_release(&table->rows);
}

static uint64_t take_offset(struct cursor *data, bool wide)
{
	return wide ? cursor_u64(data) : cursor_u32(data);
}

static struct cursor take_part(struct cursor *data, uint64_t size)
{
	const uint8_t *start = cursor_take(data, size, 1);
	return cursor_over(start ? start : data->at, start ? size : 0);
}

/* NULL if it is empty or has no end. */
static const char *take_name(struct cursor *data)
{
	struct span name = cursor_left(data) ? cursor_string(data) : span_of("");
	return name.length ? name.at : NULL;
}

static const char *name_at(struct cursor section, uint64_t offset)
{
	return offset < cursor_left(&section) && cursor_take(&section, offset, 1)
		       ? take_name(&section)
		       : NULL;
}

struct value {
	const char *text;
	uint64_t number;
};

/* Each form takes at least a byte, or ends the header. */
static struct value take_value(const struct line_header *header, struct cursor *data, uint64_t form)
{
	struct value value = { 0 };
	if (!cursor_left(data))
		data->overrun = true;
	else if (form == DW_FORM_string)
		value.text = take_name(data);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		value.text = name_at(form == DW_FORM_strp ? header->sections->strings
							  : header->sections->line_strings,
				     take_offset(data, header->wide));
	else if (form == DW_FORM_udata)
		value.number = cursor_leb128(data, false);
	else if (form == DW_FORM_data1 || form == DW_FORM_data2)
		value.number = form == DW_FORM_data1 ? cursor_u8(data) : cursor_u16(data);
	else
		cursor_take(data,
			    form == DW_FORM_data4    ? 4
			    : form == DW_FORM_data8  ? 8
			    : form == DW_FORM_data16 ? 16
			    : form == DW_FORM_block  ? cursor_leb128(data, false)
						     : UINT64_MAX,
			    1);
	return value;
}

static const char *directory_at(const line_file_vec *directories, uint64_t index)
{
	/* The first is the unit's own, which the caller knows better. */
	return index && index < directories->count ? directories->at[index].name : NULL;
}

/* A list of DWARF 5: first what each entry holds, then the entries. */
static struct perun_error *read_entries(const struct line_header *header, struct cursor *data,
					const line_file_vec *directories, line_file_vec *entries)
{
	uint8_t fields = cursor_u8(data);
	const struct cursor all_formats = *data;
	for (int i = 0; i < 2 * fields; i++)
		cursor_leb128(data, false);
	for (uint64_t count = cursor_leb128(data, false); fields && count-- && !data->overrun;) {
		struct cursor formats = all_formats;
		struct line_file entry = { 0 };
		for (int i = 0; i < fields; i++) {
			uint64_t content = cursor_leb128(&formats, false);
			struct value value =
				take_value(header, data, cursor_leb128(&formats, false));
			if (content == DW_LNCT_path)
				entry.name = value.text;
			else if (content == DW_LNCT_directory_index)
				entry.directory = directory_at(directories, value.number);
		}
		TRY(vec_push(entries, entry));
	}
	return NULL;
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static struct perun_error *read_old_entries(struct cursor *data, line_file_vec *directories,
					    line_file_vec *files)
{
	TRY(vec_resize(directories, 1));
	TRY(vec_resize(files, 1));
	for (const char *name; (name = take_name(data));)
		TRY(vec_push(directories, (struct line_file){ .name = name }));
	for (const char *name; (name = take_name(data));) {
		TRY(vec_push(files, (struct line_file){
					    directory_at(directories, cursor_leb128(data, false)),
					    name }));
		cursor_leb128(data, false); /* its date and size */
		cursor_leb128(data, false);
	}
	return NULL;
}

static struct perun_error *read_header(struct line_header *header, struct cursor data, int version,
				       line_file_vec *files)
{
	SCOPED_VEC line_file_vec directories = { 0 };
	header->instruction_size = cursor_u8(&data);
	cursor_take(&data, version >= 4 ? 2 : 1, 1);
	uint8_t line_base = cursor_u8(&data);
	header->line_base = line_base < 128 ? line_base : line_base - 256;
	header->line_range = cursor_u8(&data);
	header->first_special = cursor_u8(&data);
	header->operand_counts = cursor_take(&data, (uint64_t)header->first_special - 1, 1);
	if (version < 5)
		return read_old_entries(&data, &directories, files);
	TRY(read_entries(header, &data, &directories, &directories));
	return read_entries(header, &data, &directories, files);
}

/* Gives whether the operation adds a row. */
static bool step(const struct line_header *header, struct cursor *program, struct line_row *row,
		 bool *ends)
{
	unsigned operation = cursor_u8(program);
	if (operation >= header->first_special) {
		operation -= header->first_special;
		row->address +=
			(uint64_t)(operation / header->line_range) * header->instruction_size;
		row->line += (uint32_t)header->line_base + operation % header->line_range;
		return true;
	}
	switch (operation) {
	case 0: {
		struct cursor extended = take_part(program, cursor_leb128(program, false));
		uint8_t kind = cursor_u8(&extended);
		if (kind == DW_LNE_set_address)
			row->address = take_offset(&extended, cursor_left(&extended) == 8);
		return *ends = kind == DW_LNE_end_sequence;
	}
	case DW_LNS_advance_pc:
		row->address += cursor_leb128(program, false) * header->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_leb128(program, true);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_leb128(program, false);
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)((255U - header->first_special) / header->line_range) *
				header->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (int i = 0; i < header->operand_counts[operation - 1]; i++)
			cursor_leb128(program, false);
	}
	return operation == DW_LNS_copy;
}

static struct perun_error *run_program(const struct line_header *header, struct cursor program,
				       struct line_table *table)
{
	const struct line_row initial = { .file = 1, .line = 1 };
	struct line_row row = initial;
	size_t first = 0; /* of the current sequence */
	while (cursor_left(&program)) {
		bool ends = false;
		if (!step(header, &program, &row, &ends))
			continue;
		row.line = ends ? 0 : row.line;
		table->rows.count -=
			table->rows.count > first && vec_last(&table->rows)->address == row.address;
		TRY(vec_push(&table->rows, row));
		if (!ends)
			continue;
		/* Linkers move the code that they discard to about 0. */
		if (table->rows.at[first].address + 2 < 4)
			table->rows.count = first;
		first = table->rows.count;
		row = initial;
	}
	table->rows.count = first;
	return NULL;
}

static uint64_t address_key(const void *row)
{
	return ((const struct line_row *)row)->address;
}

struct perun_error *line_table_read(const struct line_sections *sections, uint64_t offset,
				    struct line_table *table)
{
	struct cursor all = sections->lines;
	if (offset >= cursor_left(&all))
		return NULL;
	all.at += offset;
	uint64_t length = cursor_u32(&all);
	struct line_header header = { sections, .wide = length == UINT32_MAX };
	struct cursor unit = take_part(&all, header.wide ? cursor_u64(&all) : length);
	int version = cursor_u16(&unit);
	if (version < 2 || version > 5)
		return NULL;
	cursor_take(&unit, version == 5 ? 2 : 0, 1);
	TRY(read_header(&header, take_part(&unit, take_offset(&unit, header.wide)), version,
			&table->files));
	if (header.operand_counts && header.line_range)
		TRY(run_program(&header, unit, table));
	return vec_sort_by_key(&table->rows, address_key);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
	size_t after = vec_upper_bound(&table->rows, address, address);
	if (!after)
		return NULL;
	const struct line_row *row = &table->rows.at[after - 1];
	/* One sequence may end just where another starts. */
	if (!row->line && after > 1 && row[-1].address == row->address)
		row--;
	return row->line && row->file < table->files.count && table->files.at[row->file].name
		       ? row
		       : NULL;
}
