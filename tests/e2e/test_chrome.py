"""Reading Chrome's trace events."""

import gzip
import json
import random
from collections import Counter

import pytest

from support.chrome import (CPU_PROFILE, OLD_CPU_PROFILE, chunk, event, events_of, exported,
                            node)
from support.reports import losses, totals

NESTED = [event("B", "a", 0), event("X", "b", 1, 2.5), event("E", "a", 10)]
NESTED_STACKS = {"a": 7500, "a;b": 2500}
SAMPLED_STACKS = {"main": 20000, "main;(anonymous)": 60000}


def trace(perun, content):
    return perun.write("trace.json", json.dumps(content))


def timeline(perun, path):
    return [each[:4] for each in events_of(exported(perun, path))]


def test_every_form_of_file(perun):
    text = json.dumps(NESTED, indent=1)
    for form in [text, text[:-1], text[:-1] + ",\n", text[:-1] + ",]", text[:-1] + ",{}]",
                 "[{}," + text[1:], "\ufeff" + text.replace("\n", "\r\n"),
                 gzip.compress(text.encode()),
                 f'{{"metadata": {{"a": "]\\"}}"}}, "n": 1, "traceEvents": {text}, "z": null}}']:
        done = perun("export", "--format", "folded", "-", input=form)
        assert (done.stdout, done.stderr) == ("a 7500\na;b 2500\n", "")
    cut = perun.write("cut.json", text[:-1] + ', {"ph": "X", "name": "lo')
    assert perun.folded(cut) == NESTED_STACKS
    assert losses(perun.json("report", cut)) == {"cut_short": 1}


def test_escapes_across_blocks(perun):
    names = ['\\"}]\\' * 60000, '"\\' * 70001]
    path = trace(perun, [event("X", name, i, 1) for i, name in enumerate(names)])
    assert perun.folded(path) == dict.fromkeys(names, 1000)


def random_calls(generator, stack, start, end, stacks):
    """The slices within a parent, as (name, start, end). Adds their self times to `stacks`."""
    cuts = sorted(generator.sample(range(start, end + 1), min(end - start + 1, 4)))
    for place, (first, last) in enumerate(zip(cuts, cuts[1:])):
        if len(stack) < 5 and generator.random() < 0.8 and (first, last) != (start, end):
            inner = (*stack, f"f{len(stack)}.{place}")
            stacks[";".join(stack)] -= last - first
            stacks[";".join(inner)] += last - first
            yield inner[-1], first, last
            yield from random_calls(generator, inner, first, last, stacks)


@pytest.mark.parametrize("seed", range(3))
def test_random_slices_in_any_order(perun, seed):
    generator, stacks, events = random.Random(seed), Counter(), []
    for tid in range(20):
        for name, start, end in random_calls(generator, (), 0, 5000, stacks):
            ts = (10**12 + start) / 1000
            if generator.random() < 0.5:
                events.append(event("X", name, ts, (end - start) / 1000, tid=tid))
            else:
                events += [event("B", name, ts, tid=tid),
                           event("E", name, (10**12 + end) / 1000, tid=tid)]
    calls = sum(each["ph"] != "E" for each in events)
    generator.shuffle(events)
    del stacks[""]
    path = trace(perun, events)
    assert path.stat().st_size > 64 << 10
    assert perun.folded(path) == +stacks
    report = perun.json("report", path)
    assert totals(report) == {"time": stacks.total(), "calls": calls} and not losses(report)


def test_slices_become_enter_and_exit_events(perun):
    path = trace(perun, [
        event("B", "next", 9), event("E", "next", 12),
        event("B", "request", 0, cat="net", args={"url": "/"}), event("X", "parse", 0, 4),
        event("i", "hit", 2), event("B", "empty", 9), event("E", "empty", 9),
        event("E", "request", 9, args={"status": 200})])
    assert timeline(perun, path) == [
        ("B", "request", 0, "request"), ("B", "parse", 0, "request;parse"),
        ("I", "hit", 2, "request;parse"), ("E", "parse", 4, "request;parse"),
        ("E", "request", 9, "request"), ("B", "next", 9, "next"), ("B", "empty", 9, "next;empty"),
        ("E", "empty", 9, "next;empty"), ("E", "next", 12, "next")]
    assert [(each["cat"], each["args"]) for each in exported(perun, path)["traceEvents"]
            if each["name"] == "request"] == [("net", {"url": "/"}), ("net", {"status": 200})]


def test_the_file_orders_what_happens_in_one_instant(perun):
    events = [event("B", "a", 0), event("B", "b", 0), event("E", None, 0), event("B", "c", 0),
              event("E", None, 5), event("B", "d", 5), event("i", "in d", 5), event("E", None, 5),
              event("E", None, 5), event("i", "between", 5), event("B", "e", 5),
              event("E", None, 6)]
    assert [(phase, stack) for phase, _, _, stack in timeline(perun, trace(perun, events))] == [
        ("B", "a"), ("B", "a;b"), ("E", "a;b"), ("B", "a;c"), ("E", "a;c"), ("B", "a;d"),
        ("I", "a;d"), ("E", "a;d"), ("E", "a"), ("I", ""), ("B", "e"), ("E", "e")]


