/* What a .perf file says about itself: the command, the machine, labels and statistics. */
#include <ctype.h>

#include "formats/upstream.h"
#include "formats/upstream_document.h"

enum {
	MAX_LABELS = 1000,
	MAX_UNITS = 100,
	MAX_NAME_PART = 24,
};

static struct perun_error *keep(struct upstream_document *document, const struct json_value *value,
				struct span *ret)
{
	struct number_text digits;
	uint32_t id;
	TRY(string_id(&document->texts, span_trim(scalar_text(value, &digits)), &id));
	*ret = document->texts.strings.at[id];
	return NULL;
}

struct perun_error *upstream_label(struct upstream_document *document, struct span key,
				   struct span value)
{
	struct run *run = builder_run(document->builder);
	if (!value.length || span_is(value, "?"))
		return NULL;
	if (key.length && run->labels.count < MAX_LABELS)
		return run_set_label(run, &document->builder->profile->strings, key, value);
	document->header.dropped_labels++;
	return NULL;
}

static struct perun_error *label(struct upstream_document *document, const char *key,
				 const struct json_value *value)
{
	struct number_text digits;
	document->header.dropped_labels += value->type >= JSON_ARRAY;
	return upstream_label(document, span_of(key), scalar_text(value, &digits));
}

static struct perun_error *fact(struct upstream_document *document, enum run_fact fact,
				const struct json_value *value)
{
	struct span text = json_text(value);
	return span_is(text, "?") ? NULL : builder_fact(document->builder, fact, text);
}

static struct perun_error *read_origin(struct upstream_document *document,
				       const struct json_value *origin)
{
	struct span text = json_text(origin);
	if ((text.length == 40 || text.length == 64) && span_consists_of(text, "0123456789abcdef"))
		return fact(document, RUN_COMMIT, origin);
	return label(document, "origin", origin);
}

static struct perun_error *read_units(struct upstream_document *document,
				      const struct json_value *units)
{
	for (size_t i = 0; units->type == JSON_OBJECT && i < units->count; i += 2) {
		struct span type, unit;
		if (document->header.units.count == MAX_UNITS)
			return fail("there are more units than the limit of %d", MAX_UNITS);
		TRY(keep(document, &units->items[i], &type));
		TRY(keep(document, &units->items[i + 1], &unit));
		TRY(vec_push(&document->header.units, (struct label){ type.at, unit.at }));
	}
	return NULL;
}

static struct perun_error *read_exit_codes(struct upstream_header *header,
					   const struct json_value *codes)
{
	bool is_list = codes->type == JSON_ARRAY;
	header->exit_codes.count = 0;
	for (size_t i = 0; i < (is_list ? json_length(codes) : 1); i++) {
		int64_t code = scalar_integer(is_list ? json_item(codes, i) : codes, INT64_MIN);
		TRY(vec_push(&header->exit_codes,
			     code == INT64_MIN ? NO_EXIT_STATUS : upstream_exit_status(code)));
	}
	return NULL;
}

/* The oldest files have these beside their resources. */
static struct perun_error *read_header_member(struct upstream_document *document, struct span key,
					      const struct json_value *value)
{
	struct upstream_header *header = &document->header;
	if (span_is(key, "type"))
		return keep(document, value, &header->type);
	if (span_is(key, "cmd"))
		return keep(document, value, &header->cmd);
	if (span_is(key, "args") || span_is(key, "params") || span_is(key, "param"))
		return keep(document, value, &header->args);
	if (span_is(key, "workload"))
		return keep(document, value, &header->workload);
	if (span_is(key, "label"))
		return label(document, "label", value);
	if (span_is(key, "units"))
		return read_units(document, value);
	return span_is(key, "exitcode") ? read_exit_codes(header, value) : NULL;
}

static struct perun_error *read_header(struct upstream_document *document,
				       const struct json_value *header)
{
	for (size_t i = 0; header->type == JSON_OBJECT && i < header->count; i += 2)
		TRY(read_header_member(document, json_text(&header->items[i]),
				       &header->items[i + 1]));
	return NULL;
}

static struct perun_error *read_collector(struct upstream_document *document,
					  const struct json_value *collector)
{
	const struct json_value *params = json_member(collector, "params");
	document->header.repeat = scalar_integer(json_member(params, "repeat"), 0);
	TRY(keep(document, json_member(params, "engine"), &document->header.engine));
	TRY(keep(document, json_member(collector, "name"), &document->header.collector));
	if (span_is(document->header.collector, "???"))
		document->header.collector = span_of("elk");
	return NULL;
}

static struct perun_error *read_postprocessors(struct upstream_document *document,
					       const struct json_value *all)
{
	byte_vec *names = &document->header.postprocessors;
	for (size_t i = 0; i < json_length(all); i++) {
		struct span name = json_text(json_member(json_item(all, i), "name"));
		TRY(vec_push(names, ' '));
		TRY(vec_append(names, name.at, name.length));
	}
	return NULL;
}

static struct perun_error *read_machine(struct upstream_document *document,
					const struct json_value *machine)
{
	const struct json_value *first_cpu = json_item(json_member(machine, "cpu_details"), 0);
	TRY(fact(document, RUN_MACHINE, json_member(machine, "host")));
	TRY(fact(document, RUN_ARCHITECTURE, json_member(machine, "architecture")));
	TRY(fact(document, RUN_KERNEL, json_member(machine, "release")));
	TRY(fact(document, RUN_CPU, json_member(first_cpu, "model name")));
	TRY(label(document, "cpus", json_member(json_member(machine, "cpu"), "total")));
	TRY(label(document, "memory", json_member(json_member(machine, "memory"), "total_ram")));
	return label(document, "boot_info", json_member(machine, "boot_info"));
}

