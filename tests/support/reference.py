"""The plainest way to compute each result, from {stack: cost}."""

from collections import Counter
from fractions import Fraction


def mean(runs):
    return {stack: Fraction(sum(run.get(stack, 0) for run in runs), len(runs))
            for stack in set().union(*runs)}


def self_costs(stacks):
    costs = Counter()
    for stack, cost in stacks.items():
        costs[stack[-1]] += cost
    return costs


def total_costs(stacks):
    costs = Counter()
    for stack, cost in stacks.items():
        for name in set(stack):
            costs[name] += cost
    return costs


def tree(stacks, bottom_up=False):
    """The inclusive cost of each path."""
    costs = Counter()
    for stack, cost in stacks.items():
        path = stack[::-1] if bottom_up else stack
        for depth in range(len(path)):
            costs[path[:depth + 1]] += cost
    return costs


def stack_kinds(base, target):
    return {stack: "new" if stack not in base else "missing" if stack not in target
            else "same" if base[stack] == target[stack] else "changed"
            for stack in {*base, *target}}


def by_path(rows):
    """Turn rows in preorder, each with a depth and a name, into {path: row}."""
    found, path = {}, ()
    for row in rows:
        assert row["depth"] <= len(path)
        path = (*path[:row["depth"]], row["name"])
        assert path not in found
        found[path] = row
    return found
