"""Importing upstream Perun's JSON, against what Python needs merely to load it."""

import json
import random
import sys

from answers import expect
from measure import cost, interleave, output, progress
from table import less_than_peer, megabytes, seconds

REPEATS = 5


def sampled(scale):
    """A kperf profile, and its mean weight."""
    generator = random.Random(1)
    names = [f"subsystem_{i % 97}_function_{i}" for i in range(20_000)]
    stacks, columns, common = [[]], {}, {}
    for i in range(int(200_000 * scale)):
        callers = generator.choice(stacks)[:generator.randint(12, 40)]
        stacks.append(callers + generator.choices(names, k=generator.randint(1, 5)))
        *trace, uid = stacks[-1]
        columns[f"{uid}#{i}"] = {"amount": [REPEATS * generator.randint(1, 10**6)
                                            for _ in range(generator.randint(1, REPEATS))]}
        common[f"{uid}#{i}"] = {"command": "app", "time": 1.5, "uid": uid,
                                "trace": [{"func": name} for name in trace]}
    total = sum(sum(group["amount"]) for group in columns.values()) // REPEATS
    return {"resources": columns, "resource_type_map": common,
            "collector_info": {"name": "kperf", "params": {"repeat": REPEATS}}}, total


def traced(scale):
    """A tracer's profile: calls nested four deep."""
    generator = random.Random(1)
    fields = ("amount", "timestamp", "call-order", "exclusive")
    columns = {f"f{i}#0": {field: [] for field in fields} for i in range(40)}
    total = 0
    for _ in range(int(1_000_000 * scale)):
        own = generator.randint(100, 9999)
        for depth in range(4):
            group = columns[f"f{10 * depth + generator.randrange(10)}#0"]
            for field, value in zip(fields, (own * (4 - depth), total + depth,
                                             len(group["amount"]), own)):
                group[field].append(value)
        total += 4 * own
    common = {key: {"uid": key[:-2], "type": "mixed", "subtype": "time delta", "tid": 7}
              for key in columns}
    return {"resources": columns, "resource_type_map": common,
            "header": {"units": {"mixed(time delta)": "ns"}}}, total


def generated(context, make):
    """The path of a profile, indented as upstream writes it, and the total of its first metric."""
    path = context.cache / f"upstream-{make.__name__}-{context.scale:g}.perf"
    answer = path.with_suffix(".total")
    if not answer.exists():
        progress(f"making {path}")
        document, total = make(context.scale)
        with open(path, "w") as out:
            json.dump(document, out, indent=2)
        answer.write_text(str(total))
    return path, int(answer.read_text())


def run(context):
    store = context.scratch / "store.db"
    for make in (sampled, traced):
        path, total = generated(context, make)
        load = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", path]
        ours, python = interleave(context.repeat, context.import_job(store, "a", path),
                                  lambda load=load: cost(load))
        report = json.loads(output([context.perun, "report", "--json", "--store", store, "a"]))
        expect("the total", report["metrics"][0]["total"], total)

        size = path.stat().st_size
        work = f"import of a {make.__name__} .perf of {megabytes(size)}"
        yield less_than_peer(f"{work}, CPU", seconds, ours.cpu, "json.load", python.cpu)
        yield less_than_peer(f"{work}, memory", megabytes, ours.memory, "json.load", python.memory)
        yield less_than_peer("its store", megabytes, store.stat().st_size, "JSON", size)
