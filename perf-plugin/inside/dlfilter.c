/* perf script --dlfilter perun.so --dlarg name=NAME */
#include "perf-plugin/inside/dlfilter.h"

#include "perf-plugin/inside/session.h"

struct dlfilter_functions perf_dlfilter_fns;

/*
 * perf reports no remapping, so what it says holds for one sample only. A stack mostly goes back
 * and forth between a few files, and perf is asked about each once.
 */
static struct {
	void *context;
	uint64_t ip;
	const struct dlfilter_location *leaf;
	struct mapping seen[8];
	size_t seen_count;
} current;

static struct perun_error *mapping_at(const struct locator *locator, uint64_t address,
				      const struct dlfilter_location *location, struct mapping *ret)
{
	struct resolution found = {
		.object = location->object,
		.symbol = location->symbol,
		.offset = location->offset,
		.into_symbol = location->into_symbol,
		.symbol_size = location->symbol_end - location->symbol_start,
	};
	if (location->build_id_size)
		found.id = build_id_from(location->build_id, location->build_id_size);
	return session_mapping(locator, address, &found, ret);
}

static struct perun_error *ask_perf(struct perf_reader *reader, const struct locator *locator,
				    uint64_t address, struct mapping *ret)
{
	(void)reader;
	for (const struct mapping *seen = current.seen; seen < current.seen + current.seen_count;
	     seen++) {
		if (address - seen->start < seen->end - seen->start) {
			*ret = *seen;
			return NULL;
		}
	}
	struct dlfilter_location location = { .size = sizeof(location) };
	bool is_leaf = address == current.ip && current.leaf;
	if (!is_leaf && perf_dlfilter_fns.resolve_address(current.context, address, &location))
		return NULL;
	struct perun_error *error =
		mapping_at(locator, address, is_leaf ? current.leaf : &location, ret);
	if (!is_leaf && perf_dlfilter_fns.release_location)
		perf_dlfilter_fns.release_location(current.context, &location);
	if (locator->mode == PERF_RECORD_MISC_USER && current.seen_count < COUNT_OF(current.seen))
		current.seen[current.seen_count++] = *ret;
	return error;
}

static void refuse_dwarf(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		session_check(fail(
			"perf gives a plugin none of the user frames of a DWARF recording; use 'perun import perf.data', or 'perf script report perun'"));
}

int start(void **data, void *context)
{
	(void)data;
	int count = 0;
	char **arguments = perf_dlfilter_fns.arguments(context, &count);
	session_check(session_start(arguments, count, ask_perf));
	vec_for_each(event, &session.reader.events.events)
		refuse_dwarf(&event->attr);
	return 0;
}

static struct cursor array_of(const void *elements, size_t count, size_t size)
{
	return elements ? cursor_over(elements, count * size) : (struct cursor){ 0 };
}

/* Not filter_event_early(), which comes before --tid and perf's other filters. */
int filter_event(void *data, const struct dlfilter_sample *sample, void *context)
{
	enum {
		PRINT_NOTHING = 1
	};
	(void)data;
	const struct perf_event_attr *attr = perf_dlfilter_fns.attr(context);
	if (sample->size < sizeof(*sample) || !attr)
		session_check(fail("this perf's plugin interface is unknown; use 'perun import'"));
	refuse_dwarf(attr);
	current.context = context;
	current.ip = sample->ip;
	current.leaf = perf_dlfilter_fns.resolve_ip(context);
	current.seen_count = 0;
	struct perf_sample parsed = {
		.ip = sample->ip,
		.time = sample->time,
		.period = sample->period,
		.id = sample->id,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.mode = sample->mode,
		.chain = array_of(sample->chain, sample->chain_length, sizeof(uint64_t)),
		.raw = array_of(sample->raw, sample->raw_size, 1),
		.branches = array_of(sample->branches, sample->branch_count, 3 * sizeof(uint64_t)),
	};
	struct foreign_event event = { sample->event ? sample->event : "unknown",
				       cursor_over(attr, MAX(attr->size, PERF_ATTR_SIZE_VER0)) };
	session_check(session_add(event, current.leaf ? current.leaf->comm : NULL, &parsed));
	return PRINT_NOTHING;
}

const char *filter_description(const char **long_description)
{
	*long_description =
		"Takes --dlarg name=NAME, store=FILE, label=KEY=VALUE, symfs=DIR, inline and no-lines.";
	return "Store the samples as a run for Perun";
}
