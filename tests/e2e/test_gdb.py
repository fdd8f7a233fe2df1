"""The commands inside GDB."""

import json
import os
import re
import signal
import subprocess

import pytest

from support.debugger import (build_debugged, gdb, inclusive, line_of, losses, server, status_of,
                              wait_for_ticks, wait_until, words_for)
from support.perun import BUILD, ROOT, Perun
from support.workloads import output_of


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_debugged(tmp_path_factory.mktemp("gdb"))


@pytest.fixture
def perun(plain_perun):
    """GDB cannot load a library that is built with ASan."""
    return plain_perun


def from_main(stacks):
    return {stack[stack.index(";main") + 1:]: value for stack, value in stacks.items()
            if ";main" in stack}


@pytest.mark.parametrize("is_remote", [False, True])
def test_samples_show_where_sleeping_threads_wait(perun, app, is_remote):
    connect = [f"target remote | gdbserver - {app} naps"] * is_remote
    output = gdb(perun, [*connect, "perun sample --interval 20ms"], "--args", app, "naps")
    assert re.search(r"stops to sample 3 threads paused the program for [\d.]+ .?s each", output)
    assert "received signal" not in output
    time = inclusive(perun, "app", "time")
    # The naps go on during the pauses, which a busy machine makes long.
    assert 0.2e9 < time["long_nap"] < 0.75e9 and time["long_nap"] > time["short_nap"] > 0
    assert time["waiter"] == pytest.approx(2 * time["main"], rel=0.15)
    assert perun.json("report", "app")["runs"][0]["exit_status"] == 0
    # A stop can fall between the mapping of a library and the loader's word of it.
    assert sum(losses(perun, "app").values()) <= 2


def test_a_thread_that_has_just_started_has_a_whole_stack(perun, app):
    gdb(perun, ["catch syscall clone3", "run naps", "continue", "delete",
                "break *$pc if $rax == 0", "continue", "perun snapshot"], app)
    assert "clone3" in perun.folded("app") and not losses(perun, "app")


def test_gdb_ends_well_with_an_interrupt_that_came_too_late(perun):
    late = "python import perun_gdb.posting as posting; posting.post(print)"
    assert gdb(perun, [late, "echo done", "quit 7"], status=7) == "done"


def test_a_crash_keeps_the_samples_and_its_core_gives_the_same_snapshot(perun, app):
    live = gdb(perun, ["perun sample --interval 10ms --name samples", "up", "frame",
                       "perun snapshot --name live", "frame", "gcore core"], "--args", app, "crash")
    assert "stored failed run 1" in live and inclusive(perun, "samples", "time")["short_nap"]
    assert len(re.findall(r"^#1 ", live, re.M)) == 3, "the selected frame stays"
    assert re.search(r"^3 threads: 2 waiter, 3 waiter, 4 waiter\n.*pause.*\n"
                     rf" +waiter  debugged.c:{line_of('pause();')}\n", live, re.M)

    dead = gdb(perun, ["perun snapshot --name core", "perun sample"], app, "core", status=1)
    assert "a core file does not run" in dead
    assert perun.folded("core") == perun.folded("live")
    threads = inclusive(perun, "core", "threads")
    assert (threads["waiter"], threads["abort"], threads["main"]) == (3, 1, 1)


def test_a_breakpoint_ends_sampling_and_the_session_is_as_before(perun, app):
    state = ["info signals SIGSTOP", "show backtrace past-main", "show backtrace limit"]
    output = gdb(perun, ["set backtrace limit 2", "break short_nap", "echo <\\n", *state,
                         "echo >\\n", "perun sample --duration 100ms --interval 10ms",
                         "echo <\\n", *state, "echo >\\n", "perun sample", "info breakpoints",
                         "continue"], "--args", app, "naps")
    before, after = re.findall(r"^<\n(.*?)^>\n", output, re.M | re.S)
    assert before == after
    assert "Breakpoint 1\n#0  short_nap" in output and "which now has 2 runs" in output
    assert "catchpoint" not in output and "exited normally" in output
    assert "short_nap" not in inclusive(perun, "app", "time")


def test_an_attached_server_sees_no_signal_and_runs_on(perun, app):
    with server(app) as pid:
        output = gdb(perun, [f"perun sample --pid {pid} --interval 2ms --duration 300ms",
                             f"perun attach {pid}", "perun count parse --duration 300ms",
                             "perun snapshot"])
    assert "to sample 8 threads" in output and "7 threads: " in output
    totals = {metric["name"]: metric["total"] for metric in perun.json("report", "app")["metrics"]}
    assert totals["calls"] > 0 and totals["threads"] == 8 and totals["samples"] % 8 == 0


