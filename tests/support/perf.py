"""Runs the real perf, to record and as the judge of what a recording holds."""

import functools
import os
import re
import shutil
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from support.workloads import output_of

Sample = namedtuple("Sample", "thread pid tid time period event frames")
Frame = namedtuple("Frame", "name object")

HEAD = re.compile(r" *(.*?) +(\d+)/(\d+) +(\d+)\.(\d{9}): +(\d+) +(\S+): *(.*)")
FRAME = re.compile(r"\s*[0-9a-f]+ (.*) \((.*)\)")


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def metric_of(event):
    """perf adds a modifier to the events of a user who may not see the kernel."""
    return f"{event}:u" if os.geteuid() and paranoia() > 1 else event


@functools.cache
def obstacle():
    if not shutil.which("perf"):
        return "perf is not installed"
    done = subprocess.run(["perf", "stat", "-e", "cpu-clock:u", "true"], capture_output=True)
    return done.returncode and f"this user may not use perf (perf_event_paranoid={paranoia()})"


def require_perf():
    if obstacle():
        pytest.skip(obstacle())


def environment(path):
    """The build-id cache lies beside the recording, away from the user's own."""
    return {"PATH": os.environ["PATH"], "HOME": str(path.parent), "LC_ALL": "C"}


def record(path, options, *command, pipe=False):
    """Record `command` into `path`. The event is cpu-clock, unless `options` name another."""
    require_perf()
    words = options.split()
    # Recent kernels refuse an ordinary user's call graphs otherwise.
    if os.geteuid() and paranoia() > 1:
        words.append("--user-callchains")
    words = ["perf", "record", "--no-bpf-event", "-o", "-" if pipe else path, *words,
             *([] if "-e" in words else ["-e", "cpu-clock"]), "--", *command]
    done = subprocess.run(list(map(str, words)), capture_output=True, env=environment(path),
                          stdin=subprocess.DEVNULL, timeout=120)
    assert done.returncode == 0, done.stderr
    if pipe:
        path.write_bytes(done.stdout)
    return path


def read(tool, path, *options):
    return output_of("perf", tool, "--force", "-i", path, *options, env=environment(path))


def parse_frame(line):
    name, path = FRAME.fullmatch(line).groups()
    return Frame(re.sub("@(?!plt).*", "", name), path.rsplit("/", 1)[-1])


def parse_script(text):
    samples = []
    for line in filter(None, text.split("\n")):
        if line.startswith("\t"):
            samples[-1].frames.insert(0, parse_frame(line))
            continue
        thread, pid, tid, seconds, fraction, period, event, leaf = HEAD.fullmatch(line).groups()
        samples.append(Sample(thread, int(pid), int(tid), int(seconds + fraction), int(period),
                              event, [parse_frame(leaf)] if leaf else []))
    return samples


@functools.cache
def script(path, *options):
    """The samples as `perf script` sees them, with their frames root first."""
    return parse_script(read("script", path, "--ns", "--no-inline", *options,
                             "-F", "comm,pid,tid,time,period,event,ip,sym,dso"))


def report(path, *options):
    """{(object, function): samples} from `perf report`, for a recording of one event."""
    text = read("report", path, "--stdio", "--no-children", "-g", "none", "-t", "\t",
                "-F", "sample,dso,sym", *options)
    counts = Counter()
    for count, dso, name in re.findall(r"^ *(\d+) *\t(\S+) *\t\[.\] (.*?) *$", text, re.M):
        unnamed = re.fullmatch(r"(0x)?[0-9a-f]{16}", name)
        counts[dso, "[unknown]" if unnamed else name.split("@@")[0]] += int(count)
    return counts


def fold(samples):
    return Counter(";".join(frame.name for frame in sample.frames) for sample in samples)
