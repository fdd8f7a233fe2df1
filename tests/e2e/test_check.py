"""`perun check`: its exit status, its rules and its reports."""

import html
import re
from xml.etree import ElementTree

import pytest

BASE = {"steady": 9_000_000, "parse": 1_000_000, "tiny": 10_000}


def profile(perun, path, costs):
    return perun.write(path, "".join(f"main;{name} {cost}\n" for name, cost in costs.items()))


@pytest.fixture
def pair(perun):
    """parse grows by 20%, tiny by 200%, and the total by 2.2%."""
    return (profile(perun, "base.folded", BASE),
            profile(perun, "target.folded", {**BASE, "parse": 1_200_000, "tiny": 30_000}))


def failed(perun, *args, **options):
    report = perun.json("check", *args, status=None, **options)
    names = {check["function"] for check in report["checks"] if check["result"] == "fail"}
    perun("check", *args, status=int(bool(names)), **options)
    return names


def speeds(perun, name, *values):
    for value in values:
        perun("import", "-n", name, "--figure", f"speed={value} ops/s higher",
              profile(perun, "any.folded", BASE))


@pytest.mark.parametrize("unit, before, beside", [
    ("microseconds", "2.00 ms", ""), ("%", "2000.00%", ""), ("frames", "2,000", "frames")])
def test_a_unit_is_named_unless_the_amount_has_its_own(perun, unit, before, beside):
    for name, value in (("a", 2000), ("b", 3000)):
        perun("import", "-n", name, "--figure", f"lag={value} {unit} lower exact",
              profile(perun, "any.folded", BASE))
    for command, status in (("check", 1), ("diff", 0)):
        text = perun(command, "--metric", "lag", "a", "b", status=status).stdout
        [row] = [line for line in text.splitlines() if before in line]
        assert (unit in row.split()) == bool(beside), row


def test_only_a_change_for_the_worse_fails(perun, pair):
    assert "pass: no regression" in perun("check", pair[0], pair[0]).stdout
    perun("check", pair[1], pair[0])
    assert re.search(r"worse .*\+20.0% .*parse", perun("check", *pair, status=1).stdout)


@pytest.mark.parametrize("config, options, expected", [
    ("", "", {"parse"}),
    ("", "--threshold 2%", {"parse", None}),
    ("", "--min-share 0.1", {"parse", "tiny"}),
    ("", "--ignore-function par*", set()),
    ("", "--exclude parse", set()),
    ('threshold = "25"', "", set()),
    ("threshold = 25", "--threshold 10", {"parse"}),
    ("ignore-function = 'parse' ; known", "", set()),
    ("[metric wei*]\nthreshold = 25", "--threshold 10", set()),
    ("[metric other]\nthreshold = 25", "", {"parse"}),
    ("[function p*]\nthreshold=10\n[metric weight]\nthreshold=300", "", {"parse"}),
    ("min-share=0\n[function *]\nthreshold=2\n[function parse]\nthreshold=30", "", {"tiny"}),
])
def test_rules(perun, pair, config, options, expected):
    perun.write(".perun.conf", "threshold = 5\n" + config)
    assert failed(perun, *pair, *options.split()) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_from_windows_at_the_top_of_the_repository(perun, pair, encoding):
    perun.write(".perun.conf", "# rules\r\n\r\nthreshold = 25 %\r\n".encode(encoding))
    (perun.directory / ".git").mkdir()
    (perun.directory / "sub").mkdir()
    perun("check", *pair, cwd=perun.directory / "sub")


@pytest.mark.parametrize("line", ["treshold = 5", "threshold = 1,5", "threshold", "[metric]",
                                  "[file a]", "min-share = 101", "unclear = maybe",
                                  "ignore-function = a"])
def test_a_bad_line(perun, pair, line):
    perun.write("rules", f"[metric *]\n\n{line}\n")
    assert "rules: line 3: " in perun.refuses("check", "--config", "rules", *pair)


def test_no_baseline(perun, pair):
    for base in "absent", "./absent.folded":
        done = perun("check", base, pair[1], "--junit", "out.xml", status=3)
        assert "no baseline" in done.stdout
        assert ElementTree.parse(perun.directory / "out.xml").find(".//skipped") is not None


def test_errors_are_never_a_pass(perun, pair):
    perun("record", "--with", "time", "true")
    perun("record", "--with", "time", "false", status=1)
    assert "absent" in perun.refuses("check", pair[0], "absent")
    assert "second" in perun.refuses("check", "first", "second")
    assert "no metric" in perun.refuses("check", pair[0], "true")
    assert "nothing is left" in perun.refuses("check", *pair, "--ignore-metric", "*")
    assert "nowhere" in perun.refuses("check", *pair, "--config", "nowhere")
    assert "only failed runs" in perun("check", "true", "false", status=2).stderr
    perun("check", "false", "true", status=3)
    assert "--repeat" in perun("check", "true", "true", status=3).stdout


def test_a_figure_where_higher_is_better(perun):
    speeds(perun, "fast", 100, 101, 99)
    speeds(perun, "slow", 80, 81, 79)
    perun("check", "fast", "slow", status=1)
    perun("check", "slow", "fast")


@pytest.mark.parametrize("rule, status", [("pass", 0), ("fail", 1), ("inconclusive", 3)])
def test_an_unclear_change(perun, rule, status):
    speeds(perun, "old", 70, 100, 130)
    speeds(perun, "new", 60, 90, 120)
    assert perun.json("check", "old", "new", "--unclear", rule, status=status)["suspects"] == 1
    perun("check", "new", "old", "--unclear", rule)


def test_names_stay_text_in_every_report(perun):
    name = 'a|b`<img src="x">&*\x1b[0m]]>'
    shown = name.replace("\x1b", r"\x1b")
    pair = [profile(perun, f"{n}.folded", {name: n * 10**6}) for n in (1, 2)]
    done = perun("check", *pair, "--markdown", "out.md", "--junit", "out.xml", status=1)
    assert shown in done.stdout and name in failed(perun, *pair)
    suite = ElementTree.parse(perun.directory / "out.xml").find("testsuite")
    assert [case.get("name") for case in suite.findall("*[failure]")] == ["(total)", shown]
    assert suite.get("failures") == "2"
    markdown = (perun.directory / "out.md").read_text()
    cell = re.fullmatch(r" <code>([^<`*]*)</code> ", markdown.splitlines()[-1].split("|")[3])
    assert html.unescape(cell[1]) == shown
    assert perun("check", *pair, "--markdown", "-", status=1).stdout == markdown