def test_a_stop_that_races_with_a_breakpoint_leaves_no_signal(perun, app):
    with server(app) as pid:
        output = gdb(perun, [f"attach {pid}", "break parse", *["perun sample --interval 1ms"] * 25,
                             "detach"])
    assert output.count("Breakpoint 1\n") == 25 and "SIGSTOP" not in output


def test_ctrl_c_keeps_the_samples(perun, app):
    words = words_for(["set args naps", "break long_nap", "run", "shell touch started",
                       "perun sample --interval 5ms", "continue"], [app])
    with perun.start(*words, stderr=subprocess.STDOUT) as process:
        wait_until((perun.directory / "started").exists)
        program = int(open(f"/proc/{process.pid}/task/{process.pid}/children").read().split()[0])
        wait_for_ticks(program, 10)
        os.kill(program, signal.SIGINT)
        output = process.communicate(timeout=60)[0].decode()
    assert "stored run 1" in output and "exited normally" in output and "SIGSTOP" not in output
    assert "short_nap" not in inclusive(perun, "app", "time")


@pytest.mark.parametrize("command, number", [("sample --interval 1ms", signal.SIGINT),
                                             ("count parse", signal.SIGINT),
                                             ("sample --interval 1ms", signal.SIGHUP),
                                             ("count parse", signal.SIGTERM)])
def test_a_signal_to_gdb_keeps_the_run_and_spares_the_process(perun, app, command, number):
    with server(app) as pid, \
            perun.start(*words_for([f"perun {command} --pid {pid}"], [])) as process:
        wait_until(lambda: status_of(pid)["TracerPid"] != "0")
        wait_for_ticks(pid, 30)
        process.send_signal(number)
        process.communicate(timeout=60)
    assert any(";serve;" in stack for stack in perun.folded("app"))


def test_a_program_that_was_rebuilt_as_it_ran_keeps_its_names(perun, tmp_path):
    with server(build_debugged(tmp_path / "a b")) as pid:
        build_debugged(tmp_path / "a b", "-O2")
        gdb(perun, [f"perun snapshot --pid {pid}"])
        output = gdb(perun, [f"attach {pid}", "perun snapshot --name new"], tmp_path / "a b/app")
    assert inclusive(perun, "app", "threads")["waiter"] == 7 and not losses(perun, "app")
    assert "GDB has read another build" in output and "libc.so.6" in output
    assert "waiter" not in inclusive(perun, "new", "threads")


def test_calls_are_counted_by_stack_with_their_values(perun, app):
    output = gdb(perun, ["perun count parse drain absent --value size --value 'twice=size * 2' "
                         "--value text --value ratio"], "--args", app, "calls")
    assert from_main(perun.folded("app")) == {
        "main;small_inputs;parse": 3, "main;large_input;parse": 1, "main;large_input;drain": 2}
    assert "parse: 4 calls; size from 1 to 1,000, mean 251.5" in output
    assert losses(perun, "app") == {"no_function": 1, "no_value": 8}

    exported = json.loads(perun("export", "--format", "gecko", "app").stdout)
    fields = [data for thread in exported["threads"] for data in thread["markers"]["data"]
              if data and "size" in data]
    assert [(one["size"], one["twice"], one["text"], one["ratio"]) for one in fields] == [
        (1, 2, "small", 0.5), (2, 4, "small", 0.5), (3, 6, "small", 0.5),
        (1000, 2000, "large", 1.5)]


def test_a_region_under_perf_has_nothing_from_outside(perun, app):
    output = gdb(perun, ["perun region inside"], "--args", app, "phases", "5000000")
    assert "passed through 3 regions" in output
    time = inclusive(perun, "app", "samples")
    assert time["inside"] > 20 and "outside" not in time


def test_regions_under_valgrind_are_exact(perun, app):
    perun("record", "--with", "valgrind", "--name", "whole", "--", app, "phases", "1000")
    whole = from_main(perun.folded("whole"))
    begin, end = (f"debugged.c:{line_of(f'region {word}')}" for word in ("begins", "ends"))
    gdb(perun, ["perun region inside --with valgrind --name call",
                f"perun region {begin} {end} --with valgrind --name lines"],
        "--args", app, "phases", "1000")
    expected = {stack: count for stack, count in whole.items() if ";inside" in stack}
    assert len(expected) == 2 and from_main(perun.folded("call")) == expected
    lines = from_main(perun.folded("lines"))
    assert lines.pop("main;phases") < whole["main;phases"] and lines == expected


