"""Diff of two folded files whose lines are in random order."""

import peers
from answers import check_diff
from measure import interleave
from table import less_than_peer, megabytes, seconds


def run(context):
    a, b = context.shuffled_pair()
    store = context.scratch / "none.db"
    check_diff(context.perun, store, a, b, context.inputs())
    ours, join = interleave(context.repeat, context.diff_job(store, a, b),
                            peers.hash_join(context, a, b))

    yield less_than_peer("diff shuffled, CPU", seconds, ours.cpu, "mawk", join.cpu)
    yield less_than_peer("diff shuffled, memory", megabytes, ours.memory, "mawk", join.memory)
