"""Each filter means the same in report, diff and export, for files and stored runs."""

import pytest

from support import reference
from support.samples import joined, random_samples, script_text, stacks_of

FILTERS = {
    "--thread 11": lambda one: one.tid == 11,
    "--thread worker*": lambda one: one.tid in (11, 12),
    "--thread app --thread 20": lambda one: one.tid in (10, 20),
    "--process 10": lambda one: one.pid == 10,
    "--process app": lambda one: one.pid == 10,
    "--time 50ms..0.1s": lambda one: 50_000 <= one.time < 100_000,
    "--time 0.25..": lambda one: one.time >= 250_000,
    "--time ..3000us": lambda one: one.time < 3000,
    "--focus a": lambda one: "a" in one.stack,
    "--focus a?b --focus operator()": lambda one: {"a b", "a.b", "operator()"} & {*one.stack},
    "--exclude a*": lambda one: not any(name.startswith("a") for name in one.stack),
    "--process 10 --time ..200ms --focus ab --exclude B":
        lambda one: one.pid == 10 and one.time < 200_000 and "ab" in one.stack
        and "B" not in one.stack,
}
BASE, TARGET = random_samples(1), random_samples(2)


def check(perun, options, base, target):
    perun("import", "--name", "base", "-", input=script_text(BASE))
    perun.write("target", script_text(TARGET))
    assert base and target
    assert perun.folded(*options, "base") == joined(base)
    assert perun.folded(*options, "target") == joined(target)
    rows = perun.json("report", *options, "base")["functions"]
    assert {row["name"]: row["total"]["cpu-clock"] for row in rows} == reference.total_costs(base)
    rows = perun.json("diff", "--metric", "cpu-clock", *options, "base", "target")["functions"]
    for side, stacks in (("base", base), ("target", target)):
        assert {row["name"]: row[side] for row in rows if row[side]} == reference.self_costs(stacks)


@pytest.mark.parametrize("options", FILTERS)
def test_filter(perun, options):
    base, target = (list(filter(FILTERS[options], side)) for side in (BASE, TARGET))
    check(perun, options.split(), stacks_of(base), stacks_of(target))
    assert sum(perun.folded("-m", "samples", *options.split(), "base").values()) == len(base)


def test_hiding_gives_the_cost_to_the_caller(perun):
    def hidden(sample):
        shown = tuple(name for name in sample.stack if name not in ("a", "ab"))
        return sample._replace(stack=shown or ("[hidden]",))

    check(perun, ["--hide", "a", "--hide", "ab"],
          stacks_of(map(hidden, BASE)), stacks_of(map(hidden, TARGET)))


def test_times_count_from_the_start_of_each_run(perun):
    later = [one._replace(time=one.time + 7_000_000) for one in TARGET]
    for run in (BASE, later):
        perun("import", "--name", "app", "-", input=script_text(run))
    expected = reference.mean([stacks_of(BASE[:10]), stacks_of(TARGET[:10])])
    assert perun.folded("--time", "..10ms", "app") == joined(expected)


def test_thread_frames(perun):
    framed = [one._replace(stack=({10: "app", 20: "helper"}[one.pid], one.comm, *one.stack))
              for one in BASE]
    path = perun.write("input", script_text(BASE))
    assert perun.folded("--thread-frames", path) == joined(stacks_of(framed))


@pytest.mark.parametrize("options", ["--focus none", "--thread 99", "--time 9s.."])
@pytest.mark.parametrize("command", ["report", "report --bottom-up", "export -f svg"])
def test_leaving_nothing_is_a_warning(perun, command, options):
    done = perun(*command.split(), *options.split(), "-", input=script_text(BASE))
    assert "warning" in done.stderr and "nan" not in done.stdout


@pytest.mark.parametrize("option, value, cause", [
    ("--time", "0..1", "--time"), ("--thread", "1", "threads"), ("--process", "x", "processes")])
def test_filter_for_what_the_run_lacks(perun, option, value, cause):
    assert cause in perun.refuses("report", option, value, "-", input="f 1\n")


def test_where_reads_the_chosen_metric(perun):
    path = perun.write("callgrind.out", "events: Ir Dr\nfn=f\n1 100 1\nfn=g\n1 1 100\n")
    assert perun.folded("--where", "self > 50", path) == {"f": 100}
    assert perun.folded("--where", "self > 50", "--metric", "Dr", path) == {"g": 100}
