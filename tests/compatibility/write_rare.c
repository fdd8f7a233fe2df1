/*
 * Wrote format-1-rare.db, which has what the collectors' runs in format-1.db lack. A new format
 * needs such a store too: link this with libperun.a, and run it with PERUN_STORE set.
 */
#include <elf.h>
#include <stdio.h>

#include "db/store.h"
#include "model/builder.h"

enum {
	LONG_RUN = 70000, /* more rows than a chunk has */
	DATE = 1700000000
};

struct draft {
	struct perun_builder *builder;
	uint32_t main, parse, peek;	     /* functions; peek is inlined into parse */
	uint32_t in_main, in_parse, in_peek; /* nodes */
	uint32_t at_parse, at_peek;	     /* sites */
	uint32_t file, thread, cycles;
};

static struct perun_error *add_program(struct draft *draft)
{
	struct perun_builder *builder = draft->builder;
	uint32_t object, file;
	TRY(builder_string(builder, span_of("app"), &object));
	TRY(builder_string(builder, span_of("parse.c"), &file));
	TRY(builder_function(builder, span_of("main"), object, builder->empty_string,
			     &draft->main));
	TRY(builder_function(builder, span_of("parse"), object, file, &draft->parse));
	TRY(builder_inlined_function(builder, span_of("peek"), object, file, &draft->peek));
	TRY(builder_child(builder, PERUN_ROOT, draft->main, &draft->in_main));
	TRY(builder_child(builder, draft->in_main, draft->parse, &draft->in_parse));
	TRY(builder_child(builder, draft->in_parse, draft->peek, &draft->in_peek));

	TRY(builder_text(builder, span_of("/src/parse.c"), &draft->file));
	TRY(builder_site(builder,
			 &(struct site){ 0x1000, draft->parse, draft->parse, draft->file, 10 },
			 &draft->at_parse));
	TRY(builder_site(builder,
			 &(struct site){ 0x1001, draft->parse, draft->peek, draft->file, 3 },
			 &draft->at_peek));
	TRY(builder_thread(builder, &(struct thread){ 7, 8, "app", "worker", "request" },
			   &draft->thread));
	return perun_builder_metric(builder, "cycles", "count", PERUN_SAMPLED, &draft->cycles);
}

static struct perun_error *add_samples(const struct draft *draft, int count)
{
	for (int64_t i = 0; i < count; i++) {
		bool inlined = i % 2;
		TRY(builder_sample(
			draft->builder,
			&(struct sample){ .time = 1000 * i,
					  .value = inlined ? 30 : 10,
					  .node = inlined ? draft->in_peek : draft->in_parse,
					  .site = inlined ? draft->at_peek : draft->at_parse,
					  .thread = draft->thread,
					  .metric = (uint16_t)draft->cycles,
					  .cpu = inlined ? 255 : 0 },
			true));
	}
	return builder_tally(draft->builder, draft->cycles);
}

static struct perun_error *fill_long(const struct draft *draft)
{
	return add_samples(draft, LONG_RUN);
}

/* A metric for each width of a chunk, with a negative cost, and a cost without a stack. */
static struct perun_error *fill_wide(const struct draft *draft)
{
	uint32_t odd;
	TRY(perun_builder_call(draft->builder, draft->in_main, "\xff\t\xc3\xa9;", NULL, NULL,
			       &odd));
	TRY(perun_builder_cost(draft->builder, odd, PERUN_NO_THREAD, draft->cycles, 5));
	for (int width = 1; width <= 8; width++) {
		char name[16];
		uint32_t metric;
		snprintf(name, sizeof(name), "wide%d", width);
		TRY(perun_builder_metric(draft->builder, name, "count", PERUN_EXACT, &metric));
		TRY(perun_builder_cost(draft->builder, PERUN_ROOT, draft->thread, metric, 2));
		TRY(perun_builder_cost(draft->builder, draft->in_main, draft->thread, metric, -1));
		TRY(perun_builder_cost(draft->builder, draft->in_parse, draft->thread, metric,
				       INT64_C(1) << (8 * width - 4)));
	}
	return NULL;
}

static struct perun_error *fill_streams(const struct draft *draft)
{
	struct perun_builder *builder = draft->builder;
	uint32_t faults;
	TRY(add_samples(draft, 4));
	TRY(perun_builder_metric(builder, "faults", "count", PERUN_SAMPLED, &faults));
	TRY(perun_builder_sample(builder, 3500, draft->in_main, draft->thread, faults, 1));
	struct event event = { .time = 500, .node = draft->in_parse, .thread = draft->thread };
	TRY(builder_text(builder, span_of("parse"), &event.name));
	for (event.kind = PERUN_ENTER; event.kind <= PERUN_SWITCH; event.kind++) {
		event.cpu = (int16_t)event.kind;
		TRY(builder_event(builder, event));
		event.time += 500;
	}
	TRY(builder_named_field(builder, "signed", FIELD_SIGNED, INT64_MIN));
	TRY(builder_named_field(builder, "unsigned", FIELD_UNSIGNED, -1));
	TRY(builder_named_field(builder, "real", FIELD_REAL, 0x3ff8000000000000 /* 1.5 */));
	TRY(perun_builder_event_text(builder, "text", "a \"b\""));

