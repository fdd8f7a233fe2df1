"""Where the store is, and whose."""

import os
import subprocess

import pytest

from support.programs import output_of
from support.store import add, listed

DEFAULT = {"PERUN_STORE": None}


def git(perun, *args):
    return output_of("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *args,
                     cwd=perun.directory, env=perun.environment).strip()


def stores(perun):
    return sorted(str(path.relative_to(perun.directory)) for path in perun.directory.rglob("*.db"))


@pytest.fixture
def repository(perun):
    git(perun, "init", "repo")
    (perun.directory / "repo/src").mkdir()
    perun.write("repo/src/main.c", "")
    git(perun, "-C", "repo", "add", ".")
    git(perun, "-C", "repo", "commit", "-m", "Start")
    return perun.directory / "repo"


def test_option_then_variable_then_directory(perun):
    add(perun, "app", "f 1\n", "--store", "new/directory/option.db")
    assert stores(perun) == ["new/directory/option.db"]
    add(perun, "app", "f 1\n")
    assert stores(perun) == ["new/directory/option.db", "profiles.db"]
    add(perun, "app", "f 1\n", env=DEFAULT)
    assert stores(perun) == [".perun/profiles.db", "new/directory/option.db", "profiles.db"]


def test_reading_makes_no_store(perun):
    perun("report", perun.write("input", "f 1\n"))
    assert listed(perun) == {}
    perun.refuses("report", "app")
    perun.refuses("rm", "app")
    assert stores(perun) == []


@pytest.mark.parametrize("name", [":memory:", "file:x?mode=memory"])
def test_a_path_is_only_a_path(perun, name):
    add(perun, "app", "f 1\n", "--store", name)
    assert listed(perun, "--store", perun.directory / name) == {"app": [1]}


def test_worktrees_and_subdirectories_share_one(perun, repository):
    git(perun, "-C", "repo", "worktree", "add", "../tree")
    for place in ("repo", "repo/src", "tree", "tree/src"):
        add(perun, "app", "f 1\n", env=DEFAULT, cwd=perun.directory / place)
    git(perun, "-C", "repo", "clean", "-xdf")
    assert stores(perun) == ["repo/.git/perun/profiles.db"]
    assert listed(perun, env=DEFAULT, cwd=repository) == {"app": [1, 2, 3, 4]}


def test_a_run_knows_its_commit(perun, repository):
    add(perun, "app", "f 1\n", cwd=repository)
    perun.write("repo/src/main.c", "changed")
    add(perun, "app", "f 1\n", cwd=repository)
    head = git(perun, "-C", "repo", "rev-parse", "HEAD")
    assert [(run["commit"], run["dirty"]) for run in perun.json("report", "app")["runs"]] == [
        (head, False), (head, True)]


def test_under_sudo_it_belongs_to_the_caller(perun):
    """Only root can give a file away; anyone else must keep it."""
    add(perun, "app", "f 1\n", env={**DEFAULT, "SUDO_UID": 1234, "SUDO_GID": 2345})
    owner = (os.geteuid(), os.getegid()) if os.geteuid() else (1234, 2345)
    for path in (".perun", ".perun/profiles.db"):
        status = (perun.directory / path).stat()
        assert (status.st_uid, status.st_gid) == owner


def test_a_read_only_store_opens(perun):
    def without_privileges(*args):
        drop = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        return subprocess.run([*drop, perun.binary, *args], env=perun.environment, input="f 1\n",
                              capture_output=True, text=True, timeout=120)

    add(perun, "app", "f 3\n")
    before = perun.store.read_bytes()
    perun.store.chmod(0o444)
    perun.directory.chmod(0o555)
    try:
        assert without_privileges("export", "-f", "folded", "app").stdout == "f 3\n"
        for command in (("import", "-"), ("rm", "app")):
            done = without_privileges(*command)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1)
            assert "--store" in done.stderr
    finally:
        perun.directory.chmod(0o755)
    assert perun.store.read_bytes() == before
