"""From a frame-pointer recording to a gzipped file for the Firefox Profiler."""

import gzip
import json

import peers
from answers import count_samples, expect
from measure import Cost, cost, interleave
from table import less_than_peer, megabytes, seconds, skipped


def run(context):
    recording, store = context.inputs() / "fp.data", context.scratch / "store.db"
    exported = context.scratch / "perun.json.gz"
    work = "import and Gecko export of fp.data"
    import_job = context.import_job(store, "fp", recording)

    def import_and_export():
        first = import_job()
        second = cost([context.perun, "export", "--store", store, "--format", "gecko",
                       "-o", exported, "fp"])
        return Cost(first.cpu + second.cpu, max(first.memory, second.memory))

    try:
        peer = peers.samply(context, recording)
    except peers.Unavailable as reason:
        yield skipped(work, reason)
        return
    ours, samply = interleave(context.repeat, import_and_export, peer)
    threads = json.loads(gzip.decompress(exported.read_bytes()))["threads"]
    expect("the number of exported samples",
           sum(len(thread["samples"]["stack"]) for thread in threads), count_samples(recording))

    yield less_than_peer(f"{work}, CPU", seconds, ours.cpu, "samply", samply.cpu, 3)
    yield less_than_peer(f"{work}, memory", megabytes, ours.memory, "samply", samply.memory)
    yield less_than_peer("its file", megabytes, exported.stat().st_size,
                         "samply", (context.scratch / "samply.json.gz").stat().st_size)
