"""Breakpoints of our own, which the user does not see."""

import re
from typing import Callable, Dict, Optional, Set

import gdb

from .console import Failure, quietly
from .runner import Runner


class Probe(gdb.Breakpoint):
    """Calls `action` at each hit, and stops the program only if that returns True."""

    def __init__(self, runner: Runner, location: str, action: Callable[[], bool]) -> None:
        try:
            super().__init__(location, internal=True)
        except gdb.error as error:
            raise Failure(f"cannot break at '{location}': {error}") from None
        self.runner, self.action = runner, action
        self.silent = True
        self.was_hit = False
        runner.own_breakpoints.append(self)

    def stop(self) -> bool:
        self.was_hit = True
        try:
            return self.action()
        except KeyboardInterrupt:
            self.runner.is_interrupted = True
            return True

    def was_found(self) -> bool:
        return self.was_hit or not self.pending


def entry_before_loop(address: int) -> Optional[int]:
    """The start of the function at `address`, if the function also jumps to that address."""
    try:
        listing = quietly(f"disassemble {address:#x}")
    except gdb.error:
        return None
    entry = re.search(r"(0x\w+) <\+0>:", listing)
    if entry and re.search(rf":\t(?!call|bl\s|lea).*\b{address:#x} <", listing):
        return int(entry[1], 16) if int(entry[1], 16) != address else None
    return None


class CallProbe(Probe):
    """Acts once for each call of a function.

    GDB breaks after the prologue, where arguments can be read. That may be the head of a loop;
    then a second breakpoint, at the entry, tells a new call from a new turn.
    """

    def __init__(self, runner: Runner, function: str, on_call: Callable[[], bool]) -> None:
        super().__init__(runner, function, self.hit)
        self.on_call = on_call
        self.names_function = not re.match(r"\*|(.*[^:]:)?[-+]?\d+$", function)
        self.is_loop: Dict[int, bool] = {}
        self.entered: Set[int] = set()

    def hit(self) -> bool:
        frame = gdb.newest_frame()
        address, thread = frame.pc(), gdb.selected_thread().num
        if address not in self.is_loop:
            is_entry = self.names_function and frame.type() == gdb.NORMAL_FRAME
            entry = entry_before_loop(address) if is_entry else None
            self.is_loop[address] = entry is not None
            if entry is not None:
                self.runner.later(lambda: self.watch_entry(entry or 0))
                self.on_call()
                return True
        if self.is_loop[address]:
            if thread not in self.entered:
                return False
            self.entered.remove(thread)
        return self.on_call()

    def watch_entry(self, address: int) -> None:
        Probe(self.runner, f"*{address:#x}", self.enter)

    def enter(self) -> bool:
        self.entered.add(gdb.selected_thread().num)
        return False
