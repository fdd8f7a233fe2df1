"""The Chrome export, as JSON and read back."""

import json
import random

import pytest
from pytest import approx

from support.chrome import drawn_stacks, event, events_of, exported
from support.perun import BUILD, ROOT
from support.reports import losses, totals
from support.samples import (Sample, folded_text, joined, random_samples, random_stacks,
                             script_text, stacks_of)
from support.store import add
from support.workloads import build, output_of


def again(perun, *args):
    perun("export", "--format", "chrome", "-o", "again.json", *args)
    return perun.directory / "again.json"


def functions(report):
    return sorted((f["name"], f["object"], f["file"], f["self"], f["total"])
                  for f in report["functions"])


@pytest.mark.parametrize("seed", range(3))
def test_random_stacks_are_drawn_and_come_back(perun, seed):
    stacks = random_stacks(seed)
    path = again(perun, perun.write("in.folded", folded_text(stacks)))
    assert perun.folded(path) == joined(stacks)
    assert drawn_stacks(json.loads(path.read_text())) == {
        ("[weight, not a timeline]", *stack): 1000 * count for stack, count in stacks.items()}


@pytest.mark.parametrize("seed", range(3))
def test_random_samples_come_back(perun, seed):
    samples = random_samples(seed)
    source = perun.write("in.script", script_text(samples))
    path = again(perun, source)
    assert perun.folded(path) == joined(stacks_of(samples))
    assert functions(perun.json("report", path)) == functions(perun.json("report", source))
    view = "--thread-frames", "--time", "20ms..130ms"
    assert perun.folded(*view, path) == perun.folded(*view, source)


@pytest.mark.parametrize("seed", range(3))
def test_random_traces_come_back(perun, seed):
    generator = random.Random(seed)
    source = perun.write("in.json", json.dumps([
        event(generator.choice("BEXXibeC"), generator.choice("abc"), generator.randrange(300) / 4,
              generator.randrange(20), tid=generator.randrange(3), cat=generator.choice("xy"),
              args={"n": i}) for i in range(200)]))
    path = again(perun, source)
    assert perun.folded("--thread-frames", path) == perun.folded("--thread-frames", source)
    assert losses(perun.json("report", path)) == losses(perun.json("report", source))
    assert events_of(exported(perun, path)) == events_of(json.loads(path.read_text()))


def test_odd_values_come_back(perun):
    text = f'a;<b>"\\ 0.125\n(root);(idle) 7\n 3\nlarge {2**52}\n'
    source = perun.write("in.folded", text)
    assert perun.folded(again(perun, source)) == perun.folded(source)


def test_runs_give_their_mean(perun):
    for count in 1, 1, 2:
        add(perun, "app", f"a {count}\nb 3\nc {3 - count}\n")
    path = again(perun, "app")
    assert perun.folded(path) == approx({"a": 4 / 3, "b": 3, "c": 5 / 3})
    assert totals(perun.json("report", path)) == {"weight": 6}


def test_each_name_of_a_thread_has_a_track(perun):
    samples = [Sample(("a",), 5, 0, comm="old"), Sample(("b",), 7, 9, comm="new")]
    path = again(perun, perun.write("in.script", script_text(samples)))
    events = json.loads(path.read_text())["traceEvents"]
    assert {each["args"]["name"]: each["tid"] for each in events
            if each["name"] == "thread_name"} == {"new": 10, "old": 11}
    assert perun.folded("--thread", "10", path) == {"a": 5, "b": 7}


def test_a_long_thread_takes_several_chunks(plain_perun):
    samples = [Sample((f"f{i % 7}",), 1000, i) for i in range(10001)]
    path = again(plain_perun, plain_perun.write("in.script", script_text(samples)))
    assert path.read_text().count('"ProfileChunk"') == 2
    assert plain_perun.folded(path) == joined(stacks_of(samples))


def test_events_and_snapshots(perun, tmp_path):
    library = BUILD / "lib"
    output_of(build(tmp_path / "streams", "streams.c", f"-I{ROOT}/store", f"-L{library}",
                    f"-Wl,-rpath,{library}", "-lperun"), perun.store)
    fields = {"size": -5, "large": str(2**63 - 1), "type": "Network", 'a "{key}"': "\n"}
    expected = [
        ("B", "phase", 1000, "main;grow", {}), ("I", '<b>"note"', 2000, "main;grow", fields),
        ("E", "phase", 4000, "main;grow", {}),
        *(("C", "alloc_bytes", 20000 * i, "", {"bytes": held})
          for i, held in enumerate([1000, 5000, 0, 2000]))]
    for profile in "streams", again(perun, "streams"):
        events = [each for each in events_of(exported(perun, profile))
                  if each.phase != "P" and not each.name.startswith("samples ")]
        assert sorted(events) == sorted(expected)
        assert perun.folded(profile) == {"main": 100, "main;grow": 4096}
