"""The profilers that a region turns on and off. "perun record" runs them, and stores the run."""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from argparse import Namespace
from typing import Iterator, List, Optional

import gdb

from . import target
from .console import PERUN, Failure, quietly

ERROR_STATUS = 2


class Recorder:
    """A "perun record --start-paused" beside GDB."""

    def __init__(self, options: Namespace, directory: str) -> None:
        self.directory = directory
        self.words = [PERUN, "record", "--start-paused",
                      "--name", options.name or os.path.basename(target.program()),
                      *(f"--label={label}" for label in options.label), *options.record_arg]
        for option in ("store", "symfs", "inline", "no_lines"):
            value = getattr(options, option)
            if value:
                word = "--" + option.replace("_", "-")
                self.words.append(word if value is True else f"{word}={value}")
        self.process: Optional["subprocess.Popen[bytes]"] = None
        self.log = os.path.join(directory, "log")

    def wait_for(self, prefix: str) -> None:
        """Wait until it has made a file of such a name."""
        while not any(name.startswith(prefix) for name in os.listdir(self.directory)):
            if not self.process or self.process.poll() is not None:
                raise Failure((self.finish() or ["'perun record' has failed"])[-1])
            time.sleep(0.01)

    def finish(self) -> List[str]:
        """End it, and give what it has said."""
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()
        if not os.path.exists(self.log):
            return []
        with open(self.log, errors="replace") as log:
            lines = [line.rstrip("\n").replace("perun: ", "", 1) for line in log]
        return [line for line in lines if "Ctrl-C" not in line and self.directory not in line]


class Switch:
    def __init__(self) -> None:
        self.report: List[str] = []

    def send(self, command: str) -> None:
        """Have it "resume" or "pause", and wait until it has."""
        raise NotImplementedError


class PerfSwitch(Switch):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.control = os.path.join(recorder.directory, "control")

    def start(self) -> None:
        """The program is stopped in its first region, and has loaded its libraries."""
        recorder, pid = self.recorder, gdb.selected_inferior().pid
        with open(recorder.log, "w") as log:
            recorder.process = subprocess.Popen(
                [*recorder.words, f"--control={self.control}", f"--pid={pid}"],
                stdin=subprocess.DEVNULL, stderr=log, start_new_session=True)
        recorder.wait_for("control.ack")

    def send(self, command: str) -> None:
        if not self.recorder.process:
            self.start()
        with contextlib.suppress(FileNotFoundError), \
                open(self.control, "r+b", 0) as control, \
                open(self.control + ".ack", "r+b", 0) as answers:
            control.write(f"{command}\n".encode())
            while self.recorder.process and self.recorder.process.poll() is None:
                if select.select([answers], [], [], 0.1)[0]:
                    if answers.readline() == b"ok\n":
                        return
                    break
        raise Failure("perf has ended before the program")


class ValgrindSwitch(Switch):
    def send(self, command: str) -> None:
        quietly(f"monitor {command}")


def is_under_our_tool() -> bool:
    with contextlib.suppress(gdb.error):
        return "perun monitor commands" in quietly("monitor help")
    return False


def launch_under_valgrind(recorder: Recorder) -> None:
    prefix = f"--vgdb-prefix={recorder.directory}/vgdb"
    # A child under Valgrind would wait for a GDB of its own.
    for_valgrind = (prefix, "--vgdb=yes", "--vgdb-stop-at=startup", "--trace-children=no",
                    f"--log-file={recorder.directory}/valgrind.log")
    words = [*recorder.words, "--with=valgrind",
             *(f"--valgrind-arg={word}" for word in for_valgrind), "--", target.program()]
    # As in "run", the arguments are for a shell. The program shares our streams, so its
    # recorder speaks for itself.
    recorder.process = subprocess.Popen(f"exec {shlex.join(words)} {target.arguments()}",
                                        shell=True, start_new_session=True)
    recorder.wait_for("vgdb-to")
    quietly(f"target remote | vgdb --wait=10 {shlex.quote(prefix)} 2>/dev/null")


@contextlib.contextmanager
def open_switch(options: Namespace) -> Iterator[Switch]:
    """At the end, the switch's report says what was stored."""
    connection = target.connection()
    if connection not in (None, "native"):
        if options.collector == "perf" or not is_under_our_tool():
            raise Failure("a remote program has regions only under 'valgrind --tool=perun'")
        switch: Switch = ValgrindSwitch()
        switch.send("pause")
        switch.report = ["Valgrind stores the run when the program ends"]
        yield switch
        return
    if connection and options.collector == "valgrind":
        raise Failure("Valgrind cannot join a running program; use 'kill' first")
    with tempfile.TemporaryDirectory(prefix="perun-") as directory:
        recorder = Recorder(options, directory)
        switch = ValgrindSwitch() if options.collector == "valgrind" else PerfSwitch(recorder)
        try:
            if options.collector == "valgrind":
                launch_under_valgrind(recorder)
            yield switch
        finally:
            if options.collector == "valgrind" and recorder.process:
                is_alive = bool(target.connection())
                target.let_go()
                if not is_alive:
                    recorder.process.wait()
            switch.report = recorder.finish()
    if switch.report and recorder.process and recorder.process.returncode == ERROR_STATUS:
        raise Failure(switch.report[-1])
