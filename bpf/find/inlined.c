/* The debug files of the running kernel and its modules, and the inlined sites in them. */
#include <fts.h>
#include <sys/utsname.h>

#include "bpf/find/find.h"
#include "engine/filter.h"

struct perun_error *inlined_sites_of(struct finder *finder, const void *owner,
				     struct inlined_sites **ret)
{
	vec_for_each(sites, &finder->inlined) {
		*ret = sites;
		if (sites->owner == owner)
			return NULL;
	}
	TRY(vec_push(&finder->inlined, (struct inlined_sites){ 0 }));
	*ret = vec_last(&finder->inlined);
	return NULL;
}

static struct perun_error *try_modules(struct inlined_sites *sites, char *directory,
				       const char *module, const struct build_id *id)
{
	FTS *walk = fts_open((char *const[]){ directory, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	struct perun_error *error = NULL;
	for (FTSENT *entry; walk && !error && !sites->session && (entry = fts_read(walk));) {
		AUTO_FREE char *name = NULL;
		if (strstr(entry->fts_name, ".ko") &&
		    !(error = module_name(entry->fts_name, &name)) && !strcmp(name, module))
			error = inlined_sites_open(sites, entry->fts_path, id);
	}
	if (walk)
		fts_close(walk);
	return error;
}

static struct perun_error *open_debug_file(const struct symbol_paths *paths, const char *module,
					   struct inlined_sites *sites)
{
	static const char *const places[] = { "%s/usr/lib/debug/lib/modules/%s%s",
					      "%s/lib/modules/%s/build%s" };
	AUTO_FREE char *notes = NULL;
	struct utsname system = { 0 };
	uname(&system);
	TRY(module ? format_string(&notes, "/sys/module/%.*s/notes/.note.gnu.build-id",
				   (int)strlen(module) - 2, module + 1)
		   : format_string(&notes, "/sys/kernel/notes"));
	struct build_id id = build_id_from_notes(notes);
	if (!module && paths->vmlinux) {
		TRY(inlined_sites_open(sites, paths->vmlinux, &id));
		return sites->session
			       ? NULL
			       : fail("'%s' is not this kernel with its debug information; give "
				      "the one with build id %s",
				      paths->vmlinux, build_id_format(&id).hex);
	}
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_FREE char *path = NULL;
		TRY(format_string(&path, places[i], paths->symfs ? paths->symfs : "",
				  system.release, module ? "" : "/vmlinux"));
		TRY(module ? try_modules(sites, path, module, &id)
			   : inlined_sites_open(sites, path, &id));
	}
	return NULL;
}

/* By its symbol and the offset in that, as the kernel and its modules are loaded anywhere. */
static struct kernel_function *find_host(const struct kernel_functions *kernel,
					 const struct inlined_sites *sites, const char *module,
					 uint64_t *address)
{
	uint64_t offset = 0;
	const char *name = inlined_sites_symbol(sites, *address, &offset);
	struct kernel_function *host = NULL;
	for (uint32_t id = name ? kernel_function_of_stem(kernel, symbol_stem(name)) : NONE;
	     id != NONE; id = kernel->all.at[id].next_of_stem) {
		struct kernel_function *function = &kernel->all.at[id];
		/* Whole pages are moved, which tells namesakes apart. */
		if (function->module == module && !strcmp(function->name, name) &&
		    (!host ||
		     !((function->address + offset - *address) & (module ? 0xfff : 0x1fffff))))
			host = function;
	}
	*address = host ? host->address + offset : 0;
	return host;
}

static struct perun_error *add_kernel_site(struct finder *finder, const struct inlined_sites *sites,
					   const struct inlined_site *site, const char *module)
{
	AUTO_FREE char *locator = NULL;
	uint64_t address = site->address;
	const struct kernel_function *host = find_host(&finder->kernel, sites, module, &address);
	/* Such as code that is freed after the start. */
	if (!host)
		return NULL;
	TRY(format_string(&locator, "%s%s%.*s", site->name, module ? "@" : "",
			  module ? (int)strlen(module) - 2 : 0, module ? module + 1 : ""));
	struct kernel_function *first = kernel_function_at(&finder->kernel, host->address);
	const char *hazard = kernel_function_hazard(&finder->kernel, first, address);
	return finder_add(finder,
			  (struct probe){ KIND_KERNEL_SITE, true, site->name,
					  module ? module : KERNEL_OBJECT, .host = host->name,
					  .locator = locator, .address = address, .dropped = hazard,
					  .is_missed = hazard });
}

static struct perun_error *find_sites_in(struct finder *finder, const char *module,
					 const struct request *request, bool is_needed)
{
	static const char kernel[] = KERNEL_OBJECT;
	struct inlined_sites *sites = NULL;
	TRY(inlined_sites_of(finder, module ? module : kernel, &sites));
	if (!sites->owner)
		TRY(open_debug_file(&finder->binaries.paths, module, sites));
	sites->owner = module ? module : kernel;
	if (!sites->session && is_needed)
		return fail(
			"'%s' needs the debug information of %s; install linux-image-$(uname -r)-dbg, "
			"or give %s",
			request->text, module ? module : "the kernel",
			module ? "--symfs" : "--vmlinux");
	vec_for_each(site, &sites->all)
		if (pattern_matches(request->pattern, site->name))
			TRY(add_kernel_site(finder, sites, site, module));
	return NULL;
}

struct perun_error *find_kernel_sites(struct finder *finder, const struct request *request,
				      bool is_needed)
{
	if (!request->group)
		return find_sites_in(finder, NULL, request, is_needed);
	vec_for_each(module, &finder->kernel.kallsyms.modules.strings)
		if (is_in_module(&(struct kernel_function){ .module = module->at }, request->group))
			TRY(find_sites_in(finder, module->at, request, is_needed));
	return NULL;
}
