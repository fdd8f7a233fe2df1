"""False alarms and power: on simulated runs, and on real recordings of the benchmark's program."""

import json
import random
import sys

from context import HERE
from measure import output, progress
from table import Row, verdict

sys.path.append(str(HERE.parent))
from support import simulation  # noqa: E402

TRIALS, RECORDINGS, RUNS = 400, 30, 5
NOISES = {"3% noise": {}, "and 10% shared by a run": {"common_noise": 0.1},
          "or 12% in a tenth of the functions": {"uneven": True}}


def rates(work, false_alarms, caught, trials):
    yield Row(f"{work}: false alarms", f"{false_alarms} of {trials}", target="<= 1%",
              result=verdict(false_alarms <= trials / 100))
    yield Row(f"{work}: slowdowns caught", f"{caught} of {trials}", target=">= 95%",
              result=verdict(caught >= trials * 0.95))


def simulate(context, noise):
    generator = random.Random(1)

    def alarms(slowdown):
        return simulation.alarms(json.loads(simulation.compare(
            lambda *words: output([context.perun, *words]), context.scratch, generator, slowdown,
            **noise)))

    return (sum(bool(alarms(1)) for _ in range(TRIALS)),
            sum(simulation.VICTIM in alarms(1.2) for _ in range(TRIALS)))


def build_program(context):
    """The simulated program for real. Its argument is the percent of work that f0 does."""
    source, program = context.scratch / "steady.c", context.scratch / "steady"
    rounds = [round(share * 2_000_000) for share in simulation.SHARES]
    source.write_text(
        "#include <stdlib.h>\nstatic volatile unsigned long x;\n"
        + "".join(f"void f{i}(long n) {{ unsigned long y = x; "
                  f"while (n--) y = y * y + {i}; x = y; }}\n" for i in range(len(rounds)))
        + "int main(int argc, char **argv) { for (int i = 0; i < 400; i++) {\n"
        + f"f0({rounds[0]} * atol(argv[1]) / 100);\n"
        + "".join(f"f{i}({count});\n" for i, count in enumerate(rounds) if i) + "} }\n")
    output(["gcc", "-O1", "-fno-inline", "-fno-omit-frame-pointer", "-o", program, source])
    return program


def record(context):
    """Comparisons are drawn from a pool of recordings, so they are not independent."""
    program, store = build_program(context), context.scratch / "real.db"
    progress(f"recording {2 * RECORDINGS} runs")
    for _ in range(RECORDINGS):
        for percent in "100", "120":
            output([context.perun, "record", "--store", store, "--name", f"p{percent}",
                    "--call-graph", "none", "-F", "20000", "--", program, percent])
    generator = random.Random(1)

    def alarms(slow):
        """Runs that follow each other, dealt out in turn."""
        first = generator.randrange(RECORDINGS - 2 * RUNS + 1)
        rounds = generator.sample(range(first, first + 2 * RUNS), 2 * RUNS)
        for name, chosen, offset in ("a", rounds[:RUNS], 1), ("b", rounds[RUNS:], 1 + slow):
            output([context.perun, "merge", "--store", store, "--name", name,
                    *(f"run:{2 * number + offset}" for number in chosen)])
        diff = json.loads(output([context.perun, "diff", "--store", store, "--json", "a", "b"]))
        output([context.perun, "rm", "--store", store, "a", "b"])
        return simulation.alarms(diff)

    return (sum(bool(alarms(False)) for _ in range(TRIALS)),
            sum(simulation.VICTIM in alarms(True) for _ in range(TRIALS)))


def run(context):
    for name, noise in NOISES.items():
        yield from rates(f"simulated, {name}", *simulate(context, noise), TRIALS)
    yield from rates("real recordings", *record(context), TRIALS)
