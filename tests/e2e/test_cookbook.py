"""Runs the examples of docs/cookbook.md, in order, and compares what they print."""

import re
import subprocess

from support.perun import ROOT

EXAMPLE = re.compile(r"^    \$ (.*\n(?:    > .*\n)*)((?:    [^$].*\n)*)", re.MULTILINE)


def test_each_example_prints_what_is_shown(perun):
    examples = EXAMPLE.findall((ROOT / "docs/cookbook.md").read_text())
    assert len(examples) > 15
    path = f"{perun.binary.parent}:{perun.environment['PATH']}"
    for command, shown in examples:
        done = subprocess.run(["sh", "-c", command.replace("\n    > ", "\n")], text=True,
                              cwd=perun.directory, env={**perun.environment, "PATH": path},
                              capture_output=True)
        assert done.returncode == 0 and "warning" not in done.stderr, command + done.stderr
        assert done.stdout == re.sub(r"^    ", "", shown, flags=re.MULTILINE), command