def test_equal_slices_follow_the_habit_of_their_writer(perun):
    events = [event("X", "main", 0, 9), event("X", "outer", 1, 5), event("X", "inner", 1, 5)]
    for order in events, events[::-1]:
        assert perun.folded(trace(perun, order)) == {"main": 4000, "main;outer;inner": 5000}


@pytest.mark.parametrize("events, stacks, lost", [
    ([event("B", "a", 0), event("X", "b", 1), event("i", "end", 7, tid=2)],
     {"a": 1000, "a;b": 6000}, {"unclosed_slices": 2}),
    ([event("B", "a", 0), event("B", "b", 1), event("E", "a", 3), event("X", "c", 5, 1)],
     {"a": 1000, "a;b": 2000, "c": 1000}, {"unclosed_slices": 1}),
    ([event("E", "z", 0), event("B", "a", 1), event("E", "done", 3)],
     {"a": 2000}, {"unopened_slices": 1, "misnamed_ends": 1}),
    ([event("X", "p", 0, 40), event("X", "a", 5, 10), event("X", "b", 10, 10),
      event("X", "c", 12, 6)],
     {"p": 25000, "p;a": 5000, "p;b": 4000, "p;b;c": 6000}, {"overlapping_slices": 1}),
    ([event("X", "a", 0, 10), event("X", "b", 5, 5.001)],
     {"a": 5000, "a;b": 5000}, {"trimmed_slices": 1}),
    ([*NESTED, event("s", "flow", 1), event("O", "shot", 1), event("v", "dump", 1), {"ph": "X"},
      event("X", "Total a", 0, 10, tid=2, args={"avg ms": 0}),
      event("i", "i", 1, args={"k" * 300: 1})],
     NESTED_STACKS, {"flow_events": 1, "object_events": 1, "other_events": 1, "total_slices": 1,
                     "incomplete_events": 1, "long_arguments": 1}),
])
def test_flaws_are_counted(perun, events, stacks, lost):
    path = trace(perun, events)
    assert perun.folded(path) == stacks
    assert losses(perun.json("report", path)) == lost


def test_overlaps_count_once(perun):
    generator = random.Random(1)
    spans = [(10 * generator.randrange(900), 10 * generator.randrange(20)) for _ in range(200)]
    path = trace(perun, [event("X", "abc"[i % 3], *span) for i, span in enumerate(spans)])
    covered = {time for start, length in spans for time in range(start, start + length)}
    assert totals(perun.json("report", path))["time"] == 1000 * len(covered)


def test_no_exit_is_made_up(perun):
    path = trace(perun, [event("B", "request", 0), event("X", "work", 1, 1)])
    assert [each[:2] for each in timeline(perun, path)] == [
        ("B", "request"), ("B", "work"), ("E", "work")]


def test_async_slices_nest_by_id(perun):
    local = {"id2": {"local": "0x1"}}
    path = trace(perun, [
        *NESTED, event("b", "fetch", 0, id=1), event("b", "fetch", 1, id=2),
        event("b", "dns", 2, id=1), event("n", "retry", 3, id=1), event("e", "dns", 4, id=1),
        event("e", "fetch", 8, id=1, tid=2), event("e", "fetch", 11, id=2),
        event("b", "load", 0, **local), event("b", "load", 1, pid=2, **local),
        event("e", "load", 2, **local), event("e", "load", 2, pid=2, **local),
        event("S", "old", 0, id=1), event("F", "old", 5, id=1)])
    stacks = {"fetch": 16000, "fetch;dns": 2000, "load": 3000, "old": 5000}
    assert perun.folded("--metric", "async_time", path) == stacks
    assert perun.folded(path) == NESTED_STACKS and not losses(perun.json("report", path))
    assert ("n", "retry", 3, "fetch;dns") in timeline(perun, path)


def test_arguments_become_fields(perun):
    args = {"data": {"list": [-1, 0.25], "ok": True, "none": None}, "text": "<\n>",
            "address": 2**64 - 16, "tiny": 1e-12}
    path = trace(perun, [event("i", "note", 0, args=args),
                         event("C", "queue", 1, id=7, args={"depth": 3})])
    assert [(each.phase, each.name, each.args) for each in events_of(exported(perun, path))] == [
        ("I", "note", {"data.list.0": -1, "data.list.1": 0.25, "data.ok": 1, "text": "<\n>",
                       "address": "0xfffffffffffffff0", "tiny": "1e-12"}),
        ("C", "queue[7]", {"depth": 3})]


def test_threads_get_their_names(perun):
    path = trace(perun, [
        event("X", "a", "0", "1", tid="5"), event("X", "b", 0, 1, pid="GPU", tid="stream 7"),
        event("X", "c", 0, 1, tid=2**40), event("X", "c", 0, 1, tid=2**41),
        event("M", "thread_name", 0, tid=5, args={"name": "io"}),
        event("M", "thread_name", 0, tid=2**40, args={"name": "pool"}),
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "server"}}])
    assert set(perun.folded("--thread-frames", path)) == {
        "server;io;a", "GPU;stream 7;b", f"server;pool ({2**40});c", f"server;{2**41};c"}


