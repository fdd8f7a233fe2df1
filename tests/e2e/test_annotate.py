"""Inlined functions, source lines and instructions, judged by addr2line and objdump."""

import os
import re
import shutil
from collections import Counter

import pytest

from support import perf
from support import perf_data as data
from support.repository import Repository
from support.workloads import SOURCES, functions, output_of

BUILDS = ["gcc -gdwarf-5", "gcc -gdwarf-4", "gcc -gdwarf-2 -ffunction-sections", "gcc -g -gz",
          "gcc -g -gdwarf64", "clang -gdwarf-4", "clang -gdwarf-5"]


def compile_frames(directory, compiler="gcc -g"):
    """From a copy of the sources, by a relative path."""
    (directory / "src").mkdir()
    for name in "frames.c", "burn.h":
        shutil.copy2(SOURCES / name, directory / "src")
        os.utime(directory / "src" / name, (0, 0))
    output_of(*compiler.split(), "-O2", "-pthread", "-Wl,--build-id", "-o", "frames",
              "src/frames.c", cwd=directory)
    return directory / "frames"


def instructions(program, name):
    listing = output_of("objdump", "--no-show-raw-insn", f"--disassemble={name}", program)
    return {int(address, 16): text
            for address, text in re.findall(r"^ *(\w+):\t(.*)", listing, re.M)}


def sample_each(perun, program, places):
    """A recording with a sample at each of `places`, whose period is its address."""
    samples = [data.sample(2 + i, place, period=place) for i, place in enumerate(places)]
    return perun.write("perf.data", data.as_file([data.load(1, program), *samples]))


def locate(program, places):
    """For each of `places`, its (function, file, line) from the innermost on."""
    tool = shutil.which("llvm-addr2line-14") or "addr2line"
    text = output_of(tool, "-aife", program, *map(hex, places))
    return {int(block.split()[0], 16): re.findall(r"\n(.*)\n(.*):(\d+|\?)", block)
            for block in re.split(r"^0x", text, flags=re.M)[1:]}


def annotation(perun, name, *options):
    found, = perun.json("report", "--annotate", name, *options)["annotations"]
    return found


def test_conditions_see_inlined_frames_only_when_those_are_shown(perun, tmp_path):
    program = compile_frames(tmp_path)
    places = instructions(program, "leaf")
    perun("import", "--name", "all", sample_each(perun, program, places))
    for condition in ('leaf == "leaf" and depth == 1 and not under("burn")',
                      f"value == {sum(places)}"):
        assert perun.folded("all", "--where", condition) == {"leaf": sum(places)}
    assert "leaf;wrapper;burn" in perun.folded("all", "--inline", "--where", 'under("burn")')


@pytest.mark.parametrize("compiler", BUILDS)
def test_lines_and_inlined_frames_of_every_instruction(perun, tmp_path, compiler):
    program = compile_frames(tmp_path, compiler)
    places = [*instructions(program, "leaf"), *instructions(program, "main")]
    perun("import", "--name", "all", sample_each(perun, program, places))
    lines, stacks = Counter(), Counter()
    for place, chain in locate(program, places).items():
        _, file, line = chain[0]
        known = line not in ("0", "?")
        lines[(os.path.normpath(file), int(line)) if known else (None, None)] += place
        stacks[";".join(name for name, *_ in reversed(chain))] += place

    program.unlink()
    found = Counter()
    for function in perun.json("report", "--annotate", "*", "all")["annotations"]:
        for row in function["lines"]:
            found[row["file"], row["line"]] += row["self"]
    assert +found == lines
    assert "leaf;wrapper;burn" in stacks and perun.folded("--inline", "all") == stacks
    assert set(perun.folded("all")) == {"leaf", "main"}


def test_split_dwarf(perun, tmp_path):
    program = compile_frames(tmp_path, "gcc -g -gsplit-dwarf")
    path = sample_each(perun, program, instructions(program, "leaf"))
    assert "leaf;wrapper;burn" in perun.folded("--inline", path)
    inlined = annotation(perun, "burn", "--inline", path)
    assert any(row["line"] for row in inlined["lines"])
    assert annotation(perun, "burn", path) == inlined


@pytest.fixture
def stored(perun, tmp_path):
    program = compile_frames(tmp_path)
    perun("import", "--name", "run", perf.record(tmp_path / "perf.data", "-N", program, 20))
    return program


def hottest_line(perun, *options):
    return max(annotation(perun, "leaf", *options, "run")["lines"], key=lambda row: row["self"])


