"""record --with llvm, judged by what programs count themselves and by arithmetic."""

import gzip
import resource
import signal
import struct
import subprocess

import pytest

from support.llvm import compile_with, line_of, own, record
from support.workloads import SOURCES, output_of

MODES = ("blocks", "paths")


def counts(perun, kind, name):
    return {(row["function"], row["id"]): row["count"]
            for row in perun.json("paths", f"--{kind}", name)[kind]}


def runs_by_line(perun, name):
    """For a build without optimisation, where a TICK is in one block."""
    lines = {}
    for block in perun.json("paths", "--blocks", name)["blocks"]:
        for place in block["lines"]:
            lines[place["line"]] = max(lines.get(place["line"], 0), block["count"])
    return lines


def ticks_of(done):
    return dict(tuple(map(int, line.split())) for line in done.stdout.splitlines())


def loops_by_line(perun, name="run"):
    loops = {}
    for loop in perun.json("loops", name)["loops"]:
        loops.setdefault(loop["line"], []).append(loop)
    return lambda mark: loops.get(line_of("kernels.c", mark), [])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_paths_and_blocks_agree_with_plain_counters(plain_perun, built, level):
    for mode in MODES:
        program = built("tangled.c", level, f"--count={mode}")
        done = record(plain_perun, program, name=mode)
        assert "abandoned" not in done.stderr
        assert done.stdout == output_of(program)
        ticks, lines = ticks_of(done), runs_by_line(plain_perun, mode)
        assert len(ticks) == 7
        if level == "-O0":
            assert {line: lines[line] for line in ticks} == ticks
        assert own(plain_perun, "calls", mode)["fan_out"] == 1000
    for kind in ("blocks", "edges"):
        assert counts(plain_perun, kind, "paths") == counts(plain_perun, kind, "blocks")
    pieces = plain_perun.json("paths", "--function", "fan_out", "paths")["paths"]
    assert sum(path["count"] for path in pieces if path["begins"] == "call") == 1000
    assert any(path["ends"] == "cut" for path in pieces)


@pytest.mark.parametrize("words", [
    ("tangled.c", "-O2", "-g", "--count=paths"), ("tangled.c", "-O1", "-fPIC"),
    ("throwing.cc", "-O2", "-fPIC", "--count=paths"), ("throwing.cc", "-O0", "-g"),
    ("callers.cc", "-O2", "-g", "--count=events,paths,sharing")])
def test_verifier_accepts(built, words):
    text = built(*words, "-S", "-emit-llvm")
    assert "@perun_llvm_" in text.read_text()
    output_of(f"opt-{built.major}", "-passes=verify", "-disable-output", text)


def test_implied_counters_are_left_out(built):
    text = built("tangled.c", "-O0", "--only=fan_out", "-S", "-emit-llvm").read_text()
    # Of 73 blocks: one side of each of the 24 branches, and the entry.
    assert sum("store i64 " in line and "nosanitize" in line for line in text.split("\n")) == 25


def test_a_path_becomes_hot(plain_perun, built):
    program = built("tangled.c", "-O0", "--count=paths")
    rare = line_of("tangled.c", "rare")
    for name, expected in (("mixed", 100), ("tens", 1000)):
        record(plain_perun, program, name, name=name)
        paths = plain_perun.json("paths", "--function", "choose", name)["paths"]
        assert sum(path["count"] for path in paths
                   if any(place["line"] == rare for place in path["lines"])) == expected
    assert "/* rare */" in plain_perun("paths", "--function", "choose", "mixed", "tens").stdout


@pytest.mark.parametrize("scene, abandoned", [
    ("jumps", {"pass_through": 10, "leave": 0, "catch_jumps": 10}),
    ("exit", {"pass_through": 1, "leave": 0, "main": 1})])
def test_functions_that_do_not_return(plain_perun, built, scene, abandoned):
    done = record(plain_perun, built("tangled.c", "-O0", "--count=blocks"), scene, name="blocks")
    ticks, lines = ticks_of(done), runs_by_line(plain_perun, "blocks")
    assert {line: lines[line] for line in ticks} == ticks
    done = record(plain_perun, built("tangled.c", "-O0", "--count=paths"), scene)
    assert f"{sum(abandoned.values())} paths were abandoned" in done.stderr
    assert own(plain_perun, "abandoned_paths") == {k: v for k, v in abandoned.items() if v}
    assert own(plain_perun, "calls") == own(plain_perun, "calls", "blocks")
    assert ticks_of(record(plain_perun, built("tangled.c", "-O2", "--count=paths"), scene)) == ticks


