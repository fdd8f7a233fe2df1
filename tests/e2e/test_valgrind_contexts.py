"""Calling contexts, control, and the way into the store."""

import os
import re
import shlex
import signal
from collections import Counter

import pytest

from support import perf
from support.perun import BUILD, ROOT
from support.reports import losses, totals
from support.store import listed
from support.valgrind import LIBRARY, Valgrind, build_counted, current_release, own
from support.workloads import SOURCES, build, output_of

OURS = set(re.findall(r"^SEPARATE void \*?(\w+)", (SOURCES / "flow.cc").read_text(), re.M))


@pytest.fixture
def valgrind(plain_perun):
    return Valgrind(plain_perun)


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    return build_counted(tmp_path_factory.mktemp("contexts") / "counted")


def calls_of(perun, leaf, known):
    """By the frames that are among `known`."""
    calls = Counter()
    for stack, count in perun.folded("--metric", "calls", "run").items():
        *callers, last = stack.split(";")
        if last == leaf:
            calls[" ".join(name for name in callers if name in known)] += count
    return calls


@pytest.mark.parametrize("flags", ["-O2", "-O2 -static", "-O2 -fomit-frame-pointer -Wl,-z,lazy",
                                   "-O2 current"])
def test_every_way_out_of_a_function(plain_perun, tmp_path, flags):
    valgrind = Valgrind(plain_perun, *(current_release() if "current" in flags else ()))
    report = valgrind.report(build(tmp_path / "flow", "flow.cc",
                                   *flags.replace("current", "").split()))
    assert calls_of(plain_perun, "leaf", {"main", *OURS}) == {
        "main": 1, "main tail_caller tail_callee": 2, "main ping": 2, "main jumping": 2,
        "main throwing": 2, "main signalled": 4, "main signalled handler": 4,
        "with_other_stack signalled": 4, "with_other_stack signalled handler": 4,
        "main schedule": 8, "first yield": 3, "second yield": 3}
    assert (own(report, "calls")["ping"], own(report, "calls")["pong"]) == (102, 100)
    stacks = plain_perun.folded("--metric", "calls", "run")
    assert [count for stack, count in stacks.items()
            if re.search(r"main;tail_to_library;_*srand(om)?$", stack)] == [2]


def test_a_stripped_program_keeps_its_tree(valgrind, tmp_path):
    shapes = []
    for name, flags in ("named", []), ("plain", ["-s"]):
        valgrind.report(build(tmp_path / name / "flow", "flow.cc", "-O2", *flags), name=name)
        depths = Counter()
        for stack, count in valgrind.perun.folded("--metric", "calls", name).items():
            depths[stack.count(";")] += count
        shapes.append(depths)
    # Whether pthread_join() has to wait depends on the scheduler.
    named, plain = shapes
    assert (named - plain).total() + (plain - named).total() < 0.005 * named.total()


def test_a_process_tree_is_one_run(valgrind, counted):
    report = valgrind.report(counted, "fork")
    assert listed(valgrind.perun) == {"run": [1]} and not losses(report)
    calls = own(report, "calls")
    assert (calls["main"], calls["leak"], calls["spike"], calls["nested"]) == (2, 2, 1, 2)
    assert totals(report)["heap_peak"] == 13000


def test_requests_of_the_program(valgrind, counted):
    report = valgrind.report("--start-paused=yes", counted, "control")
    assert calls_of(valgrind.perun, "nested", {"my region", "main", "inside"}) == {
        "my region main inside": 1, "main inside": 1}
    assert "packed" not in own(report, "instructions")
    assert (totals(report)["heap_peak"], totals(report)["leaked_bytes"]) == (60, 0)


def test_collecting_only_inside_a_function(valgrind, counted):
    whole = valgrind.report(counted, "heap", name="whole")
    part = valgrind.report("--collect-in=gr?w", counted, "heap")
    grow = next(row["total"] for row in whole["functions"] if row["name"] == "grow")
    for metric in "instructions", "alloc_bytes":
        assert totals(part)[metric] == grow[metric]


def test_monitor_commands(valgrind, counted):
    with valgrind.start("perun", "-q", "--perun-name=run", "--vgdb-poll=1", counted,
                        "wait") as process:
        pid = process.stdout.readline().strip()

        def ask(command):
            return output_of("vgdb", f"--pid={pid}", command, env=valgrind.environment)

        before = int(ask("instructions"))
        assert before > 50000 and "peak" in ask("heap")
        ask("pause")
        before = int(ask("instructions"))
        process.communicate("x" * 100)
    report = valgrind.perun.json("report", "run")
    assert totals(report)["instructions"] == before and "inside" not in own(report, "calls")


