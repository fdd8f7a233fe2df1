#include "symbols/debug_info.h"

#include <dwarf.h>
#include <errno.h>
#include <stdio.h>

#include "base/files.h"
#include "base/sort.h"
#include "symbols/jit.h"
#include "symbols/line_table.h"

/* Deeper than any real nesting of namespaces, blocks and inlined calls. */
enum {
	MAX_NESTING = 256
};

/** Addresses that belong to a unit, a routine or an inlined call. */
struct range {
	uint64_t start, end;
	uint32_t owner;
};
typedef VEC(struct range) range_vec;

struct unit {
	Dwarf_Die die;
	Dwarf_Die content; /* the same, or with -gsplit-dwarf the one in the .dwo file */
	const char *directory;
	bool indexed, has_lines;
	range_vec routines;
	struct line_table lines;
};

struct debug_info {
	Dwarf *dwarf;
	struct line_sections sections;
	bool indexed;
	VEC(struct unit) units;
	range_vec unit_ranges;
	VEC(Dwarf_Die) routines;
	VEC(struct inlined_call) calls;
	range_vec call_ranges;
};

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	vec_for_each(unit, &info->units) {
		vec_release(&unit->routines);
		line_table_release(&unit->lines);
	}
	vec_release(&info->units);
	vec_release(&info->unit_ranges);
	vec_release(&info->routines);
	vec_release(&info->calls);
	vec_release(&info->call_ranges);
	dwarf_end(info->dwarf);
	free(info);
}

/* libdw has unpacked it by now. */
static struct cursor section_bytes(const struct elf_file *file, const char *name,
				   const char *packed_name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	Elf_Data *data =
		elf_getdata(section ? section : elf_file_section(file, packed_name, &header), NULL);
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : (struct cursor){ 0 };
}

/* libdw passes over a section that it cannot unpack. */
static bool has_packed_dwarf(const struct elf_file *file)
{
	static const char *const names[] = {
		".debug_info",	   ".debug_abbrev", ".debug_line",
		".debug_line_str", ".debug_str",    ".debug_rnglists"
	};
	GElf_Shdr header;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (elf_file_section(file, names[i], &header) && header.sh_flags & SHF_COMPRESSED)
			return true;
	return false;
}

/* libdw cannot go on, and would exit with 1, which stands for a finding. */
__attribute__((noreturn)) static void end_for_want_of_memory(void)
{
	dprintf(STDERR_FILENO, "perun: %s\n", out_of_memory.message);
	_exit(2);
}

struct perun_error *binary_dwarf(struct binary *binary, Dwarf **ret)
{
	if (!binary->debug_info) {
		TRY(ALLOCATE(binary->debug_info, 1));
		struct debug_info *info = binary->debug_info;
		const struct elf_file *file = binary->debug.elf ? &binary->debug : &binary->code;
		/* A module's DWARF is not relocated. */
		errno = 0;
		if (file->elf && file->header.e_type != ET_REL)
			info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		if (!info->dwarf || has_packed_dwarf(file))
			TRY(error_if_starved());
		if (info->dwarf) {
			dwarf_new_oom_handler(info->dwarf, end_for_want_of_memory);
			info->sections = (struct line_sections){
				section_bytes(file, ".debug_line", ".zdebug_line"),
				section_bytes(file, ".debug_line_str", ".zdebug_line_str"),
				section_bytes(file, ".debug_str", ".zdebug_str")
			};
		}
	}
	*ret = binary->debug_info->dwarf;
	return NULL;
}

static struct perun_error *add_ranges(range_vec *ranges, Dwarf_Die *die, size_t owner)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		/* Linkers move the ranges of code that they discard to 0 or 1. */
		if (start > 1 && start < end)
			TRY(vec_push(ranges, (struct range){ start, end, (uint32_t)owner }));
	return NULL;
}

static uint64_t start_key(const void *range)
{
	return ((const struct range *)range)->start;
}

