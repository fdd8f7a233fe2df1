"""Valgrind's own tools on a program with known answers: their files, and "record --with"."""

import re
import subprocess

import pytest

from support.workloads import build, output_of

LEAK = "main;pool::leak<int>;operator new[]"
TOOLS = ["callgrind", "cachegrind", "massif", "dhat", "memcheck"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("heap") / "heap", "heap.cc")


def totals(perun, *words):
    return {metric["name"]: metric["total"] for metric in perun.json("report", *words)["metrics"]}


def callers(perun, metric, profile):
    """DHAT leaves the allocator out if Valgrind has its debug information."""
    return perun.folded("--metric", metric, "--hide", "malloc", "--hide", "operator new*", profile)


def valgrind(perun, *words):
    return subprocess.run(["valgrind", *words], cwd=perun.directory, check=True, text=True,
                          capture_output=True).stderr.replace(",", "")


@pytest.mark.parametrize("option", ["--time-unit=i", "--time-unit=ms", "--time-unit=B",
                                    "--pages-as-heap=yes"])
def test_massif_agrees_with_ms_print(perun, program, option):
    valgrind(perun, "--tool=massif", "--massif-out-file=out", option, program)
    table = output_of("ms_print", perun.directory / "out").replace(",", "")
    heaps = re.findall(r"^ *\d+ +\d+ +\d+ +(\d+) +\d+ +\d+$", table, re.M)
    assert totals(perun, "./out")["heap_peak"] == max(map(int, heaps))
    if "pages" in option:
        perun("record", "--with", "massif", "--", program)
        assert "no metric to compare" in perun("diff", "./out", "heap", status=2).stderr
    else:
        assert perun.folded("./out")["main;hold"] == 1000000


def test_dhat_agrees_with_its_summary(perun, program):
    summary = valgrind(perun, "--tool=dhat", "--dhat-out-file=out", program)
    patterns = {"alloc_bytes": r"Total: +(\d+)", "alloc_count": r"Total:.* in (\d+)",
                "heap_peak": r"t-gmax: +(\d+)", "leaked_bytes": r"t-end: +(\d+)",
                "read_bytes": r"Reads: +(\d+)", "written_bytes": r"Writes: +(\d+)"}
    assert totals(perun, "./out") == {name: int(re.search(pattern, summary)[1])
                                      for name, pattern in patterns.items()}
    assert callers(perun, "leaked_bytes", "./out") == {"main;pool::leak<int>": 4000}


def test_dhat_copies(perun):
    summary = valgrind(perun, "--tool=dhat", "--mode=copy", "--dhat-out-file=out", "ls", "-l", "/")
    size, count = map(int, re.search(r"Total: +(\d+) bytes in (\d+)", summary).groups())
    assert size and totals(perun, "./out") == {"copied_bytes": size, "copy_count": count}


def test_memcheck_finds_the_new_error(perun, program):
    perun("record", "--name", "old", "--with", "memcheck", "--", program)
    rebuilt = build(perun.directory / "heap", "heap.cc", "-no-pie")
    perun("record", "--name", "new", "--with", "memcheck", "--", rebuilt, "overrun")
    assert [(row["status"], row["kind"], ";".join(row["stack"]), *row["target"].values())
            for row in perun.json("diff", "old", "new")["errors"]] == [
        ("new", "InvalidWrite", "main;overrun", 1, 5, 0),
        ("same", "Leak_DefinitelyLost", LEAK, 1, 1, 4000)]
    perun("check", "old", "new", status=1)
    perun("check", "new", "old")
    assert "block[8] = 1" in perun("report", "--annotate", "overrun", "new").stdout


@pytest.mark.parametrize("tool", TOOLS)
def test_the_program_is_left_alone(perun, program, tool):
    scratch = perun.directory / "100%p"
    scratch.mkdir()
    done = perun("record", "--with", tool, "--", program, "talk", status=7, env={"TMPDIR": scratch})
    assert done.stdout == "out\n"
    assert [line for line in done.stderr.splitlines() if not line.startswith("perun: ")] == ["err"]
    assert sorted(perun.directory.rglob("*")) == [scratch, perun.store]
    assert "main" in {row["name"] for row in perun.json("report", "heap")["functions"]}


