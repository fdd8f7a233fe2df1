"""Runs the real command."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
BINARIES = {"plain": BUILD / "bin/perun", "sanitized": BUILD / "sanitized/bin/perun"}
SANITIZER_STATUS = 99


class Perun:
    """One build of perun, with a directory, a home and a store of its own."""

    def __init__(self, binary, directory):
        self.binary = binary
        self.directory = directory
        self.store = directory / "profiles.db"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "TMPDIR": str(directory),
            "LC_ALL": "C.UTF-8",
            "PERUN_STORE": str(self.store),
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
        }

    def start(self, *args, env=None, **options):
        """Start it. A None in `env` unsets that variable."""
        merged = {**self.environment, **(env or {})}
        pipe = subprocess.PIPE
        defaults = {"cwd": self.directory, "stdin": subprocess.DEVNULL,
                    "stdout": pipe, "stderr": pipe}
        return subprocess.Popen(
            [self.binary, *map(str, args)],
            env={key: str(value) for key, value in merged.items() if value is not None},
            **{**defaults, **options})

    def __call__(self, *args, status=0, input=None, **options):
        """Run it to its end, and check its exit status unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*args, **options) as process:
            try:
                output = process.communicate(input.encode() if isinstance(input, str) else input,
                                             timeout=120)
            finally:
                process.kill()
        stdout, stderr = ((part or b"").decode(errors="surrogateescape") for part in output)
        assert process.returncode != SANITIZER_STATUS, stderr
        assert status in (None, process.returncode), f"exit status {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, command, *args, **options):
        return json.loads(self(command, "--json", *args, **options).stdout)

    def folded(self, *args, **options):
        """The export of a profile, as {stack: count}."""
        lines = self("export", "--format", "folded", *args, **options).stdout.split("\n")[:-1]
        stacks = {stack: json.loads(count)
                  for stack, count in (line.rsplit(" ", 1) for line in lines)}
        assert len(stacks) == len(lines), "a stack is written twice"
        return stacks

    def refuses(self, *args, **options):
        """Check for status 2, one line and an unchanged store, and give that line."""
        before = self.store.read_bytes() if self.store.exists() else None
        done = self(*args, status=2, **options)
        assert done.stderr.startswith("perun: ") and done.stderr.count("\n") == 1, done.stderr
        assert not done.stdout
        assert (self.store.read_bytes() if self.store.exists() else None) == before
        return done.stderr

    def write(self, name, content):
        """Put a file into its directory."""
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
