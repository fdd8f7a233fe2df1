#include "contrib/heap/graph/simulation.h"

#include "base/decode.h"
#include "record/execution.h"

#define CASTAGNOLI UINT32_C(0x82f63b78)

struct graph_site {
	uint64_t address, function;
	uint32_t crc; /* of its address alone */
	/** The function's direct callers and its types. */
	struct pair_range callers, types;
};

/** Where the search is among the callers of one function. */
struct level {
	const struct graph_site *site; /* the frame below, which is in that function */
	struct pair_range rest, then;
	const struct keyed *next_type;
	bool is_by_crc;	  /* so its sites need not be callers */
	uint32_t shifted; /* the CRC so far, after eight more bytes of zeros */
};

struct searcher {
	const struct simulation_settings *settings;
	VEC(struct graph_site) sites; /* by address */
	pair_vec callers;	      /* entry, site's index */
	pair_vec types;		      /* entry, type */
	pair_vec typed_sites;	      /* type, site's index */
	pair_vec by_crc;	      /* the low 16 bits of a site's CRC, its index */
	VEC(uint32_t) first_by_crc;
	uint32_t shifts[4][256];
	VEC(const struct graph_site *) trace; /* the first only selects the function to start in */
	VEC(struct level) levels;
};

static void searcher_release(struct searcher *searcher)
{
	vec_release(&searcher->sites);
	vec_release(&searcher->callers);
	vec_release(&searcher->types);
	vec_release(&searcher->typed_sites);
	vec_release(&searcher->by_crc);
	vec_release(&searcher->first_by_crc);
	vec_release(&searcher->trace);
	vec_release(&searcher->levels);
}

void simulation_release(struct simulation *simulation)
{
	vec_release(&simulation->results);
}

/* CRC-32C without inversions is linear: crc(state, word) = crc(0, state) ^ crc(0, word). */
static uint32_t crc_of(uint64_t word)
{
	for (int bit = 0; bit < 64; bit++)
		word = word >> 1 ^ (word & 1 ? CASTAGNOLI : 0);
	return (uint32_t)word;
}

static uint32_t shift(const struct searcher *searcher, uint32_t crc)
{
	uint32_t shifted = 0;
	for (int byte = 0; byte < 4; byte++)
		shifted ^= searcher->shifts[byte][crc >> 8 * byte & 0xff];
	return shifted;
}

static bool mentions(const char *name, const char *const *words)
{
	while (*words && !strstr(name, *words))
		words++;
	return *words;
}

static bool is_left_out(const char *name)
{
	static const char *const allocators[] = { "malloc", "free",   "_Znwm", "_Znam",
						  "_ZdlPv", "_ZdaPv", NULL };
	static const char *const runtime[] = {
		"asan", "interceptor", "@plt", "sanitizer", "__clang_call_terminate", NULL
	};
	return mentions(name, runtime) && !mentions(name, allocators);
}

static uint32_t site_index(const struct searcher *searcher, uint64_t address)
{
	size_t after = vec_upper_bound(&searcher->sites, address, address);
	return after && searcher->sites.at[after - 1].address == address ? (uint32_t)after - 1
									 : NONE;
}

static struct perun_error *index_sites(struct searcher *searcher, const struct call_graph *graph)
{
	SCOPED_VEC pair_vec left_out = { 0 };
	SCOPED_VEC pair_vec places = { 0 };
	vec_for_each(function, &graph->functions)
		if (is_left_out(string_at(&graph->names, (uint32_t)function->payload)))
			TRY(vec_push(&left_out, *function));
	vec_for_each(call, &graph->direct_calls)
		TRY(vec_push(&places, (struct keyed){ call->site, call->entry }));
	vec_for_each(site, &graph->indirect_sites)
		TRY(vec_push(&places, (struct keyed){ site->payload, site->key }));
	TRY(pairs_sort(&left_out));
	TRY(pairs_sort(&places));
	vec_for_each(place, &places) {
		struct pair_range found = pairs_with(&left_out, place->payload);
		if (found.at == found.end && (place == places.at || place->key != place[-1].key))
			TRY(vec_push(&searcher->sites,
				     (struct graph_site){ place->key, place->payload,
							  .crc = crc_of(place->key) }));
	}
	return NULL;
}

static struct perun_error *list_site(struct searcher *searcher, pair_vec *lists, uint64_t key,
				     uint64_t address)
{
	uint32_t index = site_index(searcher, address);
	return index == NONE ? NULL : vec_push(lists, (struct keyed){ key, index });
}

static struct perun_error *index_crcs(struct searcher *searcher)
{
	TRY(vec_resize(&searcher->first_by_crc, UINT16_MAX + 2));
	vec_for_each(site, &searcher->sites) {
		TRY(vec_push(&searcher->by_crc,
			     (struct keyed){ (uint16_t)site->crc, searcher->by_crc.count }));
		searcher->first_by_crc.at[(uint16_t)site->crc + 1]++;
	}
	for (size_t i = 1; i < searcher->first_by_crc.count; i++)
		searcher->first_by_crc.at[i] += searcher->first_by_crc.at[i - 1];
	return sort_keyed(searcher->by_crc.at, searcher->by_crc.count);
}

