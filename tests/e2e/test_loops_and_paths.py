"""The views of loops and paths: time from perf, the roofline, and two profiles side by side."""

import shutil

import pytest
from pytest import approx

from support.llvm import MAJORS, compile_with, line_of, record
from support.perf import metric_of
from support.perun import BINARIES, Perun

LENGTH, ROUNDS = 1 << 18, 40


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("roofline")
    perun = Perun(BINARIES["plain"], directory)
    for name, level in (("scalar", "-O1"), ("vector", "-O2")):
        program = compile_with(directory, MAJORS[0], "roofline.c", level, output=name)
        record(perun, program, ROUNDS, name=f"{name}-counts")
        perun("record", "--name", f"{name}-time", "-e", "cpu-clock", "--", program, ROUNDS)
        perun("merge", "--name", f"{name}-both", f"{name}-counts", f"{name}-time")
    program = compile_with(directory, MAJORS[0], "tangled.c", "-O0", "--count=paths")
    for name in ("mixed", "tens", "tens"):
        record(perun, program, name, name=name)
    return perun.store


@pytest.fixture
def surveyed(perun, recorded):
    shutil.copy(recorded, perun.store)
    return perun


def test_time_comes_from_perf(surveyed):
    loops = {loop["line"]: loop for loop in surveyed.json("loops", "vector-both")["loops"]}
    sampled = surveyed.json("query", "vector-time", "lines | where file like '*roofline.c'")["rows"]
    for mark, flop, moved in (("streams", 2 * 8, 24 * 8), ("chains", 6, 8)):
        line = line_of("roofline.c", mark)
        time = sum(row[metric_of("cpu-clock")] for row in sampled
                   if row["line"] in (line, line + 1))
        assert loops[line]["time"] == approx(time) and time > 0
        assert loops[line]["flop_per_second"] == approx(flop * LENGTH * ROUNDS / time * 1e9, 1e-4)
        assert loops[line]["intensity"] == approx(flop / moved, 1e-4)
    assert surveyed.json("loops", "vector-counts")["loops"][0]["time"] is None
    assert "merge this with a perf run" in surveyed("loops", "vector-counts").stdout


def test_the_roofline(surveyed, page):
    streams, chains = surveyed.json("loops", "vector-both")["loops"][:2]
    shown = page(surveyed, "diff", "scalar-both", "vector-both", at="view=loops")
    dots = {dot[0]: dot[1:] for dot in shown.evaluate(
        "[...document.querySelectorAll('#roofline circle')].map((dot) => [dot.dataset.loop, "
        "dot.cx.baseVal.value, dot.cy.baseVal.value, dot.classList[0]])")}
    left, right = dots[streams["id"]], dots[chains["id"]]
    assert (left[2], right[2]) == ("vector", "scalar") and left[0] < right[0]
    assert (left[1] < right[1]) == (streams["flop_per_second"] > chains["flop_per_second"])
    assert len(shown.texts("#roofline .roof")) == 4
    assert len(shown.texts("#roofline .trend")) >= 2
    assert [row["Trips"] for row in shown.rows()[:2]] == ["131,072", "262,144"]
    shown.click(f"[data-loop='{chains['id']}']")
    assert shown.text("#chosen-function .name") == "converge"
    shown.click("#side-before")
    assert shown.rows()[0]["Trips"] == "262,144"


def test_loops_without_time_have_no_plot(surveyed, page):
    shown = page(surveyed, "report", "vector-counts", at="view=loops")
    assert shown.rows()[0]["Form"] == "vector ×2" and not shown.texts("#roofline")
    assert "Loops" not in page(surveyed, "report", "vector-time").texts("nav button")


def test_a_diff_of_paths_has_means(surveyed):
    rare = line_of("tangled.c", "rare")
    paths = surveyed.json("paths", "--function", "choose", "mixed", "tens")["paths"]
    hot = [path for path in paths if path["became_hot"]]
    assert hot == [path for path in paths if rare in [place["line"] for place in path["lines"]]]
    assert [sum(path[side]["count"] for path in hot) for side in ("base", "target")] == [100, 1000]
    assert "became hot" in surveyed("paths", "--function", "choose", "mixed", "tens").stdout
    assert surveyed.json("paths", "tens", "tens") == {"paths": []}


@pytest.mark.parametrize("words, advice", [
    (("paths", "vector-time"), "perun cc"), (("paths", "vector-counts"), "--count=paths"),
    (("paths", "--blocks", "--edges", "tens"), "choose one"),
    (("loops", "--stacks", "vector-counts"), "--count=blocks,calls")])
def test_what_a_profile_lacks(surveyed, words, advice):
    assert advice in surveyed(*words, status=2).stderr
