"""What a PROFILE means; import, list and rm."""

import gzip

import pytest

from support import reference
from support.programs import output_of
from support.samples import Sample, folded_text, random_stacks, script_text
from support.store import add, listed, many_stacks, sql, text_of


def add_on_kernels(perun, *kernels):
    """The cost of each run is its id."""
    return [add(perun, "app", f"# os release : {kernel}\n" + script_text([Sample(("f",), run)]))
            for run, kernel in enumerate(kernels, 1)]


def test_a_name_then_a_file_then_a_run_id(perun):
    add(perun, "first", "run 1\n")
    assert perun.folded("1") == {"run": 1}
    perun.write("1", "file 1\n")
    assert perun.folded("1") == {"file": 1}
    add(perun, "1", "name 1\n")
    assert perun.folded("1") == {"name": 1}
    assert "./1" in perun("report", "1").stderr
    assert perun.folded("./1") == {"file": 1}
    perun.write("run:1", "file 1\n")
    assert perun.folded("run:1") == {"run": 1}
    for unknown in ("run:3", "3", "firs", "FIRST", "./first"):
        assert unknown in perun.refuses("report", unknown)


def test_each_file_is_a_run_named_after_it(perun):
    perun("import", "--label", "host=a=b", perun.write("one.folded", "f 1\n"),
          perun.write("two.folded.gz", gzip.compress(b"f 2\n")), "one.folded")
    assert listed(perun) == {"one": [1, 3], "two": [2]}
    assert listed(perun, "t*") == {"two": [2]}
    assert perun.json("report", "two")["runs"][0]["labels"] == {"host": "a=b"}
    rows = [line.split() for line in perun("list").stdout.splitlines()[1:]]
    assert [(*row[:2], *row[-2:]) for row in rows] == [
        ("two", "1", "2", "weight"), ("one", "2", "1", "weight")]


@pytest.mark.parametrize("name", ["it's; DROP TABLE run --", "100%s *", "naïve/ü", "a~b"])
def test_odd_names(perun, name):
    add(perun, name, "f 1\n")
    assert listed(perun) == {name: [1]}
    assert perun.folded(name) == {"f": 1}


@pytest.mark.parametrize("name", ["", "./x", "/x", "run:1", "rev:x", "-", "app~1", "a@b", "a\nb"])
def test_names_that_would_mean_something_else(perun, name):
    assert "name" in perun.refuses("import", f"--name={name}", "-", input="f 1\n")


def test_another_kernel_starts_a_generation(perun):
    said = add_on_kernels(perun, "6.1", "6.1", "6.2", "6.1")
    assert ["app~1" in done.stderr for done in said] == [False, False, True, True]
    assert listed(perun) == {"app~2": [1, 2], "app~1": [3], "app": [4]}
    assert [perun.folded(name)["f"] for name in ("app", "app~1", "app~2")] == [4, 3, 1.5]


@pytest.mark.parametrize("command", ["report", "rm"])
def test_no_generation_before_the_first(perun, command):
    add_on_kernels(perun, "6.1", "6.2")
    assert "app~2" in perun.refuses(command, "app~2")


@pytest.mark.parametrize("args, left", [
    (["app"], {"app~1": [1, 2], "app": [3]}),
    (["app~1"], {"app~1": [1, 2], "app": [4]}),
    (["app", "app~1"], {"app": [1, 2]}),
    (["run:1", "3", "3"], {"app~1": [2], "app": [4]}),
    (["--all", "app"], {}),
])
def test_rm(perun, args, left):
    add_on_kernels(perun, "6.1", "6.1", "6.2", "6.3")
    perun("rm", *args)
    assert listed(perun) == left


def test_rm_removes_all_or_nothing_and_ids_are_not_reused(perun):
    add(perun, "app", "f 1\n")
    assert "'other'" in perun.refuses("rm", "app", "other")
    perun("rm", "app")
    add(perun, "app", "f 1\n")
    assert listed(perun) == {"app": [2]}


def test_rm_shrinks_the_file_and_spares_shared_functions(perun):
    add(perun, "small", "main;f1 1\n")
    small = perun.store.stat().st_size
    add(perun, "large", text_of(many_stacks(10_000)))
    assert perun.store.stat().st_size > 4 * small
    perun("rm", "large")
    assert perun.store.stat().st_size <= 1.2 * small
    assert perun.folded("small") == {"main;f1": 1}
    assert sql(perun.store, "PRAGMA foreign_key_check") == []


def test_the_stock_shell_reads_the_totals(perun):
    stacks = random_stacks(1)
    add(perun, "app", folded_text(stacks))
    rows = output_of("sqlite3", "-batch", "-init", "/dev/null", perun.store, """
        SELECT function.name, self, function_cost.total FROM function_cost
        JOIN function ON function.id = function JOIN run ON run.id = function_cost.run
        JOIN metric ON metric.run = run.id AND position = metric
        WHERE run.name = 'app' AND metric.name = 'weight'""").splitlines()
    selves = reference.self_costs(stacks)
    assert sorted(rows) == sorted(f"{name}|{selves[name]}|{total}"
                                  for name, total in reference.total_costs(stacks).items())
    assert sql(perun.store, "PRAGMA journal_mode") == [("delete",)]
