"""perun cost and perun break: from the store back into the debugger."""

import json
import os
import subprocess
from argparse import Namespace
from typing import Any, Dict, List, Optional

import gdb

from . import target
from .console import PERUN, Failure, counted, say, show
from .library import amount
from .profile import Namer
from .stacks import Layout

Json = Dict[str, Any]


def ask(options: Namespace, *words: str) -> Json:
    """The answer of a command, so that profiles are named and judged as on the command line."""
    chosen = [f"--{name}={getattr(options, name)}" for name in ("store", "metric")
              if getattr(options, name)]
    done = subprocess.run([PERUN, words[0], "--json", *chosen, *words[1:]], capture_output=True,
                          stdin=subprocess.DEVNULL)
    messages = [line.replace("perun: ", "", 1) for line in os.fsdecode(done.stderr).splitlines()]
    if done.returncode:
        raise Failure(messages[-1] if messages else f"'perun {words[0]}' has failed")
    said = vars(options).setdefault("said", set())
    for message in messages:
        if message not in said:
            said.add(message)
            say(message)
    answer: Json = json.loads(done.stdout)
    return answer


def names(store: Optional[str]) -> List[str]:
    try:
        listing = ask(Namespace(store=store, metric=None), "list")
    except (Failure, OSError):
        return []
    return [profile["name"] for profile in listing["profiles"]]


def address_of(location: Optional[str]) -> int:
    if location:
        _, places = gdb.decode_line(location)
        if not places or not places[0].pc:
            raise Failure(f"there is no code at '{location}'; name a function")
        return places[0].pc
    if not target.connection():
        raise Failure("there is no current function; run the program, or name a function")
    frame = gdb.selected_frame()
    newer = frame.newer()
    while newer and newer.type() == gdb.INLINE_FRAME:
        newer = newer.newer()
    # A caller's address is the one after its call, which may be in the next function.
    return frame.pc() - bool(newer and newer.type() != gdb.SIGTRAMP_FRAME)


def show_lines(annotation: Json, unit: str, address: int) -> None:
    here = gdb.find_pc_line(address)
    current = (os.path.basename(here.symtab.filename), here.line) if here.symtab else None
    file = None
    for line in annotation["lines"]:
        if line["file"] and line["file"] != file:
            file = line["file"]
            show(file)
        mark = "=>" * ((os.path.basename(line["file"] or ""), line["line"]) == current)
        share = f"{line['self'] / annotation['self']:.1%}" if line["self"] else ""
        text = (line["text"] or "").expandtabs() if line["line"] else "(no line)"
        show(f"{mark:2} {amount(line['self'], unit) if line['self'] else '':>10} {share:>6} "
             f"{line['line'] or '':>6}  {text}".rstrip())


def cost(options: Namespace) -> List[str]:
    Layout.forget()
    address = address_of(options.function)
    identity = Namer().function(address)
    name, profile = identity[0], options.profile or os.path.basename(target.program())
    if not options.profile and profile not in names(options.store):
        raise Failure(f"the store has no '{profile}'; name a profile, or record one")

    def ours(rows: List[Json]) -> List[Json]:
        """A profile may be of another build, or from a source that knows only names."""
        namesakes = [row for row in rows if row["name"] == name]
        exact = [row for row in namesakes if [row["object"], row["file"] or ""] == identity[1:]]
        return exact or [row for row in namesakes if (row["file"] or "") in ("", identity[2])][:1]

    report = ask(options, "report", "--", profile)
    functions = ours(report["functions"])
    if not functions or name == "[unknown]":
        raise Failure(f"'{profile}' has no cost for '{name}'")
    show(f"{name} in {functions[0]['object'] or identity[1]}, from '{profile}':")
    for metric in report["metrics"]:
        own, total = (functions[0][kind][metric["name"]] for kind in ("self", "total"))
        if total:
            show(f"  {metric['name']}: {amount(own, metric['unit'])} "
                 f"({own / metric['total']:.1%}) itself, {amount(total, metric['unit'])} "
                 f"({total / metric['total']:.1%}) with callees")
    if functions[0]["self"][report["metrics"][0]["name"]]:
        try:
            annotations = ask(options, "report", f"--annotate={name}", "--", profile)
        except Failure as failure:
            return [str(failure)]
        for annotation in ours(annotations["annotations"]):
            show_lines(annotation, report["metrics"][0]["unit"], address)
    return []


def break_at(function: Json) -> gdb.Breakpoint:
    """An explicit location, so that no name is read as a condition."""
    name, file = function["name"], function["file"]
    is_known = file and any(symbol.symtab and os.path.basename(symbol.symtab.filename) == file
                            for symbol in gdb.lookup_static_symbols(name))
    if is_known:
        return gdb.Breakpoint(function=name, source=file, qualified=True)
    return gdb.Breakpoint(function=name, qualified=True)


def is_breakable(function: Json) -> bool:
    """Not the kernel's, nor a made-up frame, nor one whose name GDB would print raw."""
    return function["name"].isprintable() and not function["name"].startswith("[") and \
        not (function["object"] or "").startswith("[") and "@" not in function["name"]


def break_at_regressions(options: Namespace) -> List[str]:
    target.require_program()
    diff = ask(options, "diff", "--", options.base, options.target)
    metric = diff["metrics"][0]
    rows = [row for row in diff["functions"] if row["metric"] == metric["name"]]
    worse = sorted((row for row in rows if row["verdict"] == "worse"),
                   key=lambda row: -abs(float(row["target"] - row["base"])))
    chosen = [row for row in worse if is_breakable(row)]
    for row in chosen[:options.limit]:
        breakpoint = break_at(row)
        show(f"  {breakpoint.number}: {row['name']}, {metric['name']} from "
             f"{amount(row['base'], metric['unit'])} to {amount(row['target'], metric['unit'])}")
    if not worse:
        unclear = sum(row["verdict"] == "unclear" for row in rows)
        return [f"no function is worse in {metric['name']}"
                + f"; {unclear} are unclear, and more runs may decide them" * bool(unclear)]
    return [f"set {counted(min(len(chosen), options.limit), 'breakpoint')} for "
            f"{counted(len(worse), 'regression')}"]
