"""Hands work from another thread to GDB's main one.

GDB 13 crashes at its exit if such work is still waiting, as it frees that after Python has ended.
A batch session cannot be made to run it first, so in this case we leave just before the crash.
"""

import atexit
import ctypes
import os
from typing import Callable, List

import gdb

waiting: List[Callable[[], None]] = []


def post(action: Callable[[], None]) -> None:
    waiting.append(action)
    gdb.post_event(lambda: waiting.pop(0)())


def leave(status: int) -> None:
    ctypes.CDLL(None).fflush(None)
    os._exit(status)


def before_exit(event: gdb.GdbExitingEvent) -> None:
    if waiting:
        atexit.register(leave, event.exit_code)


gdb.events.gdb_exiting.connect(before_exit)
