"""Growth of time and memory of each command, when its input grows ten times.

Samples, stacks, functions and threads all grow; so do the events of a trace, and the runs and names
of a store. `scaling` has the same for large recordings and folded files.
"""

import json
import random
import shutil

from answers import expect
from measure import cost, interleave, output
from table import Row, megabytes, seconds, verdict

SAMPLES, SLICES, RUNS, LIMIT = 25_000, 25_000, 250, 15
FORMATS = ["folded", "gecko", "pprof", "callgrind", "chrome"]
ON_SAMPLES = [
    "report a", "report --json a", "report --top-down a", "report --bottom-up a",
    "report --focus f1* --hide f2* --time 1ms..1000s a", "report --html out a",
    "diff a b", "diff --stacks --json a b", "diff --html out a b", "check a a", "explain a b",
    *(f"export -f {name} a" for name in [*FORMATS, "svg", "csv"]),
    "export -f svg a b", "export -f callgrind a b",
    *(f"import a.{name}" for name in ["script", *FORMATS]),
    ["query", "a", "stacks | group by caller, thread | sum value"],
    ["query", "a", 'functions | join "b" on name'], "query a edges", "query a samples",
    ["sql", "SELECT leaf, count(*) FROM samples GROUP BY leaf"],
    ["verify", "a", 'AG (fn("f1*") -> EF depth > 0)'], "merge --name both a b",
]
ON_A_TRACE = [
    "import trace.json", "report --html out trace", "export -f gecko trace",
    "export -f chrome trace", ["query", "trace", "events | group by name | p99 duration"],
    ["verify", "trace", 'always (enter("f*") -> eventually[0,1s] exit("f*"))'],
]
ON_RUNS = ["list", "list --json", "report many", "diff many many", "report --html out many",
           "log --runs many", ["sql", "SELECT sum(value) FROM stacks"], "fsck", "import runs.db",
           "import runs.csv", "rm many"]


def write_samples(directory, count):
    """Two sides of a call tree that has half as many nodes. The second is slower in a tenth."""
    generator, functions = random.Random(1), count // 10
    stacks = ["\t1 main (/app)\n"]
    for node in range(1, count // 2):
        caller = generator.choice(stacks) if node > 20 else stacks[0]
        stacks.append(f"\t1 f{generator.randrange(functions)} (/app)\n{caller}")
    for side, name in enumerate(("a.script", "b.script")):
        with open(directory / name, "w") as script:
            for i in range(count):
                node = generator.randrange(len(stacks))
                period = 1000 + 2000 * (side and node % 10 == 0)
                script.write(f"app 1/{1 + node % (count // 1000 + 1)} {1 + i / 1000:.6f}: "
                             f"{period} cycles:\n{stacks[node]}\n")


def write_trace(directory, count):
    events = [{"ph": "X", "pid": 1, "tid": i // 4 % 8, "name": f"f{i % (count // 10)}",
               "ts": 10 * (i - i % 4) + i % 4, "dur": 20 - 2 * (i % 4), "args": {"n": i}}
              for i in range(count)]
    (directory / "trace.json").write_text(json.dumps(events))


def prepare(context, factor):
    """A directory with the inputs, and the stores samples.db, trace.db and runs.db."""
    directory = context.scratch / str(factor)
    directory.mkdir()
    samples, slices, runs = (max(int(count * context.scale), 20) * factor
                             for count in (SAMPLES, SLICES, RUNS))

    def perun(store, *words):
        return output(["env", "-C", directory, context.perun, "--store", store, *words])

    write_samples(directory, samples)
    write_trace(directory, slices)
    for side in "ab":
        perun("samples.db", "import", "--name", side, f"{side}.script")
    for name in FORMATS:
        perun("samples.db", "export", "-f", name, "-o", f"a.{name}", "a")
        report = json.loads(perun("none.db", "report", "--json", f"a.{name}"))
        expect(f"the total of a.{name}", report["metrics"][0]["total"], 1000 * samples)
    perun("trace.db", "import", "--name", "trace", "trace.json")
    for run in range(runs):
        (directory / f"{run}.folded").write_text(
            "".join(f"main;f{run + i} {100 + run % 7}\n" for i in range(30)))
    files = [f"{run}.folded" for run in range(runs)]
    (directory / "runs.csv").write_text("#File,Exit_code\n" + "0.folded,0\n" * 5 * runs)
    perun("runs.db", "import", *files)
    perun("runs.db", "import", "--name", "many", *files)
    return directory


def job(context, directory, store, words):
    """Imports start without a store, and other commands with a copy of it."""
    def measure():
        (directory / "work.db").unlink(missing_ok=True)
        if words[0] != "import":
            shutil.copy(directory / store, directory / "work.db")
        return cost(["env", "-C", directory, context.perun, "--store", "work.db", *words])
    return measure


def run(context):
    directories = [prepare(context, factor) for factor in (10, 1)]
    for store, commands in [("samples.db", ON_SAMPLES), ("trace.db", ON_A_TRACE),
                            ("runs.db", ON_RUNS)]:
        for command in commands:
            words = command.split() if isinstance(command, str) else command
            large, small = interleave(min(context.repeat, 2), *(
                job(context, directory, store, words) for directory in directories))
            time, memory = large.cpu / small.cpu, large.memory / small.memory
            yield Row(f"10x {store[:-3]}: {' '.join(words)[:44]}",
                      f"{seconds(large.cpu)}, {megabytes(large.memory)}",
                      f"small input {seconds(small.cpu)}, {megabytes(small.memory)}",
                      f"{time:.1f}x, {memory:.1f}x", f"<= {LIMIT}x",
                      verdict(max(time, memory) <= LIMIT))