def test_the_hot_line_of_a_recording(perun, stored):
    assert "i < 100000" in hottest_line(perun)["text"]
    listing = perun("report", "--annotate", "leaf", "run").stdout
    assert re.search(r"%  +\d+  +for \(volatile", listing)


def test_instructions_outlive_the_binary(perun, stored):
    expected = instructions(stored, "leaf")
    size = {name: (start, size) for name, start, size in functions(stored)}["leaf"]
    stored.unlink()
    found = annotation(perun, "leaf", "--asm", "run")
    rows = {int(row["address"], 16): row for row in found["instructions"]}
    assert list(rows) == [address for address in expected if address < sum(size)]
    assert all(row["text"].startswith("call") == expected[address].startswith("call")
               for address, row in rows.items())
    assert sum(row["self"] for row in rows.values()) == found["self"]


def test_cold_code_comes_from_the_same_build_alone(perun, tmp_path):
    program = compile_frames(tmp_path)
    hot, cold = (min(instructions(program, name)) for name in ("leaf", "main"))
    perun("import", "--name", "run", sample_each(perun, program, [hot] * 1000 + [cold]))
    assert len(annotation(perun, "main", "--asm", "run")["instructions"]) > 10
    shutil.copy("/bin/true", program)
    done = perun("report", "--annotate", "main", "--asm", "run")
    assert "not at hand" in done.stderr and f"{cold:x}" in done.stdout


def test_moved_sources(perun, stored, tmp_path):
    moved = (tmp_path / "src").rename(tmp_path / "elsewhere")
    assert "--source-dir" in perun("report", "--annotate", "leaf", "run").stderr
    assert hottest_line(perun)["text"] is None
    for option in ["--source-dir", moved], ["--prefix-map", f"{tmp_path}/src={moved}"]:
        assert "i < 100000" in hottest_line(perun, *option)["text"]
    assert hottest_line(perun, "--prefix-map", f"{tmp_path}/s={tmp_path}/elsewhe")["text"] is None


def test_a_changed_source_is_flagged_and_stays_text(perun, stored, tmp_path):
    source = tmp_path / "src/burn.h"
    source.write_bytes(b"\x1b[2J\r\n" * 100)
    os.utime(source, (2**32, 2**32))
    done = perun("report", "--annotate", "leaf", "run")
    assert "newer than the run" in done.stderr
    assert "\\x1b[2J\n" in done.stdout and "\x1b" not in done.stdout


def test_what_cannot_be_annotated(perun, stored):
    for options, cause in [("--annotate bunr run", "whole name"), ("--asm run", "--annotate"),
                           ("--annotate leaf --prefix-map x run", "OLD=NEW"),
                           ("--annotate leaf --source-dir nowhere run", "nowhere"),
                           ("--inline --no-lines run", "choose one")]:
        assert cause in perun("report", *options.split(), status=2).stderr
    assert "no addresses" in perun.refuses("report", "--annotate", "a", "-", input="a 1\n")
    assert "no inlined functions" in perun("report", "--inline", "-", input="a 1\n").stderr


def test_no_lines(perun, stored, tmp_path):
    perun("import", "--name", "bare", "--no-lines", tmp_path / "perf.data")
    assert "no source lines" in perun("report", "--annotate", "leaf", "bare").stderr
    assert perun.folded("bare") == perun.folded("run")


def test_each_side_of_a_diff_has_the_source_of_its_commit(perun):
    repository = Repository(perun)
    for name, line, more in ("old", "quick();", ""), ("new", "slow();", "fn=g\n1 5\n"):
        repository.commit(name, {"a.c": f"void f(void) {{\n{line}\n}}\n"})
        perun("import", "--name", name, "-", input=f"events: Ir\nfl=a.c\nfn=f\n2 10\n{more}")
    both = perun.json("diff", "--annotate", "f", "old", "new")
    assert [row["text"] for side in ("base", "target")
            for row in both[side]["annotations"][0]["lines"] if row["self"]] == ["quick();",
                                                                                 "slow();"]
    assert re.fullmatch(r"(?s)Before: f .*quick.*\nAfter: f .*slow.*",
                        perun("diff", "--annotate", "f", "old", "new").stdout)
    done = perun("diff", "--annotate", "g", "old", "new")
    assert done.stdout.startswith("After: g") and "old: no function" in done.stderr
    assert "did you mean 'f'" in perun.refuses("diff", "--annotate", "ff", "old", "new")
