"""Finding the commit that made a real program slower."""

import signal
import time

import pytest

from support.repository import Repository
from support.store import listed

BUILD = ("--build", "gcc -fno-omit-frame-pointer -o app app.c")
# It spins for a set CPU time, so that a busy machine does not change its cost.
SOURCE = """
#include <time.h>
void work(void) { while (clock() < %s) for (volatile int i = 0; i < 20000; i++) continue; }
int main(void) { work(); return 0; } /* %d */
"""
FAST, SLOW, BROKEN = "30000", "60000", "?"


def history(perun, *costs):
    repository = Repository(perun)
    return repository, [repository.commit(f"Step {i}", {"app.c": SOURCE % (cost, i)})
                        for i, cost in enumerate(costs)]


def assert_tidy(perun, repository):
    assert len(repository.git("worktree", "list").split("\n")) == 1
    assert not list(perun.directory.glob("perun-*"))


def test_finds_the_commit_and_leaves_the_checkout(perun):
    repository, commits = history(perun, FAST, FAST, BROKEN, BROKEN, FAST, SLOW, SLOW)
    perun.write("app.c", "unsaved work")
    done = perun("bisect", *BUILD, commits[0], "HEAD", "--", "./app",
                 env={"GIT_DIR": perun.directory / ".git", "PERUN_STORE": "profiles.db"})
    assert done.stdout.split("\n")[1] == f"{commits[5]} Step 5"
    assert "its build failed" in done.stderr
    assert (perun.directory / "app.c").read_text() == "unsaved work"
    assert repository.git("rev-parse", "HEAD") == commits[-1]
    assert not (perun.directory / "app").exists()
    assert_tidy(perun, repository)
    runs = perun.json("report", commits[5])["runs"]
    assert len(runs) >= 3 and {run["commit"] for run in runs} == {commits[5]}


def test_a_skipped_neighbour_leaves_two_suspects(plain_perun):
    _, commits = history(plain_perun, FAST, BROKEN, SLOW)
    found = plain_perun.json("bisect", *BUILD, "--function", "work", "HEAD~2", "HEAD", "--",
                             "./app", status=3)
    assert {row["commit"]: row["subject"] for row in found["suspects"]} == {commits[1]: "Step 1",
                                                                            commits[2]: "Step 2"}
    assert (found["result"], found["commit"], found["unit"]) == ("inconclusive", None, "ns")
    assert found["target"] > found["base"] > 0


def test_ends_that_do_not_differ(plain_perun):
    repository, _ = history(plain_perun, FAST, FAST, FAST)
    done = plain_perun("bisect", *BUILD, "HEAD~2", "HEAD", "--", "./app", status=3)
    assert "not clearly worse" in done.stderr and not done.stdout
    assert_tidy(plain_perun, repository)


def test_mistakes(perun):
    repository, _ = history(perun, BROKEN, FAST)
    for ends, words in (("HEAD~1 HEAD", "cannot measure GOOD"), ("HEAD HEAD~1", "no ancestor"),
                        ("HEAD main", "same commit"), ("nope HEAD", "unknown revision")):
        assert words in perun.refuses("bisect", *BUILD, *ends.split(), "--", "./app")
    assert_tidy(perun, repository)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("during", ["build", "run"])
def test_a_signal_leaves_nothing(plain_perun, stop, during):
    repository, _ = history(plain_perun, FAST, SLOW)
    endless = 'touch "$HOME/started"; while :; do :; done'
    build = ("--build", endless) if during == "build" else ()
    with plain_perun.start("bisect", *build, "HEAD~1", "HEAD", "--", "sh", "-c", endless,
                           preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        while not (plain_perun.directory / "started").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(stop)
        assert process.wait(60) == -stop
    assert_tidy(plain_perun, repository)
    assert listed(plain_perun) == {}