static struct perun_error *index_graph(struct searcher *searcher, const struct call_graph *graph)
{
	for (int byte = 0; byte < 4; byte++)
		for (uint64_t value = 0; value < 256; value++)
			searcher->shifts[byte][value] = crc_of(value << 8 * byte);
	TRY(index_sites(searcher, graph));
	vec_for_each(call, &graph->direct_calls)
		TRY(list_site(searcher, &searcher->callers, call->target, call->site));
	vec_for_each(call, &graph->call_types)
		TRY(list_site(searcher, &searcher->typed_sites, call->key, call->payload));
	vec_for_each(target, &graph->target_types)
		TRY(vec_push(&searcher->types, (struct keyed){ target->payload, target->key }));
	TRY(pairs_sort(&searcher->callers));
	TRY(pairs_sort(&searcher->typed_sites));
	TRY(pairs_sort(&searcher->types));
	vec_for_each(site, &searcher->sites) {
		site->callers = pairs_with(&searcher->callers, site->function);
		site->types = pairs_with(&searcher->types, site->function);
	}
	return index_crcs(searcher);
}

static uint16_t check_of(uint64_t hash, int checkpoint)
{
	return (uint16_t)(hash >> (48 - 16 * checkpoint));
}

static uint64_t compress(const struct searcher *searcher)
{
	uint64_t checks = 0;
	uint32_t crc = 0;
	for (size_t i = 0; i + 1 < searcher->trace.count; i++) {
		for (int which = 0; which < 2; which++)
			if (i == searcher->settings->checkpoints[which])
				checks |= (uint64_t)(uint16_t)crc << (48 - 16 * which);
		crc = shift(searcher, crc) ^ searcher->trace.at[i + 1]->crc;
	}
	return checks | crc;
}

static bool range_has(struct pair_range range, uint64_t payload)
{
	const struct {
		const struct keyed *at;
		size_t count;
	} list = { range.at, range.at ? (size_t)(range.end - range.at) : 0 };
	size_t after = vec_upper_bound(&list, payload, payload);
	return after && list.at[after - 1].payload == payload;
}

/* Whether @caller calls the function of @site directly, or by one of its types before @end. */
static bool is_listed(const struct searcher *searcher, const struct graph_site *site,
		      const struct keyed *end, uint64_t caller, uint64_t *steps)
{
	for (const struct keyed *type = site->types.at; type != end; type++, ++*steps)
		if (range_has(pairs_with(&searcher->typed_sites, type->payload), caller))
			return true;
	return range_has(site->callers, caller);
}

static bool is_in_graph(const struct searcher *searcher, uint64_t *steps)
{
	const struct graph_site *const *trace = searcher->trace.at;
	for (size_t i = 1; i < searcher->trace.count; i++)
		if (!is_listed(searcher, trace[i - 1], trace[i - 1]->types.end,
			       (uint64_t)(trace[i] - searcher->sites.at), steps))
			return false;
	return true;
}

static struct pair_range sites_ending_in(const struct searcher *searcher, uint16_t bits)
{
	const struct keyed *all = searcher->by_crc.at;
	return (struct pair_range){ all + searcher->first_by_crc.at[bits],
				    all + searcher->first_by_crc.at[bits + 1] };
}

/*
 * At a checkpoint and at the last depth, 16 bits of the next CRC are known. The few sites that
 * give them are then quicker to try than the thousands of indirect calls.
 */
static struct level level_above(const struct searcher *searcher, const struct graph_site *site,
				uint32_t crc, uint64_t depth, uint64_t hash)
{
	const struct simulation_settings *settings = searcher->settings;
	struct level level = { site, site->callers, .next_type = site->types.at,
			       .shifted = shift(searcher, crc) };
	int checkpoint = depth == settings->checkpoints[1];
	if (site->types.at == site->types.end ||
	    (depth < settings->depth && depth != settings->checkpoints[checkpoint]))
		return level;
	level.is_by_crc = true;
	level.next_type = site->types.end;
	level.rest = sites_ending_in(searcher, (uint16_t)(level.shifted ^ hash));
	uint16_t check = check_of(hash, checkpoint);
	if (depth < settings->depth && check != (uint16_t)hash)
		level.then = sites_ending_in(searcher, (uint16_t)(level.shifted ^ check));
	return level;
}

/* False if it has no further list of sites. */
static bool advance(const struct searcher *searcher, struct level *level)
{
	if (level->then.at != level->then.end) {
		level->rest = level->then;
		level->then.at = level->then.end;
	} else if (level->next_type != level->site->types.end) {
		level->rest = pairs_with(&searcher->typed_sites, level->next_type++->payload);
	} else {
		return false;
	}
	return true;
}

