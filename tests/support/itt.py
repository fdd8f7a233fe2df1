"""ITT logs made by hand, and the program that has annotations."""

import struct

from support.workloads import build

PAGE = 4096
(THREAD, TEXT, BEGIN, END, THREAD_END, PROCESS_END, PAUSE, RESUME, THREAD_NAME, MARKER, OPEN, CLOSE,
 COUNTER, METADATA, TASK_METADATA) = range(1, 16)
# The ids of the two texts that crafted() puts first.
A, B = PAGE // 8 + 8, PAGE // 8 + 10


def build_annotated(directory):
    return build(directory / "annotated", "itt/annotated.c")


def record(kind, time, payload=b""):
    return struct.pack("<Q", kind | time << 8) + payload


def label(name, domain=0):
    return struct.pack("<II", name, domain)


def crafted(*records, paused=False):
    """A log of one thread."""
    body = b"".join([record(THREAD, 0, struct.pack("<ii16s16s", 7, 7, b"app", b"main")),
                     record(TEXT, 1, b"a".ljust(8)), record(TEXT, 1, b"b".ljust(8)), *records])
    head = struct.pack("<8sIIQQiIQQQ", b"\x89PERUNIT", 1, paused, 1000, 0, 0, 0, 0, 0, 2 * PAGE)
    chunk = struct.pack("<QII", PAGE, PAGE, 16 + len(body)) + body
    return head.ljust(PAGE, b"\0") + chunk.ljust(PAGE, b"\0")


def seed():
    interval = label(A, B) + struct.pack("<4Q", 0, 1, 2, 3)
    value = label(A, B) + struct.pack("<QQ", 3, B)
    return crafted(
        record(THREAD_NAME, 1, label(B)), record(BEGIN, 1, label(A, B)), record(OPEN, 2, interval),
        record(RESUME, 3), record(TASK_METADATA, 4, value), record(BEGIN, 5, label(B)),
        record(MARKER, 6, label(A)), record(END, 7), record(COUNTER, 8, value), record(PAUSE, 9),
        record(CLOSE, 10, interval), record(THREAD_END, 11), record(PROCESS_END, 12), paused=True)


def rows(perun, query, name="run"):
    return [tuple(row.values()) for row in perun.json("query", name, query)["rows"]]


def record_run(perun, collectors, *words, **options):
    return perun("record", "--with", collectors, "--name", "run", *words, **options)


def functions(perun, metric, *options, name="run"):
    """Those that have some of the metric, with their totals."""
    report = perun.json("report", "--limit", 0, *options, name)
    return {row["name"]: row["total"][metric] for row in report["functions"]
            if row["total"][metric]}


def losses(perun, name="run"):
    return {loss["kind"]: loss["count"] for run in perun.json("report", name)["runs"]
            for loss in run["losses"] if loss["kind"].startswith("itt_")}
