"""System-wide "perf stat", which needs a kernel of its own."""

import re

import pytest

from support.reports import losses, totals


@pytest.mark.parametrize("name, pattern", [
    ("cpu", r"(\d+) +{}"), ("core", r"(\d+),\w*,{}"), ("socket", r'(\d+)\.0+", "unit[^}}]*"{}')])
def test_parts_of_the_system_add_up(perun, guest, name, pattern):
    path = guest / "stat" / name
    parts = re.findall(pattern.format("page-faults"), path.read_text())
    report = perun.json("report", path)
    assert totals(report)["page-faults"] == sum(map(int, parts)) > 0
    assert not losses(report)
