/*
 * Which streams a run has, and which fields each stream. An absent stream is an empty one, so one
 * may be added. Any other change here is a new format version.
 */
#include <stdio.h>

#include "db/transfer.h"

static struct perun_error *inconsistent(const struct transfer *transfer)
{
	return run_damaged(transfer->store, transfer->run, "stream '%s' does not fit the others",
			   transfer->stream);
}

static struct perun_error *transfer_costs(struct transfer *transfer,
					  const struct perun_profile *profile, const char *kind,
					  size_t metric, cost_vec *costs, size_t places)
{
	char name[STREAM_NAME_SIZE];
	snprintf(name, sizeof(name), "%s.%zu", kind, metric);
	TRY(transfer_stream(transfer, name, costs));
	return transfer_columns(transfer, COLUMN(struct cost, place, DELTA, places),
				COLUMN(struct cost, thread, PLAIN, profile->threads.count),
				COLUMN(struct cost, value, PLAIN, NO_LIMIT),
				COLUMN(struct cost, samples, PLAIN, NO_LIMIT));
}

struct stored_byte {
	uint8_t byte;
};

/* All texts but the empty one, each followed by a NUL. */
static struct perun_error *transfer_texts(struct transfer *transfer, struct string_pool *texts)
{
	SCOPED_VEC byte_vec bytes = { 0 };
	for (size_t id = 1; transfer->packing && id < texts->strings.count; id++)
		TRY(vec_append(&bytes, texts->strings.at[id].at, texts->strings.at[id].length + 1));
	TRY(transfer_stream(transfer, "text", &bytes));
	TRY(transfer_columns(transfer, COLUMN(struct stored_byte, byte, PLAIN, UINT8_MAX + 1)));
	if (transfer->packing)
		return NULL;
	if (bytes.count && *vec_last(&bytes))
		return inconsistent(transfer);
	uint32_t id;
	for (size_t at = 0; at < bytes.count; at += texts->strings.at[id].length + 1)
		TRY(string_id(texts, span_of(bytes.at + at), &id));
	return NULL;
}

static struct perun_error *transfer_sites(struct transfer *transfer, struct perun_profile *profile)
{
	/* Site 0 has no function, and is not stored. */
	SCOPED_VEC VEC(struct site) known = { 0 };
	if (transfer->packing)
		TRY(vec_append(&known, profile->sites.at + 1, profile->sites.count - 1));
	/* 0 where nothing is inlined, else 1 plus the function. */
	vec_for_each(site, &known)
		site->innermost = site->innermost == site->function ? 0 : site->innermost + 1;
	TRY(transfer_stream(transfer, "site", &known));
	TRY(transfer_columns(transfer,
			     COLUMN(struct site, function, DELTA, profile->functions.count),
			     COLUMN(struct site, address, DELTA, NO_LIMIT),
			     COLUMN(struct site, innermost, PLAIN, profile->functions.count + 1),
			     COLUMN(struct site, file, PLAIN, profile->texts.strings.count),
			     COLUMN(struct site, line, DELTA, NO_LIMIT)));
	vec_for_each(site, &known)
		site->innermost = site->innermost ? site->innermost - 1 : site->function;
	return transfer->packing ? NULL : vec_append(&profile->sites, known.at, known.count);
}

struct stored_step {
	uint32_t site;
};

static struct perun_error *check_steps(const struct transfer *transfer,
				       const struct perun_profile *profile, struct steps steps)
{
	return (uint64_t)steps.first + steps.count <= profile->steps.count ? NULL
									   : inconsistent(transfer);
}

