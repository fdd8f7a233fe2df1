"""The numbers of "report --json", against the naive reference."""

import pytest
from pytest import approx

from support import reference
from support.samples import Sample, folded_text, random_stacks, script_text
from support.store import add


@pytest.fixture(params=[1, 3], ids=["one run", "three runs"])
def stacks(request, perun):
    """The mean of the runs that are stored as "app"."""
    runs = [random_stacks(seed) for seed in range(request.param)]
    for run in runs:
        add(perun, "app", folded_text(run))
    return {stack: float(cost) for stack, cost in reference.mean(runs).items()}


def test_functions(perun, stacks):
    report = perun.json("report", "app")
    [metric] = report["metrics"]
    assert (metric["name"], metric["total"]) == ("weight", approx(sum(stacks.values())))
    for kind, costs in (("self", reference.self_costs), ("total", reference.total_costs)):
        rows = perun.json("report", "--sort", kind, "app")["functions"]
        found = {row["name"]: row[kind]["weight"] for row in rows if row[kind]["weight"]}
        assert found == approx(dict(costs(stacks)))
        assert list(found.values()) == sorted(found.values(), reverse=True)
    assert perun.json("report", "--limit", 2, "app")["functions"] == report["functions"][:2]


def test_stacks(perun, stacks):
    traces = perun.json("report", "--stacks", "app")["traces"]
    assert {tuple(trace["stack"]): trace["self"] for trace in traces} == approx(stacks)
    costs = [trace["self"] for trace in traces]
    assert costs == sorted(costs, reverse=True) and len(costs) == len(stacks)


@pytest.mark.parametrize("percent", [0, 3.1])
@pytest.mark.parametrize("view", ["--top-down", "--bottom-up"])
def test_tree(perun, stacks, view, percent):
    rows = reference.by_path(perun.json("report", view, "--min-percent", percent, "app")["tree"])
    expected = {path: cost for path, cost in reference.tree(stacks, view == "--bottom-up").items()
                if cost >= sum(stacks.values()) * percent / 100}
    assert {path: row["total"] for path, row in rows.items()} == approx(expected)
    previous_sibling = {}
    for path, row in rows.items():
        assert row["total"] <= previous_sibling.get(path[:-1], row["total"])
        previous_sibling[path[:-1]] = row["total"]
        if view == "--top-down":
            assert row["self"] == approx(stacks.get(path, 0))


def test_runs_of_other_collectors_do_not_dilute_a_metric(perun):
    add(perun, "app", "f 10\n")
    add(perun, "app", "f 0.5\n")
    add(perun, "app", script_text([Sample(("f",), 700)]))
    totals = {metric["name"]: metric["total"] for metric in perun.json("report", "app")["metrics"]}
    assert totals == {"weight": 5.25, "cpu-clock": 700, "samples": 1}


def test_namesakes_are_two_functions_but_one_folded_name(perun):
    path = perun.write("input", script_text(
        [Sample((("f", "liba.so"),), 3), Sample((("f", "libb.so"),), 2)]))
    assert [(row["object"], row["self"]["cpu-clock"])
            for row in perun.json("report", path)["functions"]] == [("liba.so", 3), ("libb.so", 2)]
    assert perun.folded(path) == {"f": 5}


def test_json_holds_any_name(perun):
    report = perun.json("report", "-", input=b'q"\\\t\x1b\xff\xc3\xa9 1\n')
    assert report["functions"][0]["name"] == 'q"\\\t\x1b\ufffd\u00e9'
