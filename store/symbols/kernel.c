/* Symbols for the kernel and its modules: from a kallsyms list, else from their ELF files. */
#include "base/decode.h"
#include "symbols/kallsyms.h"
#include "symbols/locate.h"

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (kallsyms)
		kallsyms_release(kallsyms);
	free(kallsyms);
}

static struct perun_error *read_list(struct binary_set *set, const char *path)
{
	AUTO(input) *input = NULL;
	TRY(input_open(path, NULL, &input));
	TRY(input_decompress(&input));
	TRY(input_decode_text(&input));
	return kallsyms_read(input, set->origin.kernel_anchor, set->kallsyms);
}

/* For a list that the user did not name: one that is unreadable or all zeros is no error. */
static struct perun_error *try_list(struct binary_set *set, const char *path)
{
	struct perun_error *error = read_list(set, path);
	if (error || !set->kallsyms->anchor_address) {
		kallsyms_release(set->kallsyms);
		*set->kallsyms = (struct kallsyms){ 0 };
	}
	return error_forgive(error);
}

static bool is_running(const struct binary_set *set, struct binary *kernel)
{
	struct build_id running = build_id_from_notes("/sys/kernel/notes");
	if (kernel->id.size && running.size)
		return build_id_equal(&kernel->id, &running);
	if (!set->origin.same_machine || !set->origin.same_kernel)
		return false;
	kernel->id = running;
	return true;
}

static struct perun_error *load_kallsyms(struct binary_set *set, struct binary *kernel)
{
	TRY(ALLOCATE(set->kallsyms, 1));
	kernel->problem = PROBLEM_KERNEL_HIDDEN;
	if (set->paths.kallsyms)
		return error_wrap(read_list(set, set->paths.kallsyms), "%s", set->paths.kallsyms);
	/* With no anchor, nothing shows that the kernel is still where it was. */
	if (!set->origin.kernel_anchor_address)
		return NULL;

	if (is_running(set, kernel))
		TRY(try_list(set, "/proc/kallsyms"));
	else
		kernel->problem = PROBLEM_KERNEL_OTHER;
	set->kallsyms->live = set->kallsyms->anchor_address;
	if (set->kallsyms->live || !kernel->id.size)
		return NULL;
	AUTO_FREE char *cached = NULL;
	TRY(build_id_cache_path(&kernel->id, "/kallsyms", &cached));
	return try_list(set, cached);
}

static struct perun_error *take_symbols(const struct kallsyms *kallsyms, const char *module,
					struct binary *binary)
{
	vec_for_each(symbol, &kallsyms->in_modules) {
		if (strcmp(symbol->file, module) != 0)
			continue;
		TRY(vec_push(&binary->table.symbols, *symbol));
		vec_last(&binary->table.symbols)->file = NULL;
	}
	return symbol_table_finish(&binary->table);
}

static struct perun_error *open_vmlinux(struct binary_set *set, struct binary *kernel)
{
	const char *given = set->paths.vmlinux;
	if (given && !elf_file_open(given, &kernel->code))
		return fail("cannot read '%s': %m; give the kernel's uncompressed ELF file", given);
	if (given && kernel->id.size && !build_id_equal(&kernel->id, &kernel->code.id))
		return fail("'%s' is not the kernel that was recorded, which has build id %s",
			    given, build_id_format(&kernel->id).hex);
	if (!given) {
		kernel->code.id = kernel->id;
		if (kernel->id.size)
			TRY(locate_debug(set, kernel));
	}
	TRY(elf_read_symbols(given ? &kernel->code : &kernel->debug, SHT_SYMTAB, &kernel->table));
	vec_for_each(symbol, &kernel->table.symbols) {
		/* kallsyms has none, and the two must give the same functions. */
		symbol->file = NULL;
		if (set->origin.kernel_anchor_address &&
		    !strcmp(symbol->name, set->origin.kernel_anchor)) {
			kernel->bias = symbol->start - set->origin.kernel_anchor_address;
			kernel->problem = NO_PROBLEM;
		}
	}
	return NULL;
}

struct perun_error *kernel_open(struct binary_set *set, struct binary *kernel)
{
	if (!set->kallsyms)
		TRY(load_kallsyms(set, kernel));
	if (set->paths.vmlinux || !set->kallsyms->table.symbols.count) {
		kernel->problem = kernel->problem ? kernel->problem : PROBLEM_KERNEL_OTHER;
		return open_vmlinux(set, kernel);
	}
	kernel->problem = NO_PROBLEM;
	if (set->origin.kernel_anchor_address && set->kallsyms->anchor_address)
		kernel->bias = set->kallsyms->anchor_address - set->origin.kernel_anchor_address;
	kernel->table.symbols = set->kallsyms->table.symbols;
	set->kallsyms->table.symbols = (struct symbol_table){ 0 }.symbols;
	return NULL;
}

/* "/lib/modules/x/snd-hda.ko.xz" and "[snd_hda]" both give "[snd_hda]". */
struct perun_error *module_name(const char *path, char **ret)
{
	const char *file = span_basename(span_of(path)).at;
	file += *file == '[';
	TRY(format_string(ret, "[%.*s]", (int)strcspn(file, ".]"), file));
	for (char *dash = *ret; (dash = strchr(dash, '-'));)
		*dash = '_';
	return NULL;
}

static struct perun_error *is_loaded_build(const struct binary *module, const char *name, bool *ret)
{
	AUTO_FREE char *notes = NULL;
	TRY(format_string(&notes, "/sys/module/%.*s/notes/.note.gnu.build-id",
			  (int)strlen(name) - 2, name + 1));
	struct build_id loaded = build_id_from_notes(notes);
	*ret = !module->id.size || !loaded.size || build_id_equal(&module->id, &loaded);
	return NULL;
}

struct perun_error *module_open(struct binary_set *set, struct binary *module)
{
	enum {
		PAGE = 4096
	};
	struct binary *kernel = NULL;
	vec_for_each(binary, &set->binaries)
		if ((*binary)->identity.kind == BINARY_KERNEL)
			kernel = *binary;
	if (kernel)
		TRY(binary_open(set, kernel));

	AUTO_FREE char *name = NULL;
	TRY(module_name(module->identity.path, &name));
	bool listed = set->kallsyms;
	if (listed && set->kallsyms->live)
		TRY(is_loaded_build(module, name, &listed));
	if (listed)
		TRY(take_symbols(set->kallsyms, name, module));
	/* It may have been loaded elsewhere since. Its code starts on a page of its own. */
	if (module->table.symbols.count) {
		module->bias = module->table.symbols.at[0].start / PAGE * PAGE;
		return NULL;
	}
	TRY(locate_code(set, module));
	if (module->problem == PROBLEM_MISSING && kernel && kernel->problem)
		module->problem = kernel->problem;
	TRY(elf_read_symbols(&module->code, SHT_SYMTAB, &module->table));
	vec_for_each(symbol, &module->table.symbols)
		symbol->file = NULL;
	return NULL;
}
