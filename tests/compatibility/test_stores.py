"""A store of each format opens whole, and scripts get the answers that they got from it before.

format-N.db has runs of sample.c from each collector, and one of ktrace on workloads/traced.c.
format-N.json has what was answered. Later versions may add keys and columns.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from support.store import add, sql

HERE = Path(__file__).parent
ANSWERS = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("format-*.json"))}


@pytest.fixture(params=ANSWERS)
def answers(request, perun):
    shutil.copy(HERE / f"{request.param}.db", perun.store)
    return ANSWERS[request.param]


def summary(perun, view, columns):
    text = perun("sql", "--csv", f"SELECT {', '.join(columns)} FROM {view}").stdout
    rows = sorted(text.splitlines()[1:])
    return {"columns": columns, "rows": len(rows),
            "sha256": hashlib.sha256("\n".join(rows).encode()).hexdigest()}


def known_part(now, then):
    """`now` without the keys that `then` does not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then)]
    return now


def test_the_store_that_is_written_today_has_a_sample(perun):
    add(perun, "app", "f 1\n")
    (version,), = sql(perun.store, "PRAGMA user_version")
    assert f"format-{version}" in ANSWERS


def test_views_keep_their_columns_and_rows(perun, answers):
    for view, then in answers["views"].items():
        head = perun("sql", "--csv", f"SELECT * FROM {view} LIMIT 1").stdout.splitlines()[0]
        assert head.split(",")[:len(then["columns"])] == then["columns"]
        assert summary(perun, view, then["columns"]) == then, view


def test_commands_keep_their_json(perun, answers):
    for line, then in answers["commands"].items():
        assert known_part(perun.json(*line.split()), then) == then, line


def test_figures_are_those_of_the_program(perun, answers):
    for name in ("exact", "survey"):
        loop, = (row for row in perun.json("loops", name)["loops"] if row["function"] == "scale")
        assert (loop["entries"], loop["iterations"], loop["flop"]) == (7, 7 * 1000, 2 * 7 * 1000)
    assert perun.folded("--metric", "task_count", "run:1") == {"round": 7}
    assert sum(perun.folded("--focus", "work", "heap").values()) == 7 * 1000 * 8
    assert perun.folded("text") == {"main;a b;<i>": 1.5}
    assert "mulsd" in perun("report", "--annotate", "scale", "--asm", "sampled").stdout


def test_runs_survive_a_write_and_a_copy(perun, answers):
    before = perun.folded("mixed")
    add(perun, "new", "f 1\n")
    perun("import", "--store", "copy.db", perun.store)
    assert perun.folded("mixed") == perun.folded("--store", "copy.db", "mixed") == before
    assert len(sql(perun.directory / "copy.db", "SELECT * FROM run")) == (
        answers["views"]["runs"]["rows"] + 1)
