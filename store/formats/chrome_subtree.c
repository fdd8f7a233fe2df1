/* The part of the tree that one thread uses. */
#include "formats/chrome_writer.h"

struct perun_error *chrome_subtree_init(struct chrome_subtree *tree,
					const struct perun_profile *profile)
{
	TRY(ALLOCATE(tree->entry_of, profile->nodes.count));
	TRY(ALLOCATE(tree->path, profile->depth));
	return vec_push(&tree->entries, (struct chrome_branch){ PERUN_ROOT, NONE });
}

void chrome_subtree_release(struct chrome_subtree *tree)
{
	vec_release(&tree->entries);
	free(tree->entry_of);
	free(tree->path);
}

void chrome_subtree_clear(struct chrome_subtree *tree)
{
	vec_for_each(entry, &tree->entries)
		tree->entry_of[entry->node] = 0;
	tree->entries.count = 1;
}

struct perun_error *chrome_subtree_add(struct chrome_subtree *tree,
				       const struct perun_profile *profile, uint32_t node,
				       uint32_t *ret)
{
	size_t depth = 0;
	for (; node != PERUN_ROOT && !tree->entry_of[node]; node = profile->nodes.at[node].parent)
		tree->path[depth++] = node;
	*ret = tree->entry_of[node];
	while (depth--) {
		TRY(vec_push(&tree->entries, (struct chrome_branch){ tree->path[depth], *ret }));
		*ret = tree->entry_of[tree->path[depth]] = (uint32_t)tree->entries.count - 1;
	}
	return NULL;
}
