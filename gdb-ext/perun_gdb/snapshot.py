"""perun snapshot: all threads at this instant, those with equal stacks together."""

import os
import time
from argparse import Namespace
from typing import Dict, List, Optional

import gdb

from . import library, target
from .console import Failure, counted, show
from .profile import Metric, Namer, Profile
from .runner import Ending
from .stacks import Stack, Thread, current_stack, describe, each_thread, whole_stacks

SHOWN_THREADS = 8


def frame_text(namer: Namer, address: int) -> str:
    name, binary, _ = namer.function(address)
    line = gdb.find_pc_line(address)
    if line.symtab:
        return f"{name}  {os.path.basename(line.symtab.filename)}:{line.line}"
    return f"{name}  {binary}" + f" {address:#x}" * (name == "[unknown]")


def show_group(namer: Namer, stack: Stack, members: List[str]) -> None:
    more = ", ..." * (len(members) > SHOWN_THREADS)
    show(f"{counted(len(members), 'thread')}: {', '.join(members[:SHOWN_THREADS])}{more}")
    for address in stack.addresses:
        show(f"    {frame_text(namer, address)}")
    if stack.is_truncated:
        show("    [truncated]")
    show()


def run(options: Namespace) -> List[str]:
    if not target.connection():
        raise Failure("there are no threads; use 'run', 'attach PID' or 'core FILE' first")
    target.require_stopped()
    profile: Optional[Profile] = None
    if not options.no_store:
        profile = Profile(options, Metric("threads", "count", library.EXACT))

    now, selected = time.monotonic_ns(), gdb.selected_frame().level()
    stacks: Dict[Thread, Stack] = {}
    groups: Dict[Stack, List[str]] = {}
    with whole_stacks():
        for thread in each_thread():
            stack = stacks[describe(thread)] = current_stack()
            groups.setdefault(stack, []).append(f"{thread.num} {thread.name or ''}".strip())
    gdb.execute(f"select-frame level {selected}")

    namer = Namer(options.symfs)
    for stack in sorted(groups, key=lambda stack: -len(groups[stack])):
        show_group(namer, stack, groups[stack])
    if not profile:
        return []
    profile.make_snapshot(now)
    for described, stack in stacks.items():
        profile.add(described, stack, when=now)
    return profile.store(Ending())
