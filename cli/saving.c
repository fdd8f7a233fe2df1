#include "cli/saving.h"

#include "base/git_history.h"

const struct option_group saving_options = {
	"Saving",
	(const struct option_spec[]){
		OPTION("name", 'n', "NAME", name, "the profile to add to; else the program's name"),
		OPTION("label", 0, "KEY=VALUE", labels, "attach a label; may be repeated"),
		OPTION("figure", 0, "FIGURE", figures,
		       "such as 'speed=12.5 ops/s higher'; may be repeated"),
		{ 0 },
	},
};

struct perun_error *start_saving(struct batch *batch, const struct arguments *arguments,
				 struct perun_store *store)
{
	*batch = (struct batch){ store, arguments->name, .labels = &arguments->labels };
	vec_for_each(text, &arguments->figures)
		TRY(figures_parse(&batch->figures, span_of(*text), false));
	return batch_start(batch);
}

struct perun_error *head_of_revision(const char *revision, struct git_head *ret)
{
	AUTO(repository) *repository = NULL;
	struct commit_id commit;
	TRY(repository_open(&repository));
	TRY(repository_resolve(repository, revision, &commit));
	ret->dirty = false;
	memcpy(ret->commit, commit.hex, sizeof(ret->commit));
	return NULL;
}