@pytest.mark.parametrize("mode", MODES)
def test_tail_calls_stay_jumps(plain_perun, built, mode):
    record(plain_perun, built("tangled.c", "-O2", f"--count={mode}"), "tail-calls")
    assert own(plain_perun, "calls")["is_odd"] == 5_000_000


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions(plain_perun, built, level):
    for mode in MODES:
        done = record(plain_perun, built("throwing.cc", level, f"--count={mode}"), name=mode)
        assert done.stdout == "50 175 125\n"
        calls = own(plain_perun, "calls", mode)
        assert calls["shop::check"] == calls["shop::unguarded"] == 175
        assert (calls["shop::guarded<int>"], calls["shop::guarded<double>"]) == (100, 75)
        assert runs_by_line(plain_perun, mode)[line_of("throwing.cc", "passed")] == 125
    assert own(plain_perun, "abandoned_paths", "paths") == {"shop::unguarded": 50}


@pytest.mark.parametrize("flags", [("-O0", "--count=paths"), ("-O2", "-fPIC")])
def test_oddities(plain_perun, built, flags):
    assert record(plain_perun, built("oddities.c", *flags)).stdout == "2 5 7 0\n"
    calls = own(plain_perun, "calls")
    assert (calls["handle"], calls["twice"], calls["jump"]) == (3, 1, 1)
    assert calls["malloc"] >= 1 and "resolve" not in calls


def test_a_killed_program_leaves_a_tally(perun, built):
    record(perun, "--tally", "left.tally", built("tangled.c", "-O2", "--count=paths"), "kill",
           status=128 + signal.SIGKILL)
    whole = (perun.directory / "left.tally").read_bytes()
    perun("import", "--name", "packed", perun.write("packed.gz", gzip.compress(whole, 1)))
    for name in ("run", "packed"):
        calls = own(perun, "calls", name)
        assert (calls["main"], calls["choose"], calls["leave"]) == (1, 1000, 1)
    assert "cut short" in perun("report", perun.write("short", whole[:-5000])).stderr
    for offset, value, message in ((8, 99, "version 99"), (4096, 7, "offset 4096: a chunk")):
        damaged = whole[:offset] + struct.pack("<I", value) + whole[offset + 4:]
        assert message in perun.refuses("import", perun.write("damaged", damaged))


@pytest.mark.parametrize("mode", MODES)
def test_threads_and_forks_are_exact(plain_perun, built, mode):
    program = built("crowd.c", "-O2", "-D_GNU_SOURCE", f"--count={mode}")
    for scene, works, steps in (("threads", 4, 12_000_000), ("fork", 3, 3_000_100),
                                ("many", 1000, 10_000)):
        record(plain_perun, "--tally", "tally", program, scene, name=scene)
        calls = own(plain_perun, "calls", scene)
        assert (calls["main"], calls["work"], calls["step"]) == (1, works, steps)
        assert own(plain_perun, "iterations", scene)["work"] == steps
    assert (plain_perun.directory / "tally").stat().st_size < 200 * 16384
    rows = plain_perun.json("query", "threads",
                            'stacks | where leaf == "step" | select tid, calls')["rows"]
    assert sorted({row["tid"]: row["calls"] for row in rows}.values()) == [3_000_000] * 4


@pytest.mark.parametrize("model", ["-fPIE", "-fPIC"])
def test_a_fiber_may_change_its_thread(plain_perun, built, model):
    record(plain_perun, built("crowd.c", "-O2", "-D_GNU_SOURCE", model, "--skip=adopt"), "fiber")
    assert own(plain_perun, "calls")["wander"] == 1


def test_libraries_come_and_go(plain_perun, built, tmp_path):
    library = compile_with(tmp_path, built.major, "crowd.c", "-O2", "-DPLUGIN", "-shared", "-fPIC",
                           "-Wl,-z,defs", "--count=paths", output="libplugin.so.1")
    (tmp_path / "link.so").symlink_to(library)
    output_of("gcc", "-D_GNU_SOURCE", "-w", SOURCES / "crowd.c", "-o", tmp_path / "bare")
    for host in (built("crowd.c", "-O2", "-D_GNU_SOURCE", "--count=blocks"), tmp_path / "bare"):
        record(plain_perun, host, tmp_path / "link.so", name=host.name)
        [loop] = [loop for loop in plain_perun.json("loops", host.name)["loops"]
                  if loop["function"] == "plugged"]
        assert (loop["object"], loop["entries"], loop["iterations"]) == (
            "libplugin.so.1", 15, 12_000_015)


@pytest.mark.parametrize("mode", MODES)
def test_pauses(plain_perun, built, mode):
    program = built("crowd.c", "-O2", "-D_GNU_SOURCE", f"--count={mode}")
    record(plain_perun, program, "pauses")
    assert own(plain_perun, "calls")["step"] == 104_001
    record(plain_perun, "--start-paused", program, "pauses", name="paused")
    assert own(plain_perun, "calls", "paused")["step"] == 104_000
    assert own(plain_perun, "iterations", "paused")["work"] == 104_000
    output_of(program, "pauses")


