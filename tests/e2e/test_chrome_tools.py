"""Traces that clang and Node.js write, and an export in the Firefox Profiler's importer."""

import json
from collections import Counter

from pytest import approx

from support.chrome import chunk, event, node
from support.profiler_cli import loaded
from support.programs import SPINNER
from support.reports import losses, totals
from support.workloads import SOURCES, output_of


def test_clang(plain_perun, tmp_path):
    output_of("clang", "-O2", "-c", "-ftime-trace", "-ftime-trace-granularity=0",
              plain_perun.write("a.c", SPINNER), "-o", tmp_path / "a.o")
    events = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    slices = [each for each in events if each["ph"] == "X" and "avg ms" not in each.get("args", {})]
    report = plain_perun.json("report", "a.json")
    calls = {f["name"]: f["self"]["calls"] for f in report["functions"]}
    assert calls.items() >= Counter(each["name"] for each in slices).items()
    assert totals(report)["time"] == 1000 * max(each["dur"] for each in slices)
    assert "total_slices" in losses(report)
    assert all(stack.startswith("ExecuteCompiler") for stack in plain_perun.folded("a.json"))


def test_node(plain_perun, tmp_path):
    output_of("node", "--cpu-prof", "--cpu-prof-name=hot.cpuprofile", "--trace-event-categories",
              "node", "--trace-event-file-pattern", "trace.json", SOURCES / "hot.js", cwd=tmp_path)
    profile = json.loads((tmp_path / "hot.cpuprofile").read_text())
    names = {each["id"]: each["callFrame"]["functionName"] or "(anonymous)"
             for each in profile["nodes"]}
    samples = Counter()
    for function in plain_perun.json("report", "hot.cpuprofile")["functions"]:
        samples[function["name"]] += function["self"]["samples"]
    assert samples == Counter(names[sample] for sample in profile["samples"]
                              if names[sample] != "(root)")

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert totals(plain_perun.json("report", "trace.json"))["calls"] == sum(
        each["ph"] in "BXb" for each in events)


def test_another_importer_reads_an_export(plain_perun):
    """It drops samples that are less than half a millisecond apart, and so the first."""
    nodes = [node(1, "(root)"), node(2, "main", parent=1), node(3, "left", parent=2),
             node(4, "right", parent=2)]
    events = [event("X", "request", 0, 4000), event("X", "parse", 1000, 500),
              event("P", "Profile", 0, id="0x1"), chunk(1, nodes, [3] * 30 + [4] * 10, [1000] * 40)]
    plain_perun("export", "--format", "chrome", "--metric", "sampled_time", "-o", "out.json", "-",
                input=json.dumps(events))
    with loaded(plain_perun.directory / "out.json") as profiler:
        [thread] = profiler.threads()
        own, total = ({name: count for (_, name), count in counts.items()}
                      for counts in profiler.functions(thread))
        assert own["left"] in (29, 30) and own["right"] == 10
        assert total["main"] == own["left"] + own["right"]
        assert {marker["name"]: marker["duration"] for marker in profiler.markers(thread)
                if marker.get("duration")} == approx({"request": 4, "parse": 0.5})
