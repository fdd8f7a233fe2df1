/* Why a diff got worse, and what DiffKemp says of its functions. */
#include "views/explanation_view.h"
#include "views/html/page_data.h"

enum {
	MOST_CAUSES = 5
};

struct perun_error *add_explanation(struct page_data *data, size_t index)
{
	const struct metric_pair *metric = &data->overlay->metrics.at[index];
	if (!view_is_diff(data->view) || !strcmp(metric->of[BASE]->unit, "%"))
		return NULL;
	SCOPED(explanation) explanation = { 0 };
	TRY(explain(&data->evidence, metric, &data->rankings.at[index], &explanation));
	json_open(&data->json, "explanation", '{');
	TRY(explanation_json(&data->json, &explanation, MOST_CAUSES, true));
	json_close(&data->json, '}');
	return NULL;
}

struct perun_error *add_semantic_marks(struct page_data *data)
{
	if (!data->view->diffkemp)
		return NULL;
	json_open(&data->json, "semantic", '{');
	json_string(&data->json, "caveat", SEMANTIC_CAVEAT);
	json_open(&data->json, "marks", '{');
	for (uint32_t pair = 0; pair < data->overlay->functions.count; pair++) {
		AUTO_FREE char *mark = NULL;
		TRY(semantic_mark(data->view->diffkemp, overlay_function(data->overlay, pair)->name,
				  &mark));
		if (mark)
			json_string(&data->json, quotient_format(pair, 1).text, mark);
	}
	json_close(&data->json, '}');
	json_close(&data->json, '}');
	return NULL;
}