def test_the_program_notices_nothing(valgrind):
    script = "trap 'echo child' CHLD; cat; echo oops >&2; cd /; exec 2>&-; exit 7"
    out, err = valgrind.run("perun", "-q", "sh", "-c", script, input="text\n", status=7)
    assert (out, err) == ("text\nchild\n", "oops\n")
    assert valgrind.perun.json("report", "sh")["runs"][0]["exit_status"] == 7
    assert [path.name for path in valgrind.perun.directory.iterdir()] == ["profiles.db"]


@pytest.mark.parametrize("ending, number", [("crash", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_a_crash_is_stored(valgrind, counted, ending, number):
    report = valgrind.report(counted, ending, status=-number)
    assert report["runs"][0]["failed"] and own(report, "calls")["leak"] == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_from_outside(valgrind, counted, number):
    with valgrind.start("perun", "--perun-name=run", counted, "wait") as process:
        os.kill(int(process.stdout.readline()), number)
        assert process.wait() == -number
        part = re.search(r"Counts are saved in (.*)", process.stderr.read())[1]
    if number == signal.SIGKILL:
        assert "last checkpoint" in valgrind.perun("import", "--name", "run", part).stderr
    report = valgrind.perun.json("report", "run")
    assert report["runs"][0]["failed"] and own(report, "calls")["leak"] == 1


def test_a_program_that_mostly_waits_has_checkpoints(plain_perun):
    source = plain_perun.write("idle.c", """#include <signal.h>
        #include <unistd.h>
        void tick(void) { usleep(300000); }
        int main(void) {
            for (int i = 0; i < 5; i++) tick();
            if (!fork()) kill(getppid(), SIGKILL);
            else pause();
        }""")
    plain_perun("record", "--with", "valgrind", "--valgrind-arg=--checkpoint=1", "--name", "run",
                build(source.with_suffix(""), str(source)), status=137)
    assert own(plain_perun.json("report", "run"), "calls")["tick"] >= 1


def test_a_store_that_cannot_be_written(valgrind, counted):
    obstacle = valgrind.perun.write("it's.db", "no store")
    _, err = valgrind.run("perun", "-q", f"--perun-store={obstacle}", counted)
    obstacle.unlink()
    valgrind.perun(*shlex.split(err.splitlines()[-1])[1:])
    assert listed(valgrind.perun, "--store", obstacle) == {"counted": [1]}


def test_damaged_part_files(perun, counted):
    Valgrind(perun).run("perun", "--perun-import=no", "--perun-part=run.part", counted)
    text = (perun.directory / "run.part").read_text()
    assert "line 1:" in perun.refuses("import", perun.write("new", text.replace(" 1", " 2", 1)))
    assert "is not defined" in perun.refuses(
        "import", perun.write("bad", text.replace("\ncost ", "\ncost fff", 1)))
    assert "nothing was counted" in perun.refuses("import", perun.write("cut", text[:-100]))
    assert perun.folded(perun.write("dos", text.replace("\n", "\r\n"))) == perun.folded("run.part")


def test_plain_valgrind_finds_the_installed_tool(plain_perun, counted, tmp_path):
    """A directory of links stands in for Valgrind's own."""
    stock = tmp_path / "stock"
    stock.mkdir()
    for path in LIBRARY.iterdir():
        if path.is_symlink():
            (stock / path.name).symlink_to(path.resolve())
    output_of("make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"PREFIX={tmp_path}/prefix",
              f"VALGRIND_EXEC_DIR={stock}", "integrate-valgrind", env={"PATH": os.environ["PATH"]})
    _, err = Valgrind(plain_perun, library=stock).run("perun", counted)
    assert "stored run 1 as 'counted'" in err


def test_time_instructions_and_memory_land_on_the_same_contexts(plain_perun, tmp_path):
    perf.require_perf()
    program = build(tmp_path / "stacks", "stacks.c")
    plain_perun("record", "--with", "perf,valgrind", "-e", "cpu-clock:u", program, 40)
    timed, counted = (plain_perun.folded("--metric", metric, "stacks")
                      for metric in ("cpu-clock:u", "instructions"))
    assert sum(cost for stack, cost in timed.items()
               if stack in counted) > 0.95 * sum(timed.values())
    assert "wall_time" in totals(plain_perun.json("report", "stacks"))


def test_record_refuses_what_cannot_run(plain_perun):
    assert "no-such" in plain_perun.refuses("record", "--with", "valgrind", "no-such")
    assert "no loops" in plain_perun.refuses("loops", "-", input="a 1\n")