/* A site may be in several lists, and counts in the first. */
static bool is_new_caller(const struct searcher *searcher, const struct level *level,
			  uint64_t index, uint64_t *steps)
{
	const struct graph_site *site = level->site;
	if (level->is_by_crc)
		return is_listed(searcher, site, site->types.end, index, steps);
	return level->next_type == site->types.at ||
	       !is_listed(searcher, site, level->next_type - 1, index, steps);
}

/* The search sees only the hash and the function to start in. It gives the number of candidates. */
static uint64_t search(struct searcher *searcher, uint64_t hash, uint64_t *steps)
{
	const struct simulation_settings *settings = searcher->settings;
	const uint64_t *checkpoints = settings->checkpoints;
	const uint16_t checks[2] = { check_of(hash, 0), check_of(hash, 1) };
	/* A check that is not 0 was set, so the trace is longer than its checkpoint. */
	uint64_t shortest = checks[1] ? checkpoints[1] + 1 : checks[0] ? checkpoints[0] + 1 : 0;
	uint64_t candidates = !hash;
	struct level *levels = searcher->levels.at;
	levels[0] = level_above(searcher, *searcher->trace.at, 0, 1, hash);
	for (size_t depth = 1; depth && ++*steps <= settings->max_steps;) {
		struct level *level = &levels[depth - 1];
		if (level->rest.at == level->rest.end) {
			depth -= !advance(searcher, level);
			continue;
		}
		uint64_t index = level->rest.at++->payload;
		const struct graph_site *site = &searcher->sites.at[index];
		uint32_t crc = level->shifted ^ site->crc;
		bool matches = crc == (uint32_t)hash && depth >= shortest;
		bool goes_on = depth < settings->depth &&
			       (depth != checkpoints[0] || (uint16_t)crc == checks[0]) &&
			       (depth != checkpoints[1] || (uint16_t)crc == checks[1]);
		if ((!matches && !goes_on) || !is_new_caller(searcher, level, index, steps))
			continue;
		candidates += matches;
		if (goes_on) {
			levels[depth] = level_above(searcher, site, crc, depth + 1, hash);
			depth++;
		}
	}
	return candidates;
}

static struct perun_error *try_trace(struct simulation *simulation, struct searcher *searcher,
				     uint64_t line)
{
	struct trace_result result = { line, compress(searcher),
				       .depth = (uint32_t)searcher->trace.count - 1 };
	uint64_t steps = 0;
	int64_t start = monotonic_time();
	uint64_t candidates = search(searcher, result.hash, &steps);
	simulation->search_time += monotonic_time() - start;
	bool is_complete = steps <= simulation->settings.max_steps;
	/* A complete search has found the trace if and only if the graph has it. */
	bool is_found = is_in_graph(searcher, &steps);
	simulation->steps += steps;
	result.collisions = candidates - (is_found && candidates);
	result.outcome = !is_found	  ? SEARCH_MISSING
			 : candidates > 1 ? SEARCH_AMBIGUOUS
			 : is_complete	  ? (candidates ? SEARCH_MATCHED : SEARCH_MISSING)
					  : SEARCH_GIVEN_UP;
	return vec_push(&simulation->results, result);
}

static struct perun_error *read_trace(struct simulation *simulation, struct searcher *searcher,
				      struct span line)
{
	bool is_cut = false;
	searcher->trace.count = 0;
	while (span_trim(line).length) {
		uint64_t address = 0;
		TRY(take_address(&line, &address));
		if (is_cut || searcher->trace.count > simulation->settings.depth)
			continue;
		uint32_t index = site_index(searcher, address);
		if (!(is_cut = index == NONE))
			TRY(vec_push(&searcher->trace, &searcher->sites.at[index]));
	}
	simulation->cut += is_cut && searcher->trace.count;
	simulation->skipped += !searcher->trace.count;
	return NULL;
}

struct perun_error *simulate(struct simulation *simulation, const struct call_graph *graph,
			     struct input **traces)
{
	SCOPED(searcher) searcher = { .settings = &simulation->settings };
	TRY(index_graph(&searcher, graph));
	TRY(vec_resize(&searcher.levels, simulation->settings.depth));
	TRY(input_decompress(traces));
	TRY(input_decode_text(traces));
	for (struct span line;;) {
		TRY(input_line(*traces, &line));
		if (!line.at)
			break;
		if (!span_is(span_next_word(&line), "ST:"))
			continue;
		TRY(error_wrap(read_trace(simulation, &searcher, line), "line %" PRIu64,
			       (*traces)->line));
		if (searcher.trace.count)
			TRY(try_trace(simulation, &searcher, (*traces)->line));
	}
	if (simulation->results.count)
		return NULL;
	return simulation->skipped
		       ? fail("no trace starts at a call site of the graph; make both from the same binary")
		       : fail("no line starts with 'ST:'; make traces with 'perun record --with heap --traces FILE'");
}
