"""Queries and --where, against the same sums in Python."""

import csv
import io
import json
import re
import statistics
from collections import Counter
from fnmatch import fnmatchcase

import pytest

from support import memory_tools
from support.samples import Sample, joined, random_samples, script_text, stacks_of
from support.store import add, sql
from support.terminal import on_terminal

SAMPLES = random_samples(1)
OTHERS = random_samples(2, 20)


@pytest.fixture
def ask(perun):
    """The rows of a query on SAMPLES, as tuples."""
    add(perun, "app", script_text(SAMPLES))

    def rows(text, *words, profile="app"):
        return [tuple(row.values()) for row in perun.json("query", profile, *words, text)["rows"]]
    return rows


def sums(pairs):
    totals = Counter()
    for key, value in pairs:
        totals[key] += value
    return dict(totals)


def self_costs(samples):
    return sums((sample.stack[-1], sample.period) for sample in samples)


def total_costs(samples):
    return sums((name, sample.period) for sample in samples for name in set(sample.stack))


def complaint(perun, text, *words):
    """The message, and the query from the caret on."""
    done = perun("query", *(words or ["app"]), text, status=2)
    message, shown, caret = done.stderr.splitlines()
    assert not done.stdout and caret.strip() == "^"
    return message, shown[len(caret) - 1:]


def test_functions_are_alike_from_the_totals_and_from_the_tree(perun, ask):
    add(perun, "app", script_text(OTHERS))
    both = SAMPLES + OTHERS
    expected = {name: (self_costs(both).get(name, 0) / 2, total / 2)
                for name, total in total_costs(both).items()}
    text = "functions | select name, self.cpu-clock, total"
    rows = ask(text)
    assert {row[0]: row[1:] for row in rows} == expected
    assert [row[1] for row in rows] == sorted((row[1] for row in rows), reverse=True)
    assert ask("functions") == ask("functions", "--where", "true")
    sql(perun.store, "UPDATE function_cost SET self = self + 1")
    assert ask(text) == rows


def is_subsequence(names, stack):
    rest = iter(stack)
    return all(name in rest for name in names)


