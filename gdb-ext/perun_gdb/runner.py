"""Lets the program run until it ends, stops for the user, or its time is up."""

import contextlib
import random
import time
from dataclasses import dataclass
from typing import Callable, Iterator, List, Optional, Sequence

import gdb

from . import target
from .alarm import NEVER, Alarm, signal_of
from .console import Failure, quietly, setting, show
from .stacks import whole_stacks

CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGSYS")
CHATTER = ("[Detaching after ", "[Thread debugging ", "Using host libthread_db ", "[Switching to ")


def breakpoints_of(event: Optional[gdb.StopEvent]) -> Sequence[gdb.Breakpoint]:
    return event.breakpoints if isinstance(event, gdb.BreakpointEvent) else ()


@dataclass
class Ending:
    status: Optional[int] = None
    has_failed: bool = False
    children: int = 0
    elapsed: int = 0


class Runner:
    """One stretch of the program's run. Times are in nanoseconds."""

    # When "perun record" is the user: the descriptor that it closes to end the stretch.
    hang_up: Optional[int] = None

    def __init__(self, duration: Optional[int]) -> None:
        target.require_program()
        if target.connection() == "core":
            raise Failure("a core file does not run; use 'perun snapshot'")
        if gdb.parameter("non-stop"):
            raise Failure("this needs all threads to stop together; start with 'set non-stop off'")
        target.require_stopped()
        self.duration = duration
        self.ending = Ending()
        self.event: Optional[gdb.StopEvent] = None
        self.errands: List[Callable[[], None]] = []
        self.own_breakpoints: List[gdb.Breakpoint] = []
        self.is_interrupted = False

    def later(self, errand: Callable[[], None]) -> bool:
        """For a breakpoint's stop(), which must not change GDB's state, and returns our result."""
        self.errands.append(errand)
        return True

    def note_stop(self, event: gdb.StopEvent) -> None:
        self.event = event

    def note_exit(self, event: object) -> None:
        self.ending.status = getattr(event, "exit_code", None)
        killer = gdb.convenience_variable("_exitsignal")
        if self.ending.status is None and killer is not None:
            self.ending.status = 128 + int(killer)
        self.ending.has_failed = bool(self.ending.status)

    @contextlib.contextmanager
    def control(self) -> Iterator[None]:
        """Our breakpoints and settings last as long as this does."""
        gdb.set_convenience_variable("_exitsignal", None)
        gdb.events.stop.connect(self.note_stop)
        gdb.events.exited.connect(self.note_exit)
        try:
            with whole_stacks(), setting("suppress-cli-notifications", "on"), \
                    setting("print thread-events", "off"), setting("print inferior-events", "on"), \
                    setting("pagination", "off"):
                yield
        finally:
            gdb.events.stop.disconnect(self.note_stop)
            gdb.events.exited.disconnect(self.note_exit)
            for breakpoint in self.own_breakpoints:
                if breakpoint.is_valid():
                    breakpoint.delete()

    def resume(self, alarm: Alarm, due: int) -> None:
        self.event = None
        alarm.set(due)
        try:
            output = quietly("continue")
        finally:
            alarm.set(None)
        self.ending.children += output.count("[Detaching after ")
        for line in output.splitlines():
            if not line.startswith(CHATTER):
                show(line)
        while self.errands and target.connection():
            self.errands.pop(0)()

    def loop(self, alarm: Alarm, interval: Optional[int], tick: Callable[[int, int], None]) -> None:
        deadline = time.monotonic_ns() + self.duration if self.duration else NEVER
        while not self.is_interrupted:
            resumed = time.monotonic_ns()
            # A fixed pace could keep step with the program's own.
            due = resumed + int(interval * random.uniform(0.5, 1.5)) if interval else NEVER
            self.resume(alarm, min(due, deadline))
            hit = breakpoints_of(self.event)
            if alarm.caused(self.event):
                tick(resumed, max(alarm.answer(), resumed))
                if alarm.must_end or time.monotonic_ns() >= deadline:
                    return
            elif signal_of(self.event) == alarm.signal and \
                    (self.hang_up is not None or Alarm.owed == alarm.pid):
                alarm.answer()
            elif not hit or any(one not in self.own_breakpoints for one in hit):
                self.explain_stop(alarm)
                return

    def settle(self, alarm: Alarm) -> None:
        """Leave no signal of ours behind. After Ctrl-C, one may still be on its way."""
        is_at_rest = self.is_interrupted or signal_of(self.event) == "SIGINT"
        if alarm.rang_at and alarm.is_local and is_at_rest and not alarm.caused(self.event):
            self.resume(alarm, NEVER)
        if alarm.caused(self.event):
            alarm.answer()

    def explain_stop(self, alarm: Alarm) -> None:
        if signal_of(self.event) == alarm.signal:
            show(f"Program received signal {alarm.signal}.")
        self.ending.has_failed |= signal_of(self.event) in CRASHES
        for breakpoint in breakpoints_of(self.event):
            if breakpoint not in self.own_breakpoints:
                show(f"Breakpoint {breakpoint.number}" if breakpoint.is_valid() else "Breakpoint")
        if self.event:
            gdb.write(quietly("frame"))

    def run(self, interval: Optional[int] = None,
            tick: Callable[[int, int], None] = lambda resumed, stopped: None) -> Ending:
        """About every `interval`, stop the program and tell `tick` from when to when it ran."""
        if not target.connection():
            target.start()
        start = time.monotonic_ns()
        with Alarm(self.hang_up) as alarm:
            if interval or self.duration:
                alarm.check_harmless()
            try:
                self.loop(alarm, interval, tick)
            except KeyboardInterrupt:
                self.is_interrupted = True
            except gdb.error as error:
                # Such as a lost connection. What was collected is still worth keeping.
                show(str(error).split("\n")[0])
            with contextlib.suppress(KeyboardInterrupt, gdb.error):
                self.settle(alarm)
        self.ending.elapsed = time.monotonic_ns() - start
        return self.ending
