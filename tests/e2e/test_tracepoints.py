"""Tracepoints, recorded on the guest's kernel and judged by `perf script`."""

import errno
import re
from collections import Counter

import pytest

from support import inside_perf, perf
from support.markers import markers
from support.reports import losses, self_costs, totals
MILLISECOND = 10**6


@pytest.fixture
def recorded(guest):
    return guest / "tracepoints"


def trace(path, *options):
    """(thread, tid, time, event, text) of each record."""
    text = perf.read("script", path, "--ns", "-G", "-F", "comm,tid,time,event,trace", *options)
    return [(thread, int(tid), int(seconds + fraction), event, rest)
            for thread, tid, seconds, fraction, event, rest in re.findall(
                r"^ *(.*?) +(-?\d+) +(\d+)\.(\d{9}): +(\S+?):? (.*)$", text, re.M)]


def under(stacks, name):
    return sum(cost for stack, cost in stacks.items() if name in stack.split(";"))


def check_naps(stacks):
    assert 300 * MILLISECOND * 0.99 < under(stacks, "long_nap")
    assert 60 * MILLISECOND * 0.99 < under(stacks, "short_nap") < under(stacks, "long_nap")


def test_off_cpu_is_the_time_between_perfs_switch_records(perun, recorded):
    path = recorded / "switches.data"
    expected, left_at = 0, None
    for _, _, time, event, rest in trace(path, "--show-switch-events"):
        if event == "sched:sched_switch" and "prev_comm=naps" in rest:
            left_at = time
        elif rest.startswith("IN") and left_at:
            expected, left_at = expected + time - left_at, None
    assert totals(perun.json("report", "--thread", "naps", path))["off_cpu"] == expected
    check_naps(perun.folded("--metric", "off_cpu", "--symfs", recorded.parent / "bin", path))


def test_off_cpu_from_the_tracepoint_alone(perun, recorded):
    path = recorded / "system.data"
    expected, left_at = 0, None
    for thread, _, time, _, rest in trace(path):
        if thread == "naps":
            left_at = time
        elif "next_comm=naps" in rest and left_at:
            expected, left_at = expected + time - left_at, None
    assert expected > 360 * MILLISECOND * 0.99
    assert totals(perun.json("report", "--thread", "naps", path))["off_cpu"] == expected


def test_off_cpu_from_the_software_event(recorded):
    lines = (recorded / "counted-stacks.out").read_text().splitlines()
    check_naps({stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)})


def test_system_calls_are_paired_once(perun, recorded):
    path = recorded / "calls.data"
    times = Counter()
    for _, _, time, event, _ in trace(path):
        times[event] += time
    report = perun.json("report", path)
    named = times["syscalls:sys_exit_clock_nanosleep"] - times["syscalls:sys_enter_clock_nanosleep"]
    latency = self_costs(report, "syscall_latency")
    assert latency["[syscall]", "clock_nanosleep"] == pytest.approx(named, rel=0.02)
    assert latency["[syscall]", "mmap"] > 0
    assert "unpaired_syscall" not in losses(report)


def test_a_call_that_both_families_tell_is_one_event(perun, recorded):
    path = recorded / "calls.data"
    hits = Counter(event for *_, event, _ in trace(path))
    rows = perun.json("query", path, 'events | where kind in ("enter", "exit")')["rows"]
    assert Counter(row["kind"] for row in rows) == {kind: hits[f"raw_syscalls:sys_{kind}"]
                                                    for kind in ("enter", "exit")}
    naps = [row["fields"] for row in rows if row["name"] == "clock_nanosleep"]
    assert len(naps) == 2 * hits["syscalls:sys_enter_clock_nanosleep"] > 0
    assert all("which_clock" in fields for fields in naps[::2])
    assert all("latency" in fields for fields in naps[1::2])


def test_fields_have_their_types(perun, recorded):
    found = markers(perun, recorded / "calls.data")
    executed, = (marker.fields for marker in found if marker.name == "sched:sched_process_exec")
    _, tid, *_ = trace(recorded / "calls.data")[0]
    assert (executed["filename"], executed["pid"]) == ("/tmp/bin/naps", tid)
    assert -errno.ENOENT in [marker.fields.get("ret") for marker in found]


def test_switch_fields_equal_perfs(perun, recorded):
    path = recorded / "system.data"
    expected = Counter(re.search(r"prev_comm=(.*) prev_pid=(\d+).*next_pid=(\d+)", rest).groups()
                       for *_, rest in trace(path))
    assert expected == Counter(
        (fields["prev_comm"], str(fields["prev_pid"]), str(fields["next_pid"]))
        for _, name, fields in markers(perun, path) if name == "sched:sched_switch")


@pytest.mark.parametrize("way", inside_perf.WAYS)
def test_inside_perf(plain_perun, recorded, way):
    path = recorded / "calls.data"
    inside_perf.run(plain_perun, way, path, "name=inside")
    inside, native = (plain_perun.json("report", name) for name in ("inside", path))
    assert totals(inside) == totals(native)


def test_properties_of_tracepoints(perun, recorded):
    response = ('always (enter("clock_nanosleep") -> once marker("sched:sched_process_exec") and '
                'eventually[0,{}] (exit("clock_nanosleep") and field.ret == 0))')
    assert "matches nothing" not in perun("verify", recorded / "calls.data",
                                          response.format("60s")).stderr
    perun("verify", recorded / "calls.data", response.format("1ms"), status=1)
