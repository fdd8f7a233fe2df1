"""Verdicts and intervals, by each noise model."""

import json
import math
import random
import re
import statistics

import pytest
from pytest import approx

from support import simulation
from support.collector import EXACT, TIMED, collect
from support.samples import Sample, script_text
from support.store import add

T_975_OF_8 = 2.306  # from a table of Student's t


def stored(perun, noise, base, target):
    for name, values in ("base", base), ("target", target):
        for value in values:
            collect(perun.store, name, "test", {("cost", "count", noise): {"f": value}})
    return perun.json("diff", "base", "target")["functions"][0]


@pytest.mark.parametrize("target, verdict", [(1000, "same"), (1009, "same"), (1010, "worse"),
                                             (900, "better")])
def test_exact_counts_need_only_a_threshold(perun, target, verdict):
    row = stored(perun, EXACT, [1000], [target])
    assert (row["verdict"], row["method"]) == (verdict, "threshold")
    assert row["low"] == row["high"] == target - 1000
    lowered = perun.json("diff", "--threshold", "0", "base", "target")["functions"][0]
    assert (lowered["verdict"] == "same") == (target == 1000)


def test_one_timed_run_settles_nothing(perun):
    row = stored(perun, TIMED, [1000], [4000])
    assert (row["verdict"], row["low"], row["more_runs"]) == ("unclear", None, 4)


def test_the_interval_of_several_runs_is_students(perun):
    base, target = [1000, 1040, 970, 1010, 990], [1210, 1180, 1250, 1190, 1200]
    row = stored(perun, TIMED, base, target)
    error = ((statistics.variance(base) + statistics.variance(target)) / 5) ** 0.5
    change = statistics.mean(target) - statistics.mean(base)
    assert (row["verdict"], row["method"]) == ("worse", "t-test")
    assert (row["low"], row["high"]) == approx(
        (change - T_975_OF_8 * error, change + T_975_OF_8 * error), abs=1)


def test_runs_that_agree_by_luck_are_no_more_certain_than_their_samples(perun):
    for name, counts in ("base", [20, 20, 21]), ("target", [24, 24, 25]):
        for count in counts:
            add(perun, name, f"f {count}\n")
    assert perun.json("diff", "base", "target")["functions"][0]["verdict"] == "unclear"


def test_the_advised_runs_settle_it(perun):
    add(perun, "base", "f 100\n")
    add(perun, "target", "f 120\n")
    text = perun("diff", "base", "target").stdout
    assert "sampling noise, not for noise between runs" in text
    more = perun.json("diff", "base", "target")["functions"][0]["more_runs"]
    assert f"unclear +{more}" in text and 1 < more < 20
    for _ in range(more):
        add(perun, "base", "f 100\n")
        add(perun, "target", "f 120\n")
    assert perun.json("diff", "base", "target")["functions"][0]["verdict"] == "worse"


def test_weights_that_are_periods_count_as_few_samples(perun):
    base, target = ("".join(f"f{i} {250000 * (count + i)}\n" for i in range(30))
                    for count in (3, 5))
    result = perun.json("diff", perun.write("a", base), perun.write("b", target))
    assert {row["verdict"] for row in result["functions"]} == {"unclear"}


def test_shares(perun):
    a, b = perun.write("a", "f 3000\ng 1000\n"), perun.write("b", "f 60000\ng 20000\n")
    assert {row["verdict"] for row in perun.json("diff", a, b)["functions"]} == {"worse"}
    rows = perun.json("diff", "--shares", a, b)["functions"]
    assert {row["name"]: (row["base"], row["target"], row["verdict"]) for row in rows} == {
        "f": (75, 75, "same"), "g": (25, 25, "same")}


def test_another_environment_is_shown(perun):
    base, target = (f"# hostname : {host}\n# os release : {kernel}\n"
                    + script_text([Sample(("f",))])
                    for host, kernel in (("one", "6.1"), ("one", "6.12")))
    paths = perun.write("a", base), perun.write("b", target)
    assert "the kernel differs: '6.1' before, '6.12' after" in perun("diff", *paths).stderr
    assert perun.json("diff", *paths)["differences"] == [
        {"what": "kernel", "base": "6.1", "target": "6.12"}]


@pytest.mark.parametrize("noise", [{}, {"common_noise": 0.15}, {"uneven": True}], ids=str)
def test_a_short_simulation(plain_perun, tmp_path, noise):
    """The benchmarks measure the rates."""
    generator = random.Random(1)

    def alarms(slowdown):
        return simulation.alarms(json.loads(simulation.compare(
            lambda *words: plain_perun(*words).stdout, tmp_path, generator, slowdown, **noise)))

    assert sum(bool(alarms(1)) for _ in range(10)) <= 1
    assert sum(simulation.VICTIM in alarms(1.2) for _ in range(10)) >= 7


def test_an_exact_count_that_repeats_has_no_noise(perun):
    for name, steady in ("a", 1000), ("b", 1020):
        for noisy in 100, 900, 500:
            perun("import", "--name", name, "-",
                  input=f"events: Ir\nfn=steady\n1 {steady}\nfn=noisy\n1 {noisy}\n")
    [row] = (row for row in perun.json("diff", "a", "b")["functions"] if row["name"] == "steady")
    assert (row["verdict"], row["low"], row["high"]) == ("worse", 20, 20)


def test_namesakes_from_other_collectors_are_not_compared(perun):
    counts = "cmd: a\nevents: Ir\nfl=a.c\nfn=f\n1 5\n"
    line = perun.refuses("diff", perun.write("a", f"# callgrind format\n{counts}"),
                         perun.write("b", f"desc: I1 cache: 8 B\n{counts}summary: 5\n"))
    assert "Ir is from callgrind in the base and from cachegrind in the target" in line


def test_a_lone_run_is_tested_by_its_ratio(perun):
    base, target = [1000, 1100, 950], 49000
    row = stored(perun, TIMED, base, [target])
    noise = statistics.stdev(base) / statistics.mean(base)
    t = math.log(target / statistics.mean(base)) / (noise * (1 / 3 + 1) ** 0.5)
    assert row["p"] == approx(1 - t / (2 + t * t) ** 0.5)  # Student's, at 2 degrees of freedom
    assert row["verdict"] == "worse" and 0 < row["low"] < target - 1017 < row["high"]
    assert re.search(r" \d\d\.\.\d\dx  worse", perun("diff", "base", "target").stdout)
    perun("check", "base", "target", status=1)


def test_no_cost_is_shown_to_fall_below_nothing(perun):
    add(perun, "base", "f 3\ng 100\n")
    add(perun, "target", "g 100\n")
    assert " -100..+13%" in perun("diff", "base", "target").stdout  # -3 + 1.96 * sqrt(3)
