"""Wall time of `perun log` over a long history, with a commit for each run."""

import contextlib
import json
import random
import sqlite3
import subprocess
from statistics import median

from measure import Failure, output, wall_time
from table import seconds, under

RUNS, FUNCTIONS, STEP_AT, CALLS = 10_000, 100, 7_000, 11
RUNS_PER_NAME = 100


def make_commits(repository):
    output(["git", "init", "--quiet", "--initial-branch", "main", repository])
    script = "".join(
        f"commit refs/heads/main\ncommitter test <test@example.invalid> {10**9 + i} +0000\n"
        f"data <<END\nChange number {i}\nEND\n" for i in range(RUNS))
    subprocess.run(["git", "-C", repository, "fast-import", "--quiet"], input=script.encode(),
                   check=True)
    return output(["git", "-C", repository, "rev-list", "--reverse", "HEAD"]).decode().split()


def make_store(context, commits):
    """Runs are imported in bulk, and then given their name and commits."""
    store, generator = context.scratch / "store.db", random.Random(1)
    files = [context.scratch / f"{i}.folded" for i in range(RUNS_PER_NAME)]
    for first in range(0, RUNS, RUNS_PER_NAME):
        for number, file in enumerate(files, first):
            cost = 10_000 * generator.gauss(1.3 if number >= STEP_AT else 1, 0.03)
            file.write_text("".join(f"main;f{i} {cost:.0f}\n" for i in range(FUNCTIONS)))
        output([context.perun, "import", "--store", store, "--name", f"part{first}", *files])
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.executemany("UPDATE run SET name = 'app', dirty = 0, git_commit = ? WHERE id = ?",
                             zip(commits, range(1, RUNS + 1)))
    return store


def run(context):
    repository = context.scratch / "repository"
    commits = make_commits(repository)
    log = ["env", "-C", repository, context.perun, "log", "--store", make_store(context, commits)]
    for options in ([], ["--function", "f7"], ["--json"]):
        points = json.loads(output([*log, *options, "--json"]))["profiles"][0]["points"]
        found = [point["commit"] for point in points if point["change"]]
        if len(points) != RUNS or found != [commits[STEP_AT]]:
            raise Failure(f"wrong answer: {len(points)} points, with changes at {found}")
        wall = median(wall_time([*log, *options]) for _ in range(CALLS))
        yield under(f"{' '.join(['log', *options])}, {RUNS:,} runs, wall", seconds, wall, 0.2)
