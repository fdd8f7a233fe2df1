"""'advise', judged by the source of workloads/advised.c and by rebuilding with its list."""

import importlib
import itertools
import random
import re
import subprocess
from pathlib import Path

import pytest

from support.llvm import MAJORS, compile_with, own, record
from support.perun import BINARIES, Perun
from support.workloads import SOURCES

ODD = "odd* #[1]"
CALLS = {"main": 1, "no_loop": 1, "caller": 100, "odd_work": 100, "tiny": 200_000, ODD: 200_000}


def counted(directory, *options):
    program = compile_with(directory, MAJORS[0], "advised.c", "-O1", "--count=blocks,calls",
                           *options)
    recorder = Perun(BINARIES["plain"], directory)
    record(recorder, program)
    return recorder


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    recorder = counted(tmp_path_factory.mktemp("advise"))
    assert own(recorder, "calls") == CALLS
    return "--store", recorder.store


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    path = tmp_path_factory.mktemp("advise") / "plain"
    subprocess.run(["clang", "-O1", SOURCES / "advised.c", "-o", path], check=True)
    return path


def skipped(advice):
    return {row["name"] for row in advice["functions"] if row["skip"]}


def test_counts_give_a_list_that_cc_takes(perun, store, tmp_path):
    advice = perun.json("advise", *store, "run", "-o", "skip")
    assert skipped(advice) == {"tiny", ODD} and advice["evidence"] == "counts"
    assert advice["hits_saved"] == pytest.approx(400_000 / sum(CALLS.values()))
    before = own(Perun(BINARIES["plain"], store[1].parent), "instructions")
    assert advice["cost_kept"] == pytest.approx(
        1 - (before["tiny"] + before[ODD]) / sum(before.values()))
    (tmp_path / "again").mkdir()
    after = counted(tmp_path / "again", "--skip-from", perun.directory / "skip")
    assert own(after, "calls") == {"main": 1, "no_loop": 1, "caller": 100, "odd_work": 100}
    assert re.search(r"tiny +instructions per call: 2;", perun("advise", *store, "run").stdout)
    assert not skipped(perun.json("advise", *store, "run", "--keep", "100"))


def test_a_binary_alone(perun, binary):
    advice = perun.json("advise", binary)
    assert {"tiny", ODD} <= skipped(advice)
    assert advice["hits_saved"] is None and advice["cost_kept"] is None
    code = {row["name"]: row["features"] for row in advice["functions"]}
    tiny = code["tiny"]
    assert (tiny["instructions"], tiny["call_sites"], tiny["call_sites_in_loops"]) == (2, 2, 1)
    assert code["caller"]["calls_made_in_loops"] == 2 and code["main"]["calls_made"] == 3
    # It jumps backwards.
    assert code["no_loop"]["instructions_in_loops"] == 0
    done = perun("advise", binary)
    assert re.search(r"tiny +2 instructions", done.stdout) and "without a profile" in done.stderr


def test_samples_protect_a_costly_function(perun, binary):
    perun.write("samples", f"main;caller;tiny 400\nmain;caller;{ODD} 10\nmain;odd_work 590\n")
    advice = perun.json("advise", binary, "samples")
    assert skipped(advice) & {"tiny", ODD, "odd_work"} == {ODD}
    assert advice["evidence"] == "samples" and advice["cost_kept"] == pytest.approx(0.99)
    assert "put the BINARY" in perun.refuses("advise", "samples")
    perun.write("other", "elsewhere 5\n")
    assert "has no cost in the functions" in perun("advise", binary, "other").stderr


def test_a_profile_of_another_program(perun, binary, store):
    perun.write("other", "events: instructions calls\nfn=main\n1 10 1\nfn=elsewhere\n1 990 5\n")
    assert re.search(r"another program.* 1\.0% of", perun("advise", binary, "other").stderr)
    # This one only has another file name.
    assert "another program" not in perun("advise", *store, binary, "run").stderr


def test_the_default_is_a_limit_on_size(perun):
    perun.write("a.c", "int main(void) {}\n" + "".join(
        f'__attribute__((naked)) void f{size}(void) {{ asm("{"cld;" * (size - 1)}ret"); }}\n'
        for size in (15, 16, 32, 33)))
    subprocess.run(["clang", "a.c", "-o", "a"], cwd=perun.directory, check=True)
    perun.write("samples", "main 997\nf16 1\nf32 1\nf33 1\n")
    ours = {"f15", "f16", "f32", "f33"}
    assert skipped(perun.json("advise", "a")) & ours == {"f15"}
    assert skipped(perun.json("advise", "a", "samples")) & ours == {"f15", "f16", "f32"}


def test_the_evaluation_finds_the_best_list(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "evaluation")
    knapsack = importlib.import_module("advise").knapsack
    draw = random.Random(1).randrange
    for _ in range(100):
        items, room = [(draw(1, 50), draw(50)) for _ in range(7)], draw(200) + 0.5
        saved, lost = knapsack(items, room)
        assert lost <= room and saved == max(
            sum(calls for calls, _ in some) for count in range(8)
            for some in itertools.combinations(items, count)
            if sum(cost for _, cost in some) <= room)


def test_without_symbols(perun, binary, store):
    subprocess.run(["strip", binary, "-o", perun.directory / "stripped"], check=True)
    done = perun("advise", "stripped")
    assert "not stripped" in done.stderr and done.stdout.startswith("Skip 0 of 0")
    assert skipped(perun.json("advise", *store, "stripped", "run")) == {"tiny", ODD}


def test_training_follows_the_profiles(perun):
    """Here the large functions do least in a call, so the shipped limit is wrong."""
    sizes = {f"small{i}": 1 + i % 3 for i in range(15)} | {f"large{i}": 300 + i for i in range(15)}
    perun.write("a.c", "volatile int x; int main(void) {}\n" + "".join(
        f"void {name}(void) {{ {'x++;' * size} }}\n" for name, size in sizes.items()))
    subprocess.run(["gcc", "a.c", "-o", "a"], cwd=perun.directory, check=True)
    large = {name for name in sizes if name.startswith("large")}
    perun.write("counts", "events: instructions calls\n" + "".join(
        f"fn={name}\n1 {'1 1000' if name in large else '1000 1'}\n" for name in sizes))
    assert not skipped(perun.json("advise", "a")) & large
    perun("advise", "--train", "-o", "model", "a", "counts")
    assert skipped(perun.json("advise", "--model", "model", "a")) == large


def test_too_little_to_learn_from(perun, binary, store):
    training = "advise", *store, "--train", "-o", "model", binary, "run"
    assert "only 6 functions" in perun.refuses(*training)
    perun(*training, "--by-size")
    chosen = skipped(perun.json("advise", "--model", "model", binary))
    assert {"tiny", ODD} <= chosen and "odd_work" not in chosen


def test_refusals(perun, binary):
    perun.write("samples", "main 5\n")
    perun.write("bad", "bias 1\nheight 1 0 1\n")
    for words, message in [
            ((binary, "--keep", "120"), "--keep takes"), (("samples", "samples"), "no ELF file"),
            ((binary, "--model", "bad"), "bad: line 2"), (("--train", binary), "pairs"),
            (("--train", "-o", "model", binary, "samples"), "counts no calls"),
            ((binary, "-o", binary), "a file to read")]:
        assert message in perun.refuses("advise", *words)
