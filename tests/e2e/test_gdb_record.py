"""perun record --with gdb, and perf's --start-paused, on which regions rest."""

import signal

import pytest

from support.debugger import (build_debugged, inclusive, losses, server, status_of,
                              wait_for_ticks, wait_until)
from support.perf import metric_of


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_debugged(tmp_path_factory.mktemp("gdb"))


def test_a_program_keeps_its_streams_and_its_status(perun):
    done = perun("record", "--with", "gdb", "--interval", "10ms", "--", "sh", "-c",
                 "read word; echo $word; sleep 0.2; exit 3", input="hello\n", status=3)
    assert done.stdout == "hello\n" and "paused the program for" in done.stderr
    assert perun.json("report", "sh")["runs"][0]["failed"] and losses(perun, "sh")["children"] == 1


def test_a_crash_is_kept(plain_perun, app):
    plain_perun("record", "--with", "gdb", "--interval", "10ms", "--", app, "crash",
                status=128 + signal.SIGABRT)
    assert inclusive(plain_perun, "app", "time")["short_nap"] > 0


def test_functions_are_those_of_perf(plain_perun, tmp_path):
    app = build_debugged(tmp_path, "-O2", "-fno-inline", "-fipa-cp-clone")
    plain_perun("record", "--with", "perf,gdb", "--call-graph", "dwarf", "--interval", "10ms", "--",
                app, "phases", "20000000")
    rows = plain_perun.json("report", "app")["functions"]
    both = {(row["name"], row["object"], row["file"]) for row in rows
            if row["total"]["time"] and row["total"][metric_of("cpu-clock")]}
    assert both >= {("spin", "app", "debugged.c"), ("main", "app", ""), ("_start", "app", ""),
                    ("__libc_start_main", "libc.so.6", "")}


def test_calls_are_counted_from_the_start(plain_perun, app):
    done = plain_perun("record", "--with", "gdb", "--count", "parse", "--count", "main", "--value",
                       "size", "--", app, "calls")
    assert "size from 1 to 1,000" in done.stderr
    assert sorted(plain_perun.folded("app").values()) == [1, 1, 3]


def test_a_snapshot_of_a_process(plain_perun, app):
    with server(app) as pid:
        done = plain_perun("record", "--with", "gdb", "--snapshot", "--pid", pid)
    assert done.stdout.startswith("7 threads: ") and "Ctrl-C" not in done.stderr
    assert inclusive(plain_perun, "app", "threads")["waiter"] == 7


@pytest.mark.parametrize("options, number", [(["--interval", "5ms"], signal.SIGINT),
                                             (["--count", "parse"], signal.SIGKILL)])
def test_a_process_runs_on_however_the_recording_ends(plain_perun, app, options, number):
    with server(app) as pid, \
            plain_perun.start("record", "--with", "gdb", *options, "--pid", pid) as recorder:
        wait_until(lambda: status_of(pid)["TracerPid"] != "0")
        wait_for_ticks(pid, 30)
        recorder.send_signal(number)
        recorder.communicate(timeout=60)
    if number == signal.SIGINT:
        assert recorder.returncode == 0 and inclusive(plain_perun, "app", "time")["serve"] > 0


def test_refusals(perun):
    for words, cause in [
            ("--with gdb -a", "follows one process"),
            ("--with gdb --interval 0s true", "not a duration"),
            ("--with gdb --value n true", "needs a function"),
            ("--with gdb --snapshot true", "needs a --pid"),
            ("--with gdb --count f --interval 1s true", "choose one of"),
            ("--with gdb --start-paused true", "cannot --start-paused"),
            ("--control fifo true", "goes with --start-paused")]:
        assert cause in perun.refuses("record", *words.split())
    assert "apt install gdb" in perun.refuses("gdb", env={"PATH": perun.directory})


def test_perf_counts_only_while_the_program_has_resumed_it(perun, app):
    perun("record", "--start-paused", "--control", "fifo", "--", app, "steer", "10000000")
    rows = {row["name"]: row for row in perun.json("report", "app")["functions"]}
    assert "inside" in rows and "outside" not in rows
    assert any(row["object"] == "libm.so.6" for row in rows.values())
    assert not list(perun.directory.glob("fifo*"))
