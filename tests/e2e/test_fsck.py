"""fsck finds damage, changes nothing, and rescues exactly what is sound."""

import contextlib
import random
import shutil
import sqlite3

import pytest

from support.faults import THOROUGH
from support.perun import ROOT
from support.store import add, listed, many_stacks, sql, text_of

STACKS = many_stacks(300)


def rescued(perun):
    """The findings, and the profiles of the new store."""
    before = perun.store.read_bytes()
    (perun.directory / "new.db").unlink(missing_ok=True)
    found = perun.json("fsck", "--rescue", "new.db", status=1)
    assert perun.store.read_bytes() == before
    assert perun.json("fsck", "--store", "new.db")["runs"] == found["sound_runs"]
    names = [name for name, in sql(perun.directory / "new.db", "SELECT name FROM run")]
    return found, {name: perun.folded("--store", "new.db", name) for name in names}


def test_a_store_with_every_kind_of_data_is_sound(perun):
    shutil.copy(ROOT / "tests/compatibility/format-1.db", perun.store)
    [(runs,)] = sql(perun.store, "SELECT count(*) FROM run")
    assert perun("fsck").stdout == f"{runs} of {runs} runs sound, 0 faults\n"


@pytest.mark.parametrize("damage", [
    "UPDATE chunk SET checksum = ~checksum WHERE run = 2",
    "DELETE FROM chunk WHERE run = 2 AND stream = 'node'",
    "UPDATE function SET name = 'f7x' WHERE name = 'f7'",
    "DELETE FROM metric WHERE run = 2",
    "UPDATE run_function SET inlined = 1 WHERE run = 2 AND position = 7",
])
def test_a_damaged_run_is_named_and_left_behind(perun, damage):
    for name, text in (("first", "g 2\n"), ("app", text_of(STACKS)), ("last", "h 3\n")):
        add(perun, name, text)
    sql(perun.store, damage)
    done = perun("fsck", status=1)
    assert "2 of 3 runs sound" in done.stdout and "--rescue" in done.stderr
    found, profiles = rescued(perun)
    assert {fault["run"] for fault in found["faults"]} - {None} == {2}
    assert profiles == {"first": {"g": 2}, "last": {"h": 3}}


def test_wrong_costs_by_function_are_mended(perun):
    add(perun, "app", "main;f 2\n")
    sql(perun.store, "UPDATE function_cost SET total = 5")
    found, profiles = rescued(perun)
    assert [fault["run"] for fault in found["faults"]] == [1]
    assert profiles == {"app": {"main;f": 2}}
    assert sql(perun.directory / "new.db", "SELECT DISTINCT total FROM function_cost") == [(2,)]


def test_a_store_cut_short_keeps_its_early_runs(perun):
    sizes = []
    for run in range(6):
        add(perun, f"app{run}", text_of(STACKS))
        sizes.append(perun.store.stat().st_size)
    perun.store.write_bytes(perun.store.read_bytes()[:sizes[-2]])
    assert "perun fsck" in perun.refuses("list")
    profiles = rescued(perun)[1]
    assert profiles["app0"] == STACKS and "app5" not in profiles


def test_no_wiped_page_goes_unseen_or_is_passed_on(plain_perun):
    perun = plain_perun
    add(perun, "app", text_of(STACKS))
    add(perun, "other", "g 2\n")
    whole = perun.store.read_bytes()
    [(page,)] = sql(perun.store, "PRAGMA page_size")
    saved = 0
    for start in range(0, len(whole), page):
        perun.store.write_bytes(whole[:start] + bytes(page) + whole[start + page:])
        if perun("fsck", status=None).returncode != 2:
            for name, stacks in rescued(perun)[1].items():
                assert stacks == {"app": STACKS, "other": {"g": 2}}[name]
                saved += 1
    assert saved


def test_ids_and_generations_are_kept(perun):
    files = [perun.write(f"{cost}.folded", f"f {cost}\n") for cost in (1, 5, 9)]
    for path in files:
        perun("merge", "--name", "app", path)
    sql(perun.store, "UPDATE chunk SET checksum = 0 WHERE run = 2")
    [fault] = rescued(perun)[0]["faults"]
    assert (fault["run"], fault["profile"]) == (2, "app")
    assert [perun.folded("--store", "new.db", name) for name in ("app", "run:3", "app~1")] == [
        {"f": 9}, {"f": 9}, {"f": 1}]


