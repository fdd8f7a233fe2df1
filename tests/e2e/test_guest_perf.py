"""What needs a kernel of its own: the whole system, a module, and the kernel's restrictions."""

import json
import re

import pytest

from support import perf
from support.guest import outcome
from support.reports import losses, names_in, self_costs


def report_from(directory, name):
    return json.loads(outcome(directory, name)[0])


def kernel_costs(costs):
    return {key: count for key, count in costs.items()
            if key[0] in ("[kernel.kallsyms]", "[brd]")}


def test_the_whole_system(guest):
    outcome(guest / "system", "record")
    report = report_from(guest / "system", "report")
    assert report["runs"][0]["exit_status"] == 0
    assert "hot_one" in names_in(report, "stacks") and names_in(report, "dd")
    alone = report_from(guest / "system", "stacks")
    assert "hot_one" in names_in(alone, "stacks") and not names_in(alone, "dd")


def test_a_module_is_named(guest):
    listed = re.findall(r"(\S+)\t\[brd\]", (guest / "system/kallsyms").read_text())
    names = names_in(report_from(guest / "system", "report"), "[brd]")
    assert "brd_submit_bio" in names and names <= set(listed)


def test_import_on_the_host_equals_perf_report(perun, guest):
    path, kallsyms = guest / "system/perf.data", guest / "system/kallsyms"
    expected = kernel_costs(perf.report(path, "--kallsyms", kallsyms))
    assert expected
    report = perun.json("report", "--kallsyms", kallsyms, path)
    assert kernel_costs(self_costs(report)) == expected
    assert not any("--kallsyms" in loss["message"] for loss in report["runs"][0]["losses"])
    # The stored run lacks only what the command did before its exec.
    there = kernel_costs(self_costs(report_from(guest / "system", "report")))
    assert all(count <= expected[key] for key, count in there.items())
    assert all(there[key] == count for key, count in expected.items() if key[0] == "[brd]")


@pytest.mark.parametrize("name, setting", [("forbidden", 1), ("forbidden-all", 0)])
def test_forbidden_perf_gets_the_remedy(guest, name, setting):
    _, errors = outcome(guest / "user", name, status=2)
    assert f"sudo sysctl kernel.perf_event_paranoid={setting}" in errors
    assert errors.count("\n") == 1
    assert not (guest / "user/ran").exists() and not (guest / "user/forbidden.db").exists()


def test_an_ordinary_user_records_user_code(guest):
    assert "kptr_restrict" not in outcome(guest / "user", "own")[1]
    report = report_from(guest / "user", "own-report")
    assert report["metrics"][0]["name"] == "cpu-clock:u"
    assert "hot_one" in names_in(report, "stacks") and not names_in(report, "[kernel.kallsyms]")


def test_hidden_kernel_symbols_get_the_remedy(guest):
    assert "sudo sysctl kernel.kptr_restrict=0" in outcome(guest / "user", "hidden")[1]
    report = report_from(guest / "user", "hidden-report")
    assert names_in(report, "[kernel.kallsyms]") == {"[unknown]"}
    assert losses(report)["kernel_hidden"] >= self_costs(report)["[kernel.kallsyms]", "[unknown]"]
