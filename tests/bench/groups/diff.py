"""Diff of two folded files, from text and from the store."""

import peers
from answers import check_diff
from measure import interleave
from table import MB, less_than_peer, megabytes, seconds, under


def run(context):
    a, b = context.folded_pair()
    store = context.store_of("store.db", {"a": a, "b": b})
    check_diff(context.perun, store, a, b, context.inputs())
    check_diff(context.perun, store, "a", "b", context.inputs())
    text, stored, join = interleave(context.repeat, context.diff_job(store, a, b),
                                    context.diff_job(store, "a", "b"),
                                    peers.hash_join(context, a, b))

    yield less_than_peer("diff from text, CPU", seconds, text.cpu, "mawk", join.cpu, 6)
    yield under("diff from text, memory", megabytes, text.memory, 400 * MB)
    yield less_than_peer("diff from the store, CPU", seconds, stored.cpu, "mawk", join.cpu, 30)
    yield less_than_peer("diff from the store, memory", megabytes, stored.memory,
                         "mawk", join.memory)
