"""Writes jitdump files, by perf's jitdump-specification.txt."""

import struct

X86_64 = 62


def dump(*records):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, X86_64, 0, 0, 0, 0) + b"".join(records)


def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def load(time, index, address, name, code):
    return record(0, time, struct.pack("<II4Q", 0, 0, address, address, len(code), index)
                  + name.encode() + b"\0" + code)


def move(time, index, old, new, size):
    return record(1, time, struct.pack("<II5Q", 0, 0, new, old, new, size, index))


def lines(time, address, *entries):
    """An entry is an offset, a line and a file."""
    return record(2, time, struct.pack("<QQ", address, len(entries)) + b"".join(
        struct.pack("<QII", address + offset, line, 0) + file + b"\0"
        for offset, line, file in entries))
