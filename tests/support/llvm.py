"""Builds programs with 'perun cc', and reads what they counted."""

import functools

import pytest

from support.perun import BINARIES, Perun
from support.workloads import SOURCES

MAJORS = (14, 22)


def compile_with(directory, major, *words, output="program", **options):
    """`words` are flags, and names in tests/workloads. Only the plain build has the pass."""
    command = "c++" if any(str(word).endswith(".cc") for word in words) else "cc"
    Perun(BINARIES["plain"], directory)(command, f"--clang=clang-{major}", *words, "-o",
                                        directory / output, cwd=SOURCES, **options)
    return directory / output


@pytest.fixture(scope="module", params=MAJORS)
def built(request, tmp_path_factory):
    """built(WORD...) compiles once for all tests."""
    @functools.cache
    def build(*words):
        return compile_with(tmp_path_factory.mktemp("llvm"), request.param, *words)
    build.major = request.param
    return build


def record(perun, *words, name="run", **options):
    return perun("record", "--with", "llvm", "--name", name, *words, **options)


def own(perun, metric, name="run"):
    """{function: self cost}, where that is not 0."""
    return {row["name"]: row["self"][metric] for row in perun.json("report", name)["functions"]
            if row["self"].get(metric)}


def line_of(source, mark):
    """The number of the one line of a workload that has this comment."""
    [number] = [number for number, text in enumerate((SOURCES / source).read_text().split("\n"), 1)
                if f"/* {mark} */" in text or text.endswith(f"// {mark}")]
    return number


def tallies(directory):
    """Small tally files, to seed a fuzzer."""
    for choice in ("blocks,classes", "paths", "events,blocks,sharing"):
        program = compile_with(directory, MAJORS[0], "kernels.c", "-O1", f"--count={choice}",
                               "--opcodes=sdiv")
        record(Perun(BINARIES["plain"], directory), "--tally", "seed.tally", "--", program)
        yield (directory / "seed.tally").read_bytes()
