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
from .console import Failure, held_signals, quietly
from .library import call
from .posting import post

NEVER = 2**62
PATIENCE = 10**9


def signal_of(event: Optional[gdb.StopEvent]) -> Optional[str]:
    return event.stop_signal if isinstance(event, gdb.SignalEvent) else None


def state_of(pid: int) -> str:
    """T is stopped by a signal, and t by a debugger."""
    with open(f"/proc/{pid}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()[0].decode()


class Alarm:
    """A local process gets SIGSTOP, which it can neither block nor wait for, and which GDB then
    discards. A remote one is interrupted as by Ctrl-C, for the protocol has nothing else.
    """

    # The process that may still get a SIGSTOP of an earlier command.
    owed: Optional[int] = None

    def __init__(self, hang_up: Optional[int]) -> None:
        """It also rings when the user asks to end, or the descriptor `hang_up` is readable."""
        self.pid = gdb.selected_inferior().pid
        self.is_local = target.connection() == "native"
        self.signal = "SIGSTOP" if self.is_local else "SIGINT"
        self.endings = [] if hang_up is None else [hang_up]
        self.must_end = self.is_over = False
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
        if self.is_local:
            self.endings.append(call("bridge_hold_interrupts", self.waker))
        # GDB's main thread has to get its SIGCHLD and SIGINT.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self.thread.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return self

    def __exit__(self, *exception: object) -> None:
        self.set(None)
        self.is_over = True
        os.write(self.waker, b"\0")
        self.thread.join()
        if self.is_local:
            call("bridge_release_interrupts")
        os.close(self.waker)
        os.close(self.wake)
        self.catchpoint.delete()
        if not (self.rang_at and self.is_local and target.connection()):
            self.handle(self.handling)
            return
        # Something else stopped the program first, so our signal is yet to be discarded.
        if Alarm.owed != self.pid:
            Alarm.owed = self.pid
            gdb.events.exited.connect(self.withdraw)

    def withdraw(self, event: object) -> None:
        """If GDB lets go before that, the signal stops the process after all."""
        gdb.events.exited.disconnect(self.withdraw)
        Alarm.owed = None
        time.sleep(0.1)
        with contextlib.suppress(OSError):
            if state_of(self.pid) == "T":
                os.kill(self.pid, signal.SIGCONT)

    def handle(self, actions: str) -> None:
        quietly(f"with confirm off -- handle {self.signal} {actions}")

    def caused(self, event: Optional[gdb.StopEvent]) -> bool:
        # Some remote targets, such as vgdb, stop without a signal.
        is_plain = not self.is_local and type(event) is gdb.StopEvent
        return bool(self.rang_at) and (is_plain or signal_of(event) == self.signal)

    def answer(self) -> int:
        """The program has stopped for us. Take our signal from it, and give the time of ringing."""
        quietly("queue-signal 0")
        rang_at, self.rang_at = self.rang_at, 0
        return rang_at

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
            os.write(self.waker, b"\0")

    def watch(self) -> None:
        while not self.is_over:
            due = self.due
            wait = None if due in (None, NEVER) else max(0, (due or 0) - time.monotonic_ns()) / 1e9
            readable, _, _ = select.select([self.wake, *self.endings], [], [], wait)
            notices = os.read(self.wake, 4096) if self.wake in readable else b""
            held_signals.extend(number for number in notices if number)
            if any(notices) or any(one != self.wake for one in readable):
                self.must_end, self.endings = True, []
            with self.lock:
                if self.due is not None and (self.must_end or self.due <= time.monotonic_ns()):
                    self.due = time.monotonic_ns() + PATIENCE
                    self.ring()

    def ring(self) -> None:
        is_first, self.rang_at = not self.rang_at, self.rang_at or time.monotonic_ns()
        if self.is_local:
            with contextlib.suppress(OSError):
                # Anybody's SIGCONT cancels a SIGSTOP, so it may take a second one.
                is_overdue = time.monotonic_ns() - self.rang_at >= PATIENCE
                if is_first or is_overdue and state_of(self.pid) != "t":
                    os.kill(self.pid, signal.SIGSTOP)
        elif is_first:
            post(self.interrupt)

    def interrupt(self) -> None:
        if self.is_running:
            gdb.execute("interrupt")
        else:
            self.rang_at = 0