def test_stored_costs_and_regressions_come_back(perun, app):
    perun("record", "--with", "valgrind", "--", app, "phases", "1000")
    perun.write("a.folded", "main;inside 100\nmain;outside 100\nmain;drain 90\nmain;parse 10\n")
    perun.write("b.folded", "main;inside 300\nmain;outside 900\nmain;drain 10\nmain;parse 20\n")
    hot = line_of("the hot line")
    output = gdb(perun, [f"tbreak {hot}", "run", "perun cost", "up", "perun cost",
                         "perun break a.folded b.folded --limit 2", "info breakpoints", "continue"],
                 "--args", app, "phases", "1000")
    spin, = perun.json("report", "--annotate", "spin", "app")["annotations"]
    cost, = (line["self"] for line in spin["lines"] if line["line"] == hot)
    assert f"instructions: {spin['self']:,} (" in output and "outside in app, from 'app'" in output
    assert re.search(rf"^=> +{cost:,} +[\d.]+% +{hot} .*the hot line", output, re.M)
    assert re.findall(r"^\d +breakpoint .* in (\w+)", output, re.M) == ["outside", "inside"]
    assert "set 2 breakpoints for " in output and "Breakpoint 3, inside" in output


def test_a_stored_name_is_no_command_and_no_escape(perun, app):
    perun.write("a.folded", "main 1\n")
    perun.write("b.folded", 'main 1\nmain;main if $seen = 1 5000\nmain;\x1b[31mred 4000\n')
    output = gdb(perun, ["perun break a.folded b.folded", "run", "print $seen"],
                 "--args", app, "calls")
    assert "\x1b" not in output and "$1 = void" in output and "exited normally" in output


def test_help_completion_and_mistakes(perun, app):
    perun("import", "--name", "before", perun.write("a.folded", "main 1\n"))
    stored = perun.store.read_bytes()
    mistakes = {
        "perun sample --interval soon": "'soon' is not a duration",
        "perun sample --frequency 5": "see 'help perun sample'",
        "perun sample --name ./x": "./x",
        "perun sample --label x": "a label is KEY=VALUE",
        "perun snapshot": "there are no threads",
        "perun cost": "there is no current function",
        "perun cost --function spin": "the store has no 'app'",
        "perun break before nothing": "'nothing' is no file or revision",
        "perun nonsense": "unknown command 'nonsense'",
        "perun region absent": "GDB found no 'absent'",
        "perun count absent": "GDB found no function 'absent'",
    }
    output = gdb(perun, ["help perun", "perun count --help", "complete perun s",
                         "complete perun count --va", "complete perun count dra",
                         "complete perun cost be", "complete perun region --with v", *mistakes],
                 "--args", app, "calls", status=1)
    for text in ("perun region -- Profile only between", "--value [NAME=]EXPR",
                 "perun sample\nperun snapshot\n", "perun count --value\n", "perun count drain\n",
                 "perun cost before\n", "perun region --with valgrind\n"):
        assert text in output
    lines = re.findall(r"^perun: (.*)", output, re.M)
    assert len(lines) == len(mistakes)
    for line, expected in zip(lines, mistakes.values()):
        assert expected in line
    assert perun.store.read_bytes() == stored


def test_a_second_tracer_is_named(perun, app):
    with server(app) as pid, \
            subprocess.Popen(["strace", "-o", os.devnull, "-p", str(pid)]) as other:
        wait_until(lambda: status_of(pid)["TracerPid"] != "0")
        message = perun("record", "--with", "gdb", "--pid", pid, "-d", "1s", status=2).stderr
        other.terminate()
    assert message == (f"perun: cannot attach to process {pid}: process {other.pid} traces it "
                       "already; detach that first\n")


def test_each_scope_of_yama_has_its_remedy(perun):
    """A kernel with Yama takes too long to boot here, so a file stands in for its setting."""
    script = perun.write("scopes.py", """
import os, perun_gdb.target as target
target.YAMA_SCOPE, os.geteuid = "scope", lambda: 1000
for scope in range(4):
    with open("scope", "w") as file:
        print(scope, file=file)
    print(target.yama_objection(is_child=True), target.yama_objection(is_child=False), sep="\\n")
""")
    lines = gdb(perun, [f"source {script}"]).splitlines()
    assert lines[:3] == ["None"] * 3 and len(lines) == 8
    assert all("sudo sysctl kernel.yama.ptrace_scope=0" in line for line in lines[3:6])
    assert all("until the next boot" in line for line in lines[6:])


def test_plain_gdb_finds_the_installed_extension(tmp_path, app):
    output_of("make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"PREFIX={tmp_path}/usr",
              f"GDB_INIT_DIR={tmp_path}/gdbinit.d", "integrate-gdb",
              env={"PATH": os.environ["PATH"]})
    perun = Perun(tmp_path / "usr/bin/perun", tmp_path)
    output = output_of("gdb", "-nx", "-batch", "-ix", tmp_path / "gdbinit.d/perun.py",
                       "-ex", "perun count parse", "-ex", "perun cost --function parse",
                       "--args", app, "calls", env=perun.environment)
    assert "calls: 4 (100.0%) itself" in output
