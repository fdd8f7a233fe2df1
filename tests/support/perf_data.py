"""Writes perf.data, for what a real recording does not hold on demand.

The layouts are those of linux/perf_event.h and perf's perf.data-file-format.txt.
"""

import os
import struct
import subprocess

from support.workloads import build_id, code_segment

IP, TID, TIME, READ, CALLCHAIN, PERIOD, IDENTIFIER = 1, 2, 4, 16, 32, 256, 1 << 16
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = (2**64 - n for n in (128, 512, 640))
CPU_CLOCK, TASK_CLOCK, PAGE_FAULTS = range(3)
INHERIT, SAMPLE_ID_ALL = 1 << 1, 1 << 18
FORMAT_ID, FORMAT_GROUP = 4, 8
BUILD_IDS, HOSTNAME, OS_RELEASE = 2, 3, 4
PID = 100


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    data = os.fsencode(text)
    return data + bytes(8 - len(data) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_band(kind, body, time, pid=PID, tid=None, misc=0):
    return record(kind, body + struct.pack("<iiQQ", pid, tid or pid, time, 1), misc)


def attr(config=CPU_CLOCK, read_format=0, flags=0, size=128):
    """A software event. Its id is its position in the recording, from 1."""
    fields = IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN | (READ if read_format else 0)
    return (struct.pack("<II", 1, size)
            + words(config, 1, fields, read_format, SAMPLE_ID_ALL | flags)).ljust(size, b"\0")


def sample(time, ip, *callers, pid=PID, tid=None, period=1, event=1, mode=USER, counters=b""):
    chain = [IN_USER if mode == USER else IN_KERNEL, ip, *callers]
    return record(9, words(event, ip) + struct.pack("<iiQQ", pid, tid or pid, time, period)
                  + counters + words(len(chain), *chain), mode)


def mmap(time, path, start, size, offset=0, pid=PID, identity=None, mode=USER):
    """`identity` is a build id, in hexadecimal."""
    known = bytes.fromhex(identity or "")
    body = (struct.pack("<ii", pid, pid) + words(start, size, offset)
            + struct.pack("<I20sII", len(known), known, 5, 2) + padded(path))
    return side_band(10, body, time, pid, misc=mode | bool(known) << 14)


def load(time, binary, base=0, pid=PID, path=None):
    """Map the code of a real binary, so that its address A lies at base + A."""
    offset, address, size = code_segment(binary)
    return mmap(time, path or binary, base + address, size, offset, pid, build_id(binary))


def comm(time, name, pid=PID, tid=None, is_exec=False):
    return side_band(3, struct.pack("<ii", pid, tid or pid) + padded(name), time, pid, tid,
                     is_exec << 13)


def fork(time, pid, parent, tid=None):
    return side_band(7, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, time), time, parent)


ROUND = record(68)


def compressed(data, piece, kind=81):
    """One zstd stream in records of `piece` bytes. Type 83 states its length and is padded."""
    packed = subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
    pieces = [packed[at:at + piece] for at in range(0, len(packed), piece)]
    return [record(kind, part if kind == 81 else words(len(part)) + part + bytes(-len(part) % 8))
            for part in pieces]


def as_file(records, events=(attr(),), features=None):
    """`features` maps a feature's number to its bytes."""
    features = dict(sorted((features or {}).items()))
    data = b"".join(records)
    ids = words(*range(1, len(events) + 1))
    table = b"".join(event + words(104 + 8 * i, 8) for i, event in enumerate(events))
    start = 104 + len(ids) + len(table)
    header = b"PERFILE2" + words(104, len(events[0]) + 16, 104 + len(ids), len(table), start,
                                 len(data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
    index, at = b"", start + len(data) + 16 * len(features)
    for content in features.values():
        index += words(at, len(content))
        at += len(content)
    return header + ids + table + data + index + b"".join(features.values())


def as_pipe(records, events=(attr(),)):
    described = [record(64, event + words(i + 1)) for i, event in enumerate(events)]
    return b"PERFILE2" + words(16) + b"".join(described + list(records))


def record_offsets(data):
    """(offset, type, size) of each whole record of a real file, finished or not."""
    at, size = struct.unpack_from("<QQ", data, 40)
    end = at + size if size else len(data)
    while at + 8 <= end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if at + size > end:
            return
        yield at, kind, size
        at += size


def tracing_data(system, *formats):
    """The feature that describes tracepoints. Each format is the text of a file in tracefs."""
    def sized(text):
        return words(len(text)) + text.encode()

    return (b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
            + b"header_page\0" + sized("") + b"header_event\0" + sized("")
            + struct.pack("<II", 0, 1) + system.encode() + b"\0" + struct.pack("<I", len(formats))
            + b"".join(map(sized, formats)))