def test_a_program_outlives_a_tally_that_cannot_grow(plain_perun, built):
    program = built("crowd.c", "-O2", "-D_GNU_SOURCE", "--count=blocks")
    record(plain_perun, "--tally", "tally", program)
    tally = plain_perun.directory / "tally"
    limit = tally.stat().st_size
    subprocess.run([program, "fork"], env={"PERUN_LLVM_TALLY": tally}, check=True,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "some counts are missing" in plain_perun("report", tally).stderr


def test_loops_as_written(perun, built):
    record(perun, built("kernels.c", "-O0"))
    loops = loops_by_line(perun)
    for mark, expected in {"axpy": (10, 10030, 20060, 1), "rows": (1, 20, 600, 1),
                           "columns": (20, 600, 600, 2), "chain": (1, 1003, 2006, 1),
                           "count_down": (1, 100, 0, 1), "rounds": (1, 10, 0, 1)}.items():
        [loop] = loops(mark)
        assert (loop["entries"], loop["iterations"], loop["flop"], loop["depth"]) == expected
        assert not (loop["vectorised"] or loop["unrolled"] or loop["split"])


def test_loops_as_compiled_and_classes(plain_perun, built):
    record(plain_perun, built("kernels.c", "-O2", "--count=classes", "--opcodes=fdiv,sdiv"))
    loops = loops_by_line(plain_perun)
    vector, rest = loops("axpy")
    assert (vector["vector_width"], rest["vector_width"]) == (2, 1)
    assert vector["split"] and rest["split"] and vector["unrolled"] and not rest["unrolled"]
    assert vector["flop"] + rest["flop"] == 2 * 10030
    assert vector["bytes"] + rest["bytes"] == 24 * 10030
    assert [(loop["iterations"], loop["unrolled"]) for loop in loops("chain")] == [
        (250, True), (3, False)]
    [columns] = loops("columns")
    assert (columns["iterations"], columns["bytes"], columns["unrolled"]) == (600, 4800, False)

    def of(function, *metrics):
        return tuple(own(plain_perun, metric).get(function, 0) for metric in metrics)
    assert of("axpy", "fp_128", "fp_scalar", "stores", "loads") == (5000, 30, 5030, 10060)
    assert of("chain", "op_fdiv", "op_sdiv", "flop") == (1003, 0, 2006)
    assert of("count_down", "atomics", "op_sdiv", "branches") == (100, 100, 100)


def test_only_a_loop_of_vectors_is_vectorised(plain_perun, built):
    record(plain_perun, built("nests.c", "-O2"))
    loops = plain_perun.json("loops", "run")["loops"]

    def forms(mark):
        return {(loop["vector_width"], loop["unrolled"]) for loop in loops
                if loop["line"] == line_of("nests.c", mark)}
    assert (2, True) in forms("inner") & forms("reduced")
    assert forms("sides") == {(1, False)}
    assert forms("outer") == forms("middle") == forms("mostly scalar") == {(1, False)}
    assert forms("by hand") == {(2, False)}


def test_namesakes_keep_their_paths_apart(plain_perun, tmp_path):
    sources = []
    for name, step in (("few", "if (i & 1) sum++;"), ("many", "sum += i;")):
        (tmp_path / name).mkdir()
        sources.append(plain_perun.write(
            f"{name}/util.c",
            f"static int help(int n) {{ int sum = 0; for (int i = 0; i < n; i++) {step}\n"
            f"return sum; }}\nint {name}(int n) {{ return help(n); }}\n"))
    main = plain_perun.write("main.c", "int few(int), many(int);\n"
                             "int main(void) { few(10); many(1000); }\n")
    record(plain_perun, compile_with(tmp_path, 14, "--count=paths", main, *sources))
    assert sorted((path["lines"][0]["file"].split("/")[-2], path["count"]) for path in
                  plain_perun.json("paths", "--function", "help", "run")["paths"]) == [
        ("few", 1), ("few", 1), ("few", 4), ("few", 5), ("many", 1), ("many", 1), ("many", 999)]
    assert "  1 time, " in plain_perun("paths", "run").stdout


def test_marked_loops_keep_their_ids(plain_perun, built, tmp_path):
    record(plain_perun, built("kernels.c", "-O0"))
    survey = loops_by_line(plain_perun)
    ids = {survey(mark)[0]["id"] for mark in ("rows", "columns", "chain")}
    marks = plain_perun.write("marks", f"# hot\n{survey('rows')[0]['id']}  kernels.c sum_rows\n")
    edited = plain_perun.write("kernels.c", "int added(int n) { while (n) n--; return n; }\n\n"
                               + (SOURCES / "kernels.c").read_text())
    program = compile_with(tmp_path, built.major, edited, "--count=paths", "--loops-from", marks,
                           f"--loops={survey('chain')[0]['id']}")
    record(plain_perun, program, name="closer")
    assert {loop["id"] for loop in plain_perun.json("loops", "closer")["loops"]} == ids
    assert set(own(plain_perun, "instructions", "closer")) == {"sum_rows", "chain"}


def test_a_program_that_is_not_instrumented(perun):
    assert "build the program with" in record(perun, "true", status=2).stderr
