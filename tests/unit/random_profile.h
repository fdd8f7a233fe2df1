/* A seeded profile, made through perun.h, beside a plain record of what went into it. */
#pragma once

#include "tests/unit/unit.h"

#include "model/profile.h"

enum {
	METRICS = 3,
	THREADS = 4,
	NAMES = 8
};

static const char *const names[NAMES] = { "main", "a", "ab", "b", "B", "a b;c", "\xff", "'\"" };

/* Sums of hashes, which do not depend on the order or the ids of what they cover. */
struct fingerprint {
	uint64_t costs, samples, events, snapshots;
};

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = hash * 31 + value;
	return random_next(&hash);
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = mix(hash, (uint8_t)*text);
	return mix(hash, 0);
}

static inline uint64_t mix_call(uint64_t caller, const struct function *callee)
{
	return mix_text(mix_text(mix_text(caller, callee->name), callee->object), callee->file);
}

struct context {
	uint32_t id;
	uint64_t hash;
};

struct maker {
	struct perun_builder *builder;
	uint64_t seed;
	VEC(struct context) contexts;
	uint32_t threads[THREADS];
	struct fingerprint made;
};

/* A context and a thread, whose tid is its number. */
struct place {
	uint32_t context, thread;
	uint64_t hash;
};

static inline uint32_t pick(struct maker *maker, size_t limit)
{
	return random_below(&maker->seed, limit);
}

static inline struct place pick_place(struct maker *maker)
{
	struct context context = maker->contexts.at[pick(maker, maker->contexts.count)];
	uint32_t tid = pick(maker, THREADS);
	return (struct place){ context.id, maker->threads[tid], mix(context.hash, tid) };
}

static inline int64_t pick_value(struct maker *maker)
{
	return (int64_t)random_next(&maker->seed) >> (24 + pick(maker, 40));
}

static inline void add_call(struct maker *maker)
{
	struct context caller = pick(maker, 2)
					? *vec_last(&maker->contexts)
					: maker->contexts.at[pick(maker, maker->contexts.count)];
	struct function callee = { .name = names[pick(maker, NAMES)] };
	callee.object = pick(maker, 4) ? "app" : "";
	callee.file = pick(maker, 4) ? "" : "x.c";
	struct context context = { .hash = mix_call(caller.hash, &callee) };
	assert_ok(perun_builder_call(maker->builder, caller.id, callee.name, callee.object,
				     callee.file, &context.id));
	assert_ok(vec_push(&maker->contexts, context));
}

static inline void add_cost(struct maker *maker, int64_t time)
{
	struct place at = pick_place(maker);
	uint32_t metric = pick(maker, METRICS);
	int64_t value = pick_value(maker);
	uint64_t hash = mix(at.hash, metric);
	maker->made.costs += hash * (uint64_t)value;
	if (pick(maker, 8)) {
		assert_ok(perun_builder_sample(maker->builder, time, at.context, at.thread, metric,
					       value));
		maker->made.samples += mix(mix(hash, (uint64_t)time), (uint64_t)value);
	} else {
		assert_ok(perun_builder_cost(maker->builder, at.context, at.thread, metric, value));
	}
}

static inline void add_event(struct maker *maker, int64_t time)
{
	struct place at = pick_place(maker);
	enum perun_event_kind kind = pick(maker, PERUN_SWITCH + 1);
	const char *name = names[pick(maker, NAMES)];
	assert_ok(perun_builder_event(maker->builder, time, at.context, at.thread, kind, name));
	uint64_t hash = mix_text(mix(mix(at.hash, (uint64_t)time), kind), name);
	for (uint32_t left = pick(maker, 4); left--;) {
		const char *key = names[pick(maker, NAMES)], *text = names[pick(maker, NAMES)];
		uint64_t number = random_next(&maker->seed);
		hash = mix_text(hash, key);
		hash = left % 2 ? mix_text(hash, text) : mix(hash, number);
		assert_ok(left % 2 ? perun_builder_event_text(maker->builder, key, text)
				   : perun_builder_event_integer(maker->builder, key,
								 (int64_t)number));
	}
	maker->made.events += hash;
}

static inline void add_snapshot(struct maker *maker, int64_t time)
{
	enum perun_snapshot_kind kind = pick(maker, PERUN_THREADS + 1);
	assert_ok(perun_builder_snapshot(maker->builder, time, kind));
	uint64_t hash = mix((uint64_t)time, kind);
	for (uint32_t left = pick(maker, 4); left--;) {
		struct place at = pick_place(maker);
		uint32_t metric = pick(maker, METRICS);
		int64_t value = pick_value(maker);
		assert_ok(perun_builder_snapshot_entry(maker->builder, at.context, at.thread,
						       metric, value));
		hash = mix(mix(mix(hash, at.hash), metric), (uint64_t)value);
	}
	maker->made.snapshots += hash;
}

static inline struct perun_profile *random_profile(uint64_t seed, size_t steps,
						   struct fingerprint *ret)
{
	struct maker maker = { .seed = seed };
	assert_ok(perun_builder_create("test", &maker.builder));
	assert_ok(vec_push(&maker.contexts, (struct context){ PERUN_ROOT, 0 }));
	for (uint32_t i = 0, id; i < METRICS; i++)
		assert_ok(perun_builder_metric(maker.builder, names[i], "count", i, &id));
	for (int tid = 0; tid < THREADS; tid++)
		assert_ok(perun_builder_thread(maker.builder, tid / 2, tid, "app", names[tid],
					       &maker.threads[tid]));
	for (size_t step = 0; step < steps; step++) {
		int64_t time = pick_value(&maker);
		add_call(&maker);
		add_cost(&maker, time);
		if (!pick(&maker, 3))
			add_event(&maker, time + 1);
		if (!pick(&maker, 9))
			add_snapshot(&maker, time - 1);
	}
	vec_release(&maker.contexts);
	struct perun_profile *profile;
	assert_ok(perun_builder_finish(maker.builder, &profile));
	*ret = maker.made;
	return profile;
}
