"""What the Firefox Profiler's own importer makes of our exports."""

from collections import Counter
from itertools import groupby

import pytest
from pytest import approx

from support import perf
from support.perun import BUILD, ROOT
from support.profiler_cli import loaded
from support.workloads import build, output_of


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    directory = tmp_path_factory.mktemp("family")
    return perf.record(directory / "perf.data", "-g --switch-events",
                       build(directory / "family", "family.c"),
                       build(directory / "stacks", "stacks.c"))


def export(perun, *args):
    perun("export", "--format", "gecko", "-o", "out.json.gz", *args)
    return perun.directory / "out.json.gz"


def test_a_recording_has_perfs_threads_and_counts(plain_perun, family):
    samples = perf.script(family)
    plain_perun("import", "--name", "family", family)
    with loaded(export(plain_perun, "family")) as profiler:
        threads = {thread["tid"]: thread for thread in profiler.threads()}
        assert set(threads) == {sample.tid for sample in samples}
        for tid, thread in threads.items():
            mine = [sample for sample in samples if sample.tid == tid]
            assert (thread["name"], thread["pid"]) == (mine[-1].thread, str(mine[-1].pid))
            own, total = profiler.functions(thread)
            assert own.total() == len(mine)
            for key in {(frame.object, frame.name) for sample in mine for frame in sample.frames
                        if frame.object in ("family", "stacks") and "@" not in frame.name}:
                assert own[key] == sum(sample.frames[-1] == key[::-1] for sample in mine)
                assert total[key] == sum(key[::-1] in sample.frames for sample in mine)

        renamed = next(thread for thread in threads.values() if thread["name"] == "night owl")
        assert "early bird to night owl" in [m["label"] for m in profiler.markers(renamed)]
        names = Counter(m["name"] for thread in threads.values() for m in profiler.markers(thread))
        switches = perf.read("script", family, "--show-switch-events", "-F", "tid")
        assert names["switch out"] == switches.count("PERF_RECORD_SWITCH OUT") > 0


def test_a_chosen_metric_is_the_weight(plain_perun, family):
    with loaded(export(plain_perun, "--metric", perf.metric_of("cpu-clock"), "--thread",
                       "night owl", family)) as profiler:
        [thread] = profiler.threads()
        periods = [sample.period for sample in perf.script(family) if sample.thread == "night owl"]
        assert profiler.functions(thread)[0].total() == approx(sum(periods) / 1e6)


def test_weights_and_hostile_names_of_a_folded_file(plain_perun):
    name = '</script>"\\ \x1b[31m\u2028é{marker.name}'
    source = plain_perun.write("in.folded", f"main;{name} 1000000007\nmain 0.25\n 3\n")
    with loaded(export(plain_perun, source)) as profiler:
        [thread] = profiler.threads()
        assert profiler.functions(thread)[0] == {
            ("", name): 1000000007, ("", "main"): 0.25, ("", "[unknown]"): 3}


def test_bytes_markers_and_counters(perun, tmp_path):
    library = BUILD / "lib"
    output_of(build(tmp_path / "streams", "streams.c", f"-I{ROOT}/store", f"-L{library}",
                    f"-Wl,-rpath,{library}", "-lperun"), perun.store)
    with loaded(export(perun, "streams")) as profiler:
        [thread] = profiler.threads()
        assert profiler.functions(thread)[0] == {("app", "main"): 100, ("app", "grow"): 4096}
        assert profiler.ask("thread", "samples")["weightType"] == "bytes"

        phase, note = profiler.markers(thread)
        assert (phase["name"], phase["duration"]) == ("phase", 3)
        details = profiler.ask("marker", "info", note["handle"])
        assert details["name"] == '<b>"note"'
        assert {field["label"]: field["value"] for field in details["fields"]} == {
            "size": -5, "large": str(2**63 - 1), "type": "Network", 'a "{key}"': "\n"}
        assert [frame["name"] for frame in details["stack"]["frames"]] == ["grow", "main"]

        [counter] = profiler.ask("counter", "list")["counters"]
        details = profiler.ask("counter", "info", counter["counterHandle"])
        levels = [level for level, _ in groupby(part["value"] for part in details["overTime"])]
        assert (counter["label"], levels) == ("alloc_bytes", [1000, 5000, 0, 2000])
