"""Exports for KCachegrind, judged by callgrind_annotate."""

import pytest

from support.callgrind import annotate, costs, record


def export(perun, *arguments):
    perun("export", "--format", "callgrind", "-o", "exported", *arguments)
    return perun.directory / "exported"


@pytest.mark.parametrize("levels", [1, 2])
def test_a_stored_run_keeps_its_costs_lines_and_calls(perun, tmp_path, levels):
    truth = annotate(record(tmp_path, "truth"), "Ir", inclusive=True)
    perun("import", "--name", "p", record(tmp_path, "out", f"--separate-recs={levels}"))
    path, report = export(perun, "p"), perun.json("report", "p")
    assert annotate(path, "Ir") == costs(report, "Ir")
    inclusive = annotate(path, "Ir", inclusive=True)
    # What main costs depends on how threads were scheduled, so it is compared within one run.
    assert inclusive["main"] == annotate(tmp_path / "out", "Ir", inclusive=True)["main"]
    for name in "even", "leaf", "worker":
        assert inclusive[name] == truth[name]
    assert 0 < inclusive["odd"] < inclusive["even"]
    assert "\ncalls=5 " in path.read_text()
    assert perun("report", "--annotate", "leaf", path).stdout.split("leaf", 1)[1].count("sum++")


def test_edges_keep_their_lines_until_a_filter_changes_stacks(perun):
    perun("import", "--name", "p", perun.write(
        "p.out", "events: Ir\nfl=a.c\nfn=main\n1 1\ncfn=f\ncalls=7 9\n3 2\ncfn=f\ncalls=4 9\n5 8\n"
                 "fn=f\n9 10\n"))
    text = export(perun, "p").read_text()
    assert "calls=7 9\n3 2" in text and "calls=4 9\n5 8" in text
    path = export(perun, "--focus", "f", "p")
    assert "calls=11 " in path.read_text()
    assert annotate(path, "Ir", inclusive=True) == {"main": 10, "f": 10}


def test_recursion_counts_once(perun):
    path = export(perun, perun.write("p", "a 1\na;b 2\na;b;a 4\na;b;a;b;c 8\nc 16\n"))
    assert annotate(path, "weight") == {"a": 5, "b": 2, "c": 24}
    assert annotate(path, "weight", inclusive=True) == {"[root]": 31, "a": 15, "b": 14, "c": 24}
    assert [metric["name"] for metric in perun.json("report", path)["metrics"]] == ["weight"]


def test_means_of_runs_keep_their_total(perun):
    perun("import", "--name", "p", perun.write("1", "a 1\nb 1\nc 1\nd 1\n"),
          perun.write("2", "a 2\nb 2\nc 2\nd 2\n"))
    assert sum(annotate(export(perun, "p"), "weight").values()) == 6


def test_names_stay_text(perun):
    path = export(perun, perun.write("p", "(1);fn=x;totals: 9;a\x1bb 3\n"))
    assert perun.folded(path) == {"(1);fn=x;totals: 9;a\\x1bb": 3}


def test_diff(perun):
    base = perun.write("base", "main;slow 10\nmain;fast 30\nmain;gone 5\nmain;f.part.1 7\n")
    target = perun.write("target", "main;slow 50\nmain;fast 20\nmain;f.part.2 7\n")
    path = export(perun, base, target)
    assert annotate(path, "base") == {"slow": 10, "fast": 30, "gone": 5, "f.part.2": 7}
    assert annotate(path, "target") == {"slow": 50, "fast": 20, "f.part.2": 7}
    assert annotate(path, "increase") == {"slow": 40}
    assert annotate(path, "decrease") == {"fast": 10, "gone": 5}


def test_diff_of_real_runs(perun, tmp_path):
    base, target = record(tmp_path, "a"), record(tmp_path, "b", count=9000)
    growth = annotate(target, "Ir")["leaf"] - annotate(base, "Ir")["leaf"]
    increase = annotate(export(perun, base, target), "increase", inclusive=True)
    assert increase["leaf"] == growth > 0
    assert increase["main"] == pytest.approx(growth, rel=0.02)
    assert increase["even"] == 0
