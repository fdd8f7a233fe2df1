"""perun count: each call of some functions, with its stack and chosen values."""

import functools
import re
from argparse import Namespace
from typing import Dict, Iterator, List, Tuple

import gdb

from . import library
from .console import Failure, counted, setting
from .probes import CallProbe
from .profile import Event, FieldValue, Metric, Profile
from .runner import Runner
from .stacks import current_stack, describe

MAX_TEXT = 200


def name_and_expression(text: str) -> Tuple[str, str]:
    named = re.match(r"(\w+)=(?!=)(.*)", text)
    return (named[1], named[2]) if named else (text, text)


def evaluate(expression: str) -> FieldValue:
    value = gdb.parse_and_eval(expression)
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL):
        return int(value)
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value)
    if value.is_optimized_out:
        raise gdb.error("value has been optimized out")
    if kind.code == gdb.TYPE_CODE_PTR and kind.target().unqualified().name == "char" and value:
        return value.string("utf-8", "replace")[:MAX_TEXT]
    return value.format_string(max_elements=MAX_TEXT)[:MAX_TEXT]


class Counter:
    def __init__(self, profile: Profile, values: List[str]) -> None:
        self.profile = profile
        self.expressions = dict(map(name_and_expression, values))
        self.errors: Dict[str, List[str]] = {}

    def note_call(self, function: str) -> bool:
        fields = {}
        for name, expression in self.expressions.items():
            try:
                fields[name] = evaluate(expression)
            except gdb.error as error:
                self.errors.setdefault(expression, []).append(str(error).rstrip("."))
        self.profile.add(describe(gdb.selected_thread()), current_stack(),
                         event=Event(function, fields))
        return False

    def summary(self, function: str) -> Iterator[str]:
        events = [entry.event for entry in self.profile.entries
                  if entry.event and entry.event.name == function]
        yield f"{function}: {counted(len(events), 'call')}"
        for name in self.expressions:
            values = [event.fields.get(name) for event in events]
            numbers = [value for value in values if isinstance(value, (int, float))]
            if numbers:
                yield (f"{name} from {min(numbers):,} to {max(numbers):,}, "
                       f"mean {sum(numbers) / len(numbers):,.6g}")


def run(options: Namespace) -> List[str]:
    runner = Runner(options.duration)
    profile = Profile(options, Metric("calls", "count", library.EXACT))
    counter = Counter(profile, options.value)
    # GDB cannot run a function of the program while it decides whether to stop.
    with runner.control(), setting("may-call-functions", "off"):
        probes = {name: CallProbe(runner, name, functools.partial(counter.note_call, name))
                  for name in dict.fromkeys(options.functions)}
        ending = runner.run()
        missing = [name for name, probe in probes.items() if not probe.was_found()]
    absence = f"GDB found no function '{', '.join(missing)}'"
    if len(missing) == len(probes):
        raise Failure(f"{absence}, so nothing was stored; see 'info functions'")
    profile.lose("no_function", len(missing), absence)
    failures = "; ".join(f"'{expression}' has no value in {counted(len(errors), 'call')}: "
                         f"{errors[0]}" for expression, errors in counter.errors.items())
    profile.lose("no_value", sum(map(len, counter.errors.values())), failures)
    return [*("; ".join(counter.summary(name)) for name in probes if name not in missing),
            *profile.store(ending)]
