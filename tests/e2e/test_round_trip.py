"""Export and import again keeps every stack and total that the format can hold."""

import random
from collections import Counter, namedtuple

import pytest

from support import reference
from support.perun import BINARIES, Perun
from support.reports import totals
from support.samples import THREADS, Sample, joined, script_text, stacks_of

# What a format holds: all metrics in one file, threads, times, and stacks or else only functions.
# `metric` and `function` say what becomes of a name.
Holds = namedtuple("Holds", "all_metrics threads times stacks metric function",
                   defaults=(str, str))
FORMATS = {
    "folded": Holds(False, False, False, True, metric=lambda _: "weight"),
    "callgrind": Holds(True, False, False, False, metric=lambda name: name.replace("-", "_")),
    "gecko": Holds(False, True, True, True),
    "pprof": Holds(True, True, True, True),
    "chrome": Holds(False, True, True, True),
}
EVENTS = ["cycles", "cpu-clock", "page-faults"]
NAMES = ["main", "a", "a b", "é名", "std::map<int, char*>::operator[]", "x;y", "\"q\\n'", "(1)",
         "<b>&amp;", "=1+1", "#hash", "12", "fn=x", "%s%n", "0x10", "f'2", "long" * 200]


def random_profile(seed):
    """{event: samples}, a millisecond apart. Few names make recursion and shared prefixes."""
    generator = random.Random(seed)
    names = generator.sample(NAMES, generator.randint(2, len(NAMES)))
    events = generator.sample(EVENTS, 1 + seed % len(EVENTS))
    profile = {event: [] for event in events}
    for i in range(generator.randint(40, 200)):
        stack = generator.choices(names, k=generator.choice([1, 2, 3, 5, 8, 60]))
        if stack == ["#hash"]:
            stack.append("a")  # in folded text, "#hash 3" is a comment
        period = generator.randint(1, 10 ** generator.randint(0, 11))
        # Each event starts at once and in each thread, so that filters find something.
        first = i < len(events) * len(THREADS)
        profile[events[i % len(events)] if first else generator.choice(events)].append(Sample(
            tuple(stack), period, 1000 * (i // len(events)),
            *(THREADS[i // len(events)] if first else generator.choice(THREADS))))
    return profile


def folded(samples, rename):
    stacks = Counter()
    for stack, cost in stacks_of(samples).items():
        stacks[tuple(rename(name).replace(";", ":") for name in stack)] += cost
    return joined(stacks)


def check_metric(perun, holds, metric, samples):
    def read(*options):
        return perun.folded("--metric", metric, *options, "back")

    report = perun.json("report", "back")
    assert totals(report)[metric] == sum(sample.period for sample in samples)
    if holds.stacks:
        assert read() == folded(samples, holds.function)
    else:
        assert {f["name"]: f["self"][metric] for f in report["functions"] if f["self"][metric]} == {
            holds.function(name): cost
            for name, cost in reference.self_costs(stacks_of(samples)).items()}
    if holds.threads:
        assert read("--thread", "worker 1") == folded(
            [sample for sample in samples if sample.comm == "worker 1"], holds.function)
        assert read("--process", 10) == folded(
            [sample for sample in samples if sample.pid == 10], holds.function)
    if holds.times:
        assert read("--time", "2.5ms..20.5ms") == folded(
            [sample for sample in samples if 2500 <= sample.time < 20500], holds.function)


@pytest.mark.parametrize("build, seed", [("sanitized", 0), *(("plain", n) for n in range(1, 5))])
@pytest.mark.parametrize("name", FORMATS)
def test_round_trip(tmp_path, name, build, seed):
    perun, holds, profile = Perun(BINARIES[build], tmp_path), FORMATS[name], random_profile(seed)
    perun.write("in", "".join(script_text(samples, event) for event, samples in profile.items()))
    for number, (event, samples) in enumerate(profile.items()):
        if not number or not holds.all_metrics:
            perun("export", "--format", name, "--metric", event, "-o", "out", "in")
            perun.store.unlink(missing_ok=True)
            perun("import", "--name", "back", "out")
        check_metric(perun, holds, holds.metric(event), samples)
