"""Our Valgrind tool's numbers, against the stock tools and against programs with known answers."""

import itertools
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from support.reports import losses, totals
from support.valgrind import Valgrind, build_counted, current_release, own, snapshots
from support.workloads import SOURCES, build, output_of

SQL = ("CREATE TABLE t AS SELECT value, hex(value) FROM generate_series(1, 3000); "
       "SELECT count(*) FROM t")


@pytest.fixture(scope="module", params=["system", "current"])
def release(request):
    return current_release() if request.param == "current" else ()


@pytest.fixture
def each_valgrind(plain_perun, release):
    return Valgrind(plain_perun, *release)


@pytest.fixture
def valgrind(perun):
    return Valgrind(perun)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    return build_counted(tmp_path_factory.mktemp("counted") / "counted")


def test_instructions_equal_callgrinds_and_repeat(each_valgrind):
    command = ["sqlite3", ":memory:", SQL]
    first, second = (totals(each_valgrind.report(*command, name=name)) for name in "ab")
    assert first == second
    assert first["instructions"] == approx(
        each_valgrind.summary("callgrind", *command)["Collected"][0], rel=1e-4)


@pytest.mark.parametrize("program", ["sqlite3", "counted"])
def test_the_heap_equals_dhats(each_valgrind, counted, program):
    command = [counted, "heap"] if program == "counted" else [program, ":memory:", SQL]
    ours, dhat = totals(each_valgrind.report(*command)), each_valgrind.summary("dhat", *command)
    assert [ours["alloc_bytes"], ours["alloc_count"]] == dhat["Total"]
    assert ours["heap_peak"] == dhat["At t-gmax"][0]


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_who_allocated_and_who_held_the_peak(valgrind, tmp_path, flags):
    valgrind.report(build_counted(tmp_path / "counted", *flags), "heap")

    def by_caller(metric):
        costs = Counter()
        for stack, cost in valgrind.perun.folded("--metric", metric, "--focus", "main",
                                                 "run").items():
            costs[stack.split(";main;")[1].split(";")[0]] += cost
        return costs

    assert by_caller("alloc_bytes") == {"leak": 100, "spike": 13000, "grow": 6000}
    assert by_caller("alloc_count") == {"leak": 1, "spike": 4, "grow": 3}
    assert by_caller("heap_peak") == {"leak": 100, "spike": 13000}
    assert by_caller("leaked_bytes") == {"leak": 100}


def test_the_heap_over_time(valgrind):
    report = valgrind.report("sqlite3", ":memory:", SQL)
    sizes = list(itertools.accumulate(snapshots(valgrind.perun, "run")))
    assert len(sizes) >= 10 and sizes[-1] == totals(report)["leaked_bytes"]
    assert 0.5 < max(sizes) / totals(report)["heap_peak"] <= 1


def test_misses_equal_cachegrinds(each_valgrind, counted):
    shape = ["--cache-sim=yes", "--branch-sim=yes", "--I1=4096,2,64", "--D1=16384,4,64",
             "--LL=1048576,8,64"]
    for command in [counted, "memory"], ["sqlite3", ":memory:", SQL]:
        ours = totals(each_valgrind.report(*shape, *command))
        theirs = each_valgrind.summary("cachegrind", *shape, "--vex-guest-chase=no", *command)
        for metric, label in ("i1", "I1 misses"), ("d1", "D1 misses"), ("ll", "LL misses"):
            assert ours[f"model_{metric}_misses"] == approx(theirs[label][0], rel=0.01)
        assert ours["branches"] == approx(theirs["Branches"][0], rel=0.01)


def test_a_random_branch_misses_half_the_time(valgrind, counted):
    report = valgrind.report("--branch-sim=yes", counted, "memory")
    assert own(report, "model_branch_misses")["wander"] == approx(150000, rel=0.1)


def line_of(remark):
    lines = (SOURCES / "counted.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {remark} */" in line)


@pytest.mark.parametrize("compiler",
                         ["gcc -O0", "gcc -O1", "clang -O1 -gdwarf-5 -fno-unroll-loops"])
def test_trips_and_operations(valgrind, tmp_path, compiler):
    output_of(*compiler.split(), "-g", f"-I{SOURCES}/../../valgrind-tool", "-o",
              tmp_path / "counted",
              SOURCES / "counted.c")
    report = valgrind.report("--loops=yes", tmp_path / "counted", "loops")
    loops = {loop["line"]: (loop["entries"], loop["iterations"], loop["flop"])
             for loop in valgrind.perun.json("loops", "run")["loops"]
             if loop["object"] == "counted"}
    assert loops == {line_of("outer"): (2, 12, 424), line_of("inner"): (12, 212, 424),
                     line_of("packed"): (1, 100, 400)}
    assert own(report, "flop") == {"nested": 424, "packed": 400}
    assert own(report, "iterations")["nested"] == 224


def test_lines_add_up_to_their_function(valgrind, counted):
    report = valgrind.report(counted, "loops")
    found, = valgrind.perun.json("report", "--annotate", "nested", "run")["annotations"]
    assert sum(row["self"] for row in found["lines"]) == own(report, "instructions")["nested"]
    assert max(found["lines"], key=lambda row: row["self"])["line"] == line_of("inner") + 1


def test_a_static_program_without_symbols(valgrind, tmp_path):
    report = valgrind.report(build(tmp_path / "bare", "stacks.c", "-static", "-s"), 1)
    assert "no_allocator" in losses(report)
    assert max(stack.count(";") for stack in valgrind.perun.folded("run")) > 3


def test_a_nameless_trampoline_enters_jit_code(plain_perun, tmp_path):
    program = build(tmp_path / "trampoline", "trampoline.c", "-s")
    done = plain_perun("record", "--with", "valgrind", "--name", "run", program)
    Path(done.stdout.strip()).unlink()
    report = plain_perun.json("report", "run")
    assert (own(report, "calls")["generated"], own(report, "instructions")["generated"]) == (7, 14)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_jit_code_is_named(plain_perun, flag):
    script = "function hot() { return Math.sqrt(2) } for (let i = 0; i < 3000; i++) hot()"
    script += "; require('fs').writeFileSync('pid', `${process.pid}`)"
    report = Valgrind(plain_perun).report("node", flag, "--always-sparkplug", "--no-opt", "-e",
                                          script)
    pid = (plain_perun.directory / "pid").read_text()
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    calls = sum(count for name, count in own(report, "calls").items() if "hot [eval]" in name)
    assert 2990 <= calls <= 3000
