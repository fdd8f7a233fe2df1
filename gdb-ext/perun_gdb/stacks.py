"""Stacks as addresses, and the files that those are in."""

import bisect
import contextlib
import os
import re
from typing import Iterator, List, NamedTuple, Optional, Tuple

import gdb

from .console import quietly, setting

MAX_FRAMES = 4096
# GDB makes these up from debug information. The namer adds inlined frames itself.
VIRTUAL_FRAMES = (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME)
PROPER_ENDS = (gdb.FRAME_UNWIND_NO_REASON, gdb.FRAME_UNWIND_OUTERMOST, gdb.FRAME_UNWIND_NULL_ID)

FILE_HEADING = re.compile(r"(?:Exec|Object|Core) file: `(.*)', file type")
CODE_SECTION = re.compile(r" *\[\d+\] +(\w+)->(\w+) at (\w+): .* LOAD .*CODE")
FILE_MAPPING = re.compile(r"^(\w+)-(\w+) (\S+) (\w+) \S+ \d+ +(/.*?)(?: \(deleted\))?$", re.M)
BUILD_ID_NOTE = re.compile(rb"\x04\0\0\0(.)\0\0\0\x03\0\0\0GNU\0(.{20})", re.S)


class Section(NamedTuple):
    start: int
    end: int
    offset: int
    path: str
    build_id: str


def build_id_at(address: int) -> str:
    with contextlib.suppress(gdb.error):
        note = BUILD_ID_NOTE.search(bytes(gdb.selected_inferior().read_memory(address, 4096)))
        return note[2][:note[1][0]].hex() if note else ""
    return ""


def mapped_code() -> Iterator[Section]:
    """The code of a local process, also where its file has been replaced, as by an upgrade."""
    inferior, starts = gdb.selected_inferior(), {}
    if not inferior.pid or not inferior.connection or inferior.connection.type != "native":
        return
    with contextlib.suppress(OSError), open(f"/proc/{inferior.pid}/maps", "rb") as maps:
        for found in FILE_MAPPING.finditer(os.fsdecode(maps.read())):
            start, end, offset = (int(found[group], 16) for group in (1, 2, 4))
            path = found[5]
            if not offset and found[3].startswith("r") and found[3].endswith("p"):
                starts[path] = start
            if "x" in found[3] and path in starts and (build_id := build_id_at(starts[path])):
                yield Section(start, end, offset, path, build_id)


def is_other_build(known: Section, real: Section) -> bool:
    return bool(known.build_id) and not known.build_id.startswith(real.build_id)


class Layout:
    """Where code is loaded at one time. Unlike /proc, GDB knows this for every kind of target."""

    _current: Optional["Layout"] = None

    def __init__(self) -> None:
        ids = {file.filename: file.build_id or "" for file in gdb.objfiles()}
        self.sections: List[Section] = []
        path = build_id = ""
        for line in quietly("maintenance info sections -all-objects CODE").split("\n"):
            if heading := FILE_HEADING.match(line):
                path = real_path(heading[1])
                build_id = ids.get(heading[1], ids.get(path, ""))
                path = "" if line.startswith("Core") else path
            elif path and (section := CODE_SECTION.match(line)):
                start, end, offset = (int(number, 16) for number in section.groups())
                self.sections.append(Section(start, end, offset, path, build_id))
        self.outdated: List[str] = []
        for real in mapped_code():
            # GDB may have read a newer file, or not have heard of this one yet.
            inside = [one for one in self.sections if one.start < real.end and real.start < one.end]
            alike = [one for one in self.sections if one.path == real.path] + inside
            if any(is_other_build(one, real) for one in alike):
                self.outdated.append(real.path)
            if not inside or is_other_build(inside[0], real):
                self.sections = [one for one in self.sections if one not in inside] + [real]
        self.sections.sort()
        self.starts = [section.start for section in self.sections]

    @classmethod
    def current(cls) -> "Layout":
        cls._current = cls._current or Layout()
        return cls._current

    @classmethod
    def forget(cls, event: object = None) -> None:
        cls._current = None

    def is_loader(self, address: int) -> bool:
        section = self.find(address)
        return bool(section and os.path.basename(section.path).startswith("ld-"))

    def find(self, address: int) -> Optional[Section]:
        index = bisect.bisect_right(self.starts, address) - 1
        return self.sections[index] if index >= 0 and address < self.sections[index].end else None


gdb.events.new_objfile.connect(Layout.forget)
gdb.events.clear_objfiles.connect(Layout.forget)


def real_path(name: str) -> str:
    """GDB keeps the name that the loader asked for; perf has that of the file itself."""
    if name.startswith("system-supplied DSO"):
        return "[vdso]"
    return os.path.realpath(re.sub("^target:", "", name))


class Stack(NamedTuple):
    addresses: Tuple[int, ...]  # leaf first; each is inside its instruction
    is_truncated: bool
    layout: Layout


class Thread(NamedTuple):
    pid: int
    tid: int
    name: str


@contextlib.contextmanager
def whole_stacks() -> Iterator[None]:
    """Stacks reach the entry point, as perf's do."""
    Layout.forget()
    with setting("backtrace past-main", "on"), setting("backtrace past-entry", "on"), \
            setting("backtrace limit", "unlimited"):
        yield


def real_frames() -> Iterator[gdb.Frame]:
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    while frame:
        if frame.type() not in VIRTUAL_FRAMES:
            yield frame
        frame = frame.older()


def is_mapped(address: int) -> bool:
    try:
        return bool(gdb.selected_inferior().read_memory(address, 1))
    except gdb.error:
        return False


def current_stack() -> Stack:
    addresses: List[int] = []
    is_whole, layout = False, Layout.current()
    # A stack that GDB cannot follow is marked, and counted when it is stored.
    with contextlib.suppress(gdb.error):
        has_called = False
        for frame in real_frames():
            if len(addresses) == MAX_FRAMES:
                break
            if addresses and not layout.find(frame.pc()):
                # The loader's start and a thread's first steps do not say that they are outermost.
                is_whole = not frame.pc() or layout.is_loader(addresses[-1])
                if is_whole or not is_mapped(frame.pc()):
                    break
            is_signal = frame.type() == gdb.SIGTRAMP_FRAME
            addresses.append(max(frame.pc() - (has_called and not is_signal), 0))
            has_called = not is_signal
        else:
            is_whole = bool(addresses) and frame.unwind_stop_reason() in PROPER_ENDS
    return Stack(tuple(addresses or [0]), not is_whole, layout)


def describe(thread: gdb.InferiorThread) -> Thread:
    pid, lwp, tid = thread.ptid
    return Thread(pid, (lwp or tid or pid) & 0x7fffffff, thread.name or "")


def each_thread() -> Iterator[gdb.InferiorThread]:
    """Select each thread in turn, and then again what was selected."""
    selected = gdb.selected_thread()
    try:
        for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num):
            if thread.is_valid() and thread.is_stopped():
                thread.switch()
                yield thread
    finally:
        if selected and selected.is_valid():
            selected.switch()
