"""Costs from commit to commit."""

import pytest

from support.repository import Repository
from support.store import add

PARSE = [10000, 10150, 9900, 10050, 9950, 15100, 14900, 15050, 15000]


def points(perun, *args):
    [profile] = perun.json("log", *args)["profiles"]
    return profile["points"][::-1]


def changes(perun, *args):
    return {i: point["change"]["verdict"] for i, point in enumerate(points(perun, *args))
            if point["change"]}


@pytest.fixture
def repository(perun):
    repository = Repository(perun)
    for number, cost in enumerate(PARSE):
        repository.commit(f"Step {number}\033[31m\n\nBody", {"source": str(number)})
        add(perun, "app", f"main;parse {cost}\nmain;print 5000\n")
    return repository


def test_totals_and_the_change(perun, repository):
    assert [point["value"] for point in points(perun)] == [cost + 5000 for cost in PARSE]
    assert [point["commit"] for point in points(perun)] == repository.git(
        "rev-list", "--reverse", "HEAD").split()
    assert changes(perun) == {5: "worse"}
    text = perun("log", "app").stdout
    assert "▁▁▁▁▁███" in text and "\033" not in text and "Body" not in text
    assert [line for line in text.split("\n") if "Step 5" in line and "+33.3% worse" in line]
    assert perun("log", env={"LC_ALL": "C"}).stdout.isascii()
    assert points(perun, "--limit", "4") == points(perun)[-4:]


def test_functions(perun, repository):
    assert [point["value"] for point in points(perun, "--function", "parse")] == PARSE
    assert changes(perun, "--function", "print") == {}
    assert points(perun, "--function", "p*") == points(perun)
    assert points(perun, "--function", "main", "--inclusive") == points(perun)
    assert "overlap" in perun.refuses("log", "--function", "*", "--inclusive")


def test_only_clean_runs_on_first_parents_count(perun, repository):
    repository.git("checkout", "-b", "side")
    repository.commit()
    add(perun, "app", "main 1\n")
    repository.git("checkout", "main")
    repository.git("merge", "--no-ff", "-m", "Merge", "side")
    add(perun, "app", "main 20000\n")
    add(perun, "app", "main 20100\n")
    perun.write("source", "edited")
    add(perun, "app", "main 2\n")
    assert [(point["runs"], point["value"]) for point in points(perun)[8:]] == [
        (1, 20000), (2, 20050)]
    assert perun("log").stderr.count("left out 1 run") == 2
    assert len(points(perun, "--runs")) == len(PARSE) + 4


def test_by_date_outside_a_repository(perun):
    assert perun.json("log") == {"profiles": []}
    for cost in reversed(PARSE):
        add(perun, "app", f"f {cost}\n")
    add(perun, "other", "f 1\n")
    assert changes(perun, "app") == {4: "better"}
    assert [(profile["name"], profile["order"]) for profile in perun.json("log")["profiles"]] == [
        ("app", "date"), ("other", "date")]


@pytest.mark.parametrize("args", ["nope", "--metric nope", "--function nope", "--limit nope"])
def test_what_is_not_there(perun, args):
    add(perun, "app", "f 1\n")
    assert "'nope'" in perun.refuses("log", *args.split())


def test_a_step_between_levels_without_any_noise(perun):
    repository = Repository(perun)
    for cost in [100] * 4 + [150] * 4:
        repository.commit()
        add(perun, "app", f"main {cost}\n")
    assert changes(perun) == {4: "worse"}
