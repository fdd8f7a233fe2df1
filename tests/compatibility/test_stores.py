"""A store of each format opens whole, and scripts get the answers that they got from it before.

format-N.db has runs of sample.c from each collector, and one of ktrace on workloads/traced.c.
format-N-rare.db has what those lack, from write_rare.c. The .json beside each has what was
answered. Later versions may add keys and columns; these files never change.
"""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from format_1 import columns
from support.perun import ROOT
from support.store import add, sql

HERE = Path(__file__).parent
ANSWERS = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("format-*.json"))}
FORMAT_1 = [HERE / "format-1.db", HERE / "format-1-rare.db"]
BY_RUN = ["label", "object", "loss", "thread", "metric", "function_cost", "stream"]


@pytest.fixture(params=ANSWERS)
def answers(request, plain_perun):
    shutil.copy(HERE / f"{request.param}.db", plain_perun.store)
    return ANSWERS[request.param]


def summary(perun, view, names):
    text = perun("sql", "--csv", f"SELECT {', '.join(names)} FROM {view}").stdout
    rows = sorted(text.splitlines()[1:])
    digest = hashlib.sha256("\n".join(rows).encode(errors="surrogateescape")).hexdigest()
    return {"columns": names, "rows": len(rows), "sha256": digest}


def known_part(now, then):
    """`now` without the keys that `then` does not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then)]
    return now


def content(store):
    """All that a store holds, read without Perun, by the identity of each run."""
    streams, runs = columns(store), {}
    for run, *facts, identity in sql(store, "SELECT * FROM run"):
        runs[identity] = {"run": facts, **streams[run], "function": sql(store, """
            SELECT position, CAST(name AS BLOB), object, file, inlined, code_hash FROM run_function
            JOIN function ON function = id WHERE run = ? ORDER BY position""", run)}
        for table in BY_RUN:
            rows = sql(store, f"SELECT * FROM {table} WHERE run = ?", run)
            runs[identity][table] = [row[1:] for row in rows]
    return runs


def in_format_1(statement):
    return {row for store in FORMAT_1 for row in sql(store, statement)}


def test_the_store_that_is_written_today_has_a_sample(perun):
    add(perun, "app", "f 1\n")
    (version,), = sql(perun.store, "PRAGMA user_version")
    assert f"format-{version}" in ANSWERS


def test_the_samples_hold_every_kind_of_data():
    values = {}
    for store in FORMAT_1:
        for run in columns(store).values():
            for (stream, field), column in run.items():
                values.setdefault((stream.split(".")[0], field), set()).update(column)
    assert not [name for name, seen in values.items() if seen == {0}]
    specified = re.search(r"^\| Stream \|.*?\n\n", (ROOT / "docs/store-format.md").read_text(),
                          re.DOTALL | re.MULTILINE)[0]
    for streams, fields in re.findall(r"^\| (`.*?) \| (.*?) \|", specified, re.MULTILINE):
        streams = re.findall(r"`(\w+)", streams)
        held = {field for stream, field in values if stream in streams}
        assert held and {*re.findall(r"`([a-z_.]+)`", fields)} <= held, streams
    for name, kinds in {("event", "kind"): 4, ("field", "type"): 4, ("snapshot", "kind"): 2,
                        ("path", "kind"): 3, ("path", "begins"): 3, ("call", "nesting"): 3,
                        ("loop_detail", "marks"): 3}.items():
        assert values[name] == {*range(kinds)}, name

    for table, in in_format_1("SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert in_format_1(f"SELECT 1 FROM {table}"), table
    for table, column, kinds in [
            ("run", "failed", 2), ("run", "dirty", 2), ("run", "generation", 2),
            ("run", "exit_status IS NULL", 2), ("run", "clock_origin IS NULL", 2),
            ("metric", "noise", 3), ("metric", "combination", 2), ("metric", "higher_is_better", 2),
            ("metric", "scale > 0", 2), ("metric", "tally IS NULL", 2),
            ("run_function", "inlined", 2), ("run_function", "code_hash = 0", 2),
            ("chunk", "part", 2), ("chunk", "substr(data, 1, 1)", 2),
            ("chunk", "substr(data, 2, 1)", 9)]:
        assert len(in_format_1(f"SELECT {column} FROM {table}")) == kinds, column


@pytest.mark.parametrize("store", FORMAT_1, ids=lambda path: path.stem)
def test_each_value_is_loaded(perun, store):
    """Importing a store unpacks each run into memory, and packs it again."""
    old = shutil.copy(store, perun.directory / "old.db")
    perun("fsck", "--store", old)
    perun("import", old)
    assert content(perun.store) == content(store)
    assert old.read_bytes() == store.read_bytes()


def test_views_keep_their_columns_and_rows(plain_perun, answers):
    perun = plain_perun
    for view, then in answers["views"].items():
        now = [row["name"] for row in perun.json("sql", f"PRAGMA table_info({view})")["rows"]]
        assert now[:len(then["columns"])] == then["columns"]
        assert summary(perun, view, then["columns"]) == then, view


def test_commands_keep_their_json(plain_perun, answers):
    perun = plain_perun
    for line, then in answers["commands"].items():
        assert known_part(perun.json(*line.split()), then) == then, line


def test_runs_survive_a_write(plain_perun, answers):
    perun = plain_perun
    add(perun, "new", "f 1\n")
    perun("rm", "new")
    for view in ("runs", "functions", "stacks"):
        assert summary(perun, view, answers["views"][view]["columns"]) == answers["views"][view]


def test_figures_are_those_of_the_program(perun):
    shutil.copy(HERE / "format-1.db", perun.store)
    for name in ("exact", "survey"):
        loop, = (row for row in perun.json("loops", name)["loops"] if row["function"] == "scale")
        assert (loop["entries"], loop["iterations"], loop["flop"]) == (7, 7 * 1000, 2 * 7 * 1000)
    assert perun.folded("--metric", "task_count", "run:1") == {"round": 7}
    assert sum(perun.folded("--focus", "work", "heap").values()) == 7 * 1000 * 8
    assert perun.folded("text") == {"main;a b;<i>": 1.5}
    assert "mulsd" in perun("report", "--annotate", "scale", "--asm", "sampled").stdout


def test_rare_figures_are_those_that_were_written(perun):
    shutil.copy(HERE / "format-1-rare.db", perun.store)
    assert perun.folded("--inline", "long") == {"main;parse": 35000 * 10,
                                                "main;parse;peek": 35000 * 30}
    assert perun.folded("--metric", "wide8", "wide") == {"[root]": 2, "main": -1,
                                                         "main;parse": 2**60}
    assert perun.folded("streams~1") == {"main;parse": 10}
    fields = perun.json("query", "streams", "events | select fields")["rows"][-1]["fields"]
    assert json.loads(fields) == {"signed": -2**63, "unsigned": -1, "real": 1.5, "text": 'a "b"'}
