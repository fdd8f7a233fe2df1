/* Functions, inlined sites and USDT probes of user binaries. */
#include "base/child.h"
#include "base/demangle.h"
#include "bpf/find/find.h"
#include "engine/filter.h"
#include "symbols/elf_entries.h"

static struct perun_error *open_binary(struct finder *finder, const char *name, struct binary **ret)
{
	AUTO_FREE char *found = NULL;
	if (access(name, F_OK))
		TRY(find_program(name, &found));
	AUTO_FREE char *path = realpath(found ? found : name, NULL);
	SCOPED(elf_file) file = { 0 };
	if (!path || !elf_file_open(path, &file))
		return fail("cannot probe '%s': %m; give the path of a program or a library", name);
	finder->binaries.origin.same_machine = true;
	TRY(binary_set_add(&finder->binaries, span_of(path),
			   (struct binary_identity){ .id = file.id }, ret));
	return binary_open(&finder->binaries, *ret);
}

/* Gives its name as people read it if that or the symbol matches, and else NULL. */
static struct perun_error *match_name(const char *pattern, const char *symbol, char **ret)
{
	bool matches = pattern_matches(pattern, symbol);
	if (matches || *symbol == '_' || strchr(symbol, '@'))
		TRY(symbol_display_name(symbol, ret));
	if (*ret && !matches && !pattern_matches(pattern, *ret))
		free(TAKE(*ret));
	return NULL;
}

/* A plan has globs, in which the likes of "operator*" must mean only themselves. */
static struct perun_error *quote_name(const char *name, char **ret)
{
	TRY(ALLOCATE(*ret, 2 * strlen(name) + 1));
	bool needs_quotes = is_glob(name);
	for (char *end = *ret; *name; *end++ = *name++)
		if (needs_quotes && strchr("*?[\\", *name))
			*end++ = '\\';
	return NULL;
}

static struct perun_error *add_at(struct finder *finder, const struct binary *binary,
				  uint64_t address, struct probe probe)
{
	AUTO_FREE char *locator = NULL, *pattern = NULL;
	probe.path = binary->identity.path;
	probe.object = span_basename(span_of(probe.path)).at;
	probe.is_pinned = true;
	TRY(quote_name(probe.name, &pattern));
	TRY(format_string(&locator, "%s:%s", probe.path, pattern));
	probe.locator = locator;
	if (!elf_file_offset(&binary->code, address, &probe.address))
		return NULL;
	return finder_add(finder, probe);
}

/*
 * A return probe replaces the word on top of the stack, in every process that runs the file. That
 * must be a return address, and one that the function does not look at.
 */
static const char *obstacle_for(const struct binary *binary, const struct symbol *symbol,
				const address_vec *indirect)
{
	static const struct {
		const char *reason, *patterns[10];
	} obstacles[] = {
		{ "the cold part of a function", { "*.cold*" } },
		{ "unsafe: it is not called",
		  { "_dl_runtime_resolve*", "_dl_runtime_profile*", "_dl_start_user",
		    "__restore_rt", "__start_context" } },
		{ "unsafe: it returns twice",
		  { "*setjmp*", "*vfork*", "*etcontext*", "*swapcontext*" } },
		{ "unsafe: it reads its return address",
		  { "*dlopen", "*dlmopen", "*dlsym", "*dlvsym", "dl*open@*", "dl*sym@*", "*mcount",
		    "__fentry__" } },
	};
	if (symbol->start == binary->code.header.e_entry)
		return "unsafe: it is not called";
	for (size_t i = 0; i < COUNT_OF(obstacles); i++)
		for (const char *const *pattern = obstacles[i].patterns; *pattern; pattern++)
			if (pattern_matches(*pattern, symbol->name))
				return obstacles[i].reason;
	vec_for_each(address, indirect)
		if (*address == symbol->start)
			return "an ifunc, which only picks an implementation; probe those";
	return NULL;
}

/* The binary's table has one name for each address, so the others are read anew. */
static struct perun_error *find_functions(struct finder *finder, struct binary *binary,
					  const char *pattern)
{
	SCOPED(symbol_table) names = { 0 };
	SCOPED_VEC address_vec indirect = { 0 };
	TRY(elf_read_indirect(&binary->code, &indirect));
	TRY(elf_read_symbols(&binary->code, SHT_SYMTAB, &names));
	TRY(elf_read_symbols(&binary->code, SHT_DYNSYM, &names));
	TRY(elf_read_symbols(&binary->debug, SHT_SYMTAB, &names));
	vec_for_each(symbol, &names.symbols) {
		AUTO_FREE char *name = NULL;
		TRY(match_name(pattern, symbol->name, &name));
		struct symbol *function =
			name ? symbol_table_find(&binary->table, symbol->start) : NULL;
		if (!function || function->start != symbol->start)
			continue;
		finder->matches++;
		if (function->memo++)
			continue;
		const char *obstacle = obstacle_for(binary, symbol, &indirect);
		TRY(add_at(finder, binary, symbol->start,
			   (struct probe){ KIND_UPROBE, .name = name,
					   .file = span_basename(span_of(symbol->file)).at,
					   .dropped = obstacle,
					   .is_missed = obstacle && !is_glob(pattern) &&
							!strstr(symbol->name, ".cold") }));
	}
	return NULL;
}

static struct perun_error *find_sites(struct finder *finder, struct binary *binary,
				      const char *pattern)
{
	struct inlined_sites *sites = NULL;
	TRY(inlined_sites_of(finder, binary, &sites));
	if (!sites->owner)
		TRY(inlined_sites_read(sites, binary));
	sites->owner = binary;
	vec_for_each(site, &sites->all) {
		AUTO_FREE char *name = NULL, *host_name = NULL;
		TRY(match_name(pattern, site->name, &name));
		const struct symbol *host =
			name ? symbol_table_find(&binary->table, site->address) : NULL;
		if (!host)
			continue;
		TRY(symbol_display_name(host->name, &host_name));
		TRY(add_at(finder, binary, site->address,
			   (struct probe){ KIND_USER_SITE, .name = name, .host = host_name,
					   .host_file = span_basename(span_of(host->file)).at }));
	}
	return NULL;
}

/* libbpf finds all sites of a provider and a name. */
static struct perun_error *find_usdt(struct finder *finder, const struct binary *binary,
				     const struct request *request)
{
	SCOPED_VEC usdt_vec notes = { 0 };
	TRY(elf_read_usdt(&binary->code, &notes));
	vec_for_each(note, &notes) {
		if (!pattern_matches(request->group, note->provider) ||
		    !pattern_matches(request->pattern, note->name))
			continue;
		AUTO_FREE char *name = NULL, *locator = NULL;
		const char *path = binary->identity.path;
		TRY(format_string(&name, "%s:%s", note->provider, note->name));
		TRY(format_string(&locator, "%s:%s", path, name));
		TRY(finder_add(finder,
			       (struct probe){ KIND_USDT, true, name,
					       span_basename(span_of(path)).at, .locator = locator,
					       .path = path, .group = note->provider }));
	}
	return NULL;
}

struct perun_error *find_in_binary(struct finder *finder, const struct request *request)
{
	struct binary *binary = NULL;
	TRY(open_binary(finder, request->path, &binary));
	if (request->kind == KIND_USDT)
		return find_usdt(finder, binary, request);
	if (request->kind == KIND_UPROBE)
		TRY(find_functions(finder, binary, request->pattern));
	return request->kind == KIND_USER_SITE ||
			       (request->origin == FROM_USER && !is_glob(request->pattern))
		       ? find_sites(finder, binary, request->pattern)
		       : NULL;
}
