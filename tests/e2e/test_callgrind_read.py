"""Callgrind and Cachegrind files, from the real tools and by the specification."""

import random
import re
from collections import Counter

import pytest

from support.callgrind import annotate, costs, record

OURS = ("main", "even", "odd", "leaf", "worker")


def graph_file(self_costs, calls):
    lines = ["events: Ir"]
    for name, cost in self_costs.items():
        lines += [f"fn={name}", f"1 {cost}"]
    for (caller, callee), cost in calls.items():
        lines += [f"fn={caller}", f"cfn={callee}", "calls=3 1", f"2 {cost}"]
    return "\n".join(lines) + "\n"


def test_costs_and_calls_equal_the_real_tools(perun, tmp_path):
    path = record(tmp_path, "out", "--cache-sim=yes")
    perun("import", "--name", "p", path)
    report = perun.json("report", "p")
    assert report["estimated"] and not report["warnings"]
    for event in "Ir", "D1mw":
        expected = Counter()
        for name, cost in annotate(path, event).items():
            expected[re.split("['@]", name)[0]] += cost
        assert costs(report, event) == expected
        inclusive, totals = annotate(path, event, inclusive=True), costs(report, event, "total")
        assert [totals[name] for name in OURS] == [inclusive[name] for name in OURS]
    assert [costs(report, "calls")[name] for name in OURS] == [1, 5, 5, 12, 1]
    assert "sum++" in perun("report", "--annotate", "leaf", "p").stdout
    assert "estimated" in perun("report", "--top-down", "p").stdout
    assert "estimated" in perun("export", "--format", "svg", "p").stdout


@pytest.mark.parametrize("options", [
    "--dump-instr=yes --dump-bb=yes --collect-jumps=yes",
    "--dump-instr=yes --dump-line=no",
    "--compress-strings=no --compress-pos=no --separate-recs=1",
    "--separate-callers=4 --separate-recs=5",
    "--separate-callers=3 --compress-mangled=yes",
    "--combine-dumps=yes --dump-every-bb=5000",
    "--combine-dumps=yes --separate-threads=yes",
])
def test_options_change_no_cost(plain_perun, tmp_path, options):
    plain = plain_perun.json("report", record(tmp_path, "a"))
    other = plain_perun.json("report", record(tmp_path, "b", *options.split()))
    for metric in "Ir", "calls":
        assert [costs(other, metric)[name] for name in OURS] == \
            [costs(plain, metric)[name] for name in OURS]
    assert not other["warnings"]
    assert costs(other, "Ir", "total")["even"] == costs(plain, "Ir", "total")["even"]
    assert not [function for function in other["functions"] if "'" in function["name"]]


def test_callers_in_names_give_true_stacks(perun, tmp_path):
    path = record(tmp_path, "out", "--separate-callers=30", "--separate-recs=30")
    calls = {stack.split(";main;")[1]: count
             for stack, count in perun.folded("--metric", "calls", path).items()
             if ";main;" in stack}
    assert calls[";".join(["even", "odd"] * 5 + ["leaf"])] == calls["leaf"] == 1


def test_cachegrind(perun, tmp_path):
    path = record(tmp_path, "out", "--cache-sim=yes", "--branch-sim=yes", tool="cachegrind")
    report = perun.json("report", path)
    assert report["runs"][0]["source"] == "cachegrind" and not report["estimated"]
    summary = path.read_text().split("summary:")[1].split()
    assert [metric["total"] for metric in report["metrics"]] == [int(n) for n in summary]
    assert costs(report, "Ir")["leaf"] == annotate(record(tmp_path, "other"), "Ir")["leaf"]
    assert "sum++" in perun("report", "--annotate", "leaf", path).stdout
    cut = perun.write("cut", path.read_text().split("summary:")[0])
    assert "cut short" in perun.refuses("import", cut)


@pytest.mark.parametrize("seed", range(3))
def test_inclusive_costs_without_cycles_are_exact(perun, seed):
    rng = random.Random(seed)
    own, total, calls = Counter(), Counter(), Counter()
    for _ in range(2000):
        stack = [f"f{n}" for n in sorted(rng.sample(range(80), rng.randint(1, 12)))]
        cost = int(10 ** rng.uniform(0, 7))
        own[stack[-1]] += cost
        total.update(dict.fromkeys(stack, cost))
        calls.update(dict.fromkeys(zip(stack, stack[1:]), cost))
    report = perun.json("report", perun.write("g", graph_file(own, calls)))
    assert (costs(report, "Ir"), costs(report, "Ir", "total")) == (own, total)
    assert costs(report, "calls") == Counter(callee for _, callee in list(calls) * 3)