@pytest.mark.parametrize("start, damage", [
    (0, bytes(4096)), (0, b"x"), (16, b"\x03"), (44, b"\x7f" * 4), (68, b"XXXX"), (100, bytes(8)),
    (2000, b"\xff" * 1000)], ids=lambda value: value if isinstance(value, int) else len(value))
def test_nothing_is_lost_with_the_first_page(perun, start, damage):
    add(perun, "app", text_of(STACKS))
    add(perun, "other", "g 2\n")
    with perun.store.open("r+b") as store:
        store.seek(start)
        store.write(damage)
    assert "perun fsck" in perun.refuses("list")
    assert rescued(perun)[1] == {"app": STACKS, "other": {"g": 2}}


def test_a_vacuumed_store_survives_its_first_page_too(perun):
    add(perun, "app", text_of(STACKS))
    sql(perun.store, "VACUUM")
    perun.store.write_bytes(bytes(4096) + perun.store.read_bytes()[4096:])
    assert rescued(perun)[1] == {"app": STACKS}


def test_runs_between_two_lost_pages_of_the_list_are_found(perun):
    perun("import", "--name", "n" * 900, *[perun.write("a.folded", "f 1\n")] * 24)
    content = bytearray(perun.store.read_bytes())
    leaves = sql(perun.store, "SELECT pageno, ncell FROM dbstat WHERE name = 'run' "
                 "AND pagetype = 'leaf' ORDER BY path")
    for page, _ in leaves[1], leaves[-2]:
        content[(page - 1) * 4096:page * 4096] = bytes(4096)
    perun.store.write_bytes(content)
    assert rescued(perun)[0]["sound_runs"] == 24 - leaves[1][1] - leaves[-2][1]


def test_a_flipped_bit_never_changes_a_rescued_stack(plain_perun):
    perun, generator = plain_perun, random.Random(1)
    add(perun, "app", text_of(STACKS))
    add(perun, "other", "g 2\n")
    whole = perun.store.read_bytes()
    used = [at for at, byte in enumerate(whole) if byte]
    for at in generator.sample(used, 1000 if THOROUGH else 12):
        flipped = whole[at] ^ 1 << generator.randrange(8)
        perun.store.write_bytes(whole[:at] + bytes([flipped]) + whole[at + 1:])
        (perun.directory / "new.db").unlink(missing_ok=True)
        done = perun("fsck", "--rescue", "new.db", status=None)
        assert done.returncode in (0, 1) or "upgrade Perun" in done.stderr, (at, done.stderr)
        if done.returncode != 2:
            perun("fsck", "--store", "new.db")
            for run, in sql(perun.directory / "new.db", "SELECT id FROM run"):
                assert perun.folded("--store", "new.db", f"run:{run}") in (STACKS, {"g": 2}), at


def test_what_a_killed_writer_left_is_undone(perun):
    add(perun, "app", text_of(STACKS))
    with contextlib.closing(sqlite3.connect(perun.store)) as writer:
        writer.execute("PRAGMA cache_size = 1")
        writer.execute("UPDATE chunk SET data = zeroblob(100000)")
        for suffix in ("", "-journal"):
            shutil.copy(f"{perun.store}{suffix}", perun.directory / f"left.db{suffix}")
    assert (perun.directory / "left.db").read_bytes() != perun.store.read_bytes()
    perun("fsck", "--store", "left.db")
    assert perun.folded("--store", "left.db", "app") == STACKS


def test_mistakes(perun):
    perun.write("notes", "some notes\n" * 9000)
    assert "not a Perun store" in perun.refuses("fsck", "--store", "notes", "--rescue", "new.db")
    assert not (perun.directory / "new.db").exists()
    assert "no store" in perun.refuses("fsck")
    add(perun, "app", "f 1\n")
    assert "exists" in perun.refuses("fsck", "--rescue", perun.store)
    assert listed(perun) == {"app": [1]}