CONDITIONS = {
    'under("a*")': lambda s: any(fnmatchcase(name, "a*") for name in s.stack),
    'under("operator()") or leaf == "é"': lambda s: "operator()" in s.stack or s.stack[-1] == "é",
    'under("a", "ab", "a")': lambda s: is_subsequence(["a", "ab", "a"], s.stack),
    'calls("a", "a") && !under(/^b$/i)':
        lambda s: ("a", "a") in zip(s.stack, s.stack[1:]) and "B" not in s.stack,
    'in_object("app") and depth >= 3 and root != "a"':
        lambda s: len(s.stack) >= 3 and s.stack[0] != "a",
    'caller in ("a", "B") and frame(1) not like "a?"':
        lambda s: s.stack[-2:-1] in (("a",), ("B",)) and s.stack[1] != "ab",
    r'stack ~ /\bwalk;\w+$/': lambda s: re.search(r"\bwalk;\w+$", ";".join(s.stack), re.ASCII),
    'thread like "worker*" and frame(-1) == "a"':
        lambda s: s.comm.startswith("worker") and s.stack[-1] == "a",
    "pid == 20 or tid % 2 == 1": lambda s: s.pid == 20 or s.tid % 2,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_means_the_same_everywhere(perun, ask, condition):
    kept = list(filter(CONDITIONS[condition], SAMPLES))
    assert 0 < len(kept) < len(SAMPLES)
    expected = joined(stacks_of(kept))
    assert dict(ask(f"stacks | where {condition} | group by stack | sum cpu-clock")) == expected
    assert ask(f"samples | where {condition} | count") == [(len(kept),)]
    assert perun.folded("app", "--where", condition) == expected


def test_where_by_time_and_by_cost(perun, ask):
    late = [sample for sample in SAMPLES if sample.time > 100_000 and sample.stack[-1] == "a"]
    assert perun.folded("app", "--where", 'time > 0.1s and leaf == "a"') == joined(stacks_of(late))
    heavy = {stack: cost for stack, cost in stacks_of(SAMPLES).items() if cost > 2000}
    assert perun.folded("app", "--where", "self > 2us") == joined(heavy)
    diff = perun.json("diff", "app", "app", "--where", "self.cpu-clock > 2000")
    assert diff["stacks"]["same"] == len(heavy)
    add(perun, "flat", "a 1\n")
    assert "no timed samples" in perun.refuses("report", "flat", "--where", "time > 1s")
    assert "matches 'prase'" in perun("report", "app", "--where", 'under("prase")').stderr


def test_aggregates(ask):
    rows = ask("samples | group by tid | count, sum value, mean value, min value, max value, "
               "median value, p90 value, stddev value, count(depth > 2) as deep | sort tid")
    assert [row[0] for row in rows] == [10, 11, 12, 20]
    for tid, *figures in rows:
        values = [sample.period for sample in SAMPLES if sample.tid == tid]
        assert figures == pytest.approx([
            len(values), sum(values), statistics.mean(values), min(values), max(values),
            statistics.median(values), statistics.quantiles(values, n=10, method="inclusive")[8],
            statistics.stdev(values), sum(s.tid == tid and len(s.stack) > 2 for s in SAMPLES)])
    assert ask("samples | percentile(value, 99.5) | select p99.5_value") == ask(
        "samples | p99.5 value")
    counts = Counter(sample.comm for sample in SAMPLES)
    assert dict(ask("samples | group by thread | where count() > 70 | select thread, count() * 2")
                ) == {name: 2 * count for name, count in counts.items() if count > 70}
    assert ask("samples | group by thread | count | count") == [(4,)]
    assert ask("samples | where false | count, sum value, max value") == [(0, 0, None)]
    assert ask("functions | select self / sum(self) as share | sum share") == [(pytest.approx(1),)]


def test_sorting_and_cutting(ask):
    pairs = sorted({(len(s.stack), s.stack[-1]) for s in SAMPLES},
                   key=lambda pair: (-pair[0], pair[1].encode()))
    assert ask("stacks | distinct depth, leaf | sort depth desc, leaf | skip 2 | take 20"
               ) == pairs[2:22]
    for direction in ("asc", "desc"):
        assert ask(f"stacks | distinct caller | sort caller {direction}")[-1] == (None,)
    values = [value for value, in ask("samples | select (value - 500) / 8 as x | sort x")]
    assert values == sorted((sample.period - 500) / 8 for sample in SAMPLES)


def test_values(ask):
    cases = {"1 + 2 * 3 - -4": 11, "7 / 2": 3.5, "7 % 4": 3, "1 / 0": None, "null + 1": None,
             "1.5ms": 1500000, "2MiB": 2 << 20, "1e3k": 10**6, "0xff": 255, "abs(-2.5)": 2.5,
             "9223372036854775807 + 1": 2.0**63, "round(1234.567, 1)": 1234.6, "bucket(-1, 5)": -5,
             'length("é\\"")': 2, "if(1 < 2, 'a', 'b')": "a", "coalesce(null, 4)": 4,
             "null is null": True, "1 is not null": True,
             "null == null": True, "null < 1": False, "null != 1": True, "2 == 2.0": True}
    assert ask("runs | select # all at once\n" + ", ".join(cases)) == [tuple(cases.values())]


def test_an_edge_counts_once_per_stack(ask):
    expected = sums((edge, s.period) for s in SAMPLES for edge in set(zip(s.stack, s.stack[1:])))
    rows = ask("edges | select caller, callee, cpu-clock")
    assert {row[:2]: row[2] for row in rows} == expected


def test_callgrind_keeps_its_edges_and_lines(perun, ask):
    perun.write("out", "events: Ir\nfl=a.c\nfn=main\n3 5\n4 1\ncfn=f\ncalls=2 9\n4 30\n"
                       "fn=f\n9 10\n9 15\n10 5\n")
    assert ask("edges", profile="out") == [("main", "f", 30, 2)]
    assert not perun("query", "out", "edges").stderr
    assert "estimated" in perun("query", "out", "stacks").stderr
    assert "estimates" in perun("query", "out", "--where", 'under("f")', "edges").stderr
    assert ask("lines | select function, file, line, Ir | sort line", profile="out") == [
        ("main", "a.c", 3, 5), ("main", "a.c", 4, 1), ("f", "a.c", 9, 25), ("f", "a.c", 10, 5)]


def test_snapshots(perun, ask):
    perun.write("massif", memory_tools.MASSIF)
    heaps = [int(size) for size in re.findall(r"mem_heap_B=(\d+)", memory_tools.MASSIF)]
    rows = ask("snapshots | group by snapshot | sum heap_peak | sort snapshot", profile="massif")
    assert [size for _, size in rows if size] == [size for size in heaps if size]
    assert "several metrics" in perun("query", "massif", "snapshots | sum value").stderr
    by_metric = perun("query", "massif", "snapshots | group by metric | sum value")
    assert "several" not in by_metric.stderr
    add(perun, "app", memory_tools.MASSIF.replace("time_unit: ms", "time_unit: i"))
    assert "check the units" in complaint(perun, "snapshots | where time > 2ms")[0]


def test_runs(perun, ask):
    add(perun, "app", script_text(OTHERS), "--label", "name=second")
    assert ask("runs | select run, name, label.name, cpu-clock, samples, failed") == [
        (number, "app", label, sum(s.period for s in samples), len(samples), False)
        for number, label, samples in ((1, None, SAMPLES), (2, "second", OTHERS))]
    assert ask("samples | group by run") == [(1, len(SAMPLES)), (2, len(OTHERS))]


def test_stacks_are_split_only_by_what_is_named(perun, ask):
    add(perun, "app", script_text(OTHERS))
    expected = sums(((";".join(s.stack), s.pid), s.period / 2) for s in SAMPLES + OTHERS)
    assert sorted(ask("stacks | select stack, pid, value")) == sorted(
        (*key, cost) for key, cost in expected.items())
    assert ask("stacks | group by run | sum value") == ask("runs | select run, value")
    assert "run:7" in perun.refuses("report", "app", "--where", "run == 1")


def test_a_formula_as_a_name_does_not_change_precedence(ask):
    start = "runs | select 5 as a, 3 as b | select a, b, a - b, abs(a) | "
    assert ask(start + "select 2 * a - b, a - b * 2, a - b, abs(a) * 2") == [(7, -1, 2, 10)]
    assert ask(start + "select a - b | order by a - b | limit 1") == [(2,)]


def test_a_metric_does_not_take_the_name_total(perun, ask):
    perun.write("out", "events: total\nfn=main\n1 5\ncfn=f\ncalls=1 2\n1 30\nfn=f\n2 30\n")
    assert ask("functions | select total, value", profile="out") == [(30, 30), (35, 5)]


def test_frames_by_number(ask):
    assert ask("samples | select frame(0), frame(2), frame(1 + 1), frame(9), depth") == [
        (s.stack[0], *2 * (s.stack[2:3] or (None,)), None, len(s.stack)) for s in SAMPLES]


def test_a_marker_of_an_interval_has_a_duration(perun, ask):
    add(perun, "marked", json.dumps({
        "meta": {"version": 27, "interval": 1, "startTime": 0}, "libs": [], "processes": [],
        "threads": [{
            "name": "main", "pid": 1, "tid": 1, "stringTable": ["paint"],
            "frameTable": {"schema": {"location": 0}, "data": [[0]]},
            "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0]]},
            "samples": {"schema": {"stack": 0, "time": 1}, "data": [[0, 0]]},
            "markers": {"schema": {"name": 0, "startTime": 1, "endTime": 2, "phase": 3},
                        "data": [[0, 1, 4, 1], [0, 5, None, 0]]}}]}))
    assert ask("events | select duration", profile="marked") == [(3_000_000,), (None,)]


def test_a_table_has_an_empty_column_only_if_it_is_asked_for(perun, ask):
    assert perun("query", "app", "runs | select run, commit").stdout.split() == [
        "run", "commit", "1", "-"]
    add(perun, "timed", "a 1\n", "--figure", "speed=5 ops higher")
    assert "speed" not in perun("query", "timed", "functions").stdout
    assert "speed" in perun("query", "timed", "functions | select *").stdout
    assert "'*'" in perun("query", "app", 'functions | where name like "a%"').stderr


def test_a_narrow_terminal_keeps_the_metrics_that_matter(perun, ask):
    def titles(text):
        return on_terminal(perun, "query", "--color=never", "app", text, columns=60).split()[:6]
    assert titles("functions")[:4] == ["name", "object", "self.cpu-clock", "total.cpu-clock"]
    assert "total.samples" in titles("functions | sort total.samples")


def test_a_join_compares_like_with_like(perun, ask):
    add(perun, "app2", script_text(OTHERS[:1], "cycles") + script_text(SAMPLES))
    assert ask("functions | select name, self | join app2 | where self != other.self") == []
    add(perun, "twins", script_text([Sample((("f", "x"),)), Sample((("f", "y"),))], "cycles"))
    assert "no 'cpu-clock'" in perun("query", "app", "functions | join twins").stderr
    assert ask("stacks | join twins | count", profile="twins") == [(2,)]
    assert "repeats rows" in perun("query", "twins", "functions | select name | join twins").stderr


def test_joins(perun, ask):
    add(perun, "after", script_text(OTHERS[:3]))
    theirs = total_costs(OTHERS[:3])
    assert dict(ask("functions | join after | select name, after.total")) == {
        name: theirs.get(name) for name in total_costs(SAMPLES)}
    theirs = self_costs(OTHERS[:3])
    assert dict(ask('stacks | group by leaf | sum value | join "run:2" (samples | group by leaf | '
                    "sum value) as b on leaf | select leaf, value - coalesce(b.value, 0)")) == {
        name: cost - theirs.get(name, 0) for name, cost in self_costs(SAMPLES).items()}
    assert ask("samples | join app on tid | count") == [
        (sum(count**2 for count in Counter(s.tid for s in SAMPLES).values()),)]


def test_the_rows_of_a_diff_are_those_of_the_command(perun, ask):
    add(perun, "after", script_text(OTHERS + [Sample(("a",), 9, 10**6)] * 199))
    diff = perun.json("diff", "--stacks", "--metric", "samples", "app", "after")
    keys = ("name", "base", "target", "verdict", "base_total")
    assert ask(f'diff("after", "samples") | select {", ".join(keys)}') == [
        tuple(row[key] for key in keys) for row in diff["functions"]]
    assert ask('diff_stacks | where under("a") | select kind, stack', "after", "-m", "samples") == [
        (row["kind"], ";".join(row["stack"])) for row in diff["traces"] if "a" in row["stack"]]
    exported = perun("export", "-f", "csv", "-m", "samples", "app", "after").stdout
    assert next(csv.DictReader(io.StringIO(exported)))["name"] == diff["functions"][0]["name"]


@pytest.mark.parametrize("text, advice, place", [
    ("function", "did you mean 'functions'?", "function"),
    ("functions | srot self", "did you mean 'sort'?", "srot self"),
    ("functions | where self.cpu-clok > 1", "did you mean 'self.cpu-clock'?", "self.cpu-clok > 1"),
    ('stacks | where leaf == "é" and undr("a")', "did you mean 'under'?", 'undr("a")'),
    ("samples | where time > 2sec", "no unit 'sec'", "sec"),
    ("samples | where time > 2MiB", "check the units", "> 2MiB"),
    ("functions\n| where name > 3\n| take 1", "put quotes", "> 3"),
    ('functions | where name == "a', "never closed", '"a'),
    ("functions | where name ~ /a)/", "no regular expression", ")/"),
    ('functions | where under("a")', "--where", 'under("a")'),
    ("stacks | group by leaf | select caller", "max(caller)", "caller"),
    ("stacks | select sum(max(value))", "cannot stand here", "max(value))"),
    ("functions | where self", "compare it", "self"),
    ("functions | take 5 6", "'|' or the end", "6"),
    ("functions | select name, name", "rename one", "name"),
    ("functions |", "the query ends", ""),
    ("functions | sort 2 desc", "the same in each row", "2 desc"),
    ("stacks | group by leaf | sum value | sort sum(value)", "over all rows", "sum(value)"),
    ("stacks | group by leaf | count | where count() > 2", "over all rows", "count() > 2"),
    ('stacks | group by "leaf"', "backquotes", '"leaf"'),
    ("functions | where self > 5% | take 1", "sum(self)", "% | take 1"),
])
def test_a_wrong_query_gets_a_caret(perun, ask, text, advice, place):
    message, rest = complaint(perun, text)
    assert advice in message and rest == place


def test_limits(perun, ask):
    for text in ("runs | where " + "(" * 50000, "runs | where " + "not " * 20000 + "true",
                 "runs | select " + "-" * 50000 + "1", "runs | select 1" + " + 1" * 20000,
                 "runs | select 1 as a" + " | select a + a as a" * 60, "runs" + " | take 1" * 300,
                 "runs" + " | join app (runs" * 300):
        assert re.search("limit|up to", complaint(perun, text)[0])
    assert ask("runs | where " + " or ".join(f"run == {i}" for i in range(5000)) + " | count") == [
        (1,)]
    add(perun, "long", "a" * 60 + "! 1\n")
    assert "too many steps" in perun.refuses("query", "long", r"stacks | where leaf ~ /^(a+)+\1$/")


def test_names_stay_text(perun):
    names = ["=cmd()", "+1", "-2", "@x", 'q"uo,te', "') OR ('1' --", "\x1b[2J", "plain"]
    add(perun, "app", "".join(f"{name} {99 - i}\n" for i, name in enumerate(names)))
    text = "functions | select name as '=title', -self"
    assert [row["=title"] for row in perun.json("query", "app", text)["rows"]] == names
    assert list(csv.reader(io.StringIO(perun("query", "--csv", "app", text).stdout))) == [
        ["'=title", "'-self"],
        *(["'" * (i < 4) + name, str(i - 99)] for i, name in enumerate(names))]
    assert "\x1b" not in perun("query", "app", text).stdout
    wanted = f"\ufefffunctions |\r\n where name == {json.dumps(names[5])} | select self\r\n"
    assert perun.json("query", "app", "-", input=wanted)["rows"] == [{"self": 94}]
