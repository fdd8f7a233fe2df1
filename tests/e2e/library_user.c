/* A collector as others would write one, against the installed library. It is C and C++. */
#include <perun.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct perun_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", perun_error_message(error));
	exit(1);
}

int main(void)
{
	struct perun_builder *builder;
	uint32_t calls, outer, inner;
	check(perun_builder_create("example", &builder));
	check(perun_builder_metric(builder, "calls", "count", PERUN_EXACT, &calls));
	check(perun_builder_call(builder, PERUN_ROOT, "main", "app", NULL, &outer));
	check(perun_builder_call(builder, outer, "work", "app", "work.c", &inner));
	check(perun_builder_cost(builder, outer, PERUN_NO_THREAD, calls, 1));
	check(perun_builder_cost(builder, inner, PERUN_NO_THREAD, calls, 41));

	struct perun_profile *made, *loaded;
	struct perun_store *store;
	check(perun_builder_finish(builder, &made));
	check(perun_store_open(NULL, &store));
	check(perun_store_add(store, "mine", made, NULL));
	check(perun_store_load(store, "mine", &loaded));

	double self[2], total[2];
	check(perun_function_costs(loaded, 0, self, total));
	for (size_t i = 0; i < perun_function_count(loaded); i++)
		printf("%s %g %g\n", perun_function_name(loaded, i), self[i], total[i]);
	perun_profile_free(made);
	perun_profile_free(loaded);
	perun_store_close(store);
	return 0;
}