static uint32_t owner_of(const range_vec *sorted, uint64_t address)
{
	size_t after = vec_upper_bound(sorted, start, address);
	return after && address < sorted->at[after - 1].end ? sorted->at[after - 1].owner : NONE;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* By hand, as clang writes no .debug_aranges. */
static struct perun_error *index_units(struct debug_info *info)
{
	info->indexed = true;
	struct unit unit = { 0 };
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.die, NULL);) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		TRY(add_ranges(&info->unit_ranges, &unit.die, info->units.count));
		TRY(vec_push(&info->units, unit));
	}
	return vec_sort_by_key(&info->unit_ranges, start_key);
}

static struct perun_error *find_unit(const struct binary_set *set, struct binary *binary,
				     uint64_t address, struct unit **ret)
{
	*ret = NULL;
	enum debug_depth depth = set->paths.debug_depth;
	if (depth == DEBUG_NONE || (depth == DEBUG_OWN && binary->debug_is_packaged))
		return NULL;
	Dwarf *dwarf = NULL;
	TRY(binary_dwarf(binary, &dwarf));
	struct debug_info *info = binary->debug_info;
	if (dwarf && !info->indexed)
		TRY(index_units(info));
	uint32_t unit = owner_of(&info->unit_ranges, address);
	*ret = unit == NONE ? NULL : &info->units.at[unit];
	return NULL;
}

struct perun_error *source_path(const struct source_line *source, char **ret)
{
	const char *const parts[] = { source->base, source->directory, source->file };
	SCOPED_VEC byte_vec path = { 0 };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct span part = span_of(parts[i]);
		span_drop_prefix(&part, "./");
		if (*part.at == '/')
			path.count = 0;
		if (!part.length || span_is(part, "."))
			continue;
		TRY(vec_append(&path, "/", path.count && *vec_last(&path) != '/'));
		TRY(vec_append(&path, part.at, part.length));
	}
	TRY(vec_push(&path, '\0'));
	*ret = TAKE(path.at);
	return NULL;
}

static struct perun_error *read_lines(const struct debug_info *info, struct unit *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	if (unit->has_lines)
		return NULL;
	unit->has_lines = true;
	unit->directory = string_of(&unit->die, DW_AT_comp_dir);
	return dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset)
		       ? NULL
		       : line_table_read(&info->sections, offset, &unit->lines);
}

struct perun_error *binary_find_line(const struct binary_set *set, struct binary *binary,
				     uint64_t address, struct source_line *ret)
{
	*ret = (struct source_line){ 0 };
	if (binary->jit) {
		jit_find_line(binary, address, ret);
		return NULL;
	}
	struct unit *unit = NULL;
	TRY(find_unit(set, binary, address, &unit));
	if (!unit)
		return NULL;
	TRY(read_lines(binary->debug_info, unit));
	const struct line_row *row = line_table_find(&unit->lines, address);
	if (row) {
		const struct line_file *file = &unit->lines.files.at[row->file];
		*ret = (struct source_line){ unit->directory, file->directory, file->name,
					     row->line };
	}
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_NESTING deep */
static struct perun_error *index_routines(struct debug_info *info, struct unit *unit,
					  Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (int over = depth == MAX_NESTING || dwarf_child(parent, &die); !over;
	     over = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram) {
			size_t before = unit->routines.count;
			TRY(add_ranges(&unit->routines, &die, info->routines.count));
			if (unit->routines.count > before)
				TRY(vec_push(&info->routines, die));
		}
		/* A lambda's code is described inside the function that has it. */
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		    tag == DW_TAG_lexical_block)
			TRY(index_routines(info, unit, &die, depth + 1));
	}
	return NULL;
}

