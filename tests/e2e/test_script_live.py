"""What the installed perf prints, with any fields, gives the same stacks."""

import os
import re
from collections import Counter

import pytest

from support.programs import output_of, record_spinner

OPTIONS = [
    "", "--header -I", "--ns", "--reltime", "-F +pid,+misc,+cpu", "-F +srcline", "-F +srccode",
    "-F +insn,+insnlen", "-F +addr", "-F -period", "-F -time", "-F -event", "-F -comm", "-F -tid",
    "-F -dso", "-F time,ip,sym", "-F event,ip,sym", "-F comm,pid,tid,event,ip,sym,dso",
    "--show-mmap-events --show-task-events --show-switch-events",
]
# With neither a time nor an event, there is little to recognise a sample by.
SPARSE = ["comm,tid,ip,sym", "comm,ip,sym", "ip,sym,dso", "period,ip,sym", "comm,period,ip,sym"]


@pytest.fixture(scope="module", params=["stacks", "flat"])
def recording(request, tmp_path_factory):
    """Its path, and the number of samples of each stack."""
    has_stacks = request.param == "stacks"
    path = record_spinner(tmp_path_factory.mktemp("script"), "perf.data", "-F", "999", "-d",
                          "--sample-cpu", "--switch-events", *["-g"] * has_stacks)
    samples = re.split("\n\n" if has_stacks else "\n", script(path, "-F ip,sym").strip())
    expected = Counter(";".join(reversed(re.findall(r"[0-9a-f]+ (.*)", sample))) or "[unknown]"
                       for sample in samples)
    assert any(stack.endswith("spin") for stack in expected)
    return path, expected


def script(path, options):
    return output_of("perf", "script", "--no-inline", "-i", path, *options.split())


@pytest.mark.parametrize("options", OPTIONS)
def test_options(perun, recording, options):
    path, expected = recording
    assert perun.folded("--metric", "samples", "-", input=script(path, options)) == expected


def test_round_events(perun, recording):
    """With these, perf itself may name a sample before it has seen its mapping."""
    path, expected = recording
    found = perun.folded("--metric", "samples", "-", input=script(path, "--show-round-events"))
    assert sum(found.values()) == sum(expected.values())


@pytest.mark.parametrize("fields", SPARSE)
def test_sparse_fields_are_read_right_or_refused(perun, recording, fields):
    path, expected = recording
    text = perun.write("input", script(path, f"-F {fields}"))
    if perun("report", text, status=None).returncode:
        perun.refuses("import", text)
    else:
        assert perun.folded("--metric", "samples", text) == expected


def test_header_and_periods(perun, recording):
    path, _ = recording
    report = perun.json("report", "-", input=script(path, "--header"))
    [run], metric = report["runs"], report["metrics"][0]
    assert (run["kernel"], run["machine"]) == (os.uname().release, os.uname().nodename)
    assert (metric["name"], metric["unit"]) == ("cpu-clock:u", "ns")
    assert metric["total"] == sum(map(int, script(path, "-F period").split()))
