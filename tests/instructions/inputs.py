"""Inputs that are the same on every run."""

import json
import random
import subprocess
from pathlib import Path

from support import perf_data
from support.workloads import code_segment

GENERATOR = Path(__file__).resolve().parent.parent / "bench/inputs/folded.c"
STACKS = SAMPLES = REQUESTS = 20000


def recording(binary):
    """Each stack shares its outer frames with the one before, as a real program's do."""
    choose = random.Random(1)
    _, start, size = code_segment(binary)
    addresses = [start + choose.randrange(size) for _ in range(300)]
    records, stack = [perf_data.comm(1, "app"), perf_data.load(2, binary)], []
    for number in range(SAMPLES):
        stack = stack[choose.randrange(6):]
        stack = choose.choices(addresses, k=20 - len(stack) or 1) + stack[:19]
        records.append(perf_data.sample(1000 * number + 3, *stack, period=1000))
        if number % 1000 == 0:
            records.append(perf_data.ROUND)
    return perf_data.as_file(records)


def trace():
    steps = [("B", "request"), ("B", "parse"), ("E", "parse"), ("E", "request")]
    return json.dumps([
        {"ph": phase, "name": name, "ts": 10 * number + step, "pid": 1, "tid": 1 + number % 4}
        for number in range(REQUESTS)
        for step, (phase, name) in enumerate(steps)])


def write_inputs(directory):
    subprocess.run(["gcc", "-O2", "-g", "-o", "folded", GENERATOR], cwd=directory, check=True)
    subprocess.run(["./folded", str(STACKS)], cwd=directory, check=True)
    (directory / "perf.data").write_bytes(recording(directory / "folded"))
    (directory / "trace.json").write_text(trace())
