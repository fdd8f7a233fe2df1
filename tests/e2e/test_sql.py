"""The SQL views, through "perun sql" and through the extension."""

import re
import sqlite3
from collections import Counter

import pytest

from support.perun import BUILD, ROOT
from support.programs import output_of
from support.samples import joined, random_samples, script_text, stacks_of
from support.store import add

EXTENSION = BUILD / "lib/perun/sqlite/perun"
RUNS = [random_samples(1), random_samples(2, 100)]


@pytest.fixture
def ask(perun):
    for name, samples in zip(("before", "after"), RUNS):
        add(perun, name, script_text(samples), "--label", f"side={name}")
    return lambda text: [tuple(row.values()) for row in perun.json("sql", text)["rows"]]


def test_the_views_have_the_documented_columns(ask):
    manual = (ROOT / "docs/sql.md").read_text()
    thread, stack = re.search(r"\*Thread\* is (.*); \*stack\* is ([^.]*)", manual).groups()
    views = re.findall(r"^\| `(\w+)` \| .* \| (.*) \|$", manual, re.MULTILINE)
    assert len(views) == 11
    for view, listed in views:
        listed = listed.replace(", thread, stack", f", {thread}, {stack}")
        assert [name for name, in ask(f"SELECT name FROM pragma_table_info('{view}')")] == [
            "run", "profile", *re.findall(r"`(\w+)`", listed)]
        ask(f"SELECT * FROM {view} LIMIT 3")


def test_all_views_agree_with_the_samples(ask):
    for run, samples in enumerate(RUNS, 1):
        chosen = f"run = {run} AND metric = 'cpu-clock'"
        for view in ("stacks", "samples"):
            assert dict(ask(f"SELECT stack, sum(value) FROM {view} WHERE {chosen} GROUP BY 1")
                        ) == joined(stacks_of(samples))
        assert ask(f"SELECT sum(self) FROM functions WHERE {chosen} UNION "
                   f"SELECT total FROM metrics WHERE {chosen}") == [
            (sum(sample.period for sample in samples),)]
    assert ask("SELECT time, tid, depth FROM samples WHERE profile = 'after'") == [
        (1000 * sample.time, sample.tid, len(sample.stack)) for sample in RUNS[1]]
    assert ask("SELECT value FROM edges WHERE run = 1 AND metric = 'samples' AND caller = 'a' "
               "AND callee = 'a'") == [(sum(("a", "a") in zip(s.stack, s.stack[1:])
                                            for s in RUNS[0]),)]
    assert ask("SELECT profile, value, age FROM labels JOIN runs USING (run, profile)") == [
        ("before", "before", 0), ("after", "after", 0)]


def test_constraints_only_narrow_the_search(ask):
    for condition, holds in {
            "leaf = 'b' COLLATE NOCASE": lambda s: s.stack[-1] == "B",
            "tid = '11' AND run IN (1, 2.0)": lambda s: s.tid == 11,
            "leaf = 'a' OR depth = 2": lambda s: s.stack[-1] == "a" or len(s.stack) == 2,
            "leaf IN ('a', 'ab') AND time = 2000000.0": lambda s: s.stack[-1] in ("a", "ab")
            and s.time == 2000}.items():
        assert ask(f"SELECT sum(value), count(*) FROM samples WHERE {condition}")[0][1] == sum(
            map(holds, RUNS[0] + RUNS[1])), condition
    first, second = (Counter(sample.stack for sample in samples) for samples in RUNS)
    assert ask("SELECT count(*) FROM samples a JOIN samples b USING (stack) WHERE a.run = 1 "
               "AND b.profile = 'after'") == [(sum(first[key] * second[key] for key in first),)]


def test_a_view_takes_a_condition(perun, ask):
    assert ask("""SELECT sum(value) FROM stacks('under("walk")') WHERE metric = 'samples'""") == [
        (sum("walk" in sample.stack for sample in RUNS[0] + RUNS[1]),)]
    assert "'under'" in perun.refuses("sql", "SELECT * FROM stacks('undr(\"a\")')")
    add(perun, "untimed", "a 1\n")
    assert ask("SELECT count(*) FROM samples('time < 5ms')") == [(10,)]


def test_decimals_and_odd_results(perun):
    add(perun, "app", "a;b 0.25\n")
    rows = perun.json("sql", "SELECT f.self, s.value, x'00ff' AS v, 1 AS v FROM functions f "
                             "JOIN stacks s ON leaf = name")["rows"]
    assert rows == [{"self": 0.25, "value": 0.25, "v": "00ff", "v:2": 1}]


def test_it_is_read_only_by_default(perun, ask):
    for statement in ("DELETE FROM run", "PRAGMA user_version = 9", "PRAGMA journal_mode = WAL",
                      "VACUUM INTO 'copy.db'", "ATTACH 'copy.db' AS copy", "DROP TABLE chunk"):
        perun.refuses("sql", statement)
    assert not (perun.directory / "copy.db").exists()
    assert "one statement" in perun("sql", "SELECT 1; DELETE FROM run", status=2).stderr
    perun("sql", "--write", "UPDATE label SET value = 'x'")
    assert ask("SELECT DISTINCT value FROM labels") == [("x",)]


def test_mistakes(perun, ask):
    for text, advice in {"SELECT laef FROM stacks": "'leaf'", "SELECT * FROM stack": "'stacks'",
                         "SELECT 1 FORM runs": "syntax error"}.items():
        message, shown, caret = perun("sql", text, status=2).stderr.splitlines()
        assert advice in message and shown[len(caret) - 1:].split()[0] in ("laef", "stack", "runs")
    assert "no store" in perun.refuses("sql", "--store", "none.db", "SELECT 1")
    perun("sql", "--write", "UPDATE chunk SET checksum = 0")
    assert "damaged" in perun.refuses("sql", "SELECT * FROM stacks")


def test_the_extension_serves_the_shell_and_python(plain_perun):
    add(plain_perun, "app", "main;a 2\nmain;b 3\n")
    before = plain_perun.store.read_bytes()
    text = "SELECT stack, self FROM stacks JOIN functions ON name = leaf ORDER BY stack"
    assert output_of("sqlite3", "-readonly", plain_perun.store, f".load '{EXTENSION}'",
                     text) == "main;a|2\nmain;b|3\n"
    for path, works in ((plain_perun.store, True), (":memory:", False)):
        db = sqlite3.connect(path)
        db.enable_load_extension(True)
        if works:
            db.load_extension(str(EXTENSION))
            assert db.execute(text).fetchall() == [("main;a", 2), ("main;b", 3)]
        else:
            pytest.raises(sqlite3.OperationalError, db.load_extension, str(EXTENSION)).match(
                "no Perun store")
        db.close()
    assert plain_perun.store.read_bytes() == before