	uint32_t threads;
	TRY(perun_builder_metric(builder, "threads", "count", PERUN_EXACT, &threads));
	TRY(perun_builder_snapshot(builder, 2500, PERUN_THREADS));
	TRY(perun_builder_snapshot_entry(builder, draft->in_parse, draft->thread, threads, 3));
	TRY(vec_push(&builder->profile->latencies,
		     (struct latency){ draft->parse, draft->thread, 1024, 0, 6 }));
	static const uint8_t nop_and_return[] = { 0x90, 0xc3 };
	return builder_code(builder,
			    (struct code){ .address = 0x1000,
					   .function = draft->parse,
					   .size = 2,
					   .machine = EM_X86_64 },
			    nop_and_return);
}

static struct perun_error *fill_survey(const struct draft *draft)
{
	struct perun_profile *profile = draft->builder->profile;
	struct steps lines;
	uint32_t iterations;
	TRY(add_samples(draft, 2));
	TRY(builder_metric(
		draft->builder,
		&(struct metric){ .source = "llvm", .name = "iterations", .unit = "count" },
		&iterations));
	TRY(perun_builder_cost(draft->builder, draft->in_parse, draft->thread, iterations, 150));
	TRY(builder_steps(draft->builder, (uint32_t[]){ draft->at_parse, draft->at_peek }, 2,
			  &lines));
	for (uint32_t marks = LOOP_UNROLLED; marks <= LOOP_SPLIT; marks++)
		TRY(vec_push(&profile->loops, (struct loop){ .site = draft->at_parse,
							     .entries = 2,
							     .iterations = 100 / marks,
							     .flop = 800,
							     .id = marks,
							     .node = draft->in_parse,
							     .bytes = 6400,
							     .depth = marks,
							     .vector_width = 4 * marks,
							     .marks = marks,
							     .lines = lines }));
	return vec_push(&profile->paths, (struct path){ draft->parse, 9, PATH_WHOLE, PATH_AT_CUT,
							PATH_AT_CUT, 11, 13, lines });
}

static struct perun_error *fill_calls(const struct draft *draft)
{
	struct perun_profile *profile = draft->builder->profile;
	uint32_t misses;
	TRY(perun_builder_metric(draft->builder, "misses", "count", PERUN_EXACT, &misses));
	TRY(perun_builder_cost(draft->builder, draft->in_parse, draft->thread, draft->cycles, 90));
	TRY(perun_builder_cost(draft->builder, draft->in_parse, draft->thread, misses, 7));
	const struct call_edge edges[] = {
		{ draft->main, draft->parse, draft->thread, draft->cycles, draft->file, 20,
		  CALL_OUTERMOST, 90, 1 },
		{ draft->parse, draft->parse, draft->thread, draft->cycles, draft->file, 11,
		  CALL_NESTED, 60, 2 },
		{ draft->parse, draft->main, draft->thread, draft->cycles, draft->file, 12,
		  CALL_MIXED, 30, 4 },
		{ draft->main, draft->parse, draft->thread, misses, draft->file, 20, CALL_OUTERMOST,
		  7, 0 },
	};
	TRY(vec_append(&profile->call_edges, edges, COUNT_OF(edges)));
	return profile_mark_estimated(profile, "made");
}

static struct perun_error *fill_dirty(const struct draft *draft)
{
	builder_run(draft->builder)->dirty = true;
	TRY(builder_fact(draft->builder, RUN_COMMIT,
			 span_of("0123456789abcdef0123456789abcdef01234567")));
	TRY(run_add_object(builder_run(draft->builder), &draft->builder->profile->strings,
			   "/src/app", ""));
	return add_samples(draft, 1);
}

static struct perun_error *add_run(struct perun_store *store, const char *name,
				   struct perun_error *(*fill)(const struct draft *draft))
{
	AUTO(perun_builder) *builder = NULL;
	AUTO(perun_profile) *profile = NULL;
	AUTO(packed_run) *packed = NULL;
	TRY(perun_builder_create("made", &builder));
	builder_run(builder)->date = DATE;
	struct draft draft = { builder };
	TRY(add_program(&draft));
	TRY(fill(&draft));
	TRY(perun_builder_finish(TAKE(builder), &profile));
	TRY(packed_run_create(profile, &packed));
	return store_write(store, &(struct addition){ name, packed, .generation = GENERATION_NEW },
			   1);
}

static struct perun_error *add_runs(void)
{
	AUTO(perun_store) *store = NULL;
	TRY(perun_store_open(NULL, &store));
	TRY(add_run(store, "long", fill_long));
	TRY(add_run(store, "wide", fill_wide));
	TRY(add_run(store, "streams", fill_dirty));
	TRY(add_run(store, "streams", fill_streams));
	TRY(add_run(store, "survey", fill_survey));
	TRY(add_run(store, "calls", fill_calls));
	TRY(add_run(store, "removed", fill_calls));
	return perun_store_remove(store, "removed");
}

int main(void)
{
	AUTO(perun_error) *error = add_runs();
	if (error)
		fprintf(stderr, "%s\n", perun_error_message(error));
	return error ? 2 : 0;
}