static struct inlined_call describe_call(struct unit *unit, Dwarf_Die *die, uint32_t outer)
{
	struct inlined_call call = { .name = string_of(die, DW_AT_linkage_name), .outer = outer };
	if (!call.name)
		call.name = string_of(die, DW_AT_name);
	/* Like its copies that were not inlined, but one from a header is the same in all units. */
	Dwarf_Attribute attribute;
	Dwarf_Word file;
	if (!dwarf_hasattr_integrate(die, DW_AT_external) &&
	    !dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file)) {
		const char *own = dwarf_diename(&unit->content);
		const char *declared =
			file < unit->lines.files.count ? unit->lines.files.at[file].name : NULL;
		if (span_equal(span_basename(span_of(declared)), span_basename(span_of(own))))
			call.file = own;
	}
	return call;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_NESTING deep */
static struct perun_error *index_calls(struct debug_info *info, struct unit *unit,
				       Dwarf_Die *parent, uint32_t outer, int depth)
{
	Dwarf_Die die;
	for (int over = depth == MAX_NESTING || dwarf_child(parent, &die); !over;
	     over = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint32_t call = (uint32_t)info->calls.count;
		if (tag == DW_TAG_inlined_subroutine) {
			TRY(add_ranges(&info->call_ranges, &die, call));
			TRY(vec_push(&info->calls, describe_call(unit, &die, outer)));
			TRY(index_calls(info, unit, &die, call, depth + 1));
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			TRY(index_calls(info, unit, &die, outer, depth + 1));
		}
	}
	return NULL;
}

/* Its few abbreviations tell, without a walk over all its entries. */
static bool may_have_inlined(Dwarf_Die *unit)
{
	size_t length = 0;
	Dwarf_Abbrev *kind;
	for (Dwarf_Off at = 0;
	     (kind = dwarf_getabbrev(unit, at, &length)) && kind != DWARF_END_ABBREV; at += length)
		if (dwarf_getabbrevtag(kind) == DW_TAG_inlined_subroutine)
			return true;
	return !kind;
}

static struct perun_error *index_unit(struct debug_info *info, struct unit *unit)
{
	unit->indexed = true;
	uint8_t type;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->content, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton || !unit->content.addr)
		unit->content = unit->die;
	if (!may_have_inlined(&unit->content))
		return NULL;
	TRY(read_lines(info, unit));
	TRY(index_routines(info, unit, &unit->content, 0));
	return vec_sort_by_key(&unit->routines, start_key);
}

static struct perun_error *find_calls(const struct binary_set *set, struct binary *binary,
				      struct symbol *symbol, uint64_t address)
{
	struct unit *unit = NULL;
	symbol->inlined_known = true;
	TRY(find_unit(set, binary, address, &unit));
	struct debug_info *info = binary->debug_info;
	if (unit && !unit->indexed)
		TRY(index_unit(info, unit));
	uint32_t found = unit ? owner_of(&unit->routines, address) : NONE;
	if (found == NONE)
		return NULL;
	symbol->first_inlined = (uint32_t)info->call_ranges.count;
	TRY(index_calls(info, unit, &info->routines.at[found], NONE, 0));
	symbol->inlined_count = (uint32_t)info->call_ranges.count - symbol->first_inlined;
	return NULL;
}

struct perun_error *binary_find_inlined(const struct binary_set *set, struct binary *binary,
					struct symbol *symbol, uint64_t address, uint32_t *ret)
{
	*ret = NONE;
	if (!symbol->inlined_known)
		TRY(find_calls(set, binary, symbol, address));
	/* Inner calls come after outer ones. */
	for (uint32_t i = symbol->inlined_count; i-- && *ret == NONE;) {
		const struct range *range =
			&binary->debug_info->call_ranges.at[symbol->first_inlined + i];
		if (address - range->start < range->end - range->start)
			*ret = range->owner;
	}
	return NULL;
}

struct inlined_call *binary_inlined_call(const struct binary *binary, uint32_t call)
{
	return &binary->debug_info->calls.at[call];
}