def test_processes_make_one_run(perun, program):
    perun("record", "--with", "dhat,massif", "--", program, "spawn")
    assert len(perun.json("report", "heap")["runs"]) == 2
    assert callers(perun, "alloc_bytes", "heap")["main;hold"] == 4000000
    assert callers(perun, "dhat:heap_peak", "heap")["main;hold"] == 3000000
    assert perun.folded("--metric", "massif:heap_peak", "heap")["main;hold"] == 3000000


@pytest.mark.parametrize("tool", ["callgrind", "cachegrind"])
def test_instructions_of_processes_add_up(perun, program, tool):
    perun("record", "--with", tool, "--tool-arg=-v", "--tool-log", "log", "--", program, "spawn")
    log = (perun.directory / "log").read_text().replace(",", "")
    counts = list(map(int, re.findall(r"I +refs: +(\d+)", log)))
    assert len(counts) == 2 and totals(perun, "heap")["Ir"] == sum(counts)


def test_memcheck_follows_a_pipeline(perun, program):
    done = perun("record", "--with", "memcheck", "--", "sh", "-c", f"{program} overrun | cat")
    assert "warning" not in done.stderr
    assert perun.folded("sh") == {"main;overrun": 1, LEAK: 1}


def test_memcheck_keeps_forked_children_apart(perun, program):
    perun("record", "--with", "memcheck", "--", program, "fork")
    assert perun.folded("heap") == {LEAK: 2}


def test_a_fork_is_reported(perun, program):
    assert "preceded a fork" in perun("record", "--with", "dhat", "--", program, "fork").stderr


def test_a_crash_is_stored_and_messages_are_apart(perun, program):
    done = perun("record", "--with", "dhat", "--tool-arg=-v", "--tool-arg=-v", "--tool-log", "log",
                 "--", program, "crash", status=134)
    assert "SIGABRT" in (perun.directory / "log").read_text() and "==" not in done.stderr
    assert callers(perun, "alloc_bytes", "heap")["main;pool::leak<int>"] == 4000


def test_options_reach_the_tools(perun, program):
    perun("record", "--with", "massif,memcheck", "--tool-arg=--massif:stacks=yes", "--", program)
    assert totals(perun, "heap")["stack_peak"] > 0


def test_refusals(perun, program):
    record = ("record", "--with", "massif")
    assert "apt install valgrind" in perun.refuses(*record, "--", program, env={"PATH": "/none"})
    assert "no such program" in perun.refuses(*record, "--", "./none")
    assert "leave it out" in perun.refuses(*record, "--tool-arg=--massif-out-file=x", "--", program)
    assert "--with" in perun.refuses("record", "--tool-arg=-v", "--", program)
    done = perun(*record, "--tool-arg=--nonsense", "--", program, status=2)
    assert "--nonsense" in done.stderr and "left no profile" in done.stderr


def test_merged_tools_share_perfs_contexts(plain_perun, program):
    perun = plain_perun
    perun("record", "--name", "time", "--", program, env={"SPIN": "1"})
    perun("record", "--name", "memory", "--with", "massif,dhat,memcheck", "--", program)
    perun("merge", "--name", "all", "time", "memory")
    report = perun.json("report", "all")
    time = report["metrics"][0]["name"]
    for name, metrics in [("hold", ["alloc_bytes", "massif:heap_peak"]),
                          ("pool::leak<int>", ["alloc_bytes", "errors"])]:
        [row] = [row for row in report["functions"] if row["name"] == name]
        assert row["object"] == "heap" and all(row["total"][key] for key in [time, *metrics])
    roots = {stack.split(";hold")[0] for metric in (time, "alloc_bytes", "massif:heap_peak")
             for stack in perun.folded("--metric", metric, "all") if ";hold" in stack}
    assert len(roots) == 1
