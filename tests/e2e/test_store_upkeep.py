"""Merging stores, and pruning them by age."""

import os
import time

import pytest

from support.programs import record_spinner
from support.store import add, listed, sql

OTHER = ("--store", "other.db")


def add_aged(perun, name, days):
    path = perun.write("aged", "f 1\n")
    os.utime(path, (time.time() - days * 86400,) * 2)
    perun("import", "--name", name, path)


def test_merging_is_whole_and_idempotent(perun):
    add(perun, "app", "f 10\n")
    add(perun, "app", "f 10\n", *OTHER)
    perun("import", *OTHER, "--label", "a=b", record_spinner(perun.directory, "data", "-g"))
    assert "added 2 runs" in perun("import", "other.db", "other.db").stderr
    assert listed(perun) == {"app": [1, 2], "spinner": [3]}
    export = ("export", "--format", "gecko", "spinner")
    assert perun(*export).stdout == perun(*export, *OTHER).stdout
    assert "added 1 run;" in perun("import", *OTHER, perun.store).stderr
    assert "added 0 runs" in perun("import", "other.db", perun.store).stderr


def test_old_runs_do_not_take_a_name(perun):
    add(perun, "app", "new 1\n")
    add(perun, "app", "old 1\n", *OTHER)
    sql(perun.store, "UPDATE run SET kernel = '6.2'")
    sql(perun.directory / "other.db", "UPDATE run SET kernel = '6.1', date = 1000")
    perun("import", "other.db")
    assert (perun.folded("app"), perun.folded("app~1")) == ({"new": 1}, {"old": 1})


def test_a_damaged_store_adds_nothing(perun):
    add(perun, "app", "f 1\n")
    for name in "ab":
        add(perun, name, "f 1\n", *OTHER)
    assert "apart" in perun.refuses("import", "other.db", perun.write("file", "f 1\n"))
    assert "--name" in perun.refuses("import", "--name", "x", "other.db")
    sql(perun.directory / "other.db", "UPDATE chunk SET checksum = 1 WHERE run = 2")
    assert "other.db" in perun.refuses("import", "other.db")


def test_pruning(perun):
    for name, days in (("a", 100), ("a", 80), ("b", 100), ("b", 1)):
        add_aged(perun, name, days)
    rows = perun("rm", "--older-than", "90d", "--dry-run").stdout.split("\n")[1:-1]
    assert [row.split()[0] for row in rows] == ["1", "3"]
    assert listed(perun) == {"a": [1, 2], "b": [3, 4]}
    perun("rm", "--older-than", "90d", "b")
    assert listed(perun) == {"a": [1, 2], "b": [4]}
    perun("rm", "--older-than", "2w")
    assert listed(perun) == {"b": [4]}


@pytest.mark.parametrize("age", ["90", "3m", "-1d", "d", "9" * 18 + "y"])
def test_an_age_needs_a_plain_unit(perun, age):
    add(perun, "app", "f 1\n")
    assert "90d" in perun.refuses("rm", f"--older-than={age}")


def test_a_copied_store_keeps_its_generations(perun):
    for cost in (1, 9):
        perun("merge", "--name", "m", perun.write("in.folded", f"f {cost}\n"))
        perun("import", "--store", "copy.db", perun.store)
    assert [perun.folded("--store", "copy.db", name) for name in ("m~1", "m")] == [
        {"f": 1}, {"f": 9}]
