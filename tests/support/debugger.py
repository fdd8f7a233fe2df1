"""Runs GDB with the extension, on tests/workloads/debugged.c."""

import contextlib
import subprocess
import time
from pathlib import Path

from support.workloads import SOURCES, build


def build_debugged(directory, *flags):
    return build(directory / "app", "debugged.c", "-D_GNU_SOURCE", *flags)


def line_of(text):
    lines = (SOURCES / "debugged.c").read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def words_for(commands, operands):
    # Without the distribution's debug files, GDB starts three times as fast.
    setup = ("set debug-file-directory", "set sysroot")
    return ["gdb", "--batch", *(f"--ex={one}" for one in (*setup, *commands)), *operands]


def gdb(perun, commands, *operands, status=0):
    """Run GDB's `commands`, and give all that was printed."""
    output = perun(*words_for(commands, operands), status=status, stderr=subprocess.STDOUT).stdout
    assert "Python Exception" not in output and "Traceback" not in output, output
    return output


def inclusive(perun, profile, metric):
    return {row["name"]: row["total"][metric] for row in perun.json("report", profile)["functions"]}


def losses(perun, profile):
    run, = perun.json("report", profile)["runs"]
    return {loss["kind"]: loss["count"] for loss in run["losses"]}


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_ticks(pid, count):
    """The server sleeps 100 times a second, unless it is stopped."""
    def switches():
        return int(status_of(pid)["voluntary_ctxt_switches"])
    start = switches()
    wait_until(lambda: switches() >= start + count)


@contextlib.contextmanager
def server(program):
    """A process of 8 threads that a stray signal ends. It has to be running afterwards."""
    with subprocess.Popen([program, "serve"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process.pid
            wait_until(lambda: status_of(process.pid)["TracerPid"] == "0")
            wait_for_ticks(process.pid, 5)
            assert process.poll() is None
        finally:
            process.kill()
