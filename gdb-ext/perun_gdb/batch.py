"""GDB's side of "perun record --with gdb"; cli/record_gdb.c is the other.

The request is words, each ended by NUL: the pid, "held" or "running", a command of ours and its
arguments. We answer in lines: "ready" once attached, then "say TEXT" and "error TEXT".
"""

import os
from typing import List

import gdb

from . import target
from .commands import Parser, execute
from .console import Failure, printable, quietly
from .runner import Runner


def answer(channel: int, line: str) -> None:
    os.write(channel, os.fsencode(printable(line)) + b"\n")


def record(channel: int, pid: int, is_held: bool, name: str, words: List[str]) -> List[str]:
    options = Parser(name).parse_intermixed_args(words)
    options.allow_empty = True
    Runner.hang_up = channel
    # Until its exec, a held program is a copy of perun, whose libraries are of no use.
    quietly(f"set auto-solib-add {'off' if is_held else 'on'}")
    target.attach(pid)
    quietly("handle all nostop noprint pass")
    quietly("handle SIGINT nostop noprint pass")
    answer(channel, "ready")
    if is_held:
        quietly("set auto-solib-add on")
        quietly("tcatch exec")
        quietly("continue")
    return execute(name, options)


def main(channel: int) -> None:
    request = b""
    while not request.endswith(b"\0\0") and (more := os.read(channel, 65536)):
        request += more
    pid, state, name, *words = map(os.fsdecode, request[:-2].split(b"\0"))
    try:
        # "record" stores the run again, and then says so itself, with the warnings.
        lines = [f"say {line}" for line in record(channel, int(pid), state == "held", name, words)
                 if not line.startswith(("warning: ", "stored "))]
    except (Failure, gdb.error, OSError) as failure:
        lines = [f"error {failure}"]
    finally:
        target.let_go()
    for line in lines:
        answer(channel, line)
