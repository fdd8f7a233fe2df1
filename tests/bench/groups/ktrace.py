"""ktrace on Linux 6.12 in QEMU, where --icount makes a nanosecond one instruction."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from context import HERE
from measure import Failure, output
from table import Row, less_than_peer, seconds, verdict

ROUNDS = 1000
FUNCTIONS = """__x64_sys_openat do_sys_openat2 path_init do_filp_open path_openat
lookup_fast alloc_empty_file do_dentry_open vfs_open security_file_open inode_permission
alloc_fd fd_install putname vfs_fstat vfs_getattr_nosec cp_new_stat ksys_read vfs_read
rw_verify_area shmem_file_read_iter __x64_sys_close filp_flush __fput dput""".split()

# The same results by context: calls, self time and a histogram. A context is a hash of its stack.
SCRIPT = """
ENTRIES /pid == cpid/ {
    $depth = @depth[tid] + 1;
    @depth[tid] = $depth;
    @path[tid, $depth] = @path[tid, $depth - 1] * 31 + reg("ip");
    @below[tid, $depth] = (uint64)0;
    @start[tid, $depth] = nsecs;
}
RETURNS /pid == cpid && @depth[tid]/ {
    $depth = @depth[tid];
    $time = nsecs - @start[tid, $depth];
    $path = @path[tid, $depth];
    @calls[$path] = count();
    @self[$path] = sum($time - @below[tid, $depth]);
    @latency[$path] = hist($time);
    @below[tid, $depth - 1] += $time;
    @depth[tid] = $depth - 1;
}
"""


def prepare(context):
    directory = context.scratch
    shutil.copy(context.perun, directory / "perun")
    shutil.copy(HERE / "inputs/ktrace.sh", directory)
    output(["gcc", "-O2", "-static", "-pthread", "-o", directory / "traced",
            HERE.parent / "workloads/traced.c"])
    (directory / "functions").write_text("\n".join(FUNCTIONS) + "\n")
    script = SCRIPT
    for word, kind in ("ENTRIES", "kprobe"), ("RETURNS", "kretprobe"):
        script = script.replace(word, ",".join(f"{kind}:{name}" for name in FUNCTIONS))
    (directory / "tree.bt").write_text(script)


def boot(context, job, *options):
    output(["env", "-C", context.scratch, HERE.parent / "guest/run", "--timeout", "1500",
            "--package",
            "linux-image-6.12-amd64", *options, "--", "sh", "-e", "ktrace.sh", job])


def total(context, store, name, metric):
    report = json.loads(output([context.perun, "report", "--store", store, "--json", name]))
    if any(run["losses"] for run in report["runs"]):
        raise Failure(f"{name} is incomplete: {report['runs'][0]['losses']}")
    return next(row["total"] for row in report["metrics"] if row["name"] == metric)


def overhead(context):
    def text(name):
        return (context.scratch / name).read_text()

    def added(name):
        took = int(re.search(r"^\d+$", text(f"{name}.out"), re.M)[0])
        return (took - int(text("bare.out"))) * ROUNDS / calls

    def instructions(count):
        return f"{count:.0f}"

    boot(context, "overhead", "--icount")
    store = context.scratch / "overhead.db"
    calls = total(context, store, "fentry", "calls")
    theirs = sum(map(int, re.findall(r"^@calls\[.*\]: (\d+)", text("bpftrace.out"), re.M)))
    if abs(theirs / calls - 1) > 0.01:
        raise Failure(f"wrong answer: {calls} calls, and bpftrace has {theirs}")
    for kind in "fentry", "session":
        work = f"instructions added to a call, {kind}"
        yield less_than_peer(work, instructions, added(kind), "bpftrace", added("bpftrace"), 3)
        yield Row(work, instructions(added(kind)),
                  f"function_graph {instructions(added('function_graph'))}",
                  f"{added('function_graph') / added(kind):.1f}x")
    times = [total(context, store, kind, "on_cpu") / ROUNDS for kind in ("fentry", "session")]
    yield Row("a round's time after calibration, fentry and session",
              f"{times[0]:.0f}, {times[1]:.0f} ns",
              f"untraced, all of it {text('bare.out').strip()} ns")

    said = re.search(r"attached (\d+) .* in ([\d.]+) (\w+)", text("many.err"))
    count, number, unit = said.groups()
    took = float(number) * {"s": 1, "ms": 1e-3}[unit]
    yield Row(f"attach {count} functions", seconds(took), target="< 1 s",
              result=verdict(took < 1 and int(count) >= 2000))
    start, end = map(int, text("many.out").split())
    yield Row("from that command to the start of the benchmark", seconds((end - start) / 1e9))


def timeline(context):
    """Without --icount, whose times would be too regular."""
    boot(context, "timeline")
    store = context.scratch / "timeline.db"
    with closing(sqlite3.connect(store)) as database:
        [events] = database.execute("SELECT length FROM stream WHERE name = 'event'").fetchone()
        [size] = database.execute("SELECT sum(length(data)) FROM chunk").fetchone()
    yield Row(f"bytes for each of {events:,} stored events", f"{size / events:.1f}", target="< 4",
              result=verdict(size < 4 * events))
    replay = [Path(context.perun).parent / "replay-events", store, "timeline", 10**7 // events + 1]
    results = [list(map(float, output(list(map(str, replay))).split()))
               for _ in range(context.repeat)]
    parsed, stored = (max(row[0] / row[column] for row in results) / 1e6 for column in (1, 2))
    yield Row("events parsed in a second", f"{parsed:.1f}M", target=">= 20M",
              result=verdict(parsed >= 20))
    yield Row("events parsed and stored in a second", f"{stored:.1f}M")


def run(context):
    prepare(context)
    yield from overhead(context)
    yield from timeline(context)
