/*
 * Models, not any real CPU: two levels of caches that drop the line least recently used, and
 * predictors for conditional and for indirect branches.
 */
#include "tool.h"

struct cache {
	uint64_t *lines; /* for each set, the most recently used first */
	uint64_t set_mask, ways;
	int line_bits;
};

static struct cache i1, d1, ll;

static void cache_init(struct cache *cache, const struct cache_shape *shape)
{
	*cache = (struct cache){ NULL, shape->size / shape->line / shape->ways - 1, shape->ways,
				 __builtin_ctzll(shape->line) };
	NEW(cache->lines, shape->size / shape->line);
}

void models_init(void)
{
	if (!options.caches)
		return;
	cache_init(&i1, &options.i1);
	cache_init(&d1, &options.d1);
	cache_init(&ll, &options.ll);
}

static inline bool misses_line(const struct cache *cache, uint64_t line)
{
	uint64_t *set = cache->lines + (line & cache->set_mask) * cache->ways, older = set[0];
	if (LIKELY(older == line))
		return false;
	set[0] = line;
	for (uint64_t way = 1; way < cache->ways; way++) {
		uint64_t here = set[way];
		set[way] = older;
		if (here == line)
			return false;
		older = here;
	}
	return true;
}

/* An access that spans two lines is one miss at most. */
static inline bool misses(const struct cache *cache, Addr address, uint32_t size)
{
	uint64_t first = address >> cache->line_bits,
		 last = (address + size - 1) >> cache->line_bits;
	bool missed = misses_line(cache, first);
	return UNLIKELY(last != first) ? misses_line(cache, last) || missed : missed;
}

static __attribute__((noinline)) void count_miss(struct probe *probe, Addr address)
{
	probe->misses[0] += running.collecting;
	running.context->counts[probe->metric] += running.collecting;
	if (probe->metric == BRANCH_MISSES || !misses(&ll, address, probe->size))
		return;
	probe->misses[1] += running.collecting;
	running.context->counts[LL_MISSES] += running.collecting;
}

void model_fetch(struct probe *probe)
{
	if (misses(&i1, probe->address, probe->size))
		count_miss(probe, probe->address);
}

void model_access(struct probe *probe, Addr address)
{
	running.context->counts[DATA_ACCESSES] += running.collecting;
	if (misses(&d1, address, probe->size))
		count_miss(probe, address);
}

/* Counters of two bits, chosen by the branch's address and the last outcomes of all (gshare). */
void model_branch(struct probe *probe, UWord taken)
{
	enum {
		BITS = 14,
		HISTORY = 8
	};
	static uint8_t counters[1 << BITS], history;
	uint8_t *counter = &counters[(probe->address ^ (Addr)history << (BITS - HISTORY)) %
				     COUNT_OF(counters)];
	running.context->counts[BRANCHES] += running.collecting;
	if (*counter >> 1 != taken)
		count_miss(probe, 0);
	*counter += taken ? *counter < 3 : -(*counter > 0);
	history = (uint8_t)(history << 1 | taken);
}

/* It is expected to go where it went last. */
void model_jump(struct probe *probe, Addr target)
{
	static Addr targets[512];
	Addr *expected = &targets[probe->address % COUNT_OF(targets)];
	running.context->counts[BRANCHES] += running.collecting;
	if (*expected != target)
		count_miss(probe, 0);
	*expected = target;
}
