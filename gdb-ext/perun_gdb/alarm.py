"""Stops a running program at a set time, from a second thread."""

import contextlib
import os
import re
import select
import signal
import threading
import time
from typing import Optional

import gdb

from . import target
from .console import Failure, quietly

NEVER = 2**62


def signal_of(event: Optional[gdb.StopEvent]) -> Optional[str]:
    return event.stop_signal if isinstance(event, gdb.SignalEvent) else None


def is_stopped(pid: int) -> bool:
    with open(f"/proc/{pid}/status") as status:
        return "\nState:\tT" in status.read()


class Alarm:
    """A local process gets SIGSTOP, which it can neither block nor wait for, and which GDB then
    discards. A remote one is interrupted as by Ctrl-C, for the protocol has nothing else.
    """

    def __init__(self, hang_up: Optional[int]) -> None:
        """It also rings when the descriptor `hang_up` becomes readable."""
        self.pid = gdb.selected_inferior().pid
        self.is_local = target.connection() == "native"
        self.signal = "SIGSTOP" if self.is_local else "SIGINT"
        self.hang_up, self.has_hung_up = hang_up, False
        self.rang_at = 0  # while the program has not stopped for it yet
        self.due: Optional[int] = None
        self.is_running = False
        self.lock = threading.Lock()
        self.wake, self.waker = os.pipe()
        self.thread = threading.Thread(target=self.watch, daemon=True)

    def __enter__(self) -> "Alarm":
        stops, prints, passes = quietly(f"info signals {self.signal}").split("\n")[1].split()[1:4]
        self.handling = " ".join(word if answer == "Yes" else "no" + word for word, answer in
                                 (("print", prints), ("stop", stops), ("pass", passes)))
        # A signal that stops the program is always announced, but one that is caught is not.
        self.handle("noprint nopass")
        quietly(f"catch signal {self.signal}")
        self.catchpoint = gdb.breakpoints()[-1]
        gdb.events.gdb_exiting.connect(self.disarm)
        # GDB's main thread has to get its SIGCHLD and SIGINT.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self.thread.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return self

    def __exit__(self, *exception: object) -> None:
        gdb.events.gdb_exiting.disconnect(self.disarm)
        self.set(None)
        os.close(self.waker)
        self.thread.join()
        os.close(self.wake)
        self.catchpoint.delete()
        if not (self.rang_at and self.is_local and target.connection()):
            self.handle(self.handling)
            return
        # Something else stopped the program first, so our signal is yet to be discarded.
        gdb.events.exited.connect(self.withdraw)

    def disarm(self, event: object) -> None:
        """GDB was told to end while the program runs, and is about to detach."""
        self.set(None)
        if self.is_local:
            gdb.events.exited.connect(self.withdraw)

    def withdraw(self, event: object) -> None:
        """If GDB lets go before that, the signal stops the process after all."""
        gdb.events.exited.disconnect(self.withdraw)
        time.sleep(0.1)
        with contextlib.suppress(OSError):
            if is_stopped(self.pid):
                os.kill(self.pid, signal.SIGCONT)

    def handle(self, actions: str) -> None:
        quietly(f"with confirm off -- handle {self.signal} {actions}")

    def caused(self, event: Optional[gdb.StopEvent]) -> bool:
        return bool(self.rang_at) and signal_of(event) == self.signal

    def check_harmless(self) -> None:
        """Fail if the program would take our SIGINT for a real one."""
        if self.is_local:
            return
        with contextlib.suppress(gdb.error):
            blocked = re.search(r"SigBlk:\s*(\w+)", quietly("info proc status"))
            if blocked and int(blocked[1], 16) >> (signal.SIGINT - 1) & 1:
                raise Failure("the program blocks SIGINT, which is how a remote target is "
                              "stopped; run 'perun gdb' on its own machine")

    def set(self, due: Optional[int]) -> None:
        """`due` is on the monotonic clock; None while the program is stopped."""
        with self.lock:
            self.due, self.is_running = due, due is not None
        if due is not None:
            os.write(self.waker, b"!")

    def watch(self) -> None:
        while True:
            due = self.due
            wait = None if due in (None, NEVER) else max(0, (due or 0) - time.monotonic_ns()) / 1e9
            others = [] if self.hang_up is None or self.has_hung_up else [self.hang_up]
            readable, _, _ = select.select([self.wake, *others], [], [], wait)
            if self.wake in readable and not os.read(self.wake, 4096):
                return
            self.has_hung_up |= self.hang_up in readable
            with self.lock:
                if self.due is not None and (self.has_hung_up or self.due <= time.monotonic_ns()):
                    self.due = None
                    self.ring()

    def ring(self) -> None:
        if self.rang_at:
            return
        self.rang_at = time.monotonic_ns()
        if self.is_local:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGSTOP)
        else:
            gdb.post_event(self.interrupt)

    def interrupt(self) -> None:
        if self.is_running:
            gdb.execute("interrupt")
        else:
            self.rang_at = 0
