"""A run that is being collected. Names are found when it is stored, which keeps pauses short."""

import os
import time
from argparse import Namespace
from typing import Dict, List, NamedTuple, Optional, Tuple, Union

import gdb

from . import library, target
from .console import counted
from .library import call
from .runner import Ending
from .stacks import MAX_FRAMES, Layout, Stack, Thread, describe

FieldValue = Union[int, float, str]


class Metric(NamedTuple):
    name: str
    unit: str
    noise: int


class Event(NamedTuple):
    name: str
    fields: Dict[str, FieldValue]


class Entry(NamedTuple):
    time: int
    thread: Thread
    stack: Stack
    value: int
    event: Optional[Event]


class Namer:
    """Turns addresses into the library's places and functions."""

    def __init__(self, symfs: Optional[str] = None, depth: int = library.DEBUG_NONE) -> None:
        self.bridge = None
        is_local = target.connection() in (None, "native")
        self.bridge = call("bridge_create", symfs, depth, is_local)
        self.places: Dict[Tuple[Layout, int], int] = {}

    def __del__(self) -> None:
        call("bridge_free", self.bridge)

    def place(self, layout: Layout, address: int, pid: int) -> int:
        if (layout, address) not in self.places:
            found = layout.find(address)
            where = (found.path, found.build_id, pid, address - found.start + found.offset) \
                if found else (None, None, pid, address)
            self.places[layout, address] = call("bridge_place", self.bridge, *where)
        return self.places[layout, address]

    def function(self, address: int) -> List[str]:
        """Its name, object and file."""
        texts = (library.TEXT * 3)()
        place = self.place(Layout.current(), address, gdb.selected_inferior().pid)
        call("bridge_function", self.bridge, place, texts)
        return [os.fsdecode(text or b"") for text in texts]


class Profile:
    def __init__(self, options: Namespace, metric: Metric) -> None:
        """Fails at once if the run could not be stored."""
        depth = library.DEBUG_ALL if options.inline else \
            library.DEBUG_NONE if options.no_lines else library.DEBUG_OWN
        self.namer = Namer(options.symfs, depth)
        self.bridge = self.namer.bridge
        self.builder = call("bridge_builder", self.bridge)
        self.program, self.command = os.path.basename(target.program()), target.command_line()
        for label in options.label:
            call("bridge_label", self.bridge, label)
        call("bridge_aim", self.bridge, options.store, options.name or self.program)
        self.metric = call("perun_builder_metric", self.builder, *metric)
        self.entries: List[Entry] = []
        self.stacks: Dict[Stack, Stack] = {}
        self.threads: Dict[Thread, Thread] = {}
        self.is_snapshot = False
        if gdb.selected_thread():
            first = describe(gdb.selected_thread())
            self.threads[first] = first

    def add(self, thread: Thread, stack: Stack, value: int = 1, event: Optional[Event] = None,
            when: int = 0) -> None:
        self.entries.append(Entry(when or time.monotonic_ns(),
                                  self.threads.setdefault(thread, thread),
                                  self.stacks.setdefault(stack, stack), value, event))

    def label(self, key: str, value: str) -> None:
        call("perun_builder_label", self.builder, key, value)

    def lose(self, kind: str, count: int, message: str) -> None:
        call("bridge_loss", self.bridge, kind, count, message)

    def make_snapshot(self, when: int) -> None:
        """All entries describe this one instant."""
        call("perun_builder_snapshot", self.builder, when, library.THREADS)
        self.is_snapshot = True

    def write_event(self, entry: Entry, event: Event, context: int, thread: int) -> None:
        call("perun_builder_event", self.builder, entry.time, context, thread, library.MARKER,
             event.name)
        for key, value in event.fields.items():
            if isinstance(value, str):
                call("perun_builder_event_text", self.builder, key, value)
            elif isinstance(value, int) and -2**63 <= value < 2**63:
                call("perun_builder_event_integer", self.builder, key, value)
            else:
                call("bridge_event_real", self.bridge, key, float(value))

    def write_entries(self) -> None:
        pid = self.entries[0].thread.pid if self.entries else 0
        process = next((one.name for one in self.threads if one.tid == one.pid and one.name),
                       self.program)
        threads = {one: call("perun_builder_thread", self.builder, one.pid, one.tid, process,
                             one.name or process) for one in self.threads}
        places = {stack: (library.ID * len(stack.addresses))(
            *(self.namer.place(stack.layout, address, pid) for address in stack.addresses))
            for stack in self.stacks}
        for entry in self.entries:
            thread, stack = threads[entry.thread], entry.stack
            context = call("bridge_cost", self.bridge, places[stack], len(stack.addresses),
                           stack.is_truncated, entry.time, thread, self.metric, entry.value)
            if entry.event:
                self.write_event(entry, entry.event, context, thread)
            if self.is_snapshot:
                call("perun_builder_snapshot_entry", self.builder, context, thread, self.metric,
                     entry.value)

    def store(self, ending: Ending) -> List[str]:
        """Gives the lines that say what was stored, and what was lost."""
        self.write_entries()
        cut = sum(entry.stack.is_truncated for entry in self.entries)
        self.lose("cut_by_gdb", cut, f"{cut} of {len(self.entries)} stacks end in [truncated], as "
                  f"GDB could not follow them or they have over {MAX_FRAMES} frames")
        outdated = sorted({path for stack in self.stacks for path in stack.layout.outdated})
        self.lose("outdated_file", len(outdated),
                  f"GDB has read another build of {', '.join(outdated)} than the one that runs, so "
                  "its stacks are wrong; give it a copy of the old file, or name no program")
        self.lose("children", ending.children,
                  f"GDB follows one process, so the work of {counted(ending.children, 'fork')} "
                  "is missing; attach to the process that does it")
        status = library.NO_EXIT_STATUS if ending.status is None else ending.status
        report = call("bridge_store", self.bridge, self.program, self.command, status,
                      ending.has_failed)
        return [line[len("perun: "):] for line in report.splitlines()]
