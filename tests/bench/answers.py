"""Check perun's answers against independent sources, so that a fast wrong one fails."""

import json
from collections import Counter

from measure import Failure, output


def expect(what, got, wanted):
    if got != wanted:
        raise Failure(f"wrong answer: {what} is {got}, expected {wanted}")


def count_samples(recording):
    """Return perf's own count of the samples in a recording."""
    return output(["perf", "script", "-i", recording, "-F", "tid", "-G"]).count(b"\n")


def check_import(perun, store, name, recording):
    report = json.loads(output([perun, "report", "--store", store, "--json", name]))
    totals = {metric["name"]: metric["total"] for metric in report["metrics"]}
    expect(f"the sample count of {recording}", totals.get("samples"), count_samples(recording))


def planted_traces(inputs):
    """Return (kind, base, target, stack) for each difference between the folded files."""
    rows = (line.split("\t") for line in (inputs / "truth.tsv").read_text().splitlines())
    return [(kind, int(base), int(target), stack) for kind, base, target, stack in rows]


def check_counts(who, counts, inputs):
    planted = Counter(kind for kind, *_ in planted_traces(inputs))
    with open(inputs / "a.folded", "rb") as base:
        planted["same"] = sum(1 for _ in base) - planted["missing"] - planted["changed"]
    for kind in ("new", "missing", "changed", "same"):
        expect(f"{who}'s count of {kind} stacks", counts.get(kind), planted[kind])


def check_diff(perun, store, base, target, inputs):
    """Check that the diff of two profiles finds the planted stacks of `inputs`, and no others."""
    command = [perun, "diff", "--store", store, "--json"]
    matched = json.loads(output([*command, base, target]))["stacks"]
    command.append("--exact")
    exact = json.loads(output([*command, base, target]))["stacks"]
    check_counts("perun", exact, inputs)
    # Among thousands of random stacks, a few differ only by recursion, and matching pairs those.
    if any(abs(matched[kind] - count) > exact["new"] // 1000 for kind, count in exact.items()):
        raise Failure(f"wrong answer: matching turns {exact} into {matched}")

    traces = json.loads(output([*command, "--stacks", base, target]))["traces"]
    found = Counter((t["kind"], t["base"], t["target"], ";".join(t["stack"])) for t in traces)
    planted = Counter(planted_traces(inputs))
    if found != planted:
        raise Failure(f"wrong answer: the diff lacks {(planted - found).total()} planted stacks "
                      f"and lists {(found - planted).total()} others")
