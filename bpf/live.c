#include "bpf/live.h"

struct perun_error *live_events_start(struct live_events *live, const struct trace_tree *tree)
{
	TRY(harvest_init(&live->harvest, tree));
	TRY(index_addresses(tree->probes, &live->harvest.addresses));
	return ALLOCATE(live->contexts, tree->slots);
}

void live_events_release(struct live_events *live)
{
	harvest_release(&live->harvest);
	free(live->contexts);
	*live = (struct live_events){ live->take };
}

struct perun_error *live_events_add(struct live_events *live, const struct trace_event *record,
				    size_t size)
{
	struct perun_profile *profile = live->harvest.builder->profile;
	profile->events.count = profile->fields.count = 0;
	TRY(harvest_event(&live->harvest, record, size));
	TRY(place_context_of(&live->harvest, live->contexts, record->node - 1));
	TRY(place_events(&live->harvest, live->contexts));
	struct event *event = profile->events.at;
	live->origin = live->origin ? live->origin : event->time;
	event->time -= live->origin;
	return live->take(live, event, profile->fields.at);
}
