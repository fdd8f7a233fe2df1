"""The HTML report's time view, and pages of what the real collectors record."""

import json
import re
import shutil

from pytest import approx

from support.perf import metric_of
from support.samples import random_samples, script_text
from support.workloads import build

MS = 1_000_000


def self_costs(shown):
    shown.click("#tab-functions")
    return {row["Function"]: row["Self"] for row in shown.rows() if row["Self"]}


def expected_costs(perun, metric, *args):
    return {row["name"]: row["self"][metric] for row in perun.json("report", *args)["functions"]
            if row["self"][metric]}


def test_a_dragged_range_is_that_of_the_time_option(perun, page):
    perun.write("script", script_text(random_samples(5)))
    shown = page(perun, "report", "script", at="view=time")
    shown.drag(".track canvas", 200, 600)
    start, end = (round(float(shown.evaluate(f"document.getElementById('range-{i}').value")) * MS)
                  for i in (0, 1))
    in_range = expected_costs(perun, "cpu-clock", "--time", f"{start}ns..{end}ns", "script")
    assert self_costs(shown) == in_range != expected_costs(perun, "cpu-clock", "script")
    shown.choose("#metric", "samples")
    assert self_costs(shown) == expected_costs(perun, "samples", "--time", f"{start}ns..{end}ns",
                                               "script")
    shown.click("#chosen-range button")
    assert self_costs(shown) == expected_costs(perun, "samples", "script")


def test_slices_are_drawn_and_cut_by_a_range(perun, page):
    slices = [("outer", 0, 100), ("inner", 20, 30), ("late", 80, 10)]
    perun.write("trace.json", json.dumps([
        {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": 1000 * start, "dur": 1000 * length}
        for name, start, length in slices]))
    shown = page(perun, "report", "trace.json", at="view=time")
    [drawn] = shown.drawn(".track canvas")
    calls = {box["label"]: box for box in drawn if "label" in box}
    whole = calls["outer"]["width"] + 1
    assert (calls["inner"]["x"] / whole,
            (calls["inner"]["width"] + 1) / whole) == approx((0.2, 0.3))
    assert calls["outer"]["y"] < calls["inner"]["y"] == calls["late"]["y"]
    shown.fill("#range-0", "40")
    for key in "Tab", "7", "0", "Enter":
        shown.press(key)
    assert self_costs(shown) == {"outer": 20 * MS, "inner": 10 * MS}


def test_merged_collectors(plain_perun, page):
    perun = plain_perun
    source = perun.write("grow.c", """
        #include <stdlib.h>
        void *kept[2];
        void spin(void) { for (volatile long i = 0; i < 20000000; i++) continue; }
        void large(void) { kept[0] = malloc(3 << 20); }
        void small(void) { kept[1] = malloc(1 << 20); }
        int main(void) { large(); spin(); small(); spin(); free(kept[0]); }
    """)
    program = build(perun.directory / "grow", str(source))
    for collector in "perf", "valgrind":
        perun("record", "--name", collector, "--with", collector, "--", program)
    perun("merge", "--name", "both", "perf", "valgrind")
    shown = page(perun, "report", "both", at="view=time")
    assert shown.texts("#heap .swatch") == ["large", "small"]
    assert shown.text("#heap .track small") == "peak 4.00 MiB"
    shown.click("#tab-functions")
    rows = {row["Function"]: row for row in shown.rows()}
    for function in perun.json("report", "both")["functions"]:
        if function["name"] in ("spin", "malloc"):
            assert rows[function["name"]]["Self"] == function["self"][metric_of("cpu-clock")]
            assert rows[function["name"]]["calls"] == function["self"]["calls"]
    assert rows["malloc"]["alloc_bytes"] == 4 << 20 and rows["spin"]["calls"] == 2

    shown.click("#tab-flame")
    shown.choose("#metric", "alloc_bytes")
    shown.choose("#colour", "alloc_count")
    assert shown.shares()["large"] == approx(0.75, abs=0.001)
    large, small = (bytes.fromhex(shown.boxes()[name]["fill"][1:]) for name in ("large", "small"))
    assert large[2] > large[0] and small[0] > small[2]


def test_a_kernel_trace_has_its_waits(plain_perun, page, guest):
    shutil.copy(guest / "ktrace/ktrace.db", plain_perun.store)
    shown = page(plain_perun, "report", "waits", at="view=time")
    assert "off CPU" in shown.texts(".swatch")
    [nap] = plain_perun.json(
        "query", "waits", 'events | where name == "hrtimer_nanosleep" and kind == "enter"')["rows"]
    start, length = nap["time"], nap["duration"]
    shown = page(plain_perun, "report", "waits",
                 at=f"view=functions&search=nanosleep&range={start + length // 2}-{start + length}")
    edges = [float(edge) * (MS if unit == "ms" else 1000 * MS)
             for edge, unit in re.findall(r"([\d.]+) (m?s)", shown.text("#chosen-range"))]
    [row] = shown.rows()
    assert row["Self"] == approx(start + length - edges[0], rel=0.25)
