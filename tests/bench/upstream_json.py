"""Profiles as upstream Perun's collectors lay them out, and saved as it saves them."""

import functools
import json
import re
from collections import defaultdict


def profile_of(collector, kind, unit, groups):
    """Each group is its common fields and its columns."""
    keyed = {f"{number}#0": group for number, group in enumerate(groups)}
    return {"header": {"type": kind, "cmd": "./work", "workload": "", "units": {kind: unit}},
            "collector_info": {"name": collector, "params": {}},
            "resources": {key: columns for key, (_, columns) in keyed.items()},
            "resource_type_map": {key: common for key, (common, _) in keyed.items()}}


def of_stacks(stacks):
    frame = functools.cache(lambda name: {"func": name})
    return profile_of("kperf", "time", "sample", (
        ({"uid": stack[-1], "command": "work", "trace": list(map(frame, stack[:-1]))},
         {"amount": [count]}) for stack, count in stacks.items()))


def of_calls(calls):
    """Its tracer keeps no stacks, and counts in microseconds."""
    functions = defaultdict(lambda: defaultdict(list))
    for order, call in enumerate(calls):
        for column, value in [("amount", (call.end - call.start) // 1000), ("call-order", order),
                              ("exclusive", call.own // 1000), ("timestamp", call.start // 1000)]:
            functions[call.stack[-1]][column].append(value)
    return profile_of("trace", "mixed", "us", (
        ({"uid": name, "type": "mixed", "subtype": "time delta", "tid": 1}, columns)
        for name, columns in functions.items()))


def of_heaps(heaps):
    """The most compact way that it has: each stack once, with a column of snapshots."""
    frame = functools.cache(lambda name: {"function": name, "source": "unreachable", "line": 0})
    return profile_of("memory", "memory", "B", (
        ({"uid": frame(stack[-1]), "type": "memory", "subtype": "malloc",
          "trace": list(map(frame, reversed(stack)))},
         {"amount": [heap[stack] for heap in heaps], "snapshot": list(range(len(heaps)))})
        for stack in heaps[0]))


def save(profile, path):
    """Indented by two, with each column of numbers on one line."""
    path.write_text(re.sub(r"(?<=,)\n +(?=\d)", " ", json.dumps(profile, indent=2)))


def load(path):
    return json.loads(path.read_text())