/* A row for each loop, or none at all. */
static struct perun_error *transfer_loop_details(struct transfer *transfer,
						 struct perun_profile *profile)
{
	SCOPED_VEC VEC(struct loop) details = { 0 };
	bool has_ids = false;
	vec_for_each(loop, &profile->loops)
		has_ids |= loop->id != 0;
	if (has_ids)
		TRY(vec_append(&details, profile->loops.at, profile->loops.count));
	TRY(transfer_stream(transfer, "loop_detail", &details));
	TRY(transfer_columns(transfer, COLUMN(struct loop, id, PLAIN, NO_LIMIT),
			     COLUMN(struct loop, node, PLAIN, profile->nodes.count),
			     COLUMN(struct loop, bytes, PLAIN, INT64_MAX),
			     COLUMN(struct loop, depth, PLAIN, NO_LIMIT),
			     COLUMN(struct loop, vector_width, PLAIN, NO_LIMIT),
			     COLUMN(struct loop, marks, PLAIN, LOOP_MARKS),
			     COLUMN(struct loop, lines.first, DELTA, NO_LIMIT),
			     COLUMN(struct loop, lines.count, PLAIN, NO_LIMIT)));
	if (transfer->packing || !details.count)
		return NULL;
	if (details.count != profile->loops.count)
		return inconsistent(transfer);
	for (size_t i = 0; i < details.count; i++) {
		TRY(check_steps(transfer, profile, details.at[i].lines));
		memcpy(&details.at[i], &profile->loops.at[i], offsetof(struct loop, id));
		profile->loops.at[i] = details.at[i];
	}
	return NULL;
}

static struct perun_error *transfer_paths(struct transfer *transfer, struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "step", &profile->steps));
	TRY(transfer_columns(transfer,
			     COLUMN(struct stored_step, site, DELTA, profile->sites.count)));
	TRY(transfer_stream(transfer, "path", &profile->paths));
	TRY(transfer_columns(transfer,
			     COLUMN(struct path, function, DELTA, profile->functions.count),
			     COLUMN(struct path, id, PLAIN, NO_LIMIT),
			     COLUMN(struct path, kind, PLAIN, PATH_KINDS),
			     COLUMN(struct path, begins, PLAIN, PATH_ENDS),
			     COLUMN(struct path, ends, PLAIN, PATH_ENDS),
			     COLUMN(struct path, count, PLAIN, INT64_MAX),
			     COLUMN(struct path, instructions, PLAIN, INT64_MAX),
			     COLUMN(struct path, lines.first, DELTA, NO_LIMIT),
			     COLUMN(struct path, lines.count, PLAIN, NO_LIMIT)));
	vec_for_each(path, &profile->paths)
		TRY(check_steps(transfer, profile, path->lines));
	return NULL;
}

static struct perun_error *transfer_loops(struct transfer *transfer, struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "loop", &profile->loops));
	TRY(transfer_columns(transfer, COLUMN(struct loop, site, PLAIN, profile->sites.count),
			     COLUMN(struct loop, entries, PLAIN, INT64_MAX),
			     COLUMN(struct loop, iterations, PLAIN, INT64_MAX),
			     COLUMN(struct loop, flop, PLAIN, INT64_MAX)));
	return transfer_loop_details(transfer, profile);
}

static struct perun_error *transfer_latencies(struct transfer *transfer,
					      struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "latency", &profile->latencies));
	return transfer_columns(transfer,
				COLUMN(struct latency, function, PLAIN, profile->functions.count),
				COLUMN(struct latency, thread, PLAIN, profile->threads.count),
				COLUMN(struct latency, from, PLAIN, INT64_MAX),
				COLUMN(struct latency, until, PLAIN, INT64_MAX),
				COLUMN(struct latency, count, PLAIN, INT64_MAX));
}

static struct perun_error *transfer_code(struct transfer *transfer, struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "code", &profile->codes));
	TRY(transfer_columns(transfer,
			     COLUMN(struct code, function, PLAIN, profile->functions.count),
			     COLUMN(struct code, address, PLAIN, NO_LIMIT),
			     COLUMN(struct code, size, PLAIN, INT32_MAX),
			     COLUMN(struct code, machine, PLAIN, NO_LIMIT)));
	TRY(transfer_stream(transfer, "code_byte", &profile->code_bytes));
	TRY(transfer_columns(transfer, COLUMN(struct stored_byte, byte, PLAIN, UINT8_MAX + 1)));
	if (transfer->packing)
		return NULL;
	uint64_t bytes = 0;
	vec_for_each(code, &profile->codes) {
		code->first_byte = (uint32_t)bytes;
		bytes += code->size;
	}
	return bytes == profile->code_bytes.count ? NULL : inconsistent(transfer);
}

