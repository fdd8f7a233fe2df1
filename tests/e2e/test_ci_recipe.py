"""contrib/ci/perun-compare, on a real repository."""

import shutil
import subprocess
from xml.etree import ElementTree

from support import perf
from support.perun import ROOT
from support.workloads import SOURCES, output_of

PROGRAM = """#include "burn.h"
SEPARATE void steady(void) { burn(40); }
SEPARATE void parse(void) { burn(%d); }
int main(void) { steady(); parse(); }
"""


def test_the_recipe(plain_perun):
    perf.require_perf()
    repository = plain_perun.directory / "a repository"
    repository.mkdir()
    environment = {**plain_perun.environment, "PERUN": str(plain_perun.binary)}

    def git(*words):
        return output_of("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
                         *words, cwd=repository, env=environment)

    def commit(source):
        (repository / "app.c").write_text(source)
        git("add", "app.c", "burn.h")
        git("commit", "-m", "change")

    def compare(branch, status, *options):
        done = subprocess.run(
            [ROOT / "contrib/ci/perun-compare", branch, "gcc -g -o app app.c", "./app", *options],
            cwd=repository, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stdout + done.stderr
        assert git("worktree", "list").count("\n") == 1
        assert "command differs" not in done.stderr
        return done.stdout

    shutil.copy(SOURCES / "burn.h", repository)
    git("init", "-b", "main")
    commit("not C")
    commit(PROGRAM % 20)
    git("branch", "topic")
    # Against the tip of main, the topic would be an improvement.
    commit(PROGRAM % 200)
    git("switch", "topic")
    commit(PROGRAM % 80)

    assert f"Edited at app.c:3 in {git('rev-parse', 'HEAD')[:10]}" in compare("main", 1)
    results = repository / "perun-results"
    cases = ElementTree.parse(results / "junit.xml").findall(".//*[failure]")
    assert "parse (app)" in [case.get("name") for case in cases]
    assert "`parse`" in (results / "check.md").read_text()
    commit(PROGRAM % 10)
    compare("main", 0, "--threshold", "50", "--min-share", "20")
    compare("main~2", 3)
    compare("nowhere", 2)
