#include "engine/folded_path.h"

#include "base/id_table.h"

struct perun_error *folded_path_init(struct folded_path *path, size_t functions)
{
	return ALLOCATE(path->position, functions);
}

void folded_path_release(struct folded_path *path)
{
	vec_release(&path->frames);
	vec_release(&path->steps);
	free(path->position);
}

struct perun_error *folded_path_enter(struct folded_path *path, uint32_t parent, uint32_t node)
{
	for (; path->steps.count && vec_last(&path->steps)->node != parent; path->steps.count--) {
		const struct path_step *step = vec_last(&path->steps);
		if (step->pushed) {
			path->position[path->frames.at[step->slot].function] = step->old_position;
			path->frames.at[step->slot] = step->overwritten;
		}
		path->length = step->length;
	}
	return vec_push(&path->steps, (struct path_step){ node, .length = path->length });
}

bool folded_path_fold(struct folded_path *path, uint32_t function)
{
	uint32_t at = path->position[function];
	bool recurs = at < path->length && path->frames.at[at].function == function;
	if (recurs)
		path->length = at + 1;
	return recurs;
}

struct perun_error *folded_path_push(struct folded_path *path, uint32_t length, uint32_t function)
{
	if (length == path->frames.count)
		TRY(vec_resize(&path->frames, length + 1));
	struct path_step *step = vec_last(&path->steps);
	step->pushed = true;
	step->slot = length;
	step->overwritten = path->frames.at[length];
	step->old_position = path->position[function];
	uint64_t hash = folded_path_hash(path, length) * PATH_HASH_FACTOR +
			XXH3_64bits(&function, sizeof(function));
	path->frames.at[length] = (struct path_frame){ function, step->node, hash };
	path->position[function] = length;
	path->length = length + 1;
	return NULL;
}
