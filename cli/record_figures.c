#include "cli/record.h"

#define VARIABLE "PERUN_FIGURES"

struct perun_error *figure_watch_start(struct figure_watch *watch, const pattern_vec *texts,
				       struct execution *execution)
{
	vec_for_each(text, texts)
		TRY(figures_parse(&watch->figures, span_of(*text), execution->command));
	vec_for_each(figure, &watch->figures.all)
		execution->copies_output |= figure->pattern && execution->step->is_timed;
	TRY(execution_file(execution, "figures", &watch->file));
	return execution_set_variable(execution, VARIABLE, watch->file);
}

struct perun_error *figure_watch_finish(struct figure_watch *watch,
					const struct execution *execution)
{
	for (size_t i = 0; execution->copies_output && i < COUNT_OF(execution->streams); i++) {
		AUTO(input) *output = NULL;
		TRY(input_open(execution->streams[i].path, NULL, &output));
		TRY(error_wrap(figures_match(&watch->figures, output), "the output of '%s'",
			       execution->command[0]));
	}
	vec_for_each(figure, &watch->figures.all)
		if (figure->pattern && !figure->was_matched)
			return fail("figure '%s': its pattern matches no line that '%s' printed",
				    figure->name, execution->command[0]);
	if (access(watch->file, F_OK))
		return NULL;
	AUTO(input) *input = NULL;
	TRY(error_wrap(input_open(watch->file, NULL, &input), "$" VARIABLE));
	return error_wrap(figures_read(&watch->figures, &input), "$" VARIABLE);
}

void figure_watch_release(struct figure_watch *watch)
{
	figures_release(&watch->figures);
}
