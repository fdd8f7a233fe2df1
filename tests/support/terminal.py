"""Runs the command on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import termios
import tty
import unicodedata


@contextlib.contextmanager
def terminal(columns=80):
    """Gives the end to read, as a file, and the descriptor for the command."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as device:
        yield screen, device


def read_to_end(screen):
    shown = b""
    with contextlib.suppress(OSError):  # EIO, once the last writer has gone
        while block := os.read(screen.fileno(), 65536):
            shown += block
    return shown.decode()


def on_terminal(perun, *args, columns=80, env=None):
    """What the command writes to a standard output that is a terminal."""
    with terminal(columns) as (screen, device):
        with perun.start(*args, stdout=device, env={"TERM": "xterm", **(env or {})}) as process:
            device.close()
            shown = read_to_end(screen)
            assert process.wait() == 0, process.stderr.read()
    return shown


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)
