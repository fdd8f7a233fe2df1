"""The primitives "calls", "events" and "sharing", judged by the workloads' sources."""

import pytest

from support.llvm import MAJORS, compile_with, line_of, record

PLAIN = {"main": 1, "main;left": 3, "main;left;leaf": 6, "main;right": 1, "main;right;leaf": 1,
         "main;nap": 1}


@pytest.fixture
def trace(plain_perun, built):
    """Record a case of callers.cc, and give its calls by stack."""
    def run(case, count="events,blocks", **options):
        program = built("callers.cc", "-O2", "-pthread", f"--count={count}", "--skip=untraced*")
        run.done = record(plain_perun, program, case, **options)
        return plain_perun.folded("-m", "calls", "run")
    return run


def rows(perun, query):
    return perun.json("query", "run", query)["rows"]


def losses(perun):
    return {loss["kind"]: loss["count"]
            for loss in perun.json("report", "run")["runs"][0]["losses"]}


@pytest.mark.parametrize("count", ["calls", "events,blocks"])
def test_contexts_and_time(plain_perun, trace, count):
    assert trace("plain", count) == PLAIN
    assert 49e6 < plain_perun.folded("-m", "time", "run")["main;nap"] < 30e9
    assert not losses(plain_perun)


def test_events_nest(plain_perun, trace):
    trace("plain")
    events = rows(plain_perun, "events | select kind, name, duration")
    text = " ".join(event["name"] if event["kind"] == "enter" else ")" for event in events)
    assert text == "main " + 3 * "left leaf ) leaf ) ) " + "right leaf ) ) nap ) )"
    assert events[-3]["duration"] > 49e6


def test_events_keep_to_the_monotonic_clock(plain_perun, tmp_path):
    program = compile_with(tmp_path, MAJORS[0], "ticks.c", "-O2", "--count=events")
    printed = record(plain_perun, program).stdout
    bounds = [[*map(int, line.split())] for line in printed.splitlines()]
    [run] = plain_perun.json("sql", "SELECT clock_origin FROM run")["rows"]
    times = [run["clock_origin"] + event["time"] for event in rows(
        plain_perun, 'events | where name == "tick" and kind == "enter" | select time')]
    assert len(times) == len(bounds) == 2100
    errors = sorted(max(low - time, time - high) for time, (low, high) in zip(times, bounds))
    # A thread that is interrupted while it sets its clock is off until the next time.
    assert errors[len(errors) * 3 // 4] < 10000 and errors[-1] < 1e9


def test_loops_by_stack(plain_perun, trace):
    trace("plain")
    loops = plain_perun.json("loops", "--stacks", "run")["loops"]
    assert [(loop["stack"], loop["entries"], loop["iterations"]) for loop in loops
            if loop["line"] == line_of("callers.cc", "leaf loop")] == [
        (["main", "left", "leaf"], 6, 60), (["main", "right", "leaf"], 1, 7)]
    assert "left < main" in plain_perun("loops", "--stacks", "run").stdout
    assert plain_perun.json("loops", "run")["loops"][0]["iterations"] == 67


def test_threads(plain_perun, trace):
    assert trace("threads", "calls") == {
        "main": 1, "worker": 4, "worker;right": 80000, "worker;right;leaf": 80000}
    assert [row["calls"] for row in rows(
        plain_perun, 'stacks | where leaf == "leaf" | select tid, calls')] == [20000] * 4


def test_exceptions_and_longjmp(plain_perun, trace):
    assert trace("unwinding") == {"main": 1, "main;right": 1, "main;right;leaf": 1, **{
        f"main;{stack}": 5 for stack in (
            "catches", "catches;leaf", "catches;passes_through", "catches;passes_through;thrower",
            "jumps", "jumps;jumper", "jumps;leaf", "passes_through", "passes_through;thrower")}}
    assert not rows(plain_perun, 'events | where kind == "enter" and duration is null')


def test_a_child_keeps_its_callers(trace):
    assert {**trace("fork"), "main;nap": 1} == PLAIN


def test_tail_calls_in_a_circle_need_no_stack(trace):
    assert trace("tail", "calls") == {"main": 1, "main;even": 1500001, "main;odd": 1500000}


def test_deep_recursion_is_cut(plain_perun, built):
    record(plain_perun, built("callers.cc", "-O2", "-pthread", "--count=calls", "--skip=untraced*"),
           "deep")
    assert rows(plain_perun, "stacks | group by root | sum calls, max depth") == [
        {"root": "main", "calls": 10000, "max_depth": 10000},
        {"root": "[truncated]", "calls": 502, "max_depth": 2}]
    assert losses(plain_perun) == {"truncated_stacks": 1}


def test_a_signal_handler_is_traced_or_counted_as_missed(plain_perun, trace):
    stacks = trace("signals", "calls")
    calls, ticks = map(int, trace.done.stdout.split())
    assert stacks["main;leaf"] == calls
    assert ticks == losses(plain_perun).get("missed_calls", 0) + sum(
        count for stack, count in stacks.items() if stack.endswith("on_tick"))


def test_coroutines_are_noticed(plain_perun, trace):
    trace("coroutine", "calls")
    assert "switched_stacks" in losses(plain_perun)


def test_a_pause(plain_perun, trace):
    assert set(trace("pause")) == {"main", "main;collect", "main;right", "main;right;leaf"}
    assert not rows(plain_perun, 'events | where name == "nap"')


def test_a_killed_program(trace):
    assert trace("killed", status=137) == {"main": 1, "main;left": 1, "main;left;leaf": 2}


@pytest.mark.parametrize("words", [("-O0", "--count=sharing,calls"), ("-O2", "--count=sharing")])
def test_sharing_by_line(perun, built, words):
    record(perun, built("sharing.c", "-pthread", *words))
    at = {line_of("sharing.c", mark): mark
          for mark in ("first", "second", "atomic", "lock", "fill", "map", "attach")}

    def by_line(metric):
        return {at.get(row["line"], row["line"]): row[metric] for row in rows(
            perun, f"lines | where {metric} > 0 | group by line | sum {metric}")}

    assert by_line("true_sharing") == {"atomic": 199, "lock": 199}
    assert by_line("atomics") == {"atomic": 200}
    assert by_line("locks") == {"lock": 200} and set(by_line("lock_time")) == {"lock"}
    assert by_line("shared_bytes") == {"map": 8192, "attach": 4096}
    assert by_line("shared_writes") == {"fill": 234}
    found = rows(perun, 'events | where name == "false_sharing" | select cache_line, at, from')
    assert len({row["cache_line"] for row in found}) == 1
    assert sum(by_line("false_sharing").values()) == 199
    # The optimiser may make one store of the two.
    if "-O0" in words:
        assert by_line("false_sharing") == {"first": 99, "second": 100}
        first, second = (f"sharing.c:{line_of('sharing.c', mark)}" for mark in ("first", "second"))
        assert {(row["at"], row["from"]) for row in found} == {(first, second), (second, first)}


def test_sharing_names_the_line_that_uses_the_standard_library(plain_perun, built):
    record(plain_perun, built("neighbours.cc", "-O1", "-pthread", "--count=sharing"))
    first, second, lock = (line_of("neighbours.cc", mark) for mark in ("first", "second", "lock"))
    assert rows(plain_perun, 'events | where name == "false_sharing" | select at, from') == [
        {"at": f"neighbours.cc:{second}", "from": f"neighbours.cc:{first}"}]
    assert rows(plain_perun, "lines | where locks > 0 | select line, locks") == [
        {"line": lock, "locks": 1}]
