"""perun sample: where all threads are, by the wall clock."""

import statistics
import time
from argparse import Namespace
from typing import List, Optional

import gdb

from . import library
from .console import Failure, counted
from .library import amount
from .profile import Metric, Profile
from .runner import Runner
from .stacks import Layout, current_stack, describe, each_thread


class Sampler:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.pauses: List[int] = []
        self.layout: Optional[Layout] = None

    def is_held_by_gdb(self) -> bool:
        """A program that loads a library waits in the loader while GDB reads the symbols."""
        before, self.layout = self.layout, Layout.current()
        frame = gdb.newest_frame()
        return self.layout.is_loader(frame.pc()) and \
            (before is not self.layout or (frame.name() or "").endswith("_dl_debug_state"))

    def take(self, resumed: int, stopped: int) -> None:
        if self.is_held_by_gdb():
            return
        # All threads or none, should Ctrl-C come in between.
        for thread, stack in [(describe(one), current_stack()) for one in each_thread()]:
            self.profile.add(thread, stack, stopped - resumed, when=stopped)
        self.pauses.append(time.monotonic_ns() - stopped)


def run(options: Namespace) -> List[str]:
    runner = Runner(options.duration)
    profile = Profile(options, Metric("time", "ns", library.SAMPLED))
    sampler = Sampler(profile)
    with runner.control():
        ending = runner.run(options.interval, sampler.take)
    pauses = sampler.pauses
    if not pauses:
        if options.allow_empty or ending.has_failed:
            return profile.store(ending)
        raise Failure("the program stopped before the first sample, so nothing was stored; "
                      "choose a shorter --interval")
    pause = (f"{amount(statistics.median(pauses))} each (median; longest {amount(max(pauses))}), "
             f"{sum(pauses) / ending.elapsed:.1%} of the time")
    profile.label("gdb.pause", pause)
    threads = counted(len({entry.thread.tid for entry in profile.entries}), "thread")
    return [f"{counted(len(pauses), 'stop')} to sample {threads} paused the program for {pause}",
            *profile.store(ending)]
