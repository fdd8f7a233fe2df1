"""A text file as people really save it reads like a clean one."""

import gzip

import pytest

from support.programs import zstd
from support.samples import folded_text, joined, random_samples, script_text, stacks_of

SAMPLES = random_samples(1, 2500)  # more text than one buffer holds
STACKS = stacks_of(SAMPLES)
TEXTS = {"folded": "".join(folded_text({one.stack: one.period}) for one in SAMPLES),
         "script": script_text(SAMPLES)}


def in_two_parts(compress):
    return lambda text: compress(text.encode()[:1001]) + compress(text.encode()[1001:])


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "two files with a bom, joined": lambda text: "\ufeff" + "\n\ufeff".join(
        text.split("\n\n" if "\n\n" in text else "\n", 1)),
    "a bom on every line": lambda text: "\ufeff# a\n\ufeff\ufeff" + text.replace("\n", "\n\ufeff"),
    "no final newline": lambda text: text.rstrip("\n"),
    "long leading comments": lambda text: "\n# a comment, number 1\n" * 20_000 + text,
    "tabs as spaces": lambda text: text.expandtabs(),
    "utf-16 with crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16le without a mark": lambda text: text.encode("utf-16-le"),
    "gzip": in_two_parts(gzip.compress),
    "zstd": in_two_parts(zstd),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("kind", TEXTS)
def test_from_a_file_and_from_a_pipe(perun, kind, saved):
    content = SAVED[saved](TEXTS[kind])
    assert perun.folded(perun.write("input", content)) == joined(STACKS)
    assert perun.folded("-", input=content) == joined(STACKS)


@pytest.mark.parametrize("saved", ["gzip", "zstd", "utf-16be"])
@pytest.mark.parametrize("kind", TEXTS)
def test_cut_short(perun, kind, saved):
    perun.write("input", SAVED[saved](TEXTS[kind])[:-5])
    message = perun.refuses("import", "input")
    assert "input: " in message and "offset" in message and "cut short" in message


def test_gzip_with_a_wrong_checksum(perun):
    content = bytearray(gzip.compress(b"a 1\n"))
    content[-6] ^= 1
    assert "damaged" in perun.refuses("import", perun.write("input", bytes(content)))


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), (b"\n# nothing\n", "empty"), (gzip.compress(b"", mtime=0), "empty"),
    (b"\nDear reader,\n", "line 2"), (bytes(range(256)), "known format"),
    (b"\x7fELF\2\1\1\0", "program"), (b"SQLite format 3\0", "--store"),
], ids=range(7))
def test_not_a_profile(perun, content, cause):
    assert cause in perun.refuses("import", perun.write("input", content))
