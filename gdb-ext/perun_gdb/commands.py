"""The table of commands, which gives their parsers, their help and their completion."""

import argparse
import importlib
import os
from typing import Any, Dict, List, NamedTuple, NoReturn, Optional, Tuple, Union

import gdb

from .console import Failure, held_signals, printable, say


def duration(text: str) -> int:
    from .library import call
    nanoseconds: int = call("bridge_duration", text)
    if not 0 < nanoseconds < 2**60:
        raise Failure(f"'{text}' is not a duration; write it like 10s or 500ms")
    return nanoseconds


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise Failure(f"'{text}' is not a number above 0")
    return int(text)


Argument = Tuple[str, Dict[str, Any]]


def argument(name: str, value: Optional[str], help: str, **more: Any) -> Argument:
    kind = {"metavar": value} if value else {"action": "store_true"}
    return name, {"help": help, **kind, **more}


STORE = argument("--store", "FILE", "the store; else $PERUN_STORE, else the repository's",
                 type=os.path.expanduser)
METRIC = argument("--metric", "METRIC", "another metric than the first")
DURATION = argument("--duration", "TIME", "stop after this long, such as 10s", type=duration)
COLLECTING = [
    argument("--pid", "PID", "attach to this process first, and detach at the end", type=positive),
    argument("--name", "PROFILE", "the profile to add to; else the program's name"),
    argument("--label", "KEY=VALUE", "attach a label; may be repeated", action="append",
             default=[]),
    STORE,
    argument("--symfs", "DIR", "look for binaries here first", type=os.path.expanduser),
    argument("--inline", None, "read the distribution's debug files too"),
    argument("--no-lines", None, "do not look up source lines and inlined functions"),
]
UNTIL = "The program runs until it ends or stops, as for Ctrl-C or one of your breakpoints."


class Definition(NamedTuple):
    entry: str  # MODULE.FUNCTION, which takes the options and gives lines to say
    description: str
    arguments: List[Argument]


DEFINITIONS = {
    "sample": Definition(
        "sample.run",
        f"Sample the stacks of all threads, sleeping ones too, and store them.\n{UNTIL}",
        [argument("--interval", "TIME", "between samples, on average; 50ms", type=duration,
                  default="50ms"), DURATION, *COLLECTING]),
    "snapshot": Definition(
        "snapshot.run",
        "Show and store the stacks of all threads, equal ones grouped.\n"
        "This works on a stopped process and on a core file.",
        [argument("--no-store", None, "only show them"), *COLLECTING]),
    "count": Definition(
        "count.run",
        f"Count the calls of functions by stack, and store them.\n{UNTIL}",
        [argument("functions", "FUNCTION", "or any other place that 'break' takes", nargs="+"),
         argument("--value", "[NAME=]EXPR", "keep its value at each call; may be repeated",
                  action="append", default=[]), DURATION, *COLLECTING]),
    "region": Definition(
        "region.run",
        f"Profile only between two places, or inside the calls of one function.\n{UNTIL}",
        [argument("begin", "BEGIN", "a place as for 'break'; without END, a function"),
         argument("end", "END", "where the profiler pauses again", nargs="?"),
         argument("--with", "COLLECTOR", "perf, or valgrind for exact counts", dest="collector",
                  choices=("perf", "valgrind")),
         argument("--record-arg", "WORD", "one more word for 'perun record'; may be repeated",
                  action="append", default=[]), DURATION, *COLLECTING]),
    "attach": Definition(
        "target.attach_for_good",
        "Attach to a process, or say how to allow that.",
        [argument("process", "PID", "the process", type=positive)]),
    "cost": Definition(
        "stored.cost",
        "Show the stored cost of the current function and of its lines.",
        [argument("profile", "PROFILE", "else the one with the program's name", nargs="?"),
         argument("--function", "FUNCTION", "another function than the selected frame's"),
         METRIC, STORE]),
    "break": Definition(
        "stored.break_at_regressions",
        "Set breakpoints on the functions that got worse by the most.",
        [argument("base", "BASE", "a profile, as for 'perun diff'"),
         argument("target", "TARGET", "the profile to compare with it"),
         argument("--limit", "N", "at most this many; 5", type=positive, default=5),
         METRIC, STORE]),
}


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str) -> None:
        super().__init__(f"perun {name}", add_help=False, allow_abbrev=False)
        for word, settings in DEFINITIONS[name].arguments:
            self.add_argument(word, **settings)
        self.set_defaults(pid=None, allow_empty=False)

    def error(self, message: str) -> NoReturn:
        raise Failure(f"{message}; see 'help {self.prog}'")


def execute(name: str, options: argparse.Namespace) -> List[str]:
    from . import target
    module, function = DEFINITIONS[name].entry.split(".")
    run = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    if options.pid:
        target.attach(options.pid)
    try:
        lines: List[str] = run(options)
        return lines
    finally:
        if options.pid:
            target.let_go()


class Subcommand(gdb.Command):
    def __init__(self, name: str) -> None:
        self.name, self.parser = name, Parser(name)
        self.__doc__ = f"{DEFINITIONS[name].description}\n\n{self.parser.format_help().rstrip()}"
        super().__init__(f"perun {name}", gdb.COMMAND_USER)

    def invoke(self, text: str, from_tty: bool) -> None:
        self.dont_repeat()
        words = gdb.string_to_argv(text)
        if "--help" in words or "-h" in words:
            gdb.execute(f"help perun {self.name}")
            return
        try:
            for line in execute(self.name, self.parser.parse_intermixed_args(words)):
                say(line)
        except (Failure, gdb.error, OSError) as failure:
            raise gdb.GdbError(f"perun: {printable(str(failure))}") from None
        finally:
            if held_signals:
                os.kill(os.getpid(), held_signals.pop())

    def complete(self, text: str, word: Optional[str]) -> Union[int, List[str]]:
        *before, last = text.split(" ")
        arguments = dict(DEFINITIONS[self.name].arguments)
        settings = arguments.get(before[-1], {}) if before and before[-1][:1] == "-" else {}
        if "metavar" not in settings:
            settings = next((one for name, one in arguments.items() if name[0] != "-"), {})
        kind = settings.get("metavar")
        if last.startswith("-") or not kind:
            choices = [name for name in arguments if name.startswith("-")]
        elif kind in ("FUNCTION", "BEGIN"):
            return gdb.COMPLETE_LOCATION
        elif kind in ("FILE", "DIR"):
            return gdb.COMPLETE_FILENAME
        elif kind.endswith("EXPR"):
            return gdb.COMPLETE_EXPRESSION
        elif kind in ("PROFILE", "BASE"):
            choices = importlib.import_module(f"{__package__}.stored").names(None)
        else:
            choices = settings.get("choices", [])
        # GDB replaces only what follows the last of its own word breaks.
        kept = len(last) - len(word or "")
        return [one[kept:] for one in choices if one.startswith(last) and one.isprintable()]


class Prefix(gdb.Command):
    """Profile the program, and use stored profiles."""

    def invoke(self, text: str, from_tty: bool) -> None:
        if text:
            raise gdb.GdbError(f"perun: unknown command '{printable(text)}'; see 'help perun'")
        gdb.execute("help perun")


def register() -> None:
    Prefix("perun", gdb.COMMAND_USER, gdb.COMPLETE_NONE, True)
    for name in DEFINITIONS:
        Subcommand(name)
