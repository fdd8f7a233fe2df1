"""Runs Mozilla's profiler-cli, the Firefox Profiler's own importer, as the judge of an export."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections import Counter

from support.perun import BUILD

PROGRAM = BUILD / "node/node_modules/.bin/profiler-cli"


class Session:
    def __init__(self, directory):
        self.environment = {"PATH": os.environ["PATH"], "HOME": directory,
                            "PROFILER_CLI_SESSION_DIR": directory,
                            "PROFILER_CLI_NO_SYMBOLICATE": "1"}

    def run(self, *words):
        return subprocess.run([PROGRAM, *map(str, words)], env=self.environment, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=120)

    def ask(self, *words):
        done = self.run(*words, "--session", "s", "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def threads(self):
        return self.ask("thread", "list", "--limit", 1000)["threads"]

    def functions(self, thread):
        """The self and the total weights of a thread's functions, by (library, name)."""
        own, total = Counter(), Counter()
        for function in self.ask("thread", "functions", "--thread", thread["threadHandle"],
                                 "--limit", 100000)["functions"]:
            key = function.get("library", ""), function["name"]
            own[key] += function["selfSamples"]
            total[key] += function["totalSamples"]
        return +own, total

    def markers(self, thread):
        return self.ask("thread", "markers", "--thread", thread["threadHandle"], "--list",
                        "--limit", 100000)["flatMarkers"]


@contextlib.contextmanager
def loaded(path):
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        session = Session(directory)
        try:
            # "load" gives up after half a second, although its daemon may still come up.
            done = session.run("load", path, "--session", "s")
            deadline = time.monotonic() + 30
            while done.returncode and session.run("status", "--session", "s").returncode:
                assert time.monotonic() < deadline, done.stdout + done.stderr
            yield session
        finally:
            session.run("stop", "s")
