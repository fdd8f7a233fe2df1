"""
Judges 'perun advise' on a program that training left out. With --ship, it writes the size limit
that is shipped, as the model does not beat it.

A list is made from the first workload, and judged by Valgrind's exact counts of the second: a hit
is a call of one of the program's own functions, and the cost is their instructions.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import mean

import corpus
from programs import FLAGS, FONT, PROGRAMS

DIRECTORY = corpus.DIRECTORY / "advise"
DRIVERS = Path(__file__).resolve().parent / "libraries"
SHIPPED = corpus.ROOT / "contrib/advise/shipped.model"
KEEP, SAVE = 0.95, 0.8


@dataclass(frozen=True)
class Subject:
    name: str
    first: tuple
    sampled: tuple  # the first workload, for longer
    second: tuple

    @property
    def binary(self):
        return DIRECTORY / self.name / self.name

    def profile(self, kind):
        return f"{self.name}-{kind}"


# 'images' and 'records' have only one workload.
SECOND = {"fonts": ("1", FONT.replace("Sans", "Serif")), "enough": ("40", "6", "15")}
SUBJECTS = [Subject(name, program.exact, program.sampled, SECOND.get(name, program.exact))
            for name, program in PROGRAMS.items()] + [
    Subject(driver.stem, ("first", 1), ("first", 100), ("second", 1))
    for driver in sorted(DRIVERS.glob("*.c"))]


def call(*words, cwd=DIRECTORY):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True, env={
        "PATH": os.environ["PATH"], "PERUN_STORE": str(DIRECTORY / "perun.db")})
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, words))}: {done.stderr}")
    return done.stdout


def perun(*words):
    return call(corpus.PERUN, *words)


def build(name, target, *compiler):
    target.parent.mkdir(exist_ok=True)
    program = PROGRAMS.get(name)
    if not program:
        call(*compiler, "-O2", DRIVERS / f"{name}.c", f"-l:lib{name}.a", "-lm", "-o", target)
        return
    for unit in program.units:
        shutil.copy(unit, target.parent)
        call(*compiler, *program.compile_words(unit), "-o", f"{unit.name}.o", cwd=target.parent)
    call(*compiler, *(f"{unit.name}.o" for unit in program.units),
         *filter(None, [program.workload]), "-lm", "-o", target, cwd=target.parent)


def measure():
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    for subject in SUBJECTS:
        done = subject.binary.with_name("done")
        if done.exists():
            continue
        build(subject.name, subject.binary, "gcc", *FLAGS)
        for kind, options in (("first", ("--with", "valgrind")), ("second", ("--with", "valgrind")),
                              ("sampled", ("-F", 4999))):
            perun("record", *options, "--name", subject.profile(kind), "--", subject.binary,
                  *getattr(subject, kind))
        done.touch()


def knapsack(items, room):
    """The sum of those (calls, cost) that have the most calls, and no more cost than room."""
    items = sorted((item for item in items if item[1] <= room), key=lambda item: item[1] / item[0])
    calls, costs = ([0, *accumulate(item[side] for item in items)] for side in (0, 1))

    def prospects(at, saved, lost):
        """What taking the rest in order saves; and with a part of the next, which none beats."""
        reach = costs[at] + room - lost
        end = bisect_right(costs, reach) - 1
        part = (reach - costs[end]) * items[end][0] / items[end][1] if end < len(items) else 0
        whole = saved + calls[end] - calls[at]
        return whole, whole + part

    lists, assured = [(0, 0)], 0
    for at, (hits, cost) in enumerate(items, 1):
        longer = [(saved + hits, lost + cost) for saved, lost in lists if lost + cost <= room]
        by_cost, lists = sorted(lists + longer, key=lambda pair: (pair[1], -pair[0])), []
        for pair in by_cost:
            least, most = prospects(at, *pair)
            assured = max(assured, least)
            if most >= assured and (not lists or pair[0] > lists[-1][0]):
                lists.append(pair)
    return lists[-1]


class Truth:
    """The calls and instructions of a program's own functions, from a report."""

    def __init__(self, profile, program):
        self.calls, self.cost = Counter(), Counter()
        for row in json.loads(perun("report", "--json", profile))["functions"]:
            if row["object"] == program and not re.match(r"\[|.*@plt", row["name"]):
                name = row["name"].split(".")[0]
                self.calls[name] += row["self"].get("calls", 0)
                self.cost[name] += row["self"].get("instructions", 0)

    def judge(self, names):
        """The share of hits that is saved, and the share of cost that stays."""
        return (sum(self.calls[name] for name in names) / self.calls.total(),
                1 - sum(self.cost[name] for name in names) / self.cost.total())

    def fill(self, names):
        """Skip in this order until exactly KEEP is left, as if part of a function could go."""
        room, saved = (1 - KEEP) * self.cost.total(), 0
        for name in names:
            part = min(1, room / max(self.cost[name], 1))
            saved, room = saved + part * self.calls[name], room - part * self.cost[name]
        return saved / self.calls.total(), KEEP

    def best(self):
        """What the best list saves that keeps at least KEEP."""
        saved, lost = knapsack([(self.calls[name], self.cost[name]) for name in +self.calls],
                               (1 - KEEP) * self.cost.total())
        return saved / self.calls.total(), 1 - lost / self.cost.total()


