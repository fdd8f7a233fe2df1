/* The two-column folded text from which flame graph tools draw a difference. */
#include "base/folded_line.h"
#include "views/views.h"

struct perun_error *view_folded_diff(const struct view *view, FILE *out, bool to_terminal)
{
	const struct metric_pair *metric = view->overlay->metrics.at;
	SCOPED(tree_walk) walk = { 0 };
	SCOPED(folded_line) line = { 0 };
	TRY(tree_walk_start(&walk, view->overlay, metric));
	do {
		if (walk.depth)
			TRY(folded_line_set(&line, walk.depth,
					    overlay_function(view->overlay, walk.function)->name));
		if (!walk.self[BASE] && !walk.self[TARGET])
			continue;
		folded_line_write(&line, out, to_terminal);
		for (int side = BASE; side < SIDES; side++)
			fprintf(out, " %s",
				quotient_format(walk.self[side], metric_divisor(metric->of[side]))
					.text);
		putc('\n', out);
	} while (!ferror(out) && tree_walk_next(&walk));
	return NULL;
}
