#include "bpf/request.h"

#include "base/sort.h"
#include "model/costs.h"

enum {
	MAX_REQUESTS = 1 << 20
};

const char *kind_name(enum probe_kind kind)
{
	static const char *const names[] = {
		[KIND_FENTRY] = "fentry",    [KIND_KPROBE] = "kprobe",
		[KIND_MULTI] = "multi",	     [KIND_SESSION] = "session",
		[KIND_UPROBE] = "uprobe",    [KIND_TRACEPOINT] = "tracepoint",
		[KIND_USDT] = "usdt",	     [KIND_KERNEL_SITE] = "inline",
		[KIND_USER_SITE] = "inline", [ANY_KIND] = "any",
	};
	return names[kind];
}

void requests_release(struct requests *requests)
{
	vec_release(&requests->all);
	vec_release(&requests->skipped);
	string_pool_release(&requests->strings);
}

/* Take what comes before the first @separator. False if there is none, or nothing before it. */
static bool take_part(struct span *text, char separator, struct span *ret)
{
	const char *end = memchr(text->at, separator, text->length);
	if (!end || end == text->at)
		return false;
	*ret = span_between(text->at, end);
	*text = span_from(*text, ret->length + 1);
	return true;
}

struct parts {
	struct span path, group, pattern;
};

/* Gives the form that it should have had, if it has not. */
static const char *split(struct span text, enum probe_kind *kind, struct parts *parts)
{
	bool is_right = true, has_colon = memchr(text.at, ':', text.length);
	const char *form = "[KIND:]GLOB[@MODULE]";
	if (*kind == KIND_KERNEL_SITE && has_colon)
		*kind = KIND_USER_SITE;
	if (*kind == KIND_UPROBE || *kind == KIND_USER_SITE || *kind == KIND_USDT) {
		form = *kind == KIND_USDT ? "usdt:FILE:PROVIDER:GLOB" : "KIND:FILE:GLOB";
		is_right = take_part(&text, ':', &parts->path) &&
			   (*kind != KIND_USDT || take_part(&text, ':', &parts->group));
	} else if (*kind == KIND_TRACEPOINT) {
		form = "tracepoint:SYSTEM:GLOB";
		is_right = take_part(&text, ':', &parts->group) &&
			   !memchr(text.at, '/', text.length) &&
			   !memchr(parts->group.at, '/', parts->group.length);
	} else {
		struct span function;
		if (take_part(&text, '@', &function)) {
			parts->group = text;
			text = function;
			is_right = parts->group.length &&
				   !memchr(parts->group.at, '/', parts->group.length);
		}
		is_right &= !has_colon && !memchr(text.at, ' ', text.length);
	}
	parts->pattern = text;
	return is_right && text.length ? NULL : form;
}

static struct perun_error *keep_if_any(struct requests *requests, struct span text,
				       const char **ret)
{
	return text.length ? string_keep(&requests->strings, text, ret) : NULL;
}

struct perun_error *requests_add(struct requests *requests, struct span text,
				 enum request_origin origin)
{
	struct request request = { .kind = ANY_KIND, .origin = origin };
	struct span rest = text, prefix;
	struct parts parts = { 0 };
	if (memchr(text.at, '\0', text.length))
		return fail("a probe has a NUL byte; give a text file");
	if (take_part(&rest, ':', &prefix)) {
		request.kind = 0;
		while (request.kind < PROBE_KINDS && !span_is(prefix, kind_name(request.kind)))
			request.kind++;
		if (request.kind == PROBE_KINDS)
			return fail(
				"'%.*s' is no kind of probe; choose from fentry, kprobe, multi, "
				"session, tracepoint, uprobe, usdt and inline",
				SPAN_EXCERPT(prefix));
	}
	const char *form = split(rest, &request.kind, &parts);
	if (form)
		return fail("'%.*s' is no probe; write it as %s", SPAN_EXCERPT(text), form);
	if (requests->all.count == MAX_REQUESTS)
		return fail("there are more than %d probes; use globs", MAX_REQUESTS);
	TRY(string_keep(&requests->strings, text, &request.text));
	TRY(keep_if_any(requests, parts.path, &request.path));
	TRY(keep_if_any(requests, parts.group, &request.group));
	TRY(keep_if_any(requests, parts.pattern, &request.pattern));
	return vec_push(&requests->all, request);
}

struct perun_error *requests_skip(void *state, struct span glob)
{
	struct requests *requests = state;
	const char *kept = NULL;
	TRY(string_keep(&requests->strings, glob, &kept));
	return vec_push(&requests->skipped, kept);
}

struct perun_error *requests_read(struct requests *requests, struct input *input,
				  enum request_origin origin)
{
	for (size_t before = requests->all.count;;) {
		struct span line;
		TRY(input_line(input, &line));
		if (!line.at)
			return requests->all.count > before ? NULL : fail("it names no probe");
		/* The name of a lambda has a '#' too, but no blank before it. */
		for (size_t at = 0; at < line.length; at++)
			if (line.at[at] == '#' && (!at || is_blank(line.at[at - 1])))
				line.length = at;
		line = span_trim(line);
		if (line.length)
			TRY(error_wrap(requests_add(requests, line, origin), "line %" PRIu64,
				       input->line));
	}
}

static bool begins_interrupt(const struct function *function)
{
	struct span name = span_of(function->name);
	return span_starts(name, "asm_sysvec_") || span_is(name, "asm_common_interrupt") ||
	       span_is(name, "asm_exc_nmi") || span_is(name, "[hardirq]");
}

static bool is_probeable(const struct function *function)
{
	return function_is_in_kernel(function) && *function->name && !function->inlined &&
	       !strpbrk(function->name, "[:@ *?");
}

struct perun_error *requests_from_profile(struct requests *requests,
					  const struct perun_profile *profile)
{
	AUTO_FREE bool *in_interrupt = NULL;
	AUTO_FREE bool *is_asked = NULL;
	AUTO_FREE struct function_cost *costs = NULL;
	SCOPED_VEC VEC(struct keyed) order = { 0 };
	TRY(ALLOCATE(in_interrupt, profile->nodes.count));
	TRY(ALLOCATE(is_asked, profile->functions.count));
	TRY(function_costs(profile, profile->metrics.at, &costs));
	for (size_t i = 1; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.at[i];
		const struct function *function = &profile->functions.at[node.function];
		in_interrupt[i] = in_interrupt[node.parent] || begins_interrupt(function);
		if (in_interrupt[i] || is_asked[node.function] || !is_probeable(function))
			continue;
		is_asked[node.function] = true;
		TRY(vec_push(&order, (struct keyed){ ~signed_key(costs[node.function].total),
						     node.function }));
	}
	TRY(sort_keyed(order.at, order.count));
	vec_for_each(entry, &order)
		TRY(requests_add(requests, symbol_stem(profile->functions.at[entry->payload].name),
				 FROM_PROFILE));
	return NULL;
}
