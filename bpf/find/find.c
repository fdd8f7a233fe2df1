#include "bpf/find/find.h"

#include "base/nearest.h"
#include "engine/names.h"

void finder_release(struct finder *finder)
{
	vec_for_each(sites, &finder->inlined)
		inlined_sites_release(sites);
	vec_release(&finder->inlined);
	kernel_functions_release(&finder->kernel);
	binary_set_release(&finder->binaries);
}

struct perun_error *finder_add(struct finder *finder, struct probe probe)
{
	finder->matches++;
	return probe_list_add(finder->probes, probe);
}

static struct perun_error *find_by_other_name(struct finder *finder, struct request request)
{
	AUTO_FREE char *other = NULL;
	struct span name = span_of(request.pattern);
	const char *suffix = span_drop_suffix(&name, ALLOCATOR_SUFFIX) ? "" : ALLOCATOR_SUFFIX;
	TRY(format_string(&other, "%.*s%s", (int)name.length, name.at, suffix));
	request.pattern = other;
	return find_kernel_functions(finder, &request);
}

static struct perun_error *find_in_kernel(struct finder *finder, const struct request *request)
{
	if (!finder->kernel.all.count)
		TRY(kernel_functions_read(&finder->kernel, finder->tracefs));
	if (request->kind == KIND_KERNEL_SITE)
		return find_kernel_sites(finder, request, true);
	TRY(find_kernel_functions(finder, request));
	if (!finder->matches && !is_glob(request->pattern))
		TRY(find_by_other_name(finder, *request));
	return request->kind == ANY_KIND && request->origin == FROM_USER &&
			       !is_glob(request->pattern)
		       ? find_kernel_sites(finder, request, false)
		       : NULL;
}

static const char *advice_for(const struct request *request)
{
	switch (request->kind) {
	case KIND_TRACEPOINT:
		return "no tracepoint; 'perf list tracepoint' has them";
	case KIND_USDT:
		return "no USDT probe; 'readelf -n' lists them";
	case KIND_UPROBE:
		return "no function of that file; if it is stripped, install its debug symbols";
	case KIND_KERNEL_SITE:
	case KIND_USER_SITE:
		return "no inlined function; check its name, and that there is debug information";
	default:
		return NULL;
	}
}

static struct perun_error *nothing_matches(const struct finder *finder,
					   const struct request *request)
{
	if (advice_for(request))
		return fail("'%s' matches %s", request->text, advice_for(request));
	struct nearest nearest = { span_of(request->pattern) };
	vec_for_each(function, &finder->kernel.all)
		nearest_offer(&nearest, function->name);
	return fail(
		"'%s' matches no kernel function; %ssee /proc/kallsyms, load its module, or if it is inlined give --vmlinux",
		request->text, nearest_guess(&nearest).text);
}

struct perun_error *find_probes(struct finder *finder, const struct request *request)
{
	finder->matches = 0;
	TRY(request->path		       ? find_in_binary(finder, request)
	    : request->kind == KIND_TRACEPOINT ? find_tracepoints(finder, request)
					       : find_in_kernel(finder, request));
	if (finder->matches)
		return NULL;
	if (request->origin == FROM_USER)
		return nothing_matches(finder, request);
	return finder_add(finder, (struct probe){ request->kind, .name = request->pattern,
						  .object = "", .dropped = "it is not there",
						  .is_missed = request->origin == FROM_PLAN });
}
