"""Real recordings in each of perf's forms, against what perf itself reads from them."""

import gzip
import subprocess
from collections import Counter

import pytest

from support import perf
from support.reports import losses, self_costs, totals
from support.workloads import build, output_of

FORMS = {
    "file": "-g",
    "pipe": "-g",
    "compressed": "-g -z",
    "compressed-pipe": "-g -z",
    "threads": "-g --threads",
    "no-chains": "",
    "fixed-period": "-g -c 500000",
    "switches": "-g --switch-events --sample-cpu",
    "ids-in-mappings": "-g --buildid-mmap",
    "more-fields": "-g -d --user-regs=ip,sp --data-page-size -k monotonic",
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Gives the recording with some options, which is made once."""
    directory = tmp_path_factory.mktemp("live")
    program = build(directory / "stacks", "stacks.c")

    def get(name, options=None):
        path = directory / name
        if not path.exists():
            perf.record(path, FORMS.get(name, options), program, pipe="pipe" in name)
        return path
    return get


def own_frames(stacks):
    kept = Counter()
    for stack, count in stacks.items():
        kept[tuple(name for name in stack.split(";") if name in
                   ("main", "outer", "hot_one", "recurse", "touch_pages"))] += count
    return kept


def comparable(costs):
    """Where perf 6.1 is known to be wrong, only the object counts."""
    merged = Counter()
    for (object_name, name), count in costs.items():
        exact = object_name == "[kernel.kallsyms]" or (
            object_name == "stacks" and name in ("main", "outer", "hot_one", "recurse"))
        merged[object_name, name if exact else "*"] += count
    return merged


@pytest.mark.parametrize("form", FORMS)
def test_self_counts_equal_perf_report(perun, recording, form):
    path = recording(form)
    expected = perf.report(path)
    assert expected["stacks", "hot_one"] > 0
    assert comparable(self_costs(perun.json("report", path))) == comparable(expected)


@pytest.mark.parametrize("form", FORMS)
def test_stacks_and_totals_equal_perf_script(perun, recording, form):
    path = recording(form)
    samples = perf.script(path)
    perun("import", "--name", "live", path)
    stacks = perun.folded("--metric", "samples", "live")
    assert own_frames(stacks) == own_frames(perf.fold(samples))
    report = perun.json("report", "live")
    assert totals(report) == {samples[0].event: sum(sample.period for sample in samples),
                              "samples": len(samples)}
    assert report["runs"][0]["duration"] >= samples[-1].time - samples[0].time
    assert set(losses(report)) <= {"no_symbols", "kernel_hidden", "throttled"}


def test_whole_stacks_equal_perf_script(perun, recording):
    """Down to the kernel's frames. Libraries are left out, as perf may name their stubs wrongly."""
    path = recording("file")
    ours = perun.folded("--metric", "samples", path)
    samples = perf.script(path)
    expected = perf.fold(sample for sample in samples if len(sample.frames) > 2
                         and sample.frames[1].name == "main"
                         and "[unknown]" not in [frame.name for frame in sample.frames[1:]]
                         and {frame.object for frame in sample.frames[1:]}
                         <= {"stacks", "[kernel.kallsyms]"}
                         and not any("@plt" in frame.name or frame.name == "_init"
                                     for frame in sample.frames))
    assert any(stack.endswith(";main" + ";recurse" * 4 + ";hot_one") for stack in expected)
    assert {stack: ours.get(stack) for stack in expected} == expected


@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("packing", ["none", "gzip", "zstd"])
def test_packed_and_piped_input_reads_the_same(perun, recording, form, packing):
    path = recording(form)
    data = path.read_bytes()
    if packing == "gzip":
        data = gzip.compress(data)
    if packing == "zstd":
        data = subprocess.run(["zstd", "-c", path], capture_output=True, check=True).stdout
    expected = perun.folded(path)
    assert perun.folded(perun.write("copy", data)) == expected
    assert perun.folded("-", input=data) == expected


def test_threads_need_their_whole_directory(perun, recording):
    path = recording("threads")
    assert perun.folded(path / "data") == perun.folded(path)
    perun.write("data", (path / "data").read_bytes())
    assert "give the whole directory" in perun.refuses("import", "data")


@pytest.mark.parametrize("name, events", [
    ("several", "-e page-faults/period=1/ -e task-clock"),
    ("several-pipe", "-e page-faults/period=1/ -e task-clock"),
    ("delayed", "-e page-faults/period=1/ -e task-clock -D 1"),
    ("group", "-e {cpu-clock,page-faults}"),
    ("leader-samples", "-e {cpu-clock,page-faults}:S"),
])
def test_each_event_is_a_metric(perun, recording, name, events):
    path = recording(name, "-g " + events)
    samples = perf.script(path)
    report = perun.json("report", path)
    expected, hot = Counter(), Counter()
    for sample in samples:
        expected[sample.event] += sample.period
        hot[sample.event] += sample.period * (sample.frames[-1].name == "hot_one")
    assert len(expected) == 2
    first = report["metrics"][0]["name"]
    assert first.startswith("cpu-clock" if "{" in events else "page-faults")
    assert {event: totals(report)[event] for event in expected} == expected
    assert {event: self_costs(report, event)["stacks", "hot_one"] for event in expected} == hot
    for metric in report["metrics"][:2]:
        assert metric["unit"] == ("ns" if "clock" in metric["name"] else "count")


def test_precision_is_no_part_of_a_name(perun, recording):
    report = perun.json("report", recording("precise", "-e cpu-clock:ppu"))
    assert list(totals(report)) == ["cpu-clock:u", "samples"]


def test_a_metric_is_found_without_its_user_mode(perun, recording):
    report = perun.json("report", "-m", "cpu-clock", recording("precise", "-e cpu-clock:ppu"))
    assert list(totals(report)) == ["cpu-clock:u"]


def test_two_events_of_one_name_are_not_added(perun, recording):
    path = recording("twice", "-e cpu-clock:u -e cpu-clock:pu")
    found = totals(perun.json("report", path))
    for metric, event in ("cpu-clock:u", "cpu-clock:u"), ("cpu-clock:u#2", "cpu-clock:pu"):
        assert found[metric] == sum(sample.period for sample in perf.script(path)
                                    if sample.event == event)


def test_the_run_is_described(perun, recording):
    path = recording("file")
    perun("import", path)
    run, = perun.json("report", "stacks")["runs"]
    assert (run["program"], run["command"]) == ("stacks", str(path.parent / "stacks"))
    assert [run["machine"], run["kernel"], run["architecture"]] == output_of(
        "uname", "-nrm").split()


def test_stacks_without_frame_pointers_get_a_warning(perun, recording, tmp_path_factory):
    directory = tmp_path_factory.mktemp("frameless")
    program = build(directory / "frameless", "stacks.c", "-O2", "-fomit-frame-pointer")
    warnings = perun("import", perf.record(directory / "perf.data", "-g", program)).stderr
    assert "frame pointers in frameless" in warnings and "-fno-omit-frame-pointer" in warnings
    for form in "file", "no-chains":
        assert "frame pointers" not in perun("import", recording(form)).stderr


def test_perf_stat_output_is_refused(perun):
    perf.require_perf()
    output_of("perf", "stat", "record", "-o", "perf.data", "-e", "cpu-clock", "true",
              cwd=perun.directory)
    assert "perf stat" in perun.refuses("import", "perf.data")
