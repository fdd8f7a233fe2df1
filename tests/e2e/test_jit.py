"""Code that is compiled at run time: real node, and what node does not do on demand."""

import os
import struct
import time
from collections import Counter

import pytest

from support import inside_perf, jitdump, perf
from support import perf_data as data
from support.programs import output_of
from support.reports import losses, self_costs
from support.workloads import SOURCES

SCRIPT = SOURCES / "hot.js"
CODE, ELSEWHERE = 0x10000, 0x20000
USE_CLOCK = 1 << 25
NOPS = b"\x90" * 15 + b"\xc3"


def jit_costs(costs):
    return {name: count for (place, name), count in costs.items()
            if place == "[jit]" or place.startswith("perf-")}


@pytest.fixture
def with_perf_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = perf.record(tmp_path / "perf.data", "-g", "node", "--perf-basic-prof", SCRIPT)
    yield path
    os.unlink(f"/tmp/perf-{perf.script(path)[0].pid}.map")


def test_nodes_perf_map_equals_perf_script(perun, with_perf_map):
    expected = jit_costs(Counter(sample.frames[-1][::-1] for sample in perf.script(with_perf_map)))
    assert "hot" in max(expected, key=expected.get)
    assert jit_costs(self_costs(perun.json("report", with_perf_map))) == expected


@pytest.mark.parametrize("way", inside_perf.WAYS)
def test_nodes_perf_map_inside_perf(plain_perun, with_perf_map, way):
    inside_perf.run(plain_perun, way, with_perf_map, "name=inside")
    inside, native = (plain_perun.folded("--focus", "*hot.js*", name)
                      for name in ("inside", with_perf_map))
    assert inside == native != {}


def test_nodes_jitdump_gives_names_lines_and_code(perun, tmp_path):
    perf.require_perf()
    perun("record", "node", "--perf-prof", "--no-turbo-inlining", SCRIPT)
    for dump in tmp_path.glob("jit-*.dump"):
        dump.unlink()
    hottest = perun.json("report", "node")["functions"][0]
    assert hottest["object"] == "[jit]" and f"hot {SCRIPT}:2" in hottest["name"]
    found = perun.json("report", "--annotate", hottest["name"], "--asm", "node")["annotations"][0]
    costly = Counter({row["line"]: row["self"] for row in found["lines"]
                      if row["file"] == str(SCRIPT) and row["text"]})
    assert any("sqrtsd" in row["text"] for row in found["instructions"])
    # The dumps of Node.js 18 have broken file names for their lines.
    if not output_of("node", "--version").startswith("v18."):
        assert costly[4] + costly[5] > 0.9 * found["self"]


def recording(perun, dump, *samples, monotonic=True):
    """`samples` are times and addresses."""
    attr = bytearray(data.attr(flags=monotonic * USE_CLOCK))
    struct.pack_into("<i", attr, 92, time.CLOCK_MONOTONIC)
    path = perun.write(f"jit-{data.PID}.dump", dump)
    return perun.write("perf.data", data.as_file(
        [data.mmap(1, path, 0x1000, 0x1000), data.mmap(2, "//anon", CODE, 0x100000),
         *(data.sample(*sample) for sample in samples)], [bytes(attr)]))


MOVING = jitdump.dump(jitdump.lines(10, CODE, (0, 7, b"/a.js"), (8, 9, b"\xff")),
                      jitdump.load(10, 1, CODE, "first; one", NOPS),
                      jitdump.move(20, 1, CODE, ELSEWHERE, 16),
                      jitdump.load(30, 2, CODE, "second", NOPS))
SAMPLES = (5, CODE), (15, CODE + 1), (25, ELSEWHERE + 9), (35, CODE + 2)


def test_code_that_moves_and_is_replaced(perun):
    path = recording(perun, MOVING, *SAMPLES)
    assert perun.folded(path) == {"[unknown]": 1, "first: one": 2, "second": 1}
    found, = perun.json("report", "--annotate", "first*", path)["annotations"]
    assert [(row["file"], row["line"], row["self"]) for row in found["lines"]] == [
        ("/a.js", 7, 1), ("/a.js", 9, 1)]


def test_without_a_common_clock_the_doubt_is_counted(perun):
    path = recording(perun, MOVING, *SAMPLES, monotonic=False)
    assert losses(perun.json("report", path))["jit_ambiguous"] == 3


def test_a_cut_dump_costs_only_what_it_lacks(perun):
    path = recording(perun, MOVING[:-5], *SAMPLES[1:3], (35, CODE + 64))
    report = perun.json("report", path)
    assert jit_costs(self_costs(report)) == {"first; one": 2, "[unknown]": 1}
    assert losses(report) == {"jit_damaged": 1, "generated_code": 1}


def test_a_dump_that_is_gone(perun):
    path = recording(perun, MOVING, *SAMPLES)
    (perun.directory / f"jit-{data.PID}.dump").unlink()
    assert "it is gone" in perun("report", path).stderr


def test_file_names_that_v8_has_freed(perun):
    freed = b"\xec\x1a\x02:\0\0\0\0Z"
    dump = jitdump.dump(jitdump.lines(3, CODE, (0, 7, freed), (8, 9, freed)),
                        jitdump.load(3, 1, CODE, "JS:*f /my app.js:1:13", NOPS))
    found, = perun.json("report", "--annotate", "JS*", recording(perun, dump, (5, CODE + 8)))[
        "annotations"]
    assert [(row["file"], row["line"]) for row in found["lines"]] == [("/my app.js", 9)]


def test_a_perf_map_as_people_save_it(perun):
    path = recording(perun, jitdump.dump(), (5, CODE), (6, ELSEWHERE))
    (perun.directory / "copies").mkdir()
    perun.write(f"copies/perf-{data.PID}.map",
                f"\ufeff# names\r\n\r\n0x{CODE:x} 0x10 a b\r\nnonsense\r\n{ELSEWHERE:x} 10 c")
    done = perun("import", "--name", "run", "--symfs", "copies", path)
    assert "from line 4 on" in done.stderr and perun.folded("run") == {"a b": 1, "c": 1}
