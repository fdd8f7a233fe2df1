"""Runs a command again and again from the same start, under e2e/inject_faults.c."""

import contextlib
import os
import sqlite3
from collections import namedtuple

import pytest

from support.perun import ROOT
from support.programs import output_of

# "make check-faults" sets this. Without it, the tests take a seeded sample.
THOROUGH = bool(os.environ.get("FAULTS"))
FOREVER = 2**62
OLD_OUTPUT = b"what was there\n"

Outcome = namedtuple("Outcome", "status stdout stderr store files")


@pytest.fixture(scope="session")
def injector(tmp_path_factory):
    """Gives the environment for a fault."""
    library = tmp_path_factory.mktemp("injector") / "inject_faults.so"
    output_of("gcc", "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
              ROOT / "tests/e2e/inject_faults.c")
    return lambda log, kind, first=1, last=FOREVER: {
        "LD_PRELOAD": library, "INJECT": f"{kind} {first} {last}", "INJECT_LOG": log}


def content_of(store):
    """All rows, less what is random or the time of day. Opening it undoes a half-made change."""
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.text_factory = bytes
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        content = {name: database.execute(f"SELECT * FROM {name.decode()}").fetchall()
                   for name, in tables}
    if content:
        content[b"run"] = [row[:3] + row[4:-1] for row in content[b"run"]]
    return content


class Trial:
    """A command, and what it does without a fault. Files that it writes are called out.*."""

    def __init__(self, perun, injector, *args):
        self.perun, self.injector, self.args = perun, injector, args
        self.log = perun.directory / "faults.log"
        self.old_files = {str(word): OLD_OUTPUT for word in args
                          if str(word).startswith("out.") and word != "out.db"}
        self.old_bytes = perun.store.read_bytes() if perun.store.exists() else b""
        self.old_store = content_of(perun.store) if self.old_bytes else {}
        self.is_fresh = False
        self.expected = self.run()
        assert self.expected.status != 2, self.expected.stderr

    def reset(self):
        for path in self.perun.directory.glob("out.*"):
            path.unlink()
        for name, content in self.old_files.items():
            self.perun.write(name, content)
        if not self.is_fresh:
            for path in self.perun.directory.glob("profiles.db*"):
                path.unlink()
            if self.old_bytes:
                self.perun.store.write_bytes(self.old_bytes)

    def run(self, *fault, **options):
        self.reset()
        done = self.perun(*self.args, status=None, env=fault and self.injector(self.log, *fault),
                          **options)
        store = self.perun.store
        self.is_fresh = (store.exists() and store.read_bytes() == self.old_bytes != b""
                         and not store.with_name("profiles.db-journal").exists())
        files = {path.name: content_of(path) if path.suffix == ".db" else path.read_bytes()
                 for path in self.perun.directory.glob("out.*")}
        return Outcome(done.returncode, done.stdout, done.stderr,
                       self.old_store if self.is_fresh else content_of(store), files)

    def complaint(self, outcome, *causes):
        """What is wrong, unless all is as without a fault, or it gave up for one of `causes`."""
        if outcome == self.expected:
            return None
        is_told = any(cause in outcome.stderr for cause in causes)
        if is_told and outcome._replace(stderr="") == self.expected._replace(stderr=""):
            return None
        if outcome.status != 2:
            differing = [name for name, ours, right in zip(Outcome._fields, outcome, self.expected)
                         if ours != right]
            return f"status {outcome.status} with another {', '.join(differing)}: {outcome.stderr}"
        *warnings, reason = outcome.stderr.splitlines() or [""]
        if not (reason.startswith("perun: ") and any(cause in reason for cause in causes)
                and set(warnings) <= set(self.expected.stderr.splitlines())):
            return f"a misleading message: {outcome.stderr}"
        if outcome.store != self.old_store:
            return f"the store has changed: {reason}"
        if outcome.files not in (self.old_files, self.expected.files):
            return f"files have changed ({', '.join(outcome.files)}): {reason}"
        return None