static struct perun_error *transfer_calls(struct transfer *transfer, struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "call", &profile->call_edges));
	return transfer_columns(transfer,
				COLUMN(struct call_edge, caller, PLAIN, profile->functions.count),
				COLUMN(struct call_edge, callee, PLAIN, profile->functions.count),
				COLUMN(struct call_edge, thread, PLAIN, profile->threads.count),
				COLUMN(struct call_edge, metric, PLAIN, profile->metrics.count),
				COLUMN(struct call_edge, file, PLAIN, profile->texts.strings.count),
				COLUMN(struct call_edge, line, PLAIN, NO_LIMIT),
				COLUMN(struct call_edge, nesting, PLAIN, CALL_MIXED + 1),
				COLUMN(struct call_edge, value, PLAIN, NO_LIMIT),
				COLUMN(struct call_edge, count, PLAIN, NO_LIMIT));
}

/* The first site of the innermost function of each node that is not inlined, or 0. */
static struct perun_error *find_first_sites(const struct perun_profile *profile, uint32_t **ret)
{
	AUTO_FREE uint32_t *of_function = NULL;
	TRY(ALLOCATE(of_function, profile->functions.count));
	TRY(ALLOCATE(*ret, profile->nodes.count));
	for (size_t i = profile->sites.count - 1; i > 0; i--)
		of_function[profile->sites.at[i].function] = (uint32_t)i;
	for (size_t i = 0; i < profile->functions.count; i++)
		if (profile->functions.at[i].inlined)
			of_function[i] = NONE;
	for (size_t i = 1; i < profile->nodes.count; i++) {
		uint32_t own = of_function[profile->nodes.at[i].function];
		(*ret)[i] = own == NONE ? (*ret)[profile->nodes.at[i].parent] : own;
	}
	return NULL;
}

struct site_code {
	int64_t site;
};

/* A sample's site is nearly always in its node's function, so count from that one's first. */
static struct perun_error *transfer_sample_sites(struct transfer *transfer,
						 struct perun_profile *profile)
{
	AUTO_FREE uint32_t *first_site = NULL;
	TRY(find_first_sites(profile, &first_site));

	SCOPED_VEC VEC(struct site_code) codes = { 0 };
	struct sample *samples = profile->samples.at;

	if (transfer->packing)
		TRY(vec_resize(&codes, profile->samples.count));
	for (size_t i = 0; i < codes.count; i++)
		codes.at[i].site = (int64_t)samples[i].site - first_site[samples[i].node];
	TRY(transfer_stream(transfer, "sample_site", &codes));
	TRY(transfer_columns(transfer, COLUMN(struct site_code, site, PLAIN, NO_LIMIT)));
	if (codes.count != profile->samples.count)
		return inconsistent(transfer);
	for (size_t i = 0; !transfer->packing && i < codes.count; i++) {
		samples[i].site = (uint32_t)codes.at[i].site + first_site[samples[i].node];
		if (samples[i].site >= profile->sites.count)
			return inconsistent(transfer);
	}
	return NULL;
}

static struct perun_error *transfer_samples(struct transfer *transfer,
					    struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "sample", &profile->samples));
	TRY(transfer_columns(transfer, COLUMN(struct sample, time, DELTA, NO_LIMIT),
			     COLUMN(struct sample, node, PLAIN, profile->nodes.count),
			     COLUMN(struct sample, thread, PLAIN, profile->threads.count),
			     COLUMN(struct sample, cpu, PLAIN, NO_LIMIT),
			     COLUMN(struct sample, metric, PLAIN, profile->metrics.count),
			     COLUMN(struct sample, value, PLAIN, NO_LIMIT)));
	return transfer_sample_sites(transfer, profile);
}

struct perun_error *transfer_event_columns(struct transfer *transfer,
					   const struct perun_profile *profile)
{
	return transfer_columns(transfer, COLUMN(struct event, time, DELTA, NO_LIMIT),
				COLUMN(struct event, node, PLAIN, profile->nodes.count),
				COLUMN(struct event, thread, PLAIN, profile->threads.count),
				COLUMN(struct event, cpu, PLAIN, NO_LIMIT),
				COLUMN(struct event, kind, PLAIN, PERUN_SWITCH + 1),
				COLUMN(struct event, name, PLAIN, profile->texts.strings.count),
				COLUMN(struct event, field_count, PLAIN, INT32_MAX));
}

