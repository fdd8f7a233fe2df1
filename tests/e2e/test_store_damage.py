"""A store that cannot be read gives one clear line, and is left as it was."""

import pytest

from support.store import add, listed, many_stacks, sql, text_of

STACKS = many_stacks(300)
VALUES = "run = 1 AND stream = 'cost.0' AND field = 'value'"


def all_commands_refuse(perun, cause):
    good = perun.write("good.folded", "f 1\n")
    for command in (["list"], ["report", "app"], ["rm", "app"], ["import", good]):
        message = perun.refuses(*command)
        assert cause in message and str(perun.store) in message


@pytest.mark.parametrize("damage", [
    f"UPDATE chunk SET data = zeroblob(length(data)) WHERE {VALUES}",
    f"UPDATE chunk SET data = substr(data, 1, length(data) - 1) WHERE {VALUES}",
    f"UPDATE chunk SET checksum = ~checksum WHERE {VALUES}",
    "UPDATE chunk SET (data, checksum) = (SELECT data, checksum FROM chunk WHERE run = 1 "
    f"AND stream = 'cost.0' AND field = 'samples') WHERE {VALUES}",
    f"DELETE FROM chunk WHERE {VALUES}",
    "DELETE FROM chunk WHERE run = 1",
    "UPDATE stream SET length = length - 1 WHERE run = 1 AND name = 'node'",
    "UPDATE stream SET length = 1 << 60 WHERE run = 1 AND name = 'node'",
    "UPDATE function SET name = 'f7x' WHERE name = 'f7'",
    "DELETE FROM run_function WHERE run = 1 AND position = 300",
    "DELETE FROM thread WHERE run = 1",
    "DELETE FROM metric WHERE run = 1",
    "UPDATE metric SET total = total + 1 WHERE run = 1",
    "UPDATE metric SET scale = 99 WHERE run = 1",
])
def test_a_damaged_run_spares_the_others_and_can_be_removed(perun, damage):
    add(perun, "app", text_of(STACKS))
    add(perun, "other", "g 2\n")
    sql(perun.store, damage)
    message = perun.refuses("report", "app")
    assert "damaged" in message and "perun rm run:1" in message
    assert perun.folded("other") == {"g": 2}
    perun("rm", "run:1")
    assert listed(perun) == {"other": [2]}


def test_a_wiped_page_is_never_misread(perun):
    add(perun, "app", text_of(STACKS))
    whole = perun.store.read_bytes()
    [(page,)] = sql(perun.store, "PRAGMA page_size")
    for start in range(0, len(whole), page):
        perun.store.write_bytes(whole[:start] + bytes(page) + whole[start + page:])
        if perun("report", "app", status=None).returncode:
            perun.refuses("report", "app")
        else:
            assert perun.folded("app") == STACKS


def test_a_store_cut_short(perun):
    add(perun, "app", text_of(STACKS))
    perun.store.write_bytes(perun.store.read_bytes()[:20_000])
    all_commands_refuse(perun, "damaged")


def test_a_newer_store(perun):
    add(perun, "app", "f 1\n")
    sql(perun.store, "PRAGMA user_version = 999")
    all_commands_refuse(perun, "upgrade")


def test_a_database_of_another_program(perun):
    sql(perun.store, "CREATE TABLE run (id)")
    all_commands_refuse(perun, "not a Perun store")


@pytest.mark.parametrize("content", ["\n", "f 1\n", "some notes\n" * 1000], ids=len)
def test_a_file_that_is_no_database(perun, content):
    perun.store.write_text(content)
    all_commands_refuse(perun, "not a Perun store")


def test_an_empty_file_becomes_a_store(perun):
    perun.store.touch()
    add(perun, "app", "f 1\n")
    assert listed(perun) == {"app": [1]}
