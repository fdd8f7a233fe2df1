"""Compiles the programs in tests/workloads, and asks binutils about them."""

import re
import subprocess

from support.perun import ROOT

SOURCES = ROOT / "tests/workloads"


def output_of(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120,
                          **options)
    assert done.returncode == 0, f"{words}: {done.stderr}"
    return done.stdout


def build(target, *words):
    """Compile `words`, which are sources and flags. Every function gets a frame of its own."""
    compiler = "g++" if any(word.endswith(".cc") for word in words) else "gcc"
    target.parent.mkdir(parents=True, exist_ok=True)
    output_of(compiler, "-O0", "-g", "-fno-omit-frame-pointer", "-pthread", "-Wl,--build-id",
              "-o", target, *words, cwd=SOURCES)
    return target


def build_id(binary):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", binary))[1]


def functions(binary, *options):
    """A list of (name, address, size), in the order of the addresses."""
    listing = output_of("nm", "-nS", *options, binary)
    return [(name, int(address, 16), int(size, 16)) for address, size, name
            in re.findall(r"^(\w+) (\w+) [tTW] (.+)$", listing, re.M)]


def addresses(binary):
    return {name: address for name, address, _ in functions(binary)}


def code_segment(binary):
    """The file offset, address and size of the executable segment."""
    found = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", output_of("readelf", "-lW", binary))
    return tuple(int(number, 16) for number in found.groups())
