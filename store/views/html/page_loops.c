/* The loops view's data: each side's survey, and the roofs of this machine. */
#include "base/cpu.h"
#include "engine/roofs.h"
#include "views/html/page_data.h"
#include "views/loop_view.h"

enum {
	MAX_LOOPS = 2000
};

/* Roofs from another kind of processor would mislead. */
static struct perun_error *ran_here(const struct overlay *overlay, bool *ret)
{
	AUTO_FREE char *cpu = NULL;
	TRY(cpu_model(&cpu));
	*ret = cpu;
	for (int side = BASE; cpu && side < overlay_sides(overlay); side++)
		vec_for_each(run, &overlay->profiles[side]->runs)
			*ret &= !strcmp(run->facts[RUN_CPU], cpu);
	return NULL;
}

static struct perun_error *add_roofs(struct page_data *data)
{
	bool is_here;
	TRY(ran_here(data->overlay, &is_here));
	if (!is_here)
		return NULL;
	struct roofs roofs;
	TRY(roofs_measure(&roofs));
	json_open(&data->json, "roofs", '{');
	json_real(&data->json, "scalarFlop", roofs.scalar_flop);
	json_real(&data->json, "vectorFlop", roofs.vector_flop);
	json_integer(&data->json, "vectorBits", roofs.vector_bits);
	json_real(&data->json, "cacheBytes", roofs.cache_bytes);
	json_real(&data->json, "memoryBytes", roofs.memory_bytes);
	json_close(&data->json, '}');
	return NULL;
}

static struct perun_error *add_survey(struct page_data *data, enum side side, bool *has_rates)
{
	const struct perun_profile *profile = data->overlay->profiles[side];
	SCOPED(loop_survey) survey = { 0 };
	TRY(loop_survey_build(profile, false, &survey));
	if (!survey.loops.count)
		return NULL;
	const struct surveyed_loop *loops = survey.loops.at;
	vec_for_each(loop, &survey.loops)
		*has_rates |= loop->time > 0 && loop->sum.flop > 0 && loop->sum.bytes > 0;
	json_open(&data->json, NULL, '{');
	json_integer(&data->json, "side", side);
	json_integer(&data->json, "count", (int64_t)survey.loops.count);
	TRY(loops_json(&data->json, &survey, MAX_LOOPS));
	TRY(COLUMN(data, "functions", MIN(survey.loops.count, MAX_LOOPS), i,
		   data->overlay->pair_of[side][profile->sites.at[loops[i].sum.site].function]));
	json_close(&data->json, '}');
	return NULL;
}

struct perun_error *add_loops(struct page_data *data)
{
	bool has_rates = false;
	json_open(&data->json, "surveys", '[');
	for (int side = BASE; side < overlay_sides(data->overlay); side++)
		TRY(add_survey(data, (enum side)side, &has_rates));
	json_close(&data->json, ']');
	return has_rates ? add_roofs(data) : NULL;
}
