/* The primitive "sharing": costs by line, and a marker for each cache line that changed hands. */
#include <stdio.h>

#include "contrib/llvm/read/reader.h"

static const struct {
	const char *name, *unit;
	enum perun_noise noise;
} kinds[SHARING_COUNTS] = {
	[SHARING_FALSE] = { "false_sharing", "count", PERUN_TIMED },
	[SHARING_TRUE] = { "true_sharing", "count", PERUN_TIMED },
	[SHARING_LOCKS] = { "locks", "count", PERUN_EXACT },
	[SHARING_LOCK_TIME] = { "lock_time", "ns", PERUN_TIMED },
	[SHARING_MAPPED_BYTES] = { "shared_bytes", "bytes", PERUN_EXACT },
	[SHARING_MAPPED_WRITES] = { "shared_writes", "count", PERUN_EXACT },
};

/* 0 if its module is missing. */
static struct perun_error *site_of(struct tally_reader *reader, struct tally_spot spot,
				   uint32_t *ret)
{
	struct tally_module *module = find_module(reader, spot.module);
	*ret = 0;
	if (module && spot.function >= module->functions.count)
		return fail("a write is in no function" TALLY_DAMAGED);
	return module ? function_site(reader, module, &module->functions.at[spot.function],
				      spot.place, ret)
		      : NULL;
}

static struct perun_error *add_line_field(struct perun_builder *builder, const char *key,
					  uint32_t id)
{
	const struct perun_profile *profile = builder->profile;
	const struct site *site = &profile->sites.at[id];
	AUTO_FREE char *text = NULL;
	if (!id)
		return NULL;
	TRY(site->line ? format_string(&text, "%s:%" PRIu32,
				       span_basename(profile->texts.strings.at[site->file]).at,
				       site->line)
		       : format_string(&text, "%s", profile->functions.at[site->function].name));
	return perun_builder_event_text(builder, key, text);
}

static struct perun_error *add_marker(struct tally_reader *reader,
				      const struct tally_sharing *found, struct cost where,
				      uint32_t site, int kind)
{
	struct perun_builder *builder = reader->builder;
	uint32_t other;
	char address[24];
	snprintf(address, sizeof(address), "0x%" PRIx64, found->key.address);
	TRY(site_of(reader, found->key.other, &other));
	TRY(perun_builder_event(builder, found->time, where.place, where.thread, PERUN_MARKER,
				kinds[kind].name));
	TRY(perun_builder_event_text(builder, "cache_line", address));
	TRY(add_line_field(builder, "at", site));
	TRY(add_line_field(builder, "from", other));
	return perun_builder_event_integer(builder, "times", where.value);
}

static struct perun_error *add_finding(struct tally_reader *reader,
				       const struct thread_record *record, const uint32_t *metrics)
{
	struct perun_builder *builder = reader->builder;
	const struct tally_sharing *found = (const void *)record->bytes;
	if (record->size != sizeof(*found))
		return fail("a record of sharing has a wrong size" TALLY_DAMAGED);
	uint32_t site, node;
	TRY(site_of(reader, found->key.own, &site));
	reader->orphans += !site && found->time;
	if (!site)
		return NULL;
	uint32_t function = builder->profile->sites.at[site].function;
	struct read_context *context = find_context(reader, record->owner, found->key.context);
	if (context)
		TRY(place_context(reader, context));
	node = context ? context->node : PERUN_ROOT;
	if (!context || context->function->id != function)
		TRY(builder_child(builder, node, function, &node));
	for (int kind = 0; kind < SHARING_COUNTS; kind++) {
		struct cost cost = { node, record->thread,
				     (int64_t)(found->counts[kind] & INT64_MAX), 0 };
		if (!cost.value)
			continue;
		TRY(builder_cost(builder, metrics[kind], cost));
		if (found->key.address)
			TRY(add_marker(reader, found, cost, site, kind));
		cost.place = site;
		TRY(builder_site_cost(builder, metrics[kind], cost));
	}
	return NULL;
}

struct perun_error *read_sharing(struct tally_reader *reader)
{
	uint32_t metrics[SHARING_COUNTS];
	for (int kind = 0; kind < SHARING_COUNTS; kind++)
		TRY(perun_builder_metric(reader->builder, kinds[kind].name, kinds[kind].unit,
					 kinds[kind].noise, &metrics[kind]));
	vec_for_each(record, &reader->records)
		if (record->kind == TALLY_SHARING)
			TRY(add_finding(reader, record, metrics));
	return NULL;
}
