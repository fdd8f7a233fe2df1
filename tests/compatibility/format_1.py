"""Reads a store of format 1 by docs/store-format.md alone, without Perun's code."""

import ctypes
import itertools
import struct
from collections import defaultdict

from support.store import sql

ZSTD = ctypes.CDLL("libzstd.so.1")
PART_ROWS = 65536


def planes_of(frame, size):
    planes = ctypes.create_string_buffer(size)
    assert ZSTD.ZSTD_decompress(planes, ctypes.c_size_t(size), frame,
                                ctypes.c_size_t(len(frame))) == size
    return planes.raw


def decode(chunk, rows):
    is_delta, width, start, base, step = struct.unpack_from("<BBQQQ", chunk)
    planes = planes_of(chunk[26:], rows * width) if width else b""
    values = [base + step * int.from_bytes(planes[row::rows], "little") for row in range(rows)]
    if is_delta:
        values = [start + total for total in itertools.accumulate(values)]
    return [(value + 2**63) % 2**64 - 2**63 for value in values]


def columns(store):
    """{run: {(stream, field): [value]}}"""
    runs = defaultdict(lambda: defaultdict(list))
    for run, stream, field, part, length, chunk in sql(store, """
            SELECT run, stream, field, part, length, data FROM chunk JOIN stream USING (run)
            WHERE name = stream ORDER BY part"""):
        runs[run][stream, field] += decode(chunk, min(PART_ROWS, length - part * PART_ROWS))
    return runs
