"""Real recordings of programs that fork, exec, start threads and load libraries."""

import pytest

from support import perf
from support.reports import self_costs, totals
from support.workloads import build, output_of

WORK = ("before_rename", "after_rename", "in_child", "outer", "hot_one", "in_parent")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    directory = tmp_path_factory.mktemp("family")
    return perf.record(directory / "perf.data", "-g", build(directory / "family", "family.c"),
                       build(directory / "stacks", "stacks.c"))


def sample_in(path, function):
    return next(sample for sample in perf.script(path) if sample.frames[-1].name == function)


def check_selection(perun, path, options, wanted, functions):
    """The filter keeps the samples that `wanted` picks from perf's, which lie in `functions`."""
    expected = [sample for sample in perf.script(path) if wanted(sample)]
    perun("import", "--name", "family", path)
    for profile in path, "family":
        report = perun.json("report", *options, profile)
        assert totals(report)["samples"] == len(expected)
        found = {name: count for (_, name), count in self_costs(report).items() if name in WORK}
        assert found == {name: sum(sample.frames[-1].name == name for sample in expected)
                         for name in functions}


def test_every_task_is_named_from_its_own_mappings(perun, family):
    check_selection(perun, family, [], lambda sample: True, WORK)


@pytest.mark.parametrize("pattern, name, function", [
    ("early bird", "early bird", "before_rename"), ("night*", "night owl", "after_rename")])
def test_a_thread_has_its_name_of_the_moment(perun, family, pattern, name, function):
    check_selection(perun, family, ["--thread", pattern], lambda sample: sample.thread == name,
                    [function])


def test_thread_by_id(perun, family):
    tid = sample_in(family, "before_rename").tid
    check_selection(perun, family, ["--thread", tid], lambda sample: sample.tid == tid,
                    ["before_rename", "after_rename"])


def test_process_by_id_spans_an_exec(perun, family):
    pid = sample_in(family, "in_child").pid
    check_selection(perun, family, ["--process", pid], lambda sample: sample.pid == pid,
                    ["in_child", "outer", "hot_one"])


def test_process_by_name_has_its_threads_and_ends_at_an_exec(perun, family):
    check_selection(perun, family, ["--process", "family"],
                    lambda sample: sample.thread not in ("stacks", "perf-exec"),
                    ["before_rename", "after_rename", "in_child", "in_parent"])


def test_time_counts_from_the_first_sample(perun, family):
    start = perf.script(family)[0].time
    begin, end = (sample_in(family, name).time - 1 for name in ("after_rename", "outer"))
    check_selection(perun, family, ["--time", f"{begin - start}ns..{end - start}ns"],
                    lambda sample: begin < sample.time < end, ["after_rename", "in_child"])


def test_a_library_in_the_place_of_an_unloaded_one(perun, tmp_path):
    first, second = (build(tmp_path / f"{name}.so", "library.c", "-shared", "-fPIC",
                           f"-DWORK=in_{name}") for name in ("one", "two"))
    command = [build(tmp_path / "loader", "loader.c"), first, second, first]
    assert len(set(output_of(*command).split())) == 1, "they should share one address"
    path = perf.record(tmp_path / "perf.data", "-g", *command)
    costs, expected = self_costs(perun.json("report", path)), perf.report(path)
    for function in ("one.so", "in_one"), ("two.so", "in_two"):
        assert costs[function] == expected[function] > 0
