#include "symbols/inlined_sites.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "symbols/debug_info.h"

enum {
	MAX_NESTING = 256
};

void inlined_sites_release(struct inlined_sites *sites)
{
	vec_release(&sites->all);
	dwfl_end(sites->session);
}

static struct perun_error *add_site(struct inlined_sites *sites, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, entry = 0, end;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	name = name ? name : dwarf_diename(die);
	if (dwarf_entrypc(die, &entry) && dwarf_ranges(die, 0, &base, &entry, &end) <= 0)
		return NULL;
	return name && entry ? vec_push(&sites->all, (struct inlined_site){ entry, name }) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_NESTING deep */
static struct perun_error *add_sites(struct inlined_sites *sites, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (int over = depth == MAX_NESTING || dwarf_child(parent, &die); !over;
	     over = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine)
			TRY(add_site(sites, &die));
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
		    tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
		    tag == DW_TAG_class_type || (tag == DW_TAG_structure_type && depth))
			TRY(add_sites(sites, &die, depth + 1));
	}
	return NULL;
}

static struct perun_error *read_units(struct inlined_sites *sites, Dwarf *dwarf)
{
	Dwarf_Die unit, split;
	uint8_t type;
	for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split);)
		TRY(add_sites(sites, type == DW_UT_skeleton && split.addr ? &split : &unit, 0));
	return NULL;
}

struct perun_error *inlined_sites_read(struct inlined_sites *sites, struct binary *binary)
{
	Dwarf *dwarf = NULL;
	TRY(binary_dwarf(binary, &dwarf));
	return dwarf ? read_units(sites, dwarf) : NULL;
}

/* libdwfl's own search may ask the network. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word checksum, char **ret)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
	(void)ret;
	return -1;
}

/* libdwfl, as a module's DWARF must be relocated. */
struct perun_error *inlined_sites_open(struct inlined_sites *sites, const char *path,
				       const struct build_id *id)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debug_file,
						  .section_address = dwfl_offline_section_address };
	SCOPED(elf_file) file = { 0 };
	GElf_Shdr section;
	if (sites->session || !elf_file_open(path, &file) || !build_id_equal(&file.id, id) ||
	    !elf_file_section(&file, ".debug_info", &section))
		return NULL;
	if (!(sites->session = dwfl_begin(&callbacks)))
		return &out_of_memory;
	Dwarf_Addr bias = 0;
	sites->module = dwfl_report_offline(sites->session, "", path, -1);
	dwfl_report_end(sites->session, NULL, NULL);
	Dwarf *dwarf = dwfl_module_getdwarf(sites->module, &bias);
	if (!dwarf)
		return fail("cannot read the DWARF of '%s': %s", path, dwfl_errmsg(-1));
	TRY(read_units(sites, dwarf));
	vec_for_each(site, &sites->all)
		site->address += bias;
	return NULL;
}

const char *inlined_sites_symbol(const struct inlined_sites *sites, uint64_t address,
				 uint64_t *offset)
{
	GElf_Sym symbol;
	return dwfl_module_addrinfo(sites->module, address, offset, &symbol, NULL, NULL, NULL);
}
