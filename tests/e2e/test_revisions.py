"""A git revision names a profile."""

import pytest

from support.repository import Repository
from support.store import add, listed


@pytest.fixture
def repository(perun):
    """Two commits, which cost 10 and 20."""
    repository = Repository(perun)
    for cost in (10, 20):
        repository.commit(files={"source": str(cost)})
        add(perun, "app", f"f {cost}\n")
    return repository


def test_each_way_to_write_a_revision(perun, repository):
    repository.git("tag", "-a", "-m", "Release", "v1", "HEAD~1")
    first = repository.git("rev-parse", "HEAD~1")
    for name in ("HEAD~1", "main^", "v1", "rev:v1", "app@v1", "@~1", "main@{1}", first, first[:8]):
        assert perun.folded(name) == {"f": 10}, name
    [row] = perun.json("diff", "HEAD~1", "HEAD")["functions"]
    assert (row["base"], row["target"]) == (10, 20)


def test_name_then_file_then_run_then_revision(perun, repository):
    repository.git("tag", "1")
    assert perun.folded("1") == {"f": 10}
    perun.write("1", "f 30\n")
    assert perun.folded("1") == {"f": 30}
    add(perun, "1", "f 40\n", "--commit", "HEAD~1")
    assert perun.folded("1") == {"f": 40}
    assert perun.folded("rev:1") == {"f": 20}


def test_dirty_runs_are_left_out(perun, repository):
    perun.write("source", "edited")
    add(perun, "app", "f 90\n")
    assert perun.folded("HEAD") == {"f": 20}
    assert "uncommitted" in perun("report", "HEAD").stderr


def test_the_nearest_ancestor_stands_in(perun, repository):
    profiled = repository.git("rev-parse", "HEAD")
    repository.commit()
    repository.commit()
    assert perun.folded("HEAD") == {"f": 20}
    assert f"{profiled[:10]}, 2 commits back" in perun("report", "HEAD").stderr


def test_several_workloads_need_a_name(perun, repository):
    add(perun, "other", "g 5\n")
    assert "app@HEAD, other@HEAD" in perun.refuses("report", "HEAD")
    assert perun.folded("other@HEAD") == {"g": 5}
    assert "no runs" in perun.refuses("report", "other@HEAD~1")


@pytest.mark.parametrize("name", ["HEAD~9", "rev:nope", "app@nope", "app@", "deadbeef00"])
def test_an_unknown_revision(perun, repository, name):
    assert "unknown revision" in perun.refuses("report", name)


def test_outside_a_repository_only_stored_commits_are_known(perun, repository):
    head = repository.git("rev-parse", "HEAD")
    (perun.directory / ".git").rename(perun.directory / "moved")
    assert perun.folded(head[:9]) == {"f": 20}
    assert "repository" in perun.refuses("report", "HEAD")


def test_import_ties_a_file_to_a_commit(perun, repository):
    perun.write("source", "edited")
    add(perun, "old", "f 7\n", "--commit", "HEAD~1")
    assert perun.folded("old@HEAD~1") == {"f": 7}
    assert "unknown revision" in perun.refuses("import", "--commit", "nope", "-", input="f 1\n")


def test_rm_takes_no_revision(perun, repository):
    perun.refuses("rm", "HEAD")
    assert listed(perun) == {"app": [1, 2]}


def test_only_revisions_load_libgit2(plain_perun):
    Repository(plain_perun).commit()
    add(plain_perun, "app", "f 1\n")
    for command, loads in (("list", False), ("report app", False), ("report HEAD", True)):
        done = plain_perun(*command.split(), env={"LD_DEBUG": "files"})
        assert ("libgit2" in done.stderr) == loads


def test_no_ancestor_stands_in_for_the_target_of_a_check(perun, repository):
    repository.commit()
    assert "HEAD" in perun.refuses("check", "HEAD~1", "HEAD")


def test_a_shallow_clone_is_named_as_the_cause(perun):
    repository = Repository(perun)
    repository.commit()
    repository.commit()
    assert "spelling" in perun.refuses("diff", "HEAD~2", "HEAD")
    repository.git("clone", "--depth", "1", f"file://{perun.directory}", "shallow")
    assert "--unshallow" in perun.refuses("diff", "HEAD~1", "HEAD", cwd=perun.directory / "shallow")


def test_each_side_of_a_pair_may_have_its_own_commit(perun):
    repository = Repository(perun)
    old, new = repository.commit(), repository.commit()
    pair = "record", "--with", "time", "--name", "a", "--versus", "b", "--commit", "HEAD~1"
    assert "each command" in perun.refuses(*pair, "--", "true", ":::", "true", "x")
    perun(*pair, "--commit", "HEAD", "--", "true", ":::", "true", "x")
    diff = perun.json("diff", "a", "b")
    assert [diff[side]["runs"][0]["commit"] for side in ("base", "target")] == [old, new]
    assert diff["differences"][0]["what"] == "command" and not perun("diff", "a", "b").stderr
