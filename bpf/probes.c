#include "bpf/probes.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/output_file.h"
#include "views/json.h"

void probe_list_release(struct probe_list *list)
{
	vec_release(&list->all);
	string_pool_release(&list->strings);
	id_table_release(&list->index);
}

static bool is_same(const struct probe *a, const struct probe *b)
{
	return a->address == b->address && a->name == b->name && a->path == b->path &&
	       a->group == b->group && !a->host == !b->host;
}

struct perun_error *probe_list_add(struct probe_list *list, struct probe probe)
{
	probe.file = probe.file ? probe.file : "";
	probe.host_file = probe.host_file ? probe.host_file : "";
	const char **texts[] = { &probe.name,	   &probe.object,  &probe.file, &probe.host,
				 &probe.host_file, &probe.locator, &probe.path, &probe.group,
				 &probe.format,	   &probe.dropped };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (*texts[i])
			TRY(string_keep(&list->strings, span_of(*texts[i]), texts[i]));
	uint32_t hash = hash_pair(probe.address, (uintptr_t)probe.name);
	if (id_table_find(&list->index, hash, id, is_same(&list->all.at[id], &probe)) != NONE)
		return NULL;
	TRY(id_table_add(&list->index, hash, list->all.count));
	return vec_push(&list->all, probe);
}

struct perun_error *probe_drop(struct probe_list *list, struct probe *probe, const char *format,
			       ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct perun_error *error =
		string_vformat(&list->strings, &probe->dropped, format, arguments);
	va_end(arguments);
	return error;
}

struct perun_error *probe_list_skip(struct probe_list *list, size_t first,
				    const struct requests *requests)
{
	for (size_t i = first; requests->skipped.count && i < list->all.count; i++) {
		struct probe *probe = &list->all.at[i];
		AUTO_FREE char *stem = NULL;
		TRY(format_string(&stem, "%.*s", (int)symbol_stem(probe->name).length,
				  probe->name));
		vec_for_each(glob, &requests->skipped)
			if (!probe->dropped &&
			    (!fnmatch(*glob, probe->name, 0) || !fnmatch(*glob, stem, 0)))
				TRY(probe_drop(list, probe, "skipped as '%s'", *glob));
	}
	return NULL;
}

size_t probe_list_count(const struct probe_list *list, enum probe_kind kind)
{
	size_t count = 0;
	vec_for_each(probe, &list->all)
		count += !probe->dropped && (kind == ANY_KIND || probe->kind == kind);
	return count;
}

struct kind_names probe_list_kinds(const struct probe_list *list)
{
	struct kind_names names = { "" };
	char *end = names.text;
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
		if (probe_list_count(list, kind) && !strstr(names.text, kind_name(kind)))
			end = stpcpy(stpcpy(end, *names.text ? ", " : ""), kind_name(kind));
	return names;
}

static struct perun_error *fill_probe(void *list, size_t row, struct cell *cells)
{
	const struct probe *probe = &((const struct probe_list *)list)->all.at[row];
	enum style style = probe->dropped ? STYLE_DIM : STYLE_PLAIN;
	const char *texts[] = { probe->dropped ? "dropped" : kind_name(probe->kind), probe->name,
				probe->object, probe->host, probe->dropped };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		cells[i] = (struct cell){ texts[i], .style = style };
	return NULL;
}

struct perun_error *probe_list_print(const struct probe_list *list, const struct terminal *terminal)
{
	static const struct table_column columns[] = { { "Probe", FIT_WORD, 0 },
						       { "Function", FIT_KEEP_START, 0 },
						       { "Object", FIT_KEEP_START, 1 },
						       { "Inlined in", FIT_KEEP_START, 0 },
						       { "Reason", FIT_KEEP_START, 0 } };
	return table_print(terminal, columns, COUNT_OF(columns), list->all.count, fill_probe,
			   (void *)list);
}

void probe_list_json(const struct probe_list *list, FILE *out)
{
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_open(&json, "probes", '[');
	vec_for_each(probe, &list->all) {
		json_open(&json, NULL, '{');
		json_string(&json, "name", probe->name);
		json_string(&json, "object", probe->object);
		json_string(&json, "inlined_in", probe->host);
		json_string(&json, "kind", probe->dropped ? NULL : kind_name(probe->kind));
		json_string(&json, "dropped", probe->dropped);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}

/*
 * One line may mean a function and its split-off parts, which fentry cannot take. The line has the
 * function's kind, and the parts fall back again.
 */
static struct perun_error *add_lines(const struct probe_list *list, enum probe_kind kind,
				     struct string_pool *functions, struct string_pool *lines)
{
	vec_for_each(probe, &list->all) {
		const char *line = "";
		if (probe->dropped || probe->kind != kind)
			continue;
		if (kind_is_for_kernel_functions(kind)) {
			if (string_is_known(functions, span_of(probe->locator)))
				continue;
			TRY(string_keep(functions, span_of(probe->locator), &line));
		}
		TRY(string_format(lines, &line, "%s:%s", kind_name(kind), probe->locator));
		if (strpbrk(line, "\r\n") || strstr(line, " #"))
			return fail("a plan cannot hold the name '%s'; rename the file", line);
	}
	return NULL;
}

struct perun_error *probe_list_save(const struct probe_list *list, const char *path)
{
	SCOPED(output_file) file = { 0 };
	SCOPED(string_pool) functions = { 0 };
	SCOPED(string_pool) lines = { 0 };
	for (enum probe_kind kind = 0; kind < PROBE_KINDS; kind++)
		TRY(add_lines(list, kind, &functions, &lines));
	bool is_new = access(path, F_OK);
	TRY(output_file_open(&file, path));
	fputs("# A plan for 'perun ktrace --plan'.\n", file.stream);
	vec_for_each(line, &lines.strings)
		fprintf(file.stream, "%s\n", line->at);
	TRY(output_file_commit(&file));
	if (is_new)
		give_to_sudo_user(path);
	return NULL;
}
