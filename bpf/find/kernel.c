/* Kernel functions and tracepoints. */
#include <glob.h>

#include "base/files.h"
#include "bpf/find/find.h"
#include "engine/filter.h"

bool is_in_module(const struct kernel_function *function, const char *module)
{
	char bare[64] = "";
	if (function->module)
		sscanf(function->module, "[%63[^]]", bare);
	return function->module && pattern_matches(module, bare);
}

static bool is_asked_for(const struct kernel_function *function, const struct request *request)
{
	char stem[512];
	struct span plain = symbol_stem(function->name);
	if (request->group && !is_in_module(function, request->group))
		return false;
	if (pattern_matches(request->pattern, function->name))
		return true;
	snprintf(stem, sizeof(stem), "%.*s", (int)plain.length, plain.at);
	return plain.at[plain.length] && pattern_matches(request->pattern, stem);
}

static const char *obstacle_for(const struct kernel_functions *kernel,
				const struct kernel_function *function)
{
	struct kernel_function *first = kernel_function_at(kernel, function->address);
	if (strstr(function->name, ".cold"))
		return "the cold part of a function";
	bool is_listed = false;
	for_each_alias(alias, kernel, first)
		is_listed |= alias->is_listed;
	const char *hazard = kernel_function_hazard(kernel, first, first->address);
	return hazard ? hazard : is_listed ? NULL : "untraceable: ftrace does not offer it";
}

/* Of the names of a system call, the one that stacks show comes first. */
static const struct kernel_function *name_for(const struct kernel_functions *kernel,
					      const struct kernel_function *function,
					      const struct request *request)
{
	const struct kernel_function *best = function;
	struct kernel_function *first = kernel_function_at(kernel, function->address);
	for_each_alias(alias, kernel, first) {
		if (alias->is_taken)
			return alias;
		if (span_starts(span_of(alias->name), "__x64_") && is_asked_for(alias, request))
			best = alias;
	}
	return best;
}

static struct perun_error *add_function(struct finder *finder, struct kernel_function *function,
					const struct request *request)
{
	AUTO_FREE char *locator = NULL, *alias = NULL;
	const struct kernel_function *named = name_for(&finder->kernel, function, request);
	/* Without its module, which another kernel may have built in. */
	struct span stem = symbol_stem(function->name);
	TRY(format_string(&locator, "%.*s%s%s", (int)stem.length, stem.at,
			  request->group ? "@" : "", request->group ? request->group : ""));
	if (named != function)
		TRY(format_string(&alias, "another name of %s", named->name));
	function->is_taken = !alias;
	const char *obstacle = alias ? alias : obstacle_for(&finder->kernel, function);
	bool is_expected = request->origin != FROM_PROFILE && !is_glob(request->pattern) &&
			   !alias && !strstr(function->name, ".cold");
	return finder_add(finder,
			  (struct probe){ request->kind, request->kind != ANY_KIND, function->name,
					  function->module ? function->module : KERNEL_OBJECT,
					  .locator = locator, .address = function->address,
					  .dropped = obstacle,
					  .is_missed = obstacle && is_expected });
}

struct perun_error *find_kernel_functions(struct finder *finder, const struct request *request)
{
	struct kernel_functions *kernel = &finder->kernel;
	if (is_glob(request->pattern)) {
		vec_for_each(function, &kernel->all)
			if (is_asked_for(function, request))
				TRY(add_function(finder, function, request));
		return NULL;
	}
	for (uint32_t id = kernel_function_of_stem(kernel, symbol_stem(request->pattern));
	     id != NONE; id = kernel->all.at[id].next_of_stem)
		if (is_asked_for(&kernel->all.at[id], request))
			TRY(add_function(finder, &kernel->all.at[id], request));
	return NULL;
}

/* @path ends in SYSTEM/NAME/format. */
static struct perun_error *add_tracepoint(struct finder *finder, const struct request *request,
					  char *path)
{
	SCOPED_VEC byte_vec format = { 0 };
	AUTO_FREE char *name = NULL;
	TRY(read_whole_file(path, &format));
	*strrchr(path, '/') = '\0';
	char *event = strrchr(path, '/');
	*event++ = '\0';
	const char *system = strrchr(path, '/') + 1;
	TRY(format_string(&name, "%s:%s", system, event));
	bool is_own = !strcmp(system, "ftrace");
	return finder_add(
		finder,
		(struct probe){ KIND_TRACEPOINT, true, name, TRACEPOINT_OBJECT, .locator = name,
				.group = system, .format = format.at,
				.dropped = is_own ? "untraceable: it is ftrace's own" : NULL,
				.is_missed = is_own && !is_glob(request->group) &&
					     !is_glob(request->pattern) });
}

struct perun_error *find_tracepoints(struct finder *finder, const struct request *request)
{
	AUTO_FREE char *pattern = NULL;
	__attribute__((cleanup(globfree))) glob_t found = { 0 };
	TRY(format_string(&pattern, "%s/events/%s/%s/format", finder->tracefs, request->group,
			  request->pattern));
	if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
		return &out_of_memory;
	for (size_t i = 0; i < found.gl_pathc; i++)
		TRY(add_tracepoint(finder, request, found.gl_pathv[i]));
	return NULL;
}