@pytest.mark.parametrize("seed", range(3))
def test_self_costs_survive_any_calls(perun, seed):
    rng = random.Random(seed)
    own = {f"f{n}": rng.randrange(1, 10**9) for n in range(200)}
    calls = {tuple(rng.choices(list(own), k=2)): rng.randrange(10**10) for _ in range(200 << seed)}
    report = perun.json("report", perun.write("g", graph_file(own, calls)))
    assert costs(report, "Ir") == own
    assert costs(report, "calls") == Counter(callee for _, callee in list(calls) * 3)


def test_too_many_paths_are_merged(plain_perun):
    width = 3000
    own = {f"top{n}": 1 for n in range(width)} | {f"f{width}": width}
    calls = {(f"top{n}", "f0"): 1 for n in range(width)}
    calls |= {(f"f{n}", f"f{n + 1}"): width for n in range(width)}
    report = plain_perun.json("report", plain_perun.write("g", graph_file(own, calls)))
    assert costs(report, "Ir") == own
    assert [loss["kind"] for loss in report["runs"][0]["losses"]] == ["merged_contexts"]


def test_derived_events_and_parts(perun):
    path = perun.write("p", "event: S = A + 2 * B + 3 B\nevents: A B\nfn=(1) f\n1 0x10 1\n"
                            "totals: 16 1\npart: 2\nevents: B\nevent: S = 5 B\nfn=(1)\n+1 2\n")
    assert perun.json("report", path)["functions"][0]["self"] == {"A": 16, "B": 3, "S": 31}


def test_callee_in_another_object_as_pprof_writes_it(perun):
    path = perun.write("p", "events: cpu(ms)\nob=app\nfn=main\n1 1\ncfn=f\ncalls=0 1\n* 9\n"
                            "ob=/lib/libc.so\nfn=f\n1 9\n")
    assert perun.folded(path) == {"main": 1, "main;f": 9}
    report = perun.json("report", path)
    assert [f["object"] for f in report["functions"]] == ["libc.so", "app"]
    assert [(m["name"], m["noise"]) for m in report["metrics"]] == [("cpu(ms)", "timed")]


def test_names(perun):
    path = perun.write("p", "creator: callgrind-3\nevents: Ir\nfl=/x/a.c\nfn=init\n1 1\n"
                            "fn=Ref<'a>::f'2'main\n1 2\nfn=operator<(A, A)'main\n1 3\n"
                            "fl=/x/b.c\nfn=init\n1 4\ntotals: 10\n")
    assert [(f["name"], f["file"]) for f in perun.json("report", path)["functions"]] == \
        [("init", "b.c"), ("operator<", ""), ("Ref<'a>::f", ""), ("init", "a.c")]


@pytest.mark.parametrize("body, kind", [
    ("summary: 9\nfn=f\n1 5\n", "summary"),
    ("fn=(4)\n1 5\n", "undefined_names"),
    ("fn=f\nnew=1\n1 5\n", "unknown_lines"),
    ("event: S = Ir + Dr\nfn=f\n1 5\n", "derived_events"),
])
def test_losses(perun, body, kind):
    report = perun.json("report", perun.write("p", "events: Ir\n" + body))
    assert [loss["kind"] for loss in report["runs"][0]["losses"]] == [kind]
    assert report["metrics"][0]["total"] == 5


@pytest.mark.parametrize("body, words", [
    ("1 5\ntotals: 6\n", "line 4: the costs of 'Ir' add up to 5, not to 6"),
    ("1 5 6\n", "line 3: it has more costs"),
    ("1 5.5\n", "line 3: '5.5' is not a whole number"),
    ("cfn=g\ncalls=1 1\n", "no costs follow"),
    ("calls=1 1\n1 1\n", "no 'cfn='"),
    (f"1 {2**62}\n1 {2**62}\n", "2^63"),
    ("", "no costs"),
])
def test_damage(perun, body, words):
    assert words in perun.refuses("import", perun.write("p", "events: Ir\nfn=f\n" + body))
