/* What lies below each node of a tree whose nodes are in preorder. */
#pragma once

#include "model/profile.h"

/** By node: the first that is not below it. The caller frees them. */
struct perun_error *subtree_ends(const node_vec *nodes, uint32_t **ret) MUST_CHECK;

/** By node: its own cost, or with @is_total that of its subtree. The caller frees them. */
struct perun_error *costs_by_node(const struct perun_profile *profile, const struct metric *metric,
				  bool is_total, int64_t **ret) MUST_CHECK;
