"""Import of a frame-pointer recording, and the size of its store."""

import peers
from answers import check_import
from measure import interleave, output
from table import MB, less_than_peer, megabytes, seconds, skipped, under


def run(context):
    recording, store = context.inputs() / "fp.data", context.scratch / "store.db"
    work = "import fp.data, CPU"
    jobs = [context.import_job(store, "fp", recording), peers.perf_script(recording)]
    no_samply = None
    try:
        jobs.append(peers.samply(context, recording))
    except peers.Unavailable as reason:
        no_samply = skipped(f"{work} against samply", reason)
    ours, perf, *samply = interleave(context.repeat, *jobs)
    check_import(context.perun, store, "fp", recording)

    yield less_than_peer(work, seconds, ours.cpu, "perf script", perf.cpu, 10)
    yield no_samply or less_than_peer(work, seconds, ours.cpu, "samply", samply[0].cpu, 7)
    yield under("import fp.data, memory", megabytes, ours.memory, 200 * MB)

    size, zstd_size = store.stat().st_size, len(output(["zstd", "-3", "-c", recording]))
    yield less_than_peer("its store", megabytes, size, "perf.data", recording.stat().st_size, 20)
    yield less_than_peer("its store", megabytes, size, "zstd -3", zstd_size)
