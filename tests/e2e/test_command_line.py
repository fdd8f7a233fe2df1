"""Options, help and output files."""

import re

import pytest

from support.store import add, listed


def test_each_command_has_help(perun):
    commands = re.findall(r"^  (\S+)  +\S", perun("--help").stdout, re.MULTILINE)
    assert {"import", "list", "rm", "report", "diff", "export"} <= {*commands}
    for command in commands:
        text = perun(command, "--help").stdout
        assert text.startswith(f"usage: perun {command}")
        assert "--store" in text or command in ("cc", "c++", "completion")
        assert perun("help", command).stdout == text
    assert perun(status=2).stderr.startswith("usage: perun")
    assert re.fullmatch(r"perun \d+\.\d+\.\d+\n", perun("--version").stdout)


@pytest.mark.parametrize("line, cause", [
    ("frobnicate", "'frobnicate'"),
    ("report", "too few"),
    ("report app app", "too many"),
    ("report --nope app", "'--nope'"),
    ("report -Z app", "'-Z'"),
    ("report --jso app", "--json"),
    ("report --json=1 app", "no value"),
    ("--store", "command must"),
    ("import - -", "only once"),
    ("report --min-percent 5 app", "--min-percent"),
    ("report app --metric", "needs a value"),
    ("report --metric nope app", "weight"),
    ("report --limit -1 app", "'-1'"),
    ("report --sort name app", "'name'"),
    ("report --top-down --min-percent 101 app", "'101'"),
    ("report --stacks --top-down app", "one of"),
    ("report --color sometimes app", "'sometimes'"),
    ("report --time 3 app", "'3'"),
    ("report --time 2s..1s app", "empty"),
    ("report --store= app", "empty"),
    ("report --store . app", "not a Perun store"),
    ("diff - -", "standard input"),
    ("export app", "--format"),
    ("export --format nope app", "folded"),
    ("export -f folded -o no/such/file app", "no/such/file"),
    ("export -f folded -o profiles.db app", "is the store"),
    ("export -f folded -o /dev/full app", "No space"),
    ("import missing", "missing: No such file"),
    ("import .", "directory"),
    ("import --format nope -", "folded"),
    ("import --label novalue -", "KEY=VALUE"),
])
def test_mistake(perun, line, cause):
    add(perun, "app", "f 1\n")
    assert cause in perun.refuses(*line.split())


def test_options_go_anywhere(perun):
    perun.write("-odd", "f 1\n")
    perun("--store", "other.db", "import", "-napp", "--", "-odd")
    assert listed(perun, "app", "--store=other.db") == {"app": [1]}


def test_a_failed_export_leaves_the_old_file(perun):
    add(perun, "app", "f 1\n")
    output = perun.write("out", "old")
    perun.refuses("export", "-f", "folded", "--metric", "nope", "-o", output, "app")
    assert output.read_text() == "old"
    assert not perun("export", "-f", "folded", "-o", output, "app").stdout
    assert output.read_text() == "f 1\n"
    assert sorted(path.name for path in perun.directory.iterdir()) == ["out", "profiles.db"]


def test_output_that_cannot_be_written_is_an_error(perun):
    with open("/dev/full", "w") as full:
        assert "No space" in perun.refuses("report", "-", input="f 1\n", stdout=full)
