"""Runs of a made-up program of 500 functions, with the noise of sampling and of a machine."""

import math

FUNCTIONS, SAMPLES, VICTIM = 500, 100_000, "f0"
# The first holds 5% of the time, and the others fall off as in real profiles.
TAIL = [1 / (rank + 5) for rank in range(FUNCTIONS - 1)]
SHARES = [0.05] + [0.95 * weight / sum(TAIL) for weight in TAIL]


def poisson(generator, mean):
    """Close enough, as no mean is below 30."""
    return max(round(generator.gauss(mean, math.sqrt(mean))), 0)


def run_text(generator, slowdown=1, noise=0.03, common_noise=0, uneven=False):
    speed = math.exp(generator.gauss(0, common_noise))
    lines = []
    for i, share in enumerate(SHARES):
        own = noise * (4 if uneven and i % 10 == 3 else 1)
        mean = SAMPLES * share * speed * math.exp(generator.gauss(0, own)) * (1 if i else slowdown)
        lines.append(f"main;f{i} {poisson(generator, mean)}\n")
    return "".join(lines)


def compare(perun, directory, generator, slowdown=1, runs=5, **noise):
    """`perun` runs the command and gives its output. Returns the diff, as JSON text."""
    store = directory / "simulation.db"
    store.unlink(missing_ok=True)
    for name, factor in ("base", 1), ("target", slowdown):
        paths = [directory / f"run{i}" for i in range(runs)]
        for path in paths:
            path.write_text(run_text(generator, factor, **noise))
        perun("import", "--store", store, "--name", name, *paths)
    return perun("diff", "--store", store, "--json", "base", "target")


def alarms(diff):
    """The functions and metrics that are called better or worse."""
    return {row["name"] for row in diff["functions"] + diff["metrics"]
            if row["verdict"] in ("better", "worse")}
