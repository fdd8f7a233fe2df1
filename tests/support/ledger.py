"""Reads and writes heap ledgers, by the description in contrib/heap/ledger.h."""

import struct
from collections import namedtuple

PAGE = 4096
IMAGE, OBJECT, SITE, THREAD, EDGE, FILTER, CONTEXT, SNAPSHOT = range(1, 9)
COUNTER_BYTES = 72  # of a context, after its hash
PRIME, FACTOR = 2**64 - 59, 0x9e3779b97f4a7c15

Record = namedtuple("Record", "kind value payload")


def records(content):
    offset = PAGE
    while offset < len(content):
        _, size, used = struct.unpack_from("<QII", content, offset)
        at = offset + 16
        while at < offset + used:
            head, value = struct.unpack_from("<II", content, at)
            end = at + 8 + 8 * (head >> 8)
            yield Record(head & 0xff, value, content[at + 8:end])
            at = end
        offset += size or PAGE


def ledger(all_records, max_depth=1024, exact=False):
    """The file of one process."""
    body = b"".join(struct.pack("<II", kind | len(payload) // 8 << 8, value) + payload
                    for kind, value, payload in all_records)
    size = -(-(16 + len(body)) // PAGE) * PAGE
    head = struct.pack("<8sIIIIQ", b"\x89PERUNHP", 1, max_depth, exact, 0, PAGE + size)
    chunk = struct.pack("<QII", PAGE, size, 16 + len(body)) + body
    return head.ljust(PAGE, b"\0") + chunk.ljust(size, b"\0")


def stack_hash(sites):
    """Innermost first."""
    value = 0
    for site in reversed(sites):
        number = site + FACTOR
        for shift in (31, 32):
            number = (number ^ number >> shift) * 0xd6e8feb86659fd93 % 2**64
        value = (((number ^ number >> 32) >> 1 | 1) + FACTOR * value) % PRIME
    return value


def crafted(site_count, edges, hashes, **options):
    """Sites of no object, a filter that holds everything, and 7 bytes for each hash."""
    return ledger([
        Record(IMAGE, 1, b"app".ljust(48, b"\0") + b"\1".ljust(8, b"\0")),
        Record(THREAD, 1, bytes(16)), Record(FILTER, 0, b"\xff" * 32),
        *[Record(SITE, 2**32 - 1, bytes(8))] * site_count,
        *(Record(EDGE, 0, struct.pack("<II", *edge)) for edge in edges),
        *(Record(CONTEXT, 0, struct.pack("<QQQ56x", value, 7, 1)) for value in hashes),
        Record(SNAPSHOT, 0, struct.pack("<QQQ", 5, 2**32 - 1, 3))], **options)