def test_every_form_of_cpu_profile(perun):
    nodes = [node(1, "(root)"), node(2, "main", parent=1), node(3, "", parent=2)]
    chunks = [chunk(1070, [], [3, 3], [20, 30], tid=9), chunk(1020, nodes, [3, 2], [5, 10], tid=9),
              event("P", "Profile", 1000, id="0x1")]
    backwards = {**CPU_PROFILE, "samples": [3, 3, 2, 3], "timeDeltas": [5, 30, -20, 50]}
    counted = {key: CPU_PROFILE[key] for key in ("nodes", "startTime", "endTime")}
    for form in [CPU_PROFILE, {"profile": CPU_PROFILE}, OLD_CPU_PROFILE, backwards, counted,
                 {**counted, "samples": [3, 2, 3, 3]}, chunks,
                 [event("I", "CpuProfile", 0, args={"data": {"cpuProfile": CPU_PROFILE}})]]:
        report = perun.json("report", trace(perun, form))
        assert totals(report) == {"sampled_time": 80000, "samples": 4} and not losses(report)
        assert {(f["name"], f["file"]): tuple(f["self"].values()) for f in report["functions"]} == {
            ("main", "app.js"): (20000, 1), ("(anonymous)", "app.js"): (60000, 3)}
    assert perun.folded("--thread", "1", trace(perun, chunks)) == SAMPLED_STACKS
    assert losses(perun.json("report", trace(perun, chunks[:1]))) == {
        "missing_frames": 1, "missing_profile_start": 1}


def test_stack_frames_and_samples(perun):
    path = trace(perun, {
        "traceEvents": [event("P", "tick", 3, stack=["main", "other"])],
        "samples": [{"ts": "1", "sf": 7, "weight": "2.5"}, {"ts": 2, "sf": "top"},
                    {"ts": 2, "sf": 7, "name": "cycles", "weight": 900}],
        "stackFrames": {"7": {"name": "work", "category": "libw.so", "parent": "top"},
                        "top": {"name": "main"}}})
    assert perun.folded(path) == {"main": 1, "main;work": 2.5, "main;other": 1}
    report = perun.json("report", path)
    assert totals(report) == {"weight": 4.5, "cycles": 900, "samples": 4}
    assert {f["name"]: f["object"] for f in report["functions"]}["work"] == "libw.so"


GOOD = json.dumps(NESTED[1])


@pytest.mark.parametrize("text, message", [
    (f"[{GOOD} {GOOD}]", f"offset {len(GOOD) + 2}: this is not valid JSON (a comma"),
    (f'[{GOOD},\n {{"ph": "X", "ts": "soon"}}]', f"offset {len(GOOD) + 22}: a time is not"),
    (f'[{GOOD}, {{"ph": "X", "ts": 1, {GOOD}, {GOOD}', "not valid JSON"),
    (f'[{GOOD}, {{"ph": "X, "ts": 1}}, {GOOD}', "not valid JSON"),
    (f"[{GOOD}, 7]", "an event is no JSON object"),
    (f"[{GOOD}][{GOOD}]", "text follows the end"),
    (f'{{"traceEvents": [{GOOD},', "cut short"),
    ('{"traceEvents": []}', "no slices"),
    ('{"traceEvents": 1}', "no Chrome trace"),
    ('[{"ph": "X", "ts": 4e15, "dur": 4e15}]', "ends past 2^62"),
    ('[{"ph": "i", "args": ' + "[" * 10000, "nested deeper"),
    ('{"samples": [{"ts": 0, "sf": 1}], "stackFrames": {"1": {"parent": 1}}}', "own ancestor"),
    (json.dumps({**CPU_PROFILE, "timeDeltas": [1]}), "4 samples, but 1 times"),
], ids=lambda value: value[-20:])
def test_damage_is_refused(perun, text, message):
    assert message in perun.refuses("import", perun.write("bad.json", text))


def test_the_limit_on_depth(plain_perun):
    text = "[" + '{"ph":"B","ts":1},' * 100001
    assert "deeper than the limit" in plain_perun.refuses("report", "-", input=text)


def test_a_time_range_cuts_slices(perun):
    path = trace(perun, [*NESTED, event("X", "late", 20, 5), event("X", "over", 22, 8),
                         event("b", "load", 1, cat="net", id=1),
                         event("e", "load", 9, cat="net", id=1),
                         event("B", "unclosed", 0, tid=2)])
    view = "--time", "2us..24us", path
    assert perun.folded(*view) == {"a": 6500, "a;b": 1500, "late": 2000, "over": 2000,
                                   "unclosed": 22000}
    assert perun.folded("-m", "async_time", *view) == {"load": 7000}
    assert perun.folded("-m", "calls", *view) == {"late": 1, "over": 1}
    assert perun.folded("--focus", "b", *view) == {"a;b": 1500}
    assert perun.folded("--time", "0s..", path) == perun.folded(path)
