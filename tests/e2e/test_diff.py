"""The numbers of "diff --json", against the naive reference, and its verdicts."""

from collections import Counter

import pytest
from pytest import approx

from support import reference
from support.samples import Sample, folded_text, random_stacks, script_text
from support.store import add


@pytest.fixture(params=[(1, 1), (2, 3)], ids=["one run each", "two and three runs"])
def sides(request, perun):
    """The exact means of what is stored as "base" and "target"."""
    means = []
    for name, count in zip(("base", "target"), request.param):
        runs = [{**random_stacks(f"{name}{i}"), (name, "a"): 2, ("same",): 7} for i in range(count)]
        for run in runs:
            add(perun, name, folded_text(run))
        means.append(reference.mean(runs))
    return means


def pair(sides, key):
    return approx(tuple(float(side.get(key, 0)) for side in sides))


def test_functions(perun, sides):
    rows = perun.json("diff", "--exact", "base", "target")["functions"]
    selves = [reference.self_costs(side) for side in sides]
    totals = [reference.total_costs(side) for side in sides]
    assert sorted(row["name"] for row in rows) == sorted({*totals[0], *totals[1]})
    for row in rows:
        assert (row["base"], row["target"]) == pair(selves, row["name"])
        assert (row["base_total"], row["target_total"]) == pair(totals, row["name"])
        change = selves[1][row["name"]] - selves[0][row["name"]]
        assert row["verdict"] != ("better" if change >= 0 else "worse")
        assert (row["metric"], row["object"], row["file"], row["was"]) == ("weight", "", "", None)
    sizes = [round(abs(row["target"] - row["base"]), 6) for row in rows
             if row["verdict"] not in ("better", "worse")]
    assert sizes == sorted(sizes, reverse=True)


def test_stacks(perun, sides):
    diff = perun.json("diff", "--exact", "--stacks", "base", "target")
    kinds = reference.stack_kinds(*sides)
    assert +Counter(diff["stacks"]) == Counter(kinds.values())
    assert sorted((tuple(trace["stack"]), trace["kind"]) for trace in diff["traces"]) == sorted(
        (stack, kind) for stack, kind in kinds.items() if kind != "same")
    for trace in diff["traces"]:
        assert (trace["base"], trace["target"]) == pair(sides, tuple(trace["stack"]))


@pytest.mark.parametrize("view", ["--top-down", "--bottom-up"])
def test_tree_has_each_path_that_leads_to_a_change(perun, sides, view):
    rows = reference.by_path(perun.json("diff", "--exact", view, "base", "target")["tree"])
    trees = [reference.tree(side, view == "--bottom-up") for side in sides]
    changed = {stack: 1 for stack, kind in reference.stack_kinds(*sides).items() if kind != "same"}
    assert rows.keys() >= reference.tree(changed, view == "--bottom-up").keys()
    for path, row in rows.items():
        assert (row["base_total"], row["target_total"]) == pair(trees, path)


def test_equal_means_are_the_same_whatever_the_runs_and_decimals(perun):
    for name, counts in (("base", ["0.1", "0.2", "0.6"]), ("target", ["0.25", "0.35"])):
        for count in counts:
            add(perun, name, f"f {count}\n")
    diff = perun.json("diff", "base", "target")
    assert (diff["stacks"]["same"], diff["functions"][0]["verdict"]) == (1, "same")


def test_counts_that_differ_by_one_in_2_to_the_60(perun):
    base, target = perun.write("a", f"f {2**60}\n"), perun.write("b", f"f {2**60 + 1}\n")
    [row] = perun.json("diff", base, target)["functions"]
    assert (row["target"] - row["base"], row["verdict"]) == (1, "same")


def diff_of(perun, base, target):
    return perun.json("diff", "--metric", "cpu-clock", perun.write("a", script_text(base)),
                      perun.write("b", script_text(target)))


def test_sampled_verdicts(perun):
    cases = {"worse": (200, 400), "better": (400, 200), "unclear": (3, 6), "same": (8000, 8020)}
    base, target = ([Sample((name,), 1000) for name, counts in cases.items()
                     for _ in range(counts[side])] for side in (0, 1))
    rows = diff_of(perun, base, target)["functions"]
    assert {row["name"]: row["verdict"] for row in rows} == {name: name for name in cases}
    assert {row["name"] for row in rows[:2]} == {"worse", "better"}


def test_another_sampling_rate_is_no_change(perun):
    [row] = diff_of(perun, [Sample(("f",), 4000)] * 100, [Sample(("f",), 1000)] * 405)["functions"]
    assert row["verdict"] in ("same", "unclear")


def test_a_renamed_binary_keeps_its_functions(perun):
    base, target = ([Sample((("main", binary), ("f", binary), ("read", "libc.so")))]
                    for binary in ("app-old", "app-new"))
    assert +Counter(diff_of(perun, base, target)["stacks"]) == dict(same=1)


def test_namesakes_in_two_libraries_stay_apart(perun):
    both = [Sample((("a", "liba.so"),)), Sample((("z", "libz.so"),))]
    diff = diff_of(perun, [*both, Sample((("parse", "liba.so"),))],
                   [*both, Sample((("parse", "libz.so"),))])
    assert diff["stacks"] == dict(new=1, missing=1, changed=0, modified=0, same=2)


def test_unlike_metrics_are_never_compared(perun):
    cycles, clock = (perun.write(event, script_text([Sample(("f",))], event))
                     for event in ("cycles", "cpu-clock"))
    assert "weight" in perun.refuses("diff", perun.write("folded", "f 1\n"), cycles)
    assert [one["name"] for one in perun.json("diff", cycles, clock)["metrics"]] == ["samples"]
    assert "warning" in perun("diff", cycles, clock).stderr
