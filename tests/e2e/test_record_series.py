"""`perun record`: repeats, two commands in turns, counters and figures."""

import signal
import sys

import pytest

from support import perf
from support.reports import totals
from support.workloads import build

TIME = ["record", "-n", "job", "--with", "time"]
COUNTERS = ["wall_time", "user_time", "system_time", "peak_rss"]
COUNT = "echo >>count; n=$(wc -l <count); "


def failures(perun):
    return [run["failed"] for run in (perun.json("report", f"run:{n}")["runs"][0]
                                      for n in (1, 2, 3))]


def test_two_commands_take_turns(perun):
    done = perun(*TIME, "--versus", "other", "--repeat", 4, "--warmup", 1, "--",
                 "printf", "A", ":::", "printf", "B")
    assert done.stdout == "AB" + "ABBAABBA"
    first, second = done.stderr.splitlines()
    assert "4 runs as 'job': wall_time" in first and "4 runs as 'other'" in second
    assert [run["command"] for run in perun.json("report", "other")["runs"]] == ["printf B"] * 4
    assert perun(*TIME, "echo", ":::").stdout == ":::\n"


def test_counters_follow_those_of_perf(perun, tmp_path_factory):
    perf.require_perf()
    program = build(tmp_path_factory.mktemp("series") / "stacks", "stacks.c")
    perun("record", "--with", "time,perf", "-e", "cpu-clock", "-r", 2, program, 20)
    report = perun.json("report", "stacks")
    total = totals(report)
    assert len(report["runs"]) == 2
    assert list(total) == [perf.metric_of("cpu-clock"), "samples", *COUNTERS]
    assert total["samples"] == sum(row["self"]["samples"] for row in report["functions"])
    # The program burns four times its argument, to the millisecond.
    assert 75e6 < total["user_time"] + total["system_time"] <= total["wall_time"]


def test_counters_are_the_programs_own(perun):
    perun(*TIME, sys.executable, "-c", "import time; x = b'x' * (300 << 20); time.sleep(0.3)")
    total = totals(perun.json("report", "job"))
    assert 300 << 20 < total["peak_rss"] < 340 << 20
    assert total["wall_time"] - total["user_time"] - total["system_time"] > 0.29e9


def test_each_repeat_reads_the_whole_input_file(perun):
    with perun.write("input", "line\n").open() as file:
        assert perun(*TIME, "-r", 3, "cat", stdin=file).stdout == "line\n" * 3


def test_a_failure_ends_the_series(perun):
    done = perun(*TIME, "-r", 9, "sh", "-c", COUNT + "[ $n -lt 3 ] || exit 7", status=7)
    assert "3 runs (1 failed)" in done.stderr and failures(perun) == [False, False, True]


def test_a_failed_warm_up_stores_nothing(perun):
    assert "warming up" in perun(*TIME, "--warmup", 2, "false", status=1).stderr
    assert not perun.store.exists()


def test_an_interrupt_keeps_the_finished_runs(perun):
    script = COUNT + "[ $n -lt 3 ] && exit; trap 'exit 0' TERM; echo; while :; do sleep 0.1; done"
    with perun.start(*TIME, "-r", 9, "sh", "-c", script) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGTERM and failures(perun) == [False, False, True]


def test_figures_from_all_three_sources(perun):
    script = COUNT + ('seq 50000; echo "0 ops"; echo "$n.5 ops"; echo "took 7" >&2; cd /; '
                      r'printf "# note\r\np99 = ${n}e2 ms lower\r\n" >"$PERUN_FIGURES"')
    done = perun(*TIME, "-r", 2, "--figure", "size=12 bytes lower exact",
                 "--figure", "speed=/([0-9.]+) ops/ ops/s higher",
                 "--figure", "took=/took (.*)/ lower", "sh", "-c", script)
    numbers = "".join(f"{n}\n" for n in range(1, 50001))
    assert done.stdout == f"{numbers}0 ops\n1.5 ops\n{numbers}0 ops\n2.5 ops\n"
    assert done.stderr.startswith("took 7\ntook 7\n")
    assert [(m["name"], m["total"], m["unit"], m["noise"])
            for m in perun.json("report", "job")["metrics"][4:]] == [
        ("size", 12, "bytes", "exact"), ("speed", 2, "ops/s", "timed"),
        ("took", 7, "count", "timed"), ("p99", 150, "ms", "timed")]


def test_a_figure_on_import(perun):
    path = perun.write("a.folded", "main 3\n")
    assert "pattern" in perun.refuses("import", "--figure", "x=/(1)/ lower", path)
    perun("import", "--figure", "speed=1.25 ops/s higher", path)
    assert totals(perun.json("report", "a")) == {"weight": 3, "speed": 1.25}


@pytest.mark.parametrize("script, cause", [
    ('echo "x=1,5 lower" >$PERUN_FIGURES', "$PERUN_FIGURES: line 1: figure 'x=1,5 lower'"),
    ('echo "y=1 lower" >$PERUN_FIGURES', "given twice"),
])
def test_a_bad_figure_from_the_program(perun, script, cause):
    assert cause in perun.refuses(*TIME, "--figure", "y=2 lower", "sh", "-c", script)


def test_a_pattern_without_a_match(perun):
    assert "matches no line" in perun.refuses(*TIME, "--figure", "x=/(1)/ lower", "true")


@pytest.mark.parametrize("options, cause", [
    (["--repeat", "0"], "--repeat"), (["--warmup", "few"], "--warmup"),
    (["--versus", "other"], ":::"), (["-F", "99"], "option of perf"), (["-a"], "--all-cpus"),
    (["--with", "perf", "-r", "2", "-o", "file"], "--output"),
    (["--figure", "12"], "NAME=VALUE"), (["--figure", "x=12 ms"], "higher or lower"),
    (["--figure", "x=12ms lower"], "not a number"), (["--figure", "x=1 lower ms"], "exact"),
    (["--figure", "x=/(/ lower"], "regular expression"), (["--figure", "x=/1/ lower"], "group"),
    (["--figure", "x=/(1) ops/s higher"], "closing"),
])
def test_bad_options_are_refused_first(perun, options, cause):
    assert cause in perun.refuses(*TIME, *options, "--", "touch", "ran")
    assert not list(perun.directory.iterdir())


def test_two_commands_need_two_names(perun):
    assert "both" in perun.refuses(*TIME, "--versus", "job", "true", ":::", "true")
