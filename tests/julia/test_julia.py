"""Stock Julia, which $JULIA names. "make check-julia" runs these."""

import os
import re

import pytest

from support.itt import functions, losses, record_run, rows
from support.perun import BUILD
from support.workloads import SOURCES, output_of

JULIA = os.environ.get("JULIA", "julia")
SCRIPT = SOURCES / "itt/sums.jl"
VALUES = 100_000


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    return {"JULIA_DEPOT_PATH": f"{tmp_path_factory.mktemp('depot')}:"}


def test_the_module_does_nothing_outside_a_recording(depot):
    assert output_of(JULIA, SCRIPT, 1, env={
        **os.environ, **depot, "JULIA_LOAD_PATH": f":{BUILD}/share/perun/julia"}) == "42 false\n"


def test_perf_skips_start_up_and_names_functions_and_lines(plain_perun, depot):
    perun = plain_perun
    done = record_run(perun, "perf,itt", "--start-paused", JULIA, SCRIPT, 3000, env=depot)
    assert done.stdout == "42 true\n"
    assert functions(perun, "task_count") == {"summing": 1}
    seen = functions(perun, "samples")
    [hot] = [name for name in seen if re.fullmatch(r"julia_weighted_sum_\d+", name)]
    assert seen[hot] > 0.9 * sum(perun.folded("--metric", "samples", "run").values())
    assert not [name for name in seen if "start_up" in name]
    assert hot in functions(perun, "samples", "--task", "summing")
    files = {file for file, line in rows(perun, f'lines | where function = "{hot}"'
                                         " | select file, line") if line}
    assert "float.jl" in files
    assert not losses(perun)


def test_a_task_ends_on_an_exception(plain_perun, depot):
    record_run(plain_perun, "itt", JULIA, "-e", """using Perun
        try Perun.@task "outer" Perun.@task "inner" error() catch end
        @assert 3 == Perun.@task "after" 1 + 2""", env=depot)
    assert plain_perun.folded("--metric", "task_count", "run") == {
        "outer": 1, "outer;inner": 1, "after": 1}
    assert not losses(plain_perun)


def test_valgrind_counts_the_trips_and_flop_of_a_loop(plain_perun, depot):
    rounds = 10
    record_run(plain_perun, "valgrind,itt", "--loops", "--start-paused", JULIA, SCRIPT, rounds,
               env=depot)
    loops = plain_perun.json("loops", "run")["loops"]
    assert not [loop for loop in loops if "start_up" in loop["function"]]
    own = [loop for loop in loops if loop["function"].startswith("julia_weighted_sum")]
    assert {loop["entries"] for loop in own} == {rounds}
    # The compiler takes the first value before the loop, and unrolls it.
    assert sum(loop["flop"] for loop in own) == 2 * (VALUES - 1) * rounds
    assert sum(loop["flop"] / loop["iterations"] / 2 * loop["trips"] for loop in own) == VALUES - 1
