"""The plugin on a frame-pointer recording, against printing it."""

from pathlib import Path

import peers
from answers import check_import
from measure import cost, interleave
from table import less_than_peer, seconds


def run(context):
    recording, store = context.inputs() / "fp.data", context.scratch / "store.db"
    plugin = Path(context.perun).resolve().parents[1] / "lib/perun/dlfilter/perun.so"

    def through_plugin():
        store.unlink(missing_ok=True)
        return cost(["perf", "script", "-i", recording, "--dlfilter", plugin,
                     "--dlarg", "name=fp", "--dlarg", f"store={store}"])

    ours, perf = interleave(context.repeat, through_plugin, peers.perf_script(recording))
    check_import(context.perun, store, "fp", recording)
    yield less_than_peer("the plugin on fp.data, CPU", seconds, ours.cpu, "perf script", perf.cpu,
                         5)
