"""The forms in which versions of perf, and simpleperf, print samples."""

import pytest

from support.samples import Sample, script_text

FRAMES = "\t          40101f leaf+0x1c (/opt/app)\n\t          40105d main+0x88 (/opt/app)\n"
HEADER = "app  510    20.000100:        250 cpu-clock: \n"

# Each with its thread's name and id, its metric and its value.
HEADERS = [
    ("app  510    20.000100:     250000 cpu-clock: ", "app", 510, "cpu-clock", 250000),
    ("app 500/510 [003] 20.000100123: 7 cycles:ppp: ", "app", 510, "cycles", 7),
    ("app 510 20.000100: 7 cycles:uppp: ", "app", 510, "cycles:u", 7),
    ("app 510 20.000100: 7 cycles:pppuhH: ", "app", 510, "cycles:u", 7),
    ("app 510 20.000100: 7 cycles:hGH: ", "app", 510, "cycles:hGH", 7),
    ("app 510 [001] 1410597.984841: instructions: ", "app", 510, "instructions", 1),
    ("node-v011 510 cpu-clock: ", "node-v011", 510, "cpu-clock", 1),
    ("app 510     250000 cpu-clock: ", "app", 510, "cpu-clock", 250000),
    ("Gecko\t510 [007] 115.936601:\t\t1000 task-clock:u:", "Gecko", 510, "task-clock:u", 1000),
    ("Pool Worker 12  510 [001] 1.000100: 5 cycles: ", "Pool Worker 12", 510, "cycles", 5),
    ("io 2 of 8  510 1.000100: 5 cycles: ", "io 2 of 8", 510, "cycles", 5),
    ("7z 510 1.000100: 5 cycles: ", "7z", 510, "cycles", 5),
    ("kworker/u8:2-ev 510 [000] 1.000100: 5 cycles: ", "kworker/u8:2-ev", 510, "cycles", 5),
    ("GC Thread#0 510 1.000100: 5 cpu/cycles/P: ", "GC Thread#0", 510, "cpu/cycles/", 5),
    ("app 510 [000] U 1.000100: 5 cycles: ", "app", 510, "cycles", 5),
    ("app 510 [000] 1.000100: sched:sched_waking: comm=x pid=3 prio=120",
     "app", 510, "sched:sched_waking", 1),
]


@pytest.mark.parametrize("header, comm, tid, metric, value", HEADERS)
def test_header(perun, header, comm, tid, metric, value):
    path = perun.write("input", f"{header}\n{FRAMES}\n" * 2)
    metrics = perun.json("report", "--thread", tid, path)["metrics"]
    assert [(one["name"], one["total"]) for one in metrics] == [(metric, 2 * value), ("samples", 2)]
    assert perun.folded("--thread", comm, path) == {"main;leaf": 2 * value}


@pytest.mark.parametrize("frame, name, binary", [
    ("Grid<(Axis)1>::sweep+0x2a (/opt/app)", "Grid<(Axis)1>::sweep", "app"),
    ("(anonymous namespace)::f+0x61 (/opt/app)", "(anonymous namespace)::f", "app"),
    ("Vec::operator++0x8 (/opt/app)", "Vec::operator+", "app"),
    ("call(int, void (*)(int)) (/opt/app)", "call(int, void (*)(int))", "app"),
    ("Lock::unlock()", "Lock::unlock()", ""),
    ("<[u16; 8] as Mix>::mix+0x17 (/opt/app)", "<[u16; 8] as Mix>::mix", "app"),
    ("decode+0x13 (/opt/Suite (2)/lib x.so (deleted))", "decode", "lib x.so"),
    ("RegExp:[&<>\\\"] x.js:1 (/tmp/perf-75.map)", "RegExp:[&<>\\\"] x.js:1", "[jit]"),
    ("exec+0x800054e0213b ([kernel.kallsyms])", "exec", "[kernel.kallsyms]"),
    ("vfs_read (/lib/modules/4.1/build/vmlinux)", "vfs_read", "[kernel.kallsyms]"),
    ("[unknown] ([unknown])", "[unknown]", ""),
])
def test_frame(perun, frame, name, binary):
    path = perun.write("input", f"{HEADER}\tffffffff8104f45a {frame}\n")
    [function] = perun.json("report", path)["functions"]
    assert (function["name"], function["object"]) == (name, binary)
    assert perun.folded(path) == {name.replace(";", ":"): 250}


def test_samples_without_stacks(perun):
    text = ("              dd 39654 19115.489713:          1 cycles:u:  ffffffff9b201293 "
            "[unknown] ([unknown])\n"
            "              dd 39654 19115.489719:          4 cycles:u:      7fa68b1f2d84 "
            "start+0x4 (/lib/ld.so)\n")
    assert perun.folded("-", input=text) == {"[unknown]": 1, "start": 4}
    assert "1 of 2 samples" in perun("report", "-", input=text).stderr


def test_source_lines_are_not_frames_but_inlined_functions_are(perun):
    text = (f"{HEADER}\t11a4 clamp+0x24 (inlined)\n  add.c:14\n"
            "\t11a4 scale+0x24 (/opt/app)\n  beef.c:31\n\t1290 main+0x40 (/opt/app)\n  ??:0\n")
    assert perun.folded("-", input=text) == {"main;scale;clamp": 250}


def test_events_are_kept_apart_and_samples_are_counted(perun):
    path = perun.write("input", script_text([Sample(("a",), 1), Sample(("a",), 9)], "cycles")
                       + script_text([Sample(("b",), 500)], "cycles")
                       + script_text([Sample(("c",), 7)], "instructions"))
    assert perun.folded(path) == {"a": 10, "b": 500}
    assert perun.folded("--metric", "instructions", path) == {"c": 7}
    assert perun.folded("--metric", "samples", path) == {"a": 2, "b": 1, "c": 1}


def test_lost_records_are_reported_also_from_the_store(perun):
    text = f"{HEADER}{FRAMES}\napp 510 20.000200: PERF_RECORD_LOST lost 42\n{HEADER}{FRAMES}"
    assert "lost 42" in perun("import", "--name", "lossy", "-", input=text).stderr
    assert "lost 42" in perun("report", "lossy").stderr
    assert perun.folded("lossy") == {"main;leaf": 500}


@pytest.mark.parametrize("tail", [
    "\t          40101f lea", "app  510    20.0", "Segmentation fault\n", "\tnot a frame\n"])
def test_damage_is_refused_with_its_line(perun, tail):
    text = f"{HEADER}{FRAMES}\n{HEADER}{FRAMES}{tail}"
    assert "line 8" in perun.refuses("import", "-", input=text)


def test_process_filter_warns_without_pids(perun):
    text = script_text([Sample(("a",)), Sample(("b",), tid=11, comm="worker")])
    assert not perun("report", "--process", 10, "-", input=text).stderr
    perun("import", "--name", "tids", "-", input=text.replace(" 10/", " "))
    for process in (10, "app"):
        assert "perf script -F +pid" in perun("report", "--process", process, "tids").stderr
    assert not perun("report", "--thread", 10, "tids").stderr


def test_too_deep_a_stack(perun):
    assert "100000" in perun.refuses("import", "-", input=HEADER + "\t1 f (/a)\n" * 100_001)


def test_folded_stacks_do_not_pass_for_samples(perun):
    perun.refuses("import", "--format", "perf-script", "-", input="main;a 10\nmain;b 5\n")
