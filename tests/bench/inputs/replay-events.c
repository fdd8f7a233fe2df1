/*
 * replay-events STORE PROFILE COPIES: turn a traced run's timeline back into the kernel's records,
 * and parse those COPIES times in a row. Prints the events, and the CPU seconds until the profile
 * is finished and until it is stored.
 */
#include <time.h>

#include "access/open.h"
#include "bpf/harvest.h"

struct replay {
	struct probe_list probes;
	VEC(struct trace_node) nodes;
	VEC(struct trace_event) records;
};

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

static struct perun_error *rebuild(struct replay *replay, const struct perun_profile *profile)
{
	vec_for_each(function, &profile->functions)
		TRY(vec_push(&replay->probes.all,
			     (struct probe){ .name = function->name, .object = function->object }));
	TRY(vec_push(&replay->nodes, (struct trace_node){ .key = NODE_KEY(0, PROBE_THREAD) }));
	for (size_t i = 1; i < profile->nodes.count; i++) {
		struct node node = profile->nodes.at[i];
		TRY(vec_push(
			&replay->nodes,
			(struct trace_node){ .key = NODE_KEY(node.parent + 1, node.function) }));
	}
	vec_for_each(event, &profile->events)
		if (event->kind <= PERUN_EXIT)
			TRY(vec_push(&replay->records,
				     (struct trace_event){ (uint64_t)event->time, event->node + 1,
							   event->kind, (uint16_t)event->cpu }));
	return replay->records.count ? NULL : fail("the run has no timeline");
}

static struct perun_error *parse(struct replay *replay, long copies, struct perun_profile **ret)
{
	static const struct probe_cost costs[PROBE_KINDS];
	SCOPED(harvest) harvest = { 0 };
	TRY(harvest_init(&harvest,
			 &(struct trace_tree){ replay->nodes.at, (uint32_t)replay->nodes.count,
					       &replay->probes, costs }));
	uint64_t length = vec_last(&replay->records)->time + 1;
	while (copies--) {
		vec_for_each(record, &replay->records) {
			TRY(harvest_event(&harvest, record, sizeof(*record)));
			record->time += length;
		}
	}
	TRY(harvest_tree(&harvest));
	return perun_builder_finish(TAKE(harvest.builder), ret);
}

static struct perun_error *run(const char *path, const char *name, long copies)
{
	static struct replay replay;
	AUTO(perun_store) *store = NULL;
	AUTO(perun_profile) *original = NULL;
	AUTO(perun_profile) *copy = NULL;
	TRY(perun_store_open(path, &store));
	TRY(profile_open(store, name, &(struct open_options){ .with_streams = true }, &original));
	TRY(rebuild(&replay, original));
	double start = cpu_seconds();
	TRY(parse(&replay, copies, &copy));
	double parsed = cpu_seconds();
	TRY(perun_store_add(store, "replayed", copy, NULL));
	printf("%zu %f %f\n", copy->events.count, parsed - start, cpu_seconds() - start);
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO(perun_error) *error = argc == 4 ? run(argv[1], argv[2], strtol(argv[3], NULL, 10))
					     : fail("usage: replay-events STORE PROFILE COPIES");
	if (error)
		fprintf(stderr, "%s\n", perun_error_message(error));
	return error ? 2 : 0;
}