def train(path, subjects, *options):
    perun("advise", "--train", *options, "-o", path,
          *(word for subject in subjects for kind in ("first", "second")
            for word in (subject.binary, subject.profile(kind))))
    return path


def advise(model, *operands):
    return json.loads(perun("advise", "--json", "--model", model, *operands))["functions"]


def leave_out(subject):
    """{method: (saved, kept)}"""
    others = [other for other in SUBJECTS if other != subject]
    model = train(subject.binary.with_name("model"), others)
    size = train(subject.binary.with_name("size"), others, "--by-size")
    truth = Truth(subject.profile("second"), subject.name)

    def judged(path, *kinds):
        rows = advise(path, subject.binary, *map(subject.profile, kinds))
        return truth.judge([row["name"] for row in rows if row["skip"]])

    def ordered(path):
        return truth.fill(row["name"] for row in advise(path, subject.binary))
    return {"binary, size": judged(size), "binary, model": judged(model),
            "samples, size": judged(size, "sampled"), "samples, model": judged(model, "sampled"),
            "counts": judged(model, "first"), "its own counts": judged(model, "second"),
            "order, size": ordered(size), "order, model": ordered(model),
            "best possible": truth.best()}


def rebuild(subject):
    """Compare what a list promises with a build that takes it."""
    target, skip = DIRECTORY / "rebuilt" / subject.name, DIRECTORY / "skip"
    truths = []
    (DIRECTORY / "rebuilt").mkdir(exist_ok=True)
    for options in ((), ("--skip-from", skip)):
        build(subject.name, target, corpus.PERUN, "cc", "--count=blocks,calls", "-O1",
              "-fno-inline", "-w", "-I.", *options)
        profile = f"rebuilt{len(truths)}"
        perun("record", "--with", "llvm", "--name", profile, "--", target, *subject.first)
        truths.append(Truth(profile, subject.name))
        if not options:
            promise = json.loads(perun("advise", "--json", "-o", skip, profile))
    whole, rest = truths
    kept = (rest.cost & whole.cost).total() / whole.cost.total()
    print(f"{subject.name}, rebuilt with 'perun cc --skip-from': "
          f"{whole.calls.total():,} calls became {rest.calls.total():,}, "
          f"{1 - rest.calls.total() / whole.calls.total():.1%} fewer, with "
          f"{kept:.1%}"
          f" of the cost; promised were {promise['hits_saved']:.1%} and {promise['cost_kept']:.1%}")


def print_row(title, cells):
    print(f"{title:14}" + "".join(f"{cell:>16}" for cell in cells))


def run():
    measure()
    results = {subject.name: leave_out(subject) for subject in SUBJECTS}
    methods = {method: [row[method] for row in results.values()]
               for method in results[SUBJECTS[0].name]}
    results["mean"] = {method: tuple(map(mean, zip(*pairs))) for method, pairs in methods.items()}
    print(f"Fewer hits / cost on its own function; the target is {SAVE:.0%} / {KEEP:.0%}.")
    print_row("", methods)
    for name, row in results.items():
        print_row(name, (f"{saved:.0%} / {kept:.1%}" for saved, kept in row.values()))
    print_row("on target", (sum(saved >= SAVE and kept >= KEEP for saved, kept in pairs)
                            for pairs in methods.values()))
    rebuild(next(subject for subject in SUBJECTS if subject.name == "fonts"))


if __name__ == "__main__":
    if sys.argv[1:] != ["--ship"]:
        sys.exit("usage: advise.py --ship; tests/evaluation/run gives the figures")
    measure()
    train(SHIPPED, SUBJECTS, "--by-size")
