"""`perun record` of programs that do not end by themselves."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from support import perf
from support.reports import losses, self_costs
from support.workloads import build


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    perf.require_perf()
    return build(tmp_path_factory.mktemp("stopping") / "endless", "endless.c")


@pytest.fixture
def running(endless):
    with subprocess.Popen([endless], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def kept_run(perun):
    report = perun.json("report", "endless")
    assert self_costs(report)["endless", "keep_busy"] > 0
    assert [path.name for path in perun.directory.iterdir()] == ["profiles.db"]
    return report


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


def take_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def test_ctrl_c_at_a_terminal_keeps_the_run(perun, endless):
    keyboard, terminal = pty.openpty()
    with perun.start("record", endless, stdin=terminal, start_new_session=True,
                     preexec_fn=take_terminal) as process:
        program = int(process.stdout.readline())
        os.write(keyboard, b"\x03")
        process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 128 + signal.SIGINT and is_gone(program)
    assert losses(kept_run(perun))["interrupted"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_on_and_keeps_the_run(perun, endless, number):
    with perun.start("record", endless,
                     preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        program = int(process.stdout.readline())
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode == 128 + number and is_gone(program)
    assert kept_run(perun)["runs"][0]["failed"]


def test_duration_ends_a_command(perun, endless):
    assert "stopped after 500ms" in perun("record", "--duration", "500ms", endless).stderr
    run, = kept_run(perun)["runs"]
    assert (run["failed"], run["exit_status"]) == (False, None)


def test_a_running_process_is_recorded_and_left_running(perun, running):
    perun("record", "-p", running.pid, "--duration", "500ms")
    assert running.poll() is None
    assert kept_run(perun)["runs"][0]["command"] == f"[pid {running.pid}]"


@pytest.mark.parametrize("ending", ["interrupt", "exit"])
def test_a_running_process_is_recorded_until(perun, running, tmp_path_factory, ending):
    path = tmp_path_factory.mktemp("until") / "perf.data"
    with perun.start("record", "-p", running.pid, "-o", path, "--perf-arg=-m8") as process:
        # Only samples make the file this large.
        while process.poll() is None and not (path.exists() and path.stat().st_size > 30000):
            running.stdout.readline()
        if ending == "exit":
            running.kill()
        else:
            process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    assert not kept_run(perun)["runs"][0]["failed"]


@pytest.mark.parametrize("pids, cause", [("2147483647", "No such process"), ("me", "process ids"),
                                         ("0", "process ids")])
def test_bad_process_ids(perun, pids, cause):
    assert cause in perun.refuses("record", "-p", pids)