struct perun_error *transfer_field_columns(struct transfer *transfer,
					   const struct perun_profile *profile,
					   const field_vec *fields)
{
	size_t texts = profile->texts.strings.count;
	TRY(transfer_columns(transfer, COLUMN(struct field, key, PLAIN, texts),
			     COLUMN(struct field, type, PLAIN, FIELD_TEXT + 1),
			     COLUMN(struct field, value, PLAIN, NO_LIMIT)));
	vec_for_each(field, fields)
		if (field->type == FIELD_TEXT && (uint64_t)field->value >= texts)
			return inconsistent(transfer);
	return NULL;
}

static struct perun_error *transfer_events(struct transfer *transfer, struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "event", &profile->events));
	TRY(transfer_event_columns(transfer, profile));
	TRY(transfer_stream(transfer, "field", &profile->fields));
	TRY(transfer_field_columns(transfer, profile, &profile->fields));
	if (transfer->packing)
		return NULL;

	uint64_t fields = 0;
	vec_for_each(event, &profile->events) {
		event->first_field = (uint32_t)fields;
		fields += event->field_count;
	}
	return fields == profile->fields.count ? NULL : inconsistent(transfer);
}

static struct perun_error *transfer_snapshots(struct transfer *transfer,
					      struct perun_profile *profile)
{
	TRY(transfer_stream(transfer, "snapshot", &profile->snapshots));
	TRY(transfer_columns(transfer, COLUMN(struct snapshot, time, DELTA, NO_LIMIT),
			     COLUMN(struct snapshot, kind, PLAIN, PERUN_THREADS + 1),
			     COLUMN(struct snapshot, entry_count, PLAIN, INT32_MAX)));
	TRY(transfer_stream(transfer, "snapshot_entry", &profile->snapshot_entries));
	TRY(transfer_columns(transfer,
			     COLUMN(struct snapshot_entry, node, PLAIN, profile->nodes.count),
			     COLUMN(struct snapshot_entry, thread, PLAIN, profile->threads.count),
			     COLUMN(struct snapshot_entry, metric, PLAIN, profile->metrics.count),
			     COLUMN(struct snapshot_entry, value, PLAIN, NO_LIMIT)));
	if (transfer->packing)
		return NULL;

	uint64_t entries = 0;
	vec_for_each(snapshot, &profile->snapshots) {
		snapshot->first_entry = (uint32_t)entries;
		entries += snapshot->entry_count;
	}
	return entries == profile->snapshot_entries.count ? NULL : inconsistent(transfer);
}

struct perun_error *transfer_profile(struct transfer *transfer, struct perun_profile *profile,
				     enum load_depth depth)
{
	struct metric *metrics = profile->metrics.at;
	TRY(transfer_tree(transfer, profile));
	for (size_t i = 0; i < profile->metrics.count; i++)
		if (!metrics[i].derived)
			TRY(transfer_costs(transfer, profile, "cost", i, &metrics[i].costs,
					   profile->nodes.count));
	if (depth == LOAD_TREE)
		return NULL;

	TRY(transfer_texts(transfer, &profile->texts));
	if (depth == LOAD_SETTING)
		return transfer_snapshots(transfer, profile);
	TRY(transfer_sites(transfer, profile));
	TRY(transfer_paths(transfer, profile));
	TRY(transfer_loops(transfer, profile));
	TRY(transfer_latencies(transfer, profile));
	TRY(transfer_code(transfer, profile));
	TRY(transfer_calls(transfer, profile));
	for (size_t i = 0; i < profile->metrics.count; i++)
		if (!metrics[i].derived)
			TRY(transfer_costs(transfer, profile, "site_cost", i,
					   &metrics[i].site_costs, profile->sites.count));
	TRY(transfer_samples(transfer, profile));
	TRY(transfer_events(transfer, profile));
	return transfer_snapshots(transfer, profile);
}
