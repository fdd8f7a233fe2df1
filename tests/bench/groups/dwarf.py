"""Import of a DWARF recording, without and with inlined frames."""

import peers
from answers import check_import
from measure import cost, cost_with_orphans, interleave, progress
from table import less_than_peer, seconds, skipped


def run(context):
    recording, store = context.inputs() / "dwarf.data", context.scratch / "store.db"
    work = "import dwarf.data, CPU"
    script = ["perf", "script", "-i", recording]
    jobs = [context.import_job(store, "dwarf", recording),
            context.import_job(store, "dwarf", recording, "--inline"),
            lambda: cost([*script, "--no-inline"])]
    no_samply = None
    try:
        jobs.append(peers.samply(context, recording))
    except peers.Unavailable as reason:
        no_samply = skipped(f"{work} against samply", reason)
    ours, inlined, perf, *samply = interleave(context.repeat, *jobs)
    check_import(context.perun, store, "dwarf", recording)

    yield no_samply or less_than_peer(work, seconds, ours.cpu, "samply", samply[0].cpu, 1)
    yield less_than_peer(work, seconds, ours.cpu, "perf script --no-inline", perf.cpu, 3)
    progress("perf script with inlining, once; this can take minutes")
    yield less_than_peer("the same with --inline", seconds, inlined.cpu,
                         "perf script", cost_with_orphans(script), 20)
