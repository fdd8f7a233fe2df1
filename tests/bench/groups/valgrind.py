"""Our Valgrind tool, its import included, against the stock tools."""

import json
import math
import os
import random
from pathlib import Path

from measure import Failure, cost, interleave, output
from table import Row, less_than_peer, megabytes, seconds, verdict

SQL = """CREATE TABLE t AS SELECT value AS id, hex(value * 2654435761 % 1000003) AS key
FROM generate_series(1, 60000); CREATE INDEX i ON t (key);
SELECT count(*) FROM t a JOIN t b ON a.key = b.key; SELECT key FROM t ORDER BY key || id LIMIT 1"""
PYTHON = """import json, re
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
rows = [{"id": i, "name": f"row{i * 7919 % 10007}"} for i in range(40000)]
text = json.dumps(sorted(rows, key=lambda row: row["name"]))
print(len(json.loads(text)), len(re.findall(r"row(\\d+)", text)), fib(28))"""


def workloads(context):
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9)))
             for _ in range(5000)]
    text = context.scratch / "text"
    text.write_text(" ".join(generator.choices(words, k=620000)))
    return {"sqlite3": ["sqlite3", ":memory:", SQL], "gzip": ["gzip", "-6", "-c", text],
            "python3": ["/usr/bin/python3", "-I", "-c", PYTHON]}


def measure(context, name, command):
    store = context.scratch / f"{name}.db"

    def ours(*options):
        def job():
            store.unlink(missing_ok=True)
            return cost(["valgrind", "--tool=perun", f"--perun-store={store}", "--perun-name=run",
                         *options, *command])
        return job

    def stock(tool, *options):
        return lambda: cost(["valgrind", f"--tool={tool}", *options,
                             f"--{tool}-out-file={context.scratch}/{tool}.out", *command])

    costs = interleave(context.repeat, ours("--cache-sim=yes"),
                       stock("cachegrind", "--cache-sim=yes"),
                       ours(), stock("callgrind"), stock("massif"), stock("dhat"))
    counted = json.loads(output([context.perun, "report", "--store", store, "--json", "run"]))
    text = (context.scratch / "callgrind.out").read_text()
    expected = int(text.split("\nsummary: ")[1].split()[0])
    if abs(counted["metrics"][0]["total"] / expected - 1) > 0.01:
        raise Failure(f"wrong answer: {name} has other instructions than Callgrind's {expected}")
    return *costs, stock("callgrind", "--separate-callers=20")()


def run(context):
    prefix = Path(context.perun).resolve().parents[1]
    os.environ["VALGRIND_LIB"] = f"{prefix}/lib/perun/valgrind"
    ratios = []
    for name, command in workloads(context).items():
        caches, cachegrind, ours, callgrind, massif, dhat, callers = measure(context, name, command)
        ratios.append(callgrind.cpu / ours.cpu)
        yield less_than_peer(f"{name}, CPU", seconds, ours.cpu, "Callgrind", callgrind.cpu, 2.5)
        yield less_than_peer(f"{name}, CPU", seconds, ours.cpu, "and Massif and DHAT",
                             callgrind.cpu + massif.cpu + dhat.cpu, 5)
        yield less_than_peer(f"{name}, memory", megabytes, ours.memory, "20 callers",
                             callers.memory, 1)
        yield less_than_peer(f"{name} with caches, CPU", seconds, caches.cpu, "Cachegrind",
                             cachegrind.cpu, 1)
    mean = math.prod(ratios) ** (1 / len(ratios))
    yield Row("against Callgrind, geometric mean", ratio=f"{mean:.1f}x", target=">= 3x",
              result=verdict(mean >= 3))
    del os.environ["VALGRIND_LIB"]