static struct perun_error *read_metadata(struct upstream_document *document,
					 const struct json_value *all)
{
	/* The first files that had any have an object. */
	for (size_t i = 0; all->type == JSON_OBJECT && i < all->count; i += 2)
		TRY(label(document, all->items[i].text, &all->items[i + 1]));
	for (size_t i = 0; i < json_length(all); i++)
		TRY(label(document, json_text(json_member(json_item(all, i), "name")).at,
			  json_member(json_item(all, i), "value")));
	return NULL;
}

static struct perun_error *read_stats(struct upstream_document *document,
				      const struct json_value *all)
{
	struct upstream_stats *stats = &document->header.stats;
	document->header.dropped_labels += all->type == JSON_OBJECT ? all->count / 2 : 0;
	for (size_t i = 0; i < json_length(all); i++) {
		const struct json_value *stat = json_item(all, i);
		const struct json_value *values = json_member(stat, "value");
		TRY(upstream_stats_add(stats, json_text(json_member(stat, "name")),
				       json_text(json_member(stat, "cmp")),
				       json_text(json_member(stat, "unit"))));
		bool is_list = values->type == JSON_ARRAY;
		for (size_t run = 0; run < (is_list ? json_length(values) : 1); run++) {
			struct number_text digits;
			const struct json_value *value = is_list ? json_item(values, run) : values;
			TRY(upstream_stats_push(stats, stats->all.count - 1,
						value->type == JSON_NULL
							? span_of("NaN")
							: scalar_text(value, &digits)));
		}
	}
	return NULL;
}

static const struct description {
	const char *key;
	struct perun_error *(*read)(struct upstream_document *, const struct json_value *);
} descriptions[] = {
	{ "header", read_header },	  { "origin", read_origin },
	{ "minor_version", read_origin }, { "collector_info", read_collector },
	{ "collector", read_collector },  { "postprocessors", read_postprocessors },
	{ "machine", read_machine },	  { "metadata", read_metadata },
	{ "stats", read_stats },
};

static const struct description *description_of(struct span key)
{
	for (size_t i = 0; i < COUNT_OF(descriptions); i++)
		if (span_is(key, descriptions[i].key))
			return &descriptions[i];
	return NULL;
}

bool upstream_is_description(struct span key)
{
	return description_of(key);
}

struct perun_error *upstream_describe(struct upstream_document *document, struct span key,
				      const struct json_value *value)
{
	const struct description *known = description_of(key);
	return known ? known->read(document, value) : read_header_member(document, key, value);
}

static struct perun_error *append_word(byte_vec *line, struct span word)
{
	TRY(vec_append(line, " ", line->count && word.length));
	return vec_append(line, word.at, word.length);
}

/* Add the plain words of @text to @name. Sets *@lossy if they do not say all of it. */
static struct perun_error *append_slug(byte_vec *name, struct span text, bool *lossy)
{
	size_t limit = name->count + MAX_NAME_PART;
	bool in_word = false;
	for (const char *at = text.at; at < span_end(text); at++) {
		bool plain = isascii(*at) && (isalnum(*at) || strchr("_.+=", *at));
		*lossy |= (!plain && *at != ' ') || name->count >= limit;
		if (name->count >= limit)
			break;
		TRY(vec_append(name, "-", plain && !in_word && name->count));
		TRY(vec_append(name, at, plain));
		in_word = plain;
	}
	return NULL;
}

/*
 * Upstream compares profiles of one command, collector and list of postprocessors. The name says
 * all three, and depends on nothing else, so that later imports find it again.
 */
static struct perun_error *choose_name(struct upstream_document *document, struct span program,
				       struct span arguments)
{
	const struct upstream_header *header = &document->header;
	SCOPED_VEC byte_vec name = { 0 };
	bool lossy = false, ignored = false;
	TRY(append_slug(&name, program, &ignored));
	TRY(append_slug(&name, arguments, &lossy));
	if (lossy || program.length > MAX_NAME_PART) {
		char hash[16];
		snprintf(hash, sizeof(hash), "%06" PRIx32,
			 hash_pair(hash_bytes(program.at, program.length),
				   hash_bytes(arguments.at, arguments.length)) >>
				 8);
		TRY(append_slug(&name, span_of(hash), &ignored));
	}
	TRY(append_slug(&name, header->collector.length ? header->collector : span_of("upstream"),
			&ignored));
	TRY(append_slug(&name, span_of_bytes(&header->postprocessors), &ignored));
	return profile_keep(document->builder->profile, span_of_bytes(&name),
			    &builder_run(document->builder)->name);
}

struct perun_error *upstream_name_run(struct upstream_document *document)
{
	const struct upstream_header *header = &document->header;
	SCOPED_VEC byte_vec line = { 0 };
	TRY(append_word(&line, header->cmd));
	TRY(append_word(&line, header->args));
	TRY(append_word(&line, header->workload));
	struct span arguments = span_of_bytes(&line);
	TRY(builder_fact(document->builder, RUN_COMMAND, arguments));
	struct span program = span_basename(span_next_word(&arguments));
	TRY(builder_fact(document->builder, RUN_PROGRAM, program));
	TRY(upstream_label(document, span_of("collector"), header->collector));
	TRY(upstream_label(document, span_of("workload"), header->workload));
	TRY(upstream_label(document, span_of("postprocessors"),
			   span_trim(span_of_bytes(&header->postprocessors))));
	return choose_name(document, program, span_trim(arguments));
}
