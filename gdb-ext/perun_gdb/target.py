"""What GDB is connected to."""

import contextlib
import os
import re
import shutil
import tempfile
from argparse import Namespace
from typing import List, Optional

import gdb

from .console import Failure, quietly, setting
from .stacks import real_path

YAMA_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
DELETED = " (deleted)"
copies: List["tempfile.TemporaryDirectory[str]"] = []  # they last as long as GDB does


def connection() -> Optional[str]:
    """Such as "native", "remote" or "core"; None if there is no process."""
    inferior = gdb.selected_inferior()
    return inferior.connection.type if inferior.pid and inferior.connection else None


def program() -> str:
    return real_path(gdb.current_progspace().filename or "program")


def arguments() -> str:
    """For a shell. The parameter "args" lacks those that came with --args."""
    return quietly("show args").partition('"')[2].rpartition('"')[0]


def command_line() -> str:
    inferior = gdb.selected_inferior()
    if inferior.pid and (inferior.was_attached or connection() != "native"):
        return f"[{'core of ' * (connection() == 'core')}pid {inferior.pid}]"
    return f"{program()} {arguments()}".strip()


def require_program() -> None:
    if not connection() and not gdb.current_progspace().filename:
        raise Failure("there is no program; use 'file PROGRAM', 'attach PID' or 'target remote'")


def require_stopped() -> None:
    if any(thread.is_running() for thread in gdb.selected_inferior().threads()):
        raise Failure("the program is running; use 'interrupt -a' first")


def yama_objection(is_child: bool) -> Optional[str]:
    try:
        with open(YAMA_SCOPE) as file:
            scope = int(file.read())
    except OSError:
        return None
    if scope == 3:
        return "Yama forbids ptrace until the next boot; boot without kernel.yama.ptrace_scope=3"
    if os.geteuid() and scope > is_child:
        return "Yama forbids it; run 'sudo sysctl kernel.yama.ptrace_scope=0', or use sudo"
    return None


def why_forbidden(pid: int) -> str:
    """Why ptrace was not permitted, and how to allow it."""
    with open(f"/proc/{pid}/status", errors="replace") as status:
        fields = dict(line.split(":", 1) for line in status)
    tracer, owner = int(fields["TracerPid"]), int(fields["Uid"].split()[0])
    if tracer:
        return f"process {tracer} traces it already; detach that first"
    if os.geteuid() not in (0, owner):
        return "it belongs to another user; use sudo"
    return yama_objection(is_child=False) or \
        "ptrace is not permitted; use sudo, and give a container --cap-add=SYS_PTRACE"


def start() -> None:
    """Start the program, and stop it at its first instruction."""
    objection = yama_objection(is_child=True)
    try:
        quietly("starti")
    except gdb.error as error:
        raise Failure(f"cannot start the program: {objection or error}") from None


def load_replaced_program(pid: int) -> None:
    """A program that was rebuilt or upgraded as it ran can still be read through /proc."""
    with contextlib.suppress(OSError):
        path = os.readlink(f"/proc/{pid}/exe")
        if path.endswith(DELETED):
            copies.append(tempfile.TemporaryDirectory(prefix="perun-"))
            copy = os.path.join(copies[-1].name, os.path.basename(path[:-len(DELETED)]))
            shutil.copyfile(f"/proc/{pid}/exe", copy)
            quoted = re.sub(r"([^\w/])", r"\\\1", copy)
            if copy.isprintable():
                quietly(f"with confirm off -- file {quoted}")


def attach(pid: int) -> None:
    if connection():
        raise Failure("GDB has a process already; leave out --pid, or use 'detach' first")
    load_replaced_program(pid)
    try:
        with setting("suppress-cli-notifications", "on"):
            quietly(f"attach {pid}")
    except gdb.error as error:
        is_forbidden = "not permitted" in str(error) or "Permission denied" in str(error)
        cause = why_forbidden(pid) if is_forbidden else str(error).split("\n")[-1]
        raise Failure(f"cannot attach to process {pid}: {cause}") from None


def attach_for_good(options: Namespace) -> List[str]:
    attach(options.process)
    return [f"attached to process {options.process}, which is stopped now"]


def let_go() -> None:
    if connection():
        with contextlib.suppress(gdb.error):
            quietly("detach")
