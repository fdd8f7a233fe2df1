"""Talking to GDB and to its user."""

import contextlib
import os
from typing import Iterator, List

import gdb

# This file is in PREFIX/lib/perun/gdb/perun_gdb.
HERE = os.path.dirname(os.path.realpath(__file__))
PERUN = os.path.normpath(os.path.join(HERE, "../../../../bin/perun"))

# Those that asked GDB to end during a command. They take effect once its run is stored.
held_signals: List[int] = []


class Failure(Exception):
    """One line: what went wrong, and what to do."""


def printable(text: str) -> str:
    """Names come from programs and profiles, and must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(line: str = "") -> None:
    encoding = gdb.host_charset()
    gdb.write(printable(line).encode(encoding, "backslashreplace").decode(encoding) + "\n")


def say(message: str) -> None:
    show(f"perun: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quietly(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


@contextlib.contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    """Change a switch or a limit for a while."""
    old = gdb.parameter(name)
    quietly(f"set {name} {value}")
    try:
        yield
    finally:
        word = {True: "on", False: "off"}[old] if isinstance(old, bool) else old or "unlimited"
        quietly(f"set {name} {word}")
