"""Run commands and measure what they cost."""

import contextlib
import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import namedtuple

# CPU seconds (user and system, children included) and peak resident bytes.
Cost = namedtuple("Cost", "cpu memory")


class Failure(Exception):
    """A command failed, or its answer was wrong."""


def progress(message):
    print(f"bench: {message}", file=sys.stderr, flush=True)


def failure_of(command, status, stderr):
    reason = stderr.decode(errors="replace").strip()[-500:]
    return Failure(f"exit status {status} from {shlex.join(map(str, command))}: {reason}")


def output(command):
    """Run a command, untimed, and return its standard output."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise failure_of(command, done.returncode, done.stderr)
    return done.stdout


def cost(command, stdout=os.devnull):
    """Run a command once and return its Cost."""
    # Peak memory survives exec, so a direct child would report at least this interpreter's.
    # GNU time is small; but it rounds CPU time to 10 ms, so that comes from wait4.
    with tempfile.NamedTemporaryFile() as peak, tempfile.TemporaryFile() as stderr, \
            open(stdout, "wb") as out:
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
                                 stdin=subprocess.DEVNULL, stdout=out, stderr=stderr)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            stderr.seek(0)
            raise failure_of(command, child.returncode, stderr.read())
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


def cost_with_orphans(command):
    """Return the CPU time of a command and of the children that it does not wait for."""
    set_child_subreaper = 36
    ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0)
    spent = cost(command).cpu
    with contextlib.suppress(ChildProcessError):
        while True:
            *_, usage = os.wait4(-1, 0)
            spent += usage.ru_utime + usage.ru_stime
    return spent


def wall_time(command):
    """Run a command once and return the seconds from its start to its end."""
    start = time.perf_counter()
    output(command)
    return time.perf_counter() - start


def interleave(repeat, *jobs):
    """Run the jobs in turn, `repeat` times over, so that noise hits them alike.

    A job is a function that returns a Cost. Returns each job's least CPU time and most memory.
    """
    rounds = [[job() for job in jobs] for _ in range(repeat)]
    return [Cost(min(c.cpu for c in costs), max(c.memory for c in costs)) for costs in zip(*rounds)]
