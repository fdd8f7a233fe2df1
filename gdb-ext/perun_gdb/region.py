"""perun region: a profiler counts only between two places, or in the calls of one function."""

import contextlib
import itertools
from argparse import Namespace
from typing import Dict, List, Optional, Set, Tuple

import gdb

from . import library, target
from .console import Failure, counted
from .probes import CallProbe, Probe
from .profile import Metric, Profile
from .runner import Runner
from .stacks import real_frames
from .switches import Switch, open_switch


def stack_pointer(frame: gdb.Frame) -> int:
    return int(frame.read_register("sp"))


class Regions:
    """The profiler is on while any thread is inside a region."""

    def __init__(self, runner: Runner, switch: Switch) -> None:
        self.runner, self.switch = runner, switch
        self.count = 0
        self.is_on = False
        # By thread: the address and stack pointer at which its outermost call returns.
        self.inside: Dict[int, Optional[Tuple[int, int]]] = {}
        self.return_addresses: Set[int] = set()

    def follow(self) -> None:
        if self.is_on != bool(self.inside):
            self.is_on = not self.is_on
            self.switch.send("resume" if self.is_on else "pause")

    def begin(self, end: Optional[Tuple[int, int]] = None) -> bool:
        thread = gdb.selected_thread().num
        self.count += thread not in self.inside
        self.inside[thread] = end
        return not self.is_on and self.runner.later(self.follow)

    def end(self) -> bool:
        self.inside.clear()
        return self.is_on and self.runner.later(self.follow)

    def enter_call(self) -> bool:
        if gdb.newest_frame().type() == gdb.INLINE_FRAME:
            return self.runner.later(refuse_inlined)
        caller = next(itertools.islice(real_frames(), 1, None), None)
        if not caller:
            return self.begin()
        address, pointer = caller.pc(), stack_pointer(caller)
        outer = self.inside.get(gdb.selected_thread().num)
        if outer and pointer < outer[1]:
            return False
        # One lasting breakpoint for each caller: GDB slows down if every call brings a new one.
        is_new = address not in self.return_addresses
        if is_new:
            self.return_addresses.add(address)
            self.runner.later(lambda: self.watch_return(address))
        return self.begin((address, pointer)) or is_new

    def watch_return(self, address: int) -> None:
        Probe(self.runner, f"*{address:#x}", self.leave_call)

    def leave_call(self) -> bool:
        thread = gdb.selected_thread().num
        outer = self.inside.get(thread)
        if not outer or stack_pointer(gdb.newest_frame()) < outer[1]:
            return False
        del self.inside[thread]
        return not self.inside and self.runner.later(self.follow)


def refuse_inlined() -> None:
    raise Failure("the function is inlined here, so it has no return; give two lines instead")


def run(options: Namespace) -> List[str]:
    runner = Runner(options.duration)
    # Nothing is added to it, but it refuses a bad name or store before the program runs.
    Profile(options, Metric("", "", library.EXACT))
    with open_switch(options) as switch, runner.control():
        regions = Regions(runner, switch)
        if options.end:
            probes = [Probe(runner, options.begin, regions.begin),
                      Probe(runner, options.end, regions.end)]
        else:
            probes = [CallProbe(runner, options.begin, regions.enter_call)]
        runner.run()
        missing = [probe.location for probe in probes if not probe.was_found()]
        is_open = regions.is_on
        if is_open and target.connection():
            with contextlib.suppress(Failure, gdb.error):
                switch.send("pause")
    if not regions.count:
        raise Failure(f"GDB found no '{missing[0]}'" if missing else
                      f"the program did not reach '{options.begin}'")
    return [*(f"warning: GDB found no '{location}'" for location in missing),
            f"the program passed through {counted(regions.count, 'region')}"
            + ", and did not leave the last" * is_open, *switch.report]
