"""fsck finds damage, changes nothing, and rescues exactly what is sound."""

import shutil

import pytest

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


def test_mistakes(perun):
    assert "no store" in perun.refuses("fsck")
    add(perun, "app", "f 1\n")
    assert "exists" in perun.refuses("fsck", "--rescue", perun.store)
    assert listed(perun) == {"app": [1]}
