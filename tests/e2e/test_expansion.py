"""Compressed input that expands past the limit is refused, and other large input is read."""

import gzip
import random

import pytest

from support import perf_data
from support.programs import zstd

COMMENT = b"#" * (2**20 - 1) + b"\n"
VARIED = b"#" + random.Random(1).randbytes(500).hex().encode() + COMMENT[1001:]


def folded(pack, comment, mebibytes):
    return pack(b"a 1\n" * 2000) + pack(comment) * mebibytes


@pytest.mark.parametrize("content, ratio", [
    (lambda: folded(gzip.compress, COMMENT, 1000), 300),
    (lambda: folded(zstd, COMMENT, 100_000), 3000),
    (lambda: zstd(folded(zstd, VARIED, 1000)), 3000),
    (lambda: perf_data.as_pipe([perf_data.record(
        81, zstd(perf_data.record(70, bytes(2**15 - 8)) * 32) * 100)] * 1000), 3000),
], ids=["gzip", "zstd", "two layers", "perf record -z"])
def test_past_the_limit(plain_perun, content, ratio):
    message = plain_perun.refuses("import", plain_perun.write("in", content()))
    assert f"more than the limit of {ratio} times its size" in message and "offset" in message


def test_small_or_of_a_usual_ratio(plain_perun):
    for comment, mebibytes in [(COMMENT, 250), (VARIED, 300)]:
        assert plain_perun.folded("-", input=folded(zstd, comment, mebibytes)) == {"a": 2000}
